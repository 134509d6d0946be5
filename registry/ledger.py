"""The ledger decides who is champion, and keeps every decision with its evidence."""

from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session, sessionmaker

from ..components.errors import ChronoRecError
from ..components.kinds import Kind
from .blocklist import Blocklist
from .database import open_database
from .experiments import Experiments
from .feedback import FeedbackStore
from .notes import Notes
from .records import Decision, Trial, Version
from .tables import ChampionRow, DecisionRow, TrialRow, VersionRow


class Ledger:
    def __init__(self, where: Path | str, timeout: float = 120) -> None:
        """`timeout` is the longest wait for the database, in seconds."""
        self.engine = open_database(where, timeout)
        self._session = sessionmaker(self.engine).begin
        self.blocklist, self.feedback = Blocklist(self._session), FeedbackStore(self._session)
        self.experiments, self.notes = Experiments(self._session), Notes(self._session)

    def record_trial(self, trial: Trial, user_scores: bytes, run_at: datetime) -> None:
        """A trial that is already there is only marked as part of this run."""
        with self._session() as session:
            if row := session.get(TrialRow, trial.fingerprint):
                row.last_run_at = run_at
                return
            session.add(
                TrialRow(
                    fingerprint=trial.fingerprint,
                    model=trial.model,
                    test_hash=trial.test_hash,
                    record=trial.model_dump(mode="json"),
                    user_scores=user_scores,
                    last_run_at=run_at,
                )
            )

    def latest_trials(self, model: Kind) -> list[Trial]:
        """Each variant's newest trial on the test data of the model's last run."""
        newest = next(iter(self.test_windows(model)), None)
        beside = self.trials_on(model, newest) if newest else []
        return list({trial.variant: trial for trial in reversed(beside)}.values())

    def test_windows(self, model: Kind) -> dict[str, datetime]:
        """The hash of each, with the time of the last run on it, newest first."""
        last = func.max(TrialRow.last_run_at)
        query = select(TrialRow.test_hash, last).filter_by(model=model).group_by(TrialRow.test_hash)
        with self._session() as session:
            return dict(session.execute(query.order_by(last.desc())).all())

    def trials_on(self, model: Kind, test_hash: str) -> list[Trial]:
        """Most recently run first."""
        query = (
            select(TrialRow.record)
            .where(TrialRow.model == model, TrialRow.test_hash == test_hash)
            .order_by(TrialRow.last_run_at.desc())
        )
        with self._session() as session:
            return [Trial.model_validate(record) for record in session.scalars(query)]

    def user_scores(self, trial: Trial) -> bytes:
        with self._session() as session:
            return session.get_one(TrialRow, trial.fingerprint).user_scores

    def add_version(self, version: Version) -> None:
        fields = version.model_dump(exclude={"trial"})
        with self._session() as session:
            session.add(VersionRow(**fields, trial_fingerprint=version.trial.fingerprint))

    def versions(self, model: Kind) -> list[Version]:
        query = select(VersionRow).filter_by(model=model, freed_at=None).order_by(VersionRow.number)
        with self._session() as session:
            return [Version.model_validate(row) for row in session.scalars(query)]

    def find_version(self, model: Kind, **equal: int | str) -> Version | None:
        """By `number` or by `fingerprint`."""
        with self._session() as session:
            row = session.scalar(select(VersionRow).filter_by(model=model, freed_at=None, **equal))
            return Version.model_validate(row) if row else None

    def free(self, version: Version) -> None:
        """Its decisions stay. The same weights may be registered again, under a new number."""
        with self._session() as session:
            row = session.get_one(VersionRow, (version.model, version.number))
            row.freed_at, row.fingerprint = datetime.now(UTC), f"freed {version.number}"

    def trial_fingerprints(self, model: Kind) -> dict[int, str]:
        """By version number, with the versions that were freed."""
        query = select(VersionRow.number, VersionRow.trial_fingerprint).filter_by(model=model)
        with self._session() as session:
            return {row.number: row.trial_fingerprint for row in session.execute(query)}

    def champion_number(self, model: Kind) -> int | None:
        with self._session() as session:
            return session.get_one(ChampionRow, model).version

    def champion(self, model: Kind) -> Version | None:
        number = self.champion_number(model)
        return None if number is None else self.find_version(model, number=number)

    def require_seen(self, model: Kind, seen: int | None) -> None:
        with self._session() as session:
            _require_seen(session, model, seen)

    def decide(self, decision: Decision, seen: int | None = None) -> None:
        """Record it and, if it is a swap, change the champion in the same transaction.

        `seen` is how many of the model's decisions the decider knew of. The champion's number
        alone would miss a promotion and its rollback.
        """
        winner = decision.version if decision.is_swap else decision.previous
        swap = (
            update(ChampionRow)
            .where(ChampionRow.model == decision.model)
            .where(ChampionRow.version.is_not_distinct_from(decision.previous))
            .values(version=winner)
            .returning(ChampionRow.model)
        )
        with self._session() as session:
            if session.scalar(swap) is None:
                raise ChronoRecError(
                    f"The champion {decision.model} changed while version {decision.version} was "
                    "being judged. Nothing was promoted. See `chronorec compare`, and try again."
                )
            _require_seen(session, decision.model, seen)
            session.add(DecisionRow(**decision.model_dump()))

    def decisions(self, model: Kind | None = None) -> list[Decision]:
        """Oldest first."""
        query = select(DecisionRow).order_by(DecisionRow.id)
        with self._session() as session:
            rows = session.scalars(query.filter_by(model=model) if model else query)
            return [Decision.model_validate(row) for row in rows]

    def unmirrored(self) -> list[int]:
        """The decisions that MLflow's aliases may not show yet."""
        with self._session() as session:
            return list(session.scalars(select(DecisionRow.id).filter_by(mirrored=False)))

    def mark_mirrored(self, decisions: list[int]) -> None:
        with self._session() as session:
            session.execute(
                update(DecisionRow).where(DecisionRow.id.in_(decisions)).values(mirrored=True)
            )

    def in_use(self, model: Kind) -> set[int]:
        """The champion, the previous one, and those in a running test."""
        aliases, tests = self.aliases(model), self.experiments.running()
        tested = (number for test in tests if test.model == model for number in test.versions)
        return set(filter(None, (aliases["champion"], aliases["previous"], *tested)))

    def aliases(self, model: Kind) -> dict[str, int | None]:
        """The version that each MLflow alias should name."""
        query = (
            select(VersionRow.number).filter_by(model=model).where(VersionRow.freed_at.is_not(None))
        )
        with self._session() as session:
            freed = set(session.scalars(query))
        decisions, trial_of = self.decisions(model), self.trial_fingerprints(model).get
        line: list[int] = []
        for swap in (decision for decision in decisions if decision.is_swap):
            # Versions of one trial have the same weights, and differ only in added items. Neither
            # the champion's own weights nor any that were rolled back are the ones to go back to.
            rolled_back = [swap.previous or 0] * (swap.outcome == "rolled back")
            gone = {trial_of(number, number) for number in (swap.version, *rolled_back)}
            line = [n for n in line if trial_of(n, n) not in gone and n not in freed]
            line.append(swap.version)
        served = {decision.version for decision in decisions if decision.is_swap} | freed
        return {
            "champion": line[-1] if line else None,
            "previous": line[-2] if len(line) > 1 else None,
            "challenger": max({d.version for d in decisions} - served, default=None),
        }


def _require_seen(session: Session, model: Kind, seen: int | None) -> None:
    count = select(func.count()).select_from(DecisionRow).filter_by(model=model)
    if seen is not None and session.scalar(count) != seen:
        raise ChronoRecError(
            f"There has been a newer decision on the {model} since you looked, so nothing was "
            "changed. Read the audit trail, and decide again."
        )
