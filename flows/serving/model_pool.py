"""The models that a server holds, following the ledger's champions and A/B tests."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from ...components.answering.loading import load_predictor
from ...components.answering.predictor import Predictor
from ...components.errors import TransientError
from ...components.evaluation.online import ARMS, Arm, arm_of
from ...components.kinds import KINDS, Kind
from ...registry.bundles import drop_copies, local_bundle
from ...registry.records import Experiment, Exposure
from ..operations.verification import note_answering
from ..workspace.folder import Workspace
from .duties import Duty, Problems, performing
from .ledger_view import LedgerView
from .loading import require_version
from .monitor import CHECK_SECONDS, Monitor

POLL_SECONDS, LEDGER_SECONDS, _RETRY_SECONDS = 0.5, 5, 10
_WAITING_EXPOSURES = 100_000

log = logging.getLogger("chronorec")


class Choice(NamedTuple):
    predictor: Predictor
    test: str | None = None
    arm: Arm | None = None


class _Lineup(NamedTuple):
    champion: Predictor | None = None
    test: Experiment | None = None
    arms: Mapping[Arm, Predictor] = {}


class ModelPool:
    """One thread follows each model, and swaps its lineup whole."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = replace(workspace, ledger_timeout=LEDGER_SECONDS)
        self.ledger, self.problems = self.workspace.ledger, Problems()
        self.monitor = Monitor(self.workspace, self.problems)
        self.exposures: deque[Exposure] = deque(maxlen=_WAITING_EXPOSURES)
        self._view, self._zone = LedgerView(self.ledger), workspace.timezone()
        self._lineups: dict[Kind, _Lineup] = dict.fromkeys(KINDS, _Lineup())
        self._retry_at: dict[Kind, dict[int, float]] = {model: {} for model in KINDS}

    def timezone(self) -> str:
        """That of the champion with the newest data. A machine that only serves knows no other."""
        manifests = (champion.manifest for champion in self.champions().values())
        newest = max(manifests, key=lambda one: one.trained_through, default=None)
        return newest.timezone if newest else self._zone

    def champions(self) -> dict[Kind, Predictor]:
        return {model: one.champion for model, one in self._lineups.items() if one.champion}

    def choose(self, model: Kind, user_id: str | None) -> Choice | None:
        champion, test, arms = self._lineups[model]
        if test and user_id and (arm := arm_of(test.name, user_id, test.shares)):
            return Choice(arms[arm], test.name, arm)
        return Choice(champion) if champion else None

    def store(self, events: Sequence[dict[str, Any]]) -> int:
        """Returns how many were new."""
        try:
            stored = self.ledger.feedback.add(events)
        except TransientError as error:
            self.problems.begin("events", f"Events cannot be stored. {error}")
            raise
        self._view.remember(stored)
        if stored:
            self.problems.end("events")
        return len(stored)

    @contextmanager
    def following(self) -> Iterator[None]:
        duties: dict[str, Duty] = {m: (partial(self._follow, m), POLL_SECONDS) for m in KINDS}
        for model, (follow, _) in duties.items():
            self.problems.attempt(model, follow)
        duties |= {
            "blocks": (self._view.refresh, POLL_SECONDS),
            "exposures": (self._log_exposures, POLL_SECONDS),
            "writing": (self._retry_writing, POLL_SECONDS),
            "health": (self.monitor.check, CHECK_SECONDS),
        }
        try:
            with performing(duties, self.problems):
                yield
        finally:
            self.problems.attempt("exposures", self._log_exposures)

    def _follow(self, model: Kind) -> None:
        old, number = self._lineups[model], self.ledger.champion_number(model)
        test = next((one for one in self.ledger.experiments.running() if one.model == model), None)
        held = {one.version: one for one in (old.champion, *old.arms.values()) if one}
        lacking = {n for n in (number, *(test.versions if test else ())) if n and n not in held}
        for wanted in lacking:
            if loaded := self._load(model, wanted):
                held[wanted] = loaded
        for settled in [n for n in self._retry_at[model] if n in held or n not in lacking]:
            self.problems.end(f"{model} version {settled}")
            del self._retry_at[model][settled]
        new = _Lineup(held.get(number, old.champion))
        # With one arm missing the comparison would be unfair, so then nobody is in the test.
        if test and held.keys() >= set(test.versions):
            arms = {arm: held[version] for arm, version in zip(ARMS, test.versions, strict=True)}
            new = _Lineup(new.champion, test, arms)
        self._lineups[model] = new
        if new.champion and new.champion is not old.champion:
            log.info("Serving %s version %s.", model, new.champion.version)
            if self.workspace.only_serves():
                drop_copies(self.workspace.root, self.ledger)

    def _load(self, model: Kind, number: int) -> Predictor | None:
        if time.monotonic() < self._retry_at[model].get(number, 0):
            return None
        try:
            version = require_version(self.workspace, model, number)
            bundle = local_bundle(self.workspace.root, self.ledger, version)
            predictor = load_predictor(bundle, number, self._view)
            predictor.probe()  # which also warms it up
        except Exception as error:  # whatever it is, the version before it can go on
            name = f"{model} version {number}"
            self.problems.begin(name, f"The {name} cannot be loaded: {error}")
            self._retry_at[model][number] = time.monotonic() + _RETRY_SECONDS
            return None
        note_answering(self.workspace, version)
        return predictor

    def _retry_writing(self) -> None:
        """So that the problem ends even if no more events come."""
        if "events" in self.problems.current():
            with suppress(TransientError):
                self.ledger.feedback.try_writing()
                self.problems.end("events")

    def _log_exposures(self) -> None:
        waiting = [self.exposures.popleft() for _ in range(min(len(self.exposures), 10_000))]
        try:
            if waiting:
                self.ledger.experiments.log(waiting)
        except TransientError:
            self.exposures.extend(waiting)
            raise
