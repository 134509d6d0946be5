"""The frame around every page: the sign-in, the menu, and what a failure looks like."""

import logging
from functools import partial
from pathlib import Path

import streamlit as st

from ...components.errors import ChronoRecError
from ..listening import is_token
from . import text
from .pages import codebook, compare, experiments, overview, playground, promote, time
from .site import VISITOR, Site

_PAGES = {
    "Overview": overview.show,
    "Compare": compare.show,
    "Promote": promote.show,
    "Codebook": codebook.show,
    "Time": time.show,
    "Playground": playground.show,
    "Experiments": experiments.show,
}

log = logging.getLogger("chronorec")


def show_site(site: Site) -> None:
    st.set_page_config(page_title="ChronoRec", page_icon=":clock3:", layout="wide")
    st.html(Path(__file__).with_name("style.css"))
    pages = [
        st.Page(partial(_show_page, site, title), title=title, url_path=title.lower())
        for title in _PAGES
    ]
    st.navigation(pages, position="top").run()


def show_failure(error: Exception) -> bool:
    """In place of a traceback."""
    if isinstance(error, ChronoRecError):
        text.notice("bad", str(error))
    else:
        log.error("A page failed.", exc_info=error)
        cause = type(error).__name__
        text.notice("bad", f"Unexpected {cause}. The dashboard's terminal has the details.")
    return True


def _show_page(site: Site, title: str) -> None:
    if site.token and VISITOR not in st.session_state:
        _sign_in(site.token)
        return
    about = [site.workspace.root.name, f"times in {site.zone}", *["read-only"] * site.read_only]
    text.title(title, " · ".join(about))
    _PAGES[title](site)


def _sign_in(token: str) -> None:
    text.title("Sign in", "ChronoRec")
    with st.form("sign in", width=420):
        name = st.text_input("Your name", max_chars=60, help="It is recorded with what you decide.")
        given = st.text_input("Token", type="password", help="The server's CHRONOREC_TOKEN.")
        if not st.form_submit_button("Sign in", type="primary"):
            return
        if not is_token(given.strip().encode(), token):
            text.notice("bad", "That is not the token.")
        elif not name.strip():
            text.notice("bad", "Give a name for the audit trail.")
        else:
            st.session_state[VISITOR] = name.strip()
            st.rerun()
