"""What every page and visitor shares, and the choices that follow a visitor from page to page."""

from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import streamlit as st

from ...components.errors import ChronoRecError
from ...components.kinds import KINDS, Kind
from ...flows.workspace.folder import Workspace
from ...registry.ledger import Ledger
from ...registry.records import Decision, Trial, Version, acting_as, current_user
from ..terminal.console import command
from . import text

VISITOR = "visitor"


@dataclass
class Site:
    workspace: Workspace
    token: str | None
    read_only: bool
    """Then nothing can be changed, and no user's history is shown."""
    promotions: dict[Kind, Future[Decision | None]] = field(default_factory=dict)
    """They go on when their visitor leaves the page."""

    @property
    def ledger(self) -> Ledger:
        return self.workspace.ledger

    @cached_property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.workspace.timezone())

    def when(self, moment: datetime | str) -> str:
        """On the workspace's clock."""
        moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        return f"{moment.astimezone(self.zone):%Y-%m-%d %H:%M}"

    def writing(self) -> AbstractContextManager[None]:
        """Every change goes through here, under the name that the visitor signed in with."""
        if self.read_only:
            raise ChronoRecError("This dashboard is read-only.")
        return acting_as(st.session_state.get(VISITOR) or current_user())

    def say_nothing_yet(self, what: str) -> None:
        if self.workspace.is_busy():
            text.notice("info", f"{what} A run is in progress, and Overview follows it.")
        else:
            text.notice("info", f"{what} In a terminal, run:")
            st.code(command("run", self.workspace.root), language=None)

    def label(self, one: Version | Trial, champion: int | None = None) -> str:
        if isinstance(one, Trial):
            return f"Variant {one.variant}"
        role = " (champion)" if one.number == champion else ""
        return f"Version {one.number}{role}: {one.trial.variant}, {self.when(one.trained_through)}"


def choose_model() -> Kind:
    return st.segmented_control(
        "Model",
        KINDS,
        default=KINDS[0],
        required=True,
        format_func=str.capitalize,
        key="model",
        persist_state="session",
        help="The generator finds a user's next items. The ranker orders candidates by click.",
    )
