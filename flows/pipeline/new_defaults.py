"""Where a release's defaults are clearly worse on a log, its variant keeps the champion's settings.

Otherwise both would be trained every night, for the same refusal.
"""

import logging
from typing import Any

from ...components.kinds import Kind
from ...registry.gate import SETTINGS
from ...registry.records import Decision, Trial
from ..workspace.folder import Workspace

log = logging.getLogger("chronorec")


def hold_back_if_worse(
    workspace: Workspace, refused: Trial, champion: Trial, decision: Decision
) -> None:
    is_worse = any(check.name == SETTINGS and not check.passed for check in decision.evidence)
    if is_worse and refused.only_defaults_differ(champion):
        held = workspace.state().get("held_back", {})
        pair = {"refused": refused.settings, "kept": champion.settings}
        workspace.remember(held_back=held | {refused.model: pair})
        log.info("The %s keeps its settings until you or a release change them.", refused.model)


def in_effect(workspace: Workspace, model: Kind, settings: dict[str, Any]) -> dict[str, Any]:
    """Any other settings are a new question, and so is another champion's."""
    held = workspace.state().get("held_back", {}).get(model)
    if held and held["refused"] == settings:
        champion = workspace.ledger.champion(model)
        if champion and champion.trial.settings == held["kept"]:
            return champion.trial.settings
    return settings
