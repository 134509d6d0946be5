"""Changing the catalogue between runs: adding items, and blocking them."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ...components.answering.bundle import ITEMS
from ...components.answering.request import parse_id
from ...components.data.catalog import read_added_items
from ...components.errors import ChronoRecError
from ...components.kinds import KINDS
from ...components.runtime.files import digest_files, replacing
from ...registry.bundles import local_bundle, model_folder
from ...registry.records import Block, Version
from ..workspace.folder import PathName, Workspace
from .outcome import RunOutcome


def add_items(workspace: PathName, file: PathName) -> RunOutcome:
    """Give each champion the file's new items, as a new version. Nothing is trained.

    The workspace keeps a copy of the file, so later runs know the items too.
    """
    opened, outcome = Workspace.open(workspace), RunOutcome()
    opened.require_trainer()
    with opened.locked():
        catalog = read_added_items(Path(file), opened.params().data)
        _keep_copy(Path(file), opened)
        for champion in filter(None, map(opened.ledger.champion, KINDS)):
            _extend(opened, champion, catalog, outcome)
    return outcome


def block(workspace: PathName, item_ids: Sequence[str | int], reason: str = "") -> list[str]:
    """Keep items out of every answer. Returns those that no champion knows, which may be typos."""
    opened, ids = Workspace.open(workspace), parse_ids(item_ids)
    opened.ledger.blocklist.add(ids, reason)
    unknown = set(ids)
    for champion in filter(None, map(opened.ledger.champion, KINDS)):
        bundle = local_bundle(opened.root, opened.ledger, champion)
        items = pl.read_parquet(bundle / ITEMS, columns=["item_id"], glob=False)
        unknown -= set(items["item_id"])
    return sorted(unknown)


def unblock(workspace: PathName, item_ids: Sequence[str | int]) -> list[str]:
    """Returns those that were blocked."""
    return Workspace.open(workspace).ledger.blocklist.remove(parse_ids(item_ids))


def blocked(workspace: PathName = ".") -> list[Block]:
    return Workspace.open(workspace).ledger.blocklist.entries()


def parse_ids(ids: Sequence[str | int]) -> list[str]:
    try:
        return [parse_id(one) for one in ([ids] if isinstance(ids, str | int) else ids)]
    except ValueError as error:
        raise ChronoRecError(str(error)) from None


def _keep_copy(file: Path, workspace: Workspace) -> None:
    earlier = workspace.added_item_files()
    if digest_files(file) in map(digest_files, earlier):
        return
    workspace.added_items.mkdir(exist_ok=True)
    with replacing(workspace.added_items / f"{len(earlier) + 1:05}-{file.name}") as partial:
        shutil.copyfile(file, partial)


def _extend(
    workspace: Workspace, champion: Version, catalog: pl.DataFrame, outcome: RunOutcome
) -> None:
    from ...components.answering.extending import extend_bundle
    from ...registry.promotion import consider
    from .registering import mirror_if_possible, version_of

    ledger = workspace.ledger
    source = local_bundle(workspace.root, ledger, champion)
    with tempfile.TemporaryDirectory() as scratch:
        bundle = Path(scratch) / source.name
        if not (count := extend_bundle(source, bundle, catalog, workspace.text_cache)):
            return
        dvc_lock = model_folder(workspace.root, champion) / "dvc.lock"
        version = version_of(workspace, champion.trial, bundle, dvc_lock, {}, outcome)
    # It has the champion's weights, so an override that the champion had carries over.
    reason = f"it is version {champion.number} with {count:,} more item{'s' * (count > 1)}"
    settings = workspace.params().gate
    outcome.decisions.append(
        consider(version, ledger, settings, workspace.root, reason=reason, force=True)
    )
    mirror_if_possible(workspace)
