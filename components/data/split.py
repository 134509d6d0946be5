"""Two global cutoffs make the training, validation and test windows."""

import numpy as np
import polars as pl

from ..arrays import Bools, Ints
from ..errors import ChronoRecError
from .catalog import RECOMMENDABLE, recommendable
from .dataset import Dataset, DatasetInfo
from .settings import DataSettings, SplitSettings
from .times import parse_times, to_iso

MIN_TRAINING_TARGETS = 100
MIN_HELD_OUT_TARGETS = 10


def split_global_time(
    events: pl.DataFrame, catalog: pl.DataFrame, data: DataSettings, split: SplitSettings
) -> Dataset:
    """An event at a cutoff falls in the later window, so no timestamp is cut in two."""
    times = events["time"]
    test_start = _pinned(split.test_start, "test_start", data.timezone)
    if test_start is None:
        test_start = _newest_share_starts(times, split.test_share)
    validation_start = _pinned(split.validation_start, "validation_start", data.timezone)
    if validation_start is None:
        # Measured on the earlier events alone, so that the test window cannot move this cutoff.
        share = split.validation_share / (1 - split.test_share)
        earlier = times.filter(times < test_start)
        validation_start = _newest_share_starts(earlier, share) if len(earlier) else test_start
    info = DatasetInfo(
        validation_start=validation_start,
        test_start=test_start,
        timezone=data.timezone,
        labelled=data.label_col is not None,
        shuffled_ties=data.tie_order == "shuffle",
    )

    # Items outside the catalogue come last, in order of arrival. The items known at any time
    # are then a prefix, and later events never renumber them.
    rows = events.select("item_id").with_row_index()
    first_row = rows.select(pl.col("index").first().over("item_id")).to_series().to_numpy()
    arrival_rows = np.flatnonzero(first_row == np.arange(len(events)))
    numbered = catalog.select("item_id").with_row_index("item")
    arrivals = events[arrival_rows, ["item_id"]]
    arrivals = arrivals.join(numbered, on="item_id", how="left", maintain_order="left")
    is_new = pl.col("item").is_null()
    numbers = arrivals.select(pl.col("item").fill_null(len(catalog) + is_new.cum_sum() - 1))
    item_at_row = np.zeros(len(events), dtype=np.int64)
    item_at_row[arrival_rows] = numbers.to_series()
    unlisted = arrivals.filter(is_new).select("item_id", listed=False)
    items = pl.concat([catalog.with_columns(listed=True), unlisted], how="diagonal")
    if RECOMMENDABLE in items.columns:
        items = items.with_columns(pl.col(RECOMMENDABLE).fill_null(False))
    table = events.drop("item_id").with_columns(item=item_at_row[first_row])
    _require_enough(table, recommendable(items), info)
    return Dataset(table[_by_user(events["user_id"])], items, info)


def _by_user(user_ids: pl.Series) -> Ints:
    """A stable order. Sorting the users' numbers is several times quicker than sorting text."""
    users = user_ids.unique().sort()
    numbers = np.arange(len(users), dtype=np.min_scalar_type(len(users)))
    return np.argsort(user_ids.replace_strict(users, numbers).to_numpy(), kind="stable")


def _newest_share_starts(times: pl.Series, share: float) -> int:
    return int(times[int(len(times) * (1 - share))])


def _pinned(text: str | None, setting: str, timezone: str) -> int | None:
    if text is None:
        return None
    time = parse_times(pl.Series([text]), timezone)[0]
    if time is None:
        raise ChronoRecError(f"split.{setting}: {text!r} is neither Unix seconds nor ISO 8601.")
    return int(time)


def _require_enough(events: pl.DataFrame, allowed: Bools | None, info: DatasetInfo) -> None:
    if info.validation_start > info.test_start:
        raise ChronoRecError("split.validation_start must come before split.test_start.")
    items = events["item"].filter(events["time"] < info.validation_start)
    if len(items) and (items == items[0]).all():
        raise ChronoRecError("The training window has a single item. Check the item column.")
    positives = events.select("user_id", "item", "time").filter(events["label"] == 1)
    is_target = ~positives["user_id"].is_first_distinct().to_numpy()
    if allowed is not None:
        is_target &= allowed[positives["item"].to_numpy()]
    targets = positives["time"].filter(is_target)
    unlisted = " Events on items outside the catalogue do not count." * (allowed is not None)
    before_validation = int((targets < info.validation_start).sum())
    before_test = int((targets < info.test_start).sum())
    for window, count, needed in (
        ("training", before_validation, MIN_TRAINING_TARGETS),
        ("validation", before_test - before_validation, MIN_HELD_OUT_TARGETS),
        ("test", len(targets) - before_test, MIN_HELD_OUT_TARGETS),
    ):
        if count < needed:
            raise ChronoRecError(
                f"Too little data: the {window} window needs {needed} positive events that follow "
                f"an earlier one by the same user, and has {count}.{unlisted} The log runs from "
                f"{to_iso(events['time'][0])} to {to_iso(events['time'][-1])}, with validation "
                f"from {to_iso(info.validation_start)} and test from {to_iso(info.test_start)}. "
                "Add events, or move the cutoffs under split in params.yaml."
            )
