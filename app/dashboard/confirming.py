"""The result of an action, carried over the rerun that closes its dialog."""

from collections.abc import Callable
from typing import NoReturn

import streamlit as st

from ...components.errors import ChronoRecError
from . import text
from .site import Site

_RESULT = "result"


def act(site: Site, action: Callable[[], str | None]) -> NoReturn:
    """`action` returns what to say of its success."""
    try:
        with site.writing():
            st.session_state[_RESULT] = "good", action()
    except ChronoRecError as error:
        st.session_state[_RESULT] = "bad", str(error)
    st.rerun()


def show_result() -> None:
    tone, words = st.session_state.pop(_RESULT, ("", None))
    if words:
        text.notice(tone, words)
