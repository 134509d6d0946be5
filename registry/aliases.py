"""Keeping MLflow's aliases in step with the ledger."""

from filelock import FileLock

from ..components.kinds import KINDS
from .ledger import Ledger
from .locations import DATABASE
from .mlflow_store import MlflowStore, mlflow_faults


def mirror_aliases(store: MlflowStore, ledger: Ledger) -> None:
    """MLflow has no compare-and-swap, so it is written until the ledger has stood still."""
    with FileLock(store.root / f"{DATABASE}.lock"), mlflow_faults():
        pending, written = ledger.unmirrored(), None
        while written != (wanted := {m: ledger.aliases(m) for m in KINDS if ledger.decisions(m)}):
            for model, aliases in wanted.items():
                name, held = store.name(model), store.numbers(model)
                for alias, number in aliases.items() if held else ():
                    if number in held:
                        store.client.set_registered_model_alias(name, alias, str(number))
                    else:
                        store.client.delete_registered_model_alias(name, alias)
            written = wanted
        ledger.mark_mirrored(pending)
