"""The commands that keep a workspace running: doctor, rollback, gc, restore, forget and backup."""

from pathlib import Path

from ...components.kinds import Kind
from ...components.monitoring.drift import Drift
from . import results
from .console import say, show_table
from .steps import showing_messages


def doctor(workspace: Path, as_json: bool) -> bool:
    """Whether all is well."""
    from ...flows.health import doctor

    health = doctor(workspace)
    if as_json:
        print(health.model_dump_json())
        return health.passed
    rows = (["ok" if check.passed else "ALARM", check.detail] for check in health.checks)
    show_table(["", "check"], rows)
    if health.last_run and (drift := health.last_run.details.get("drift")):
        say(f"Drift from the champion's data at that run: {Drift(**drift)}.")
    return health.passed


def rollback(workspace: Path, model: Kind, reason: str | None) -> None:
    from ...flows.commands import rollback

    with showing_messages():
        results.show_decision(rollback(workspace, model, reason=reason))


def gc(workspace: Path, keep: int, dry_run: bool) -> None:
    from ...flows.cleanup import gc

    collected = gc(workspace, keep, dry_run=dry_run)
    for model, numbers in collected.versions.items():
        freed = ", ".join(map(str, numbers)) or "none"
        say(f"{model.capitalize()} versions {'to free' if dry_run else 'freed'}: {freed}.")
    if not dry_run:
        say(f"The workspace is {collected.freed_bytes / 1e6:,.1f} MB smaller.")


def restore(workspace: Path, model: Kind, version: int, folder: Path, retrain: bool) -> None:
    from ...flows.restore import restore

    found = restore(workspace, model, version, folder, retrain=retrain)
    purged = "" if found.same_data else ", less the users who were forgotten since"
    say(f"The data of {model} version {version} is in {found.data}{purged}.")
    if found.repeated is not None:
        say(f"Its {found.metric} was {found.recorded:.4f}, and is now {found.repeated:.4f}.")
        say(f"The weights in {found.bundle} {'are the same' if found.same_weights else 'differ'}.")


def forget(workspace: Path, user_ids: list[str]) -> None:
    from ...flows.forgetting import forget

    done = forget(workspace, user_ids)
    say(f"Purged {done.files:,} files, and {done.feedback:,} collected events and exposures.")
    if not (done.files or done.feedback):
        say("No store held such a user. Check the id.", "yellow")
    say("Later runs will leave the user out. These are out of reach:")
    for place in done.out_of_reach:
        say(f"  {place}")


def backup(workspace: Path, folder: Path, ledger_url: str | None) -> None:
    from ...flows.backup import backup

    done = backup(workspace, folder, ledger_url=ledger_url)
    say(f"{done.folder} is a whole workspace, of {done.bytes / 1e6:,.1f} MB.")
    for place in done.not_included:
        say(f"  It does not include {place}.")
