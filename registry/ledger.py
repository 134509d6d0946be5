"""The ledger decides who is champion, and keeps every decision with its evidence."""

from datetime import datetime
from pathlib import Path

from sqlalchemy import select, update
from sqlalchemy.orm import sessionmaker

from ..components.errors import ChronoRecError
from ..components.kinds import Kind
from .database import open_database
from .records import Decision, Trial, Version
from .tables import ChampionRow, DecisionRow, TrialRow, VersionRow


class Ledger:
    def __init__(self, file: Path) -> None:
        self._session = sessionmaker(open_database(file)).begin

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
        query = select(TrialRow.record).filter_by(model=model).order_by(TrialRow.last_run_at.desc())
        with self._session() as session:
            newest = session.scalar(query.limit(1))
        beside = self.trials_beside(Trial.model_validate(newest)) if newest else []
        return list({trial.variant: trial for trial in reversed(beside)}.values())

    def trials_beside(self, trial: Trial) -> list[Trial]:
        """The model's trials on the same test data, most recently run first."""
        query = (
            select(TrialRow.record)
            .where(TrialRow.model == trial.model, TrialRow.test_hash == trial.test_hash)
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
        query = select(VersionRow).filter_by(model=model).order_by(VersionRow.number)
        with self._session() as session:
            return [Version.model_validate(row) for row in session.scalars(query)]

    def find_version(self, model: Kind, **equal: int | str) -> Version | None:
        """By `number` or by `fingerprint`."""
        with self._session() as session:
            row = session.scalar(select(VersionRow).filter_by(model=model, **equal))
            return Version.model_validate(row) if row else None

    def champion(self, model: Kind) -> Version | None:
        with self._session() as session:
            number = session.get_one(ChampionRow, model).version
        return None if number is None else self.find_version(model, number=number)

    def decide(self, decision: Decision) -> None:
        """Record it and, unless it is a refusal, swap the champion in the same transaction."""
        winner = decision.previous if decision.outcome == "refused" else decision.version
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

    def aliases(self, model: Kind) -> dict[str, int | None]:
        """The version that each MLflow alias should name."""
        decisions = self.decisions(model)
        swaps = [decision for decision in decisions if decision.outcome != "refused"]
        served = {decision.version for decision in swaps}
        waiting = [d.version for d in decisions if d.version not in served]
        return {
            "champion": swaps[-1].version if swaps else None,
            "previous": swaps[-1].previous if swaps else None,
            "challenger": max(waiting, default=None),
        }
