"""`rollback`: serving the model before this one."""

import logging

from ...components.kinds import Kind, require_kind
from ...registry.promotion import roll_back
from ...registry.records import Decision
from ..operations.disk import make_room
from ..workspace.folder import PathName, Workspace

log = logging.getLogger("chronorec")


def rollback(
    workspace: PathName, model: Kind, *, reason: str | None = None, seen: int | None = None
) -> Decision:
    """Serve the champion before this one. It does not wait for a run, and no run undoes it.

    A running test of the version is stopped too. `seen` is as in `promote`.
    """
    opened = Workspace.open(workspace)
    make_room(opened)
    ledger = opened.ledger
    ledger.require_seen(require_kind(model), seen)
    decision = roll_back(model, ledger, opened.root, reason, seen)
    trial_of = ledger.trial_fingerprints(model)
    rolled_back = {n for n, trial in trial_of.items() if trial == trial_of[decision.previous or 0]}
    for test in ledger.experiments.running():
        if test.model == model and rolled_back & set(test.versions):
            ledger.experiments.stop(test.name)
            ledger.notes.add("test", f"{test.name} stopped by the rollback of one of its versions")
            log.info("The test %s had that version, and was stopped.", test.name)
    from .registering import mirror_if_possible  # late, since MLflow takes seconds to import

    mirror_if_possible(opened)
    return decision
