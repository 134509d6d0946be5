"""Words on a page. Streamlit reads its own strings as Markdown, and no escape fully stops that."""

from collections.abc import Sequence
from html import escape
from typing import Literal

import streamlit as st

Tone = Literal["", "good", "bad", "warn", "info", "quiet", "strong"]


def span(words: object, tone: Tone = "") -> str:
    return f'<span class="{tone}">{escape(str(words))}</span>'


def title(name: str, beside: str) -> None:
    st.html(f'<div class="title"><h1>{escape(name)}</h1>{span(beside, "quiet")}</div>')


def section(name: str, about: str = "", command: str = "") -> None:
    code = f"<code>{escape(command)}</code>" if command else ""
    st.html(f'<div class="section"><h2>{escape(name)}</h2>{span(about, "quiet")}{code}</div>')


def line(words: str, tone: Tone = "") -> None:
    st.html(f'<p class="line">{span(words, tone)}</p>')


def notice(tone: Tone, words: str) -> None:
    st.html(f'<div role="status" class="notice {tone}-box">{escape(words)}</div>')


def card(name: str, headline: str, facts: Sequence[tuple[str, str]] = ()) -> None:
    rows = "".join(f"<dt>{escape(term)}</dt><dd>{escape(fact)}</dd>" for term, fact in facts)
    head = f"{span(name, 'quiet')}<h3>{escape(headline)}</h3>"
    st.html(f'<section class="card" aria-label="{escape(name)}">{head}<dl>{rows}</dl></section>')


def sentence(fragment: str) -> str:
    return f"{fragment[:1].upper()}{fragment[1:].rstrip('.')}."
