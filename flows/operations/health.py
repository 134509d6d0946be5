"""Whether a workspace needs a person. `doctor`, runs, servers and the dashboard all ask here."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime

from pydantic import BaseModel

from ...components.data.times import HOUR, now_micros, to_micros
from ...components.errors import ChronoRecError
from ...components.kinds import KINDS, Kind
from ...components.monitoring.alarms import HealthCheck, champion_is_fresh, feed_is_current
from ...registry.gate import SETTINGS
from ...registry.records import Note, Version
from ..workspace.folder import PathName, Workspace
from ..workspace.next_run import next_run
from ..workspace.params import Params
from . import verification
from .disk import check_disk

LAST_RUN, PROMOTION = "last run", "promotion"
_LEDGER_SECONDS = 15


class Health(BaseModel):
    checks: list[HealthCheck]
    last_run: Note | None = None
    """Its details hold the data checks and the drift."""

    @property
    def alarms(self) -> list[HealthCheck]:
        return [check for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.alarms


def doctor(workspace: PathName = ".") -> Health:
    """Reads the databases through, and tries a write to the ledger."""
    opened = replace(Workspace.open(workspace), ledger_timeout=_LEDGER_SECONDS)
    return assess(opened, thorough=True, writes=True)


def assess(workspace: Workspace, *, thorough: bool = False, writes: bool = False) -> Health:
    """What is broken is an alarm, and never an error. Unless `thorough`, slow checks are reused."""
    whole = verification.databases_are_whole(workspace, afresh=thorough)
    health = Health(checks=[check_disk(workspace)])
    health.checks.append(HealthCheck(**whole.model_dump(), affects_serving=True))
    try:
        health.checks += _served_versions(workspace, retry=thorough)
        if not workspace.only_serves():
            health.last_run = last_run(workspace)
            health.checks += _endings(workspace, health.last_run)
            health.checks += _training(workspace)
        if writes:
            workspace.ledger.feedback.try_writing()
    except ChronoRecError as error:
        if whole.passed:
            health.checks.append(_alarm("ledger", str(error), affects_serving=True))
    return health


def last_run(workspace: Workspace) -> Note | None:
    """Also one that could not tell the ledger how it ended."""
    if (killed := workspace.killed()) and killed.kind == "run failed":
        return killed
    if unrecorded := workspace.state().get("unrecorded_run"):
        return Note.model_validate(unrecorded)
    return workspace.ledger.notes.last_run()


def failed_promotion(workspace: Workspace) -> Note | None:
    """The last, until a run has finished or the model has had another decision."""
    ledger = workspace.ledger
    notes = (workspace.killed(), *ledger.notes.newest("run", "promotion failed", most=1))
    note = next(filter(None, notes), None)
    if not note or note.kind != "promotion failed":
        return None
    return None if any(d.at > note.at for d in ledger.decisions(note.details["model"])) else note


def run_check(note: Note) -> HealthCheck:
    ending = {"run": "finished", "run failed": "did not finish"}.get(note.kind, "was stopped")
    detail = f"the last run {ending}, on {note.at:%Y-%m-%d at %H:%M} UTC: {note.text}"
    return HealthCheck(name=LAST_RUN, passed=note.kind == "run", detail=detail, event=note.kind)


def _served_versions(workspace: Workspace, *, retry: bool) -> Iterator[HealthCheck]:
    ledger = workspace.ledger
    served = {(model, ledger.champion_number(model)) for model in KINDS}
    served |= {(test.model, n) for test in ledger.experiments.running() for n in test.versions}
    versions = (ledger.find_version(model, number=n) for model, n in served if n is not None)
    for version in sorted(filter(None, versions), key=lambda one: (one.model, one.number)):
        name = f"{version.model} version {version.number}"
        try:
            check = verification.answers(workspace, version, retry=retry)
            passed, detail = check.passed, check.detail
        except (ChronoRecError, OSError) as error:  # from fetching its files
            passed, detail = False, str(error)
        fix = f". Mend it with `chronorec run`, or `chronorec rollback {version.model}`"
        detail = f"{name}: {detail}{fix * (not passed)}"
        yield HealthCheck(name=name, passed=passed, detail=detail, affects_serving=True)


def _endings(workspace: Workspace, run: Note | None) -> Iterator[HealthCheck]:
    if run:
        yield run_check(run)
    if note := failed_promotion(workspace):
        when = f"{note.at:%Y-%m-%d at %H:%M} UTC"
        detail = f"a promotion of the {note.details['model']} failed, on {when}: {note.text}"
        yield _alarm(PROMOTION, detail, event=note.kind)


def _training(workspace: Workspace) -> Iterator[HealthCheck]:
    try:
        params = workspace.params()
    except (ChronoRecError, OSError) as error:
        yield _alarm("settings", str(error))
        return
    models = [model for model in KINDS if params.variant_names(model)]
    for model in models:
        yield from _decisions(workspace, model)
    yield from _freshness(workspace, params, models)


def _decisions(workspace: Workspace, model: Kind) -> Iterator[HealthCheck]:
    """A refusal matters only if it leaves the model without a champion for the newest data."""
    if workspace.is_busy():  # a run may be about to put another version forward
        return
    ledger = workspace.ledger
    champion = ledger.champion(model)
    unseen = [one for one in ledger.decisions(model) if one.is_swap or not one.by_hand]
    last = unseen[-1] if unseen and not unseen[-1].is_swap else None
    if last and (version := ledger.find_version(model, number=last.version)):
        is_behind = not champion or version.trial.data_hash != champion.trial.data_hash
        is_flawed = any(not check.passed and check.name != SETTINGS for check in last.evidence)
        if last.outcome == "proposed" or (is_behind and is_flawed):
            fix = f"chronorec promote {model} {last.version}" + " --force --reason WHY" * is_flawed
            detail = f"{model} version {last.version} was {last.outcome}: {last.reason}"
            yield _alarm(f"{last.outcome} {model}", f"{detail}. To serve it: `{fix}`", last.outcome)
            return
    if not champion:
        yield _alarm(model, f"there is no champion {model}. Train one with `chronorec run`")


def _freshness(workspace: Workspace, params: Params, models: list[Kind]) -> Iterator[HealthCheck]:
    """A champion grows old along with its feed, so that is one alarm."""
    ledger, settings, now = workspace.ledger, params.checks, now_micros()
    versions, last = [one for model in KINDS for one in ledger.versions(model)], workspace.feed()
    if feeds := [feed for feed in (*(one.trial.feed for one in versions), last) if feed]:
        feed = last or max(feeds, key=lambda one: one.newest)  # a failed ingest leaves no report
        exports = {one.export.newest for one in feeds if one.export}
        check = feed_is_current(feed, now, settings, exports_recur=len(exports) > 1)
        allowed = feed.longest_gap + settings.overdue_hours * HOUR
        was_current = any(to_micros(v.registered_at) - _through(v) <= allowed for v in versions)
        if not (check.passed or was_current or ledger.feedback.has_any() or next_run(workspace)):
            detail = "the log is an old one, with no schedule or traffic, so its age is no alarm"
            yield check.model_copy(update={"passed": True, "detail": detail})
            return
        yield check
        if not check.passed:
            return
    for champion in filter(None, map(ledger.champion, models)):
        yield champion_is_fresh(champion.model, _through(champion), now, settings)


def _through(version: Version) -> int:
    return to_micros(datetime.fromisoformat(version.trained_through))


def _alarm(name: str, detail: str, event: str = "alarm", **more: bool) -> HealthCheck:
    return HealthCheck(name=name, passed=False, detail=detail, event=event, **more)
