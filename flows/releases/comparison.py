"""`compare` and `history`: what the ledger says about variants, versions and decisions."""

from pydantic import BaseModel

from ...components.kinds import KINDS, Kind
from ...registry.records import Decision, Note, Trial, Version
from ..workspace.folder import PathName, Workspace


class Standings(BaseModel):
    variants: list[Trial]
    """Those that were evaluated on the last run's test data, best on validation first."""
    versions: list[Version]
    aliases: dict[str, int | None]
    """The version numbers of the champion, the previous one and the challenger."""


def compare(workspace: PathName = ".") -> dict[Kind, Standings]:
    ledger = Workspace.open(workspace).ledger
    return {
        model: Standings(
            variants=sorted(ledger.latest_trials(model), key=Trial.rank),
            versions=ledger.versions(model),
            aliases=ledger.aliases(model),
        )
        for model in KINDS
    }


def history(workspace: PathName = ".") -> list[Decision]:
    """Every decision of the gate, oldest first."""
    return Workspace.open(workspace).ledger.decisions()


def notes(workspace: PathName = ".") -> list[Note]:
    """Runs, overrides of the data checks, tests, alerts and purges, oldest first."""
    return Workspace.open(workspace).ledger.notes.newest()[::-1]
