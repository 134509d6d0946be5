"""The models that a server holds, following the ledger's champions and A/B tests."""

import logging
import threading
import time
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from ..components.answering.loading import load_predictor
from ..components.answering.predictor import Predictor
from ..components.data.feedback import Feedback
from ..components.errors import PassingError
from ..components.evaluation.online import ARMS, Arm, arm_of
from ..components.kinds import KINDS, Kind
from ..registry.bundles import local_bundle
from ..registry.ledger import Ledger
from ..registry.loading import LedgerLive
from ..registry.records import Experiment, Exposure
from .serving import require_version
from .workspace import Workspace

POLL_SECONDS, _RETRY_SECONDS = 0.5, 10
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


class _SteadyLive(LedgerLive):
    """While the ledger is down, answers go on with the last blocks and without feedback."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self.is_up, self.last_blocked = True, super().blocked()

    def blocked(self) -> Collection[str]:
        return self.last_blocked

    def feedback(self, user_ids: Collection[str]) -> Mapping[str, list[Feedback] | None]:
        try:
            return super().feedback(user_ids) if self.is_up else {}
        except PassingError:
            self.is_up = False
            return {}


class Fleet:
    """Only the following thread changes it, and it swaps a model's lineup whole."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.ledger = workspace, workspace.ledger
        self.problems: dict[str, str] = {}
        self.exposures: deque[Exposure] = deque(maxlen=_WAITING_EXPOSURES)
        self._live = _SteadyLive(self.ledger)
        self._lineups: dict[Kind, _Lineup] = dict.fromkeys(KINDS, _Lineup())
        self._failures: dict[tuple[Kind, int], tuple[float, str]] = {}

    def champions(self) -> dict[Kind, Predictor]:
        return {model: one.champion for model, one in self._lineups.items() if one.champion}

    def choose(self, model: Kind, user_id: str | None) -> Choice | None:
        champion, test, arms = self._lineups[model]
        if test and user_id and (arm := arm_of(test.name, user_id, test.shares)):
            return Choice(arms[arm], test.name, arm)
        return Choice(champion) if champion else None

    @contextmanager
    def following(self) -> Iterator[None]:
        def follow() -> None:
            while not stop.wait(POLL_SECONDS):
                self.catch_up()

        self.catch_up()
        stop, thread = threading.Event(), threading.Thread(target=follow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self.catch_up()

    def catch_up(self) -> None:
        problems: dict[str, str] = {}
        try:
            self._live.last_blocked = self.ledger.blocklist.ids()
            self._log_exposures()
            tests = {test.model: test for test in self.ledger.experiments.running()}
            for model in KINDS:
                self._lineups[model] = self._line_up(model, tests.get(model), problems)
        except Exception as error:  # the thread has to outlive whatever the ledger does
            problems["ledger"] = str(error)
        self._live.is_up = "ledger" not in problems
        for subject in problems.keys() - self.problems.keys():
            log.error("%s", problems[subject])
        self.problems = problems

    def _line_up(self, model: Kind, test: Experiment | None, problems: dict[str, str]) -> _Lineup:
        old, number = self._lineups[model], self.ledger.champion_number(model)
        held = {one.version: one for one in (old.champion, *old.arms.values()) if one}
        for wanted in {number, *(test.versions if test else ())} - held.keys():
            if wanted is not None and (loaded := self._load(model, wanted, problems)):
                held[wanted] = loaded
        champion = held.get(number, old.champion)
        if champion and champion is not old.champion:
            log.info("Serving %s version %s.", model, champion.version)
        # With one arm missing the comparison would be unfair, so then nobody is in the test.
        if test and held.keys() >= set(test.versions):
            arms = {arm: held[version] for arm, version in zip(ARMS, test.versions, strict=True)}
            return _Lineup(champion, test, arms)
        return _Lineup(champion)

    def _load(self, model: Kind, number: int, problems: dict[str, str]) -> Predictor | None:
        retry_at, problem = self._failures.get((model, number), (0.0, ""))
        if time.monotonic() >= retry_at:
            try:
                version = require_version(self.workspace, model, number)
                bundle = local_bundle(self.workspace.root, self.ledger, version)
                predictor = load_predictor(bundle, number, self._live)
                predictor.probe()  # which also warms it up
                return predictor
            except Exception as error:  # whatever it is, the version before it can go on
                problem = f"The {model} version {number} cannot be loaded: {error}"
                self._failures[model, number] = time.monotonic() + _RETRY_SECONDS, problem
        problems[f"{model} version {number}"] = problem
        return None

    def _log_exposures(self) -> None:
        waiting = [self.exposures.popleft() for _ in range(min(len(self.exposures), 10_000))]
        try:
            if waiting:
                self.ledger.experiments.log(waiting)
        except PassingError:
            self.exposures.extend(waiting)
            raise
