"""The variants that met the same test data, and the paired differences between them."""

from collections.abc import Sequence
from typing import Any

from ...components.kinds import Kind
from ...components.settings import flatten
from ...registry.ledger import Ledger
from ...registry.records import Trial
from ..workspace.params import INCUMBENT


def leaderboard(ledger: Ledger, model: Kind, test_hash: str) -> list[Trial]:
    """Each variant's newest trial, best on validation first.

    If a variant was edited after it became champion, its old settings are there as `incumbent`.
    """
    beside, champion = ledger.trials_on(model, test_hash), ledger.champion(model)
    trials = {trial.variant: trial for trial in reversed(beside)}
    earlier = champion and with_settings_of(champion.trial, beside)
    if earlier and not with_settings_of(earlier, list(trials.values())):
        trials[INCUMBENT] = earlier.model_copy(update={"variant": INCUMBENT})
    return sorted(trials.values(), key=Trial.rank)


def with_settings_of(trial: Trial, among: Sequence[Trial]) -> Trial | None:
    return next((other for other in among if other.settings == trial.settings), None)


def differing_settings(trials: Sequence[Trial]) -> dict[str, list[Any]]:
    """Each trial's value of every setting on which any two of them differ."""
    each = [dict(flatten(trial.settings | {"seed": trial.seed})) for trial in trials]
    names = sorted({name for settings in each for name in settings})
    values = {name: [settings.get(name) for settings in each] for name in names}
    return {name: found for name, found in values.items() if found.count(found[0]) < len(found)}
