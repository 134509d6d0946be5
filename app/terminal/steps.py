"""A line for each stage as a flow finishes it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .console import say

_NAME_WIDTH = 30


@contextmanager
def showing_steps(workspace: Path) -> Iterator[None]:
    from ...flows.workspace.folder import Workspace
    from .live import showing_progress

    with showing_messages(), showing_progress(Workspace(workspace.resolve()).activity):
        yield


@contextmanager
def showing_messages() -> Iterator[None]:
    logger, handler = logging.getLogger("chronorec"), _StepHandler()
    logger.setLevel(logging.INFO)
    logger.propagate = False
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


def describe_log(facts: dict[str, Any]) -> str:
    text = f"{facts['events']:,} events, {facts['users']:,} users, {facts['items']:,} items"
    if facts.get("from_feedback"):
        text += f"; {facts['from_feedback']:,} rows from the service"
    if facts["left_out"]:
        reasons = ", ".join(f"{count:,} {why}" for why, count in facts["left_out"].items())
        text += f"; rows left out: {reasons}"
    return text


class _StepHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if "step" not in vars(record):
            say(record.getMessage(), "yellow" if record.levelno > logging.INFO else None)
            return
        stage, seconds, facts = vars(record)["step"]
        if facts is None:
            say(f"  {stage:<{_NAME_WIDTH}} unchanged", "dim")
        else:
            say(f"  {stage:<{_NAME_WIDTH}} {seconds:5.1f} s  {_summary(facts)}".rstrip())


def _summary(facts: dict[str, Any]) -> str:
    match facts:
        case {"events": _}:
            return describe_log(facts)
        case {"validation_start": validation, "test_start": test}:
            return f"validation from {validation[:10]}, test from {test[:10]}"
        case {"new_texts": count}:
            return "; ".join(filter(None, [f"{count:,} new texts", facts.get("note")]))
        case {"usage": usage}:
            return f"{min(usage):.0%} of codes in use"
        case {"epochs": epochs} if epochs:
            return f"{epochs} epoch{'s' * (epochs != 1)}"
    return ""
