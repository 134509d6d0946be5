"""A run or a promotion that is going on."""

from collections.abc import Callable

import streamlit as st

from . import text
from .site import Site


@st.fragment(run_every=1)
def follow_run(site: Site, goes_on: Callable[[], bool], what: str = "A run") -> None:
    """The whole page is drawn again when it has ended."""
    if not goes_on():
        st.rerun()
    stages = site.workspace.activity.running() if site.workspace.is_busy() else {}
    doing = [
        f"{stage}: {one.description}{'' if one.share is None else f' {one.share:.0%}'}".rstrip(": ")
        for stage, one in stages.items()
    ]
    words = f"{what} is in progress, and the champions keep serving. {'; '.join(doing)}"
    text.notice("info", words)
