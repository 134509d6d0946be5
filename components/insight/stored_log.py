"""The log that a stored model holds, and its busiest users and items."""

from pathlib import Path

import polars as pl

from ..answering.bundle import HISTORIES, ITEMS, read_manifest
from ..data.dataset import Dataset, DatasetInfo
from ..roles import ROLES


def stored_log(folder: Path) -> Dataset:
    """A generator's has only the positives. All of it counts as the training window."""
    manifest = read_manifest(folder)
    info = DatasetInfo(
        validation_start=manifest.trained_through + 1,
        test_start=manifest.trained_through + 1,
        timezone=manifest.timezone,
        labelled=manifest.labelled and ROLES[manifest.kind].reads_impressions,
        shuffled_ties=False,
    )
    tables = (pl.read_parquet(folder / name, glob=False) for name in (HISTORIES, ITEMS))
    return Dataset(next(tables), next(tables), info)


def recent_users(log: Dataset, most: int) -> list[str]:
    """Those whose last positive is the newest, among those with a few positives if any have."""
    users = (
        log.table.filter(pl.col("label") == 1)
        .group_by("user_id")
        .agg(has_a_few=pl.len() >= 3, newest=pl.col("time").max())
    )
    return (
        users.top_k(most, by=["has_a_few", "newest", "user_id"])
        .sort("has_a_few", "newest", "user_id", descending=True)["user_id"]
        .to_list()
    )


def popular_items(log: Dataset, most: int) -> dict[str, str | None]:
    """Their titles, by id."""
    counts = log.table.filter(pl.col("label") == 1)["item"].value_counts()
    top = counts.sort("count", "item", descending=[True, False]).head(most)
    return dict(log.items[top["item"]].select("item_id", "title").iter_rows())
