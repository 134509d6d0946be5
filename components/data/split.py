"""Two global cutoffs make the training, validation and test windows."""

import numpy as np
import polars as pl

from ..arrays import Bools, Ints
from ..errors import ChronoRecError
from .catalog import PARTIAL, RECOMMENDABLE, is_complete, recommendable
from .dataset import Dataset, DatasetInfo
from .settings import DataSettings, SplitSettings
from .strays import without_strays
from .thinning import Thinning
from .times import parse_times, to_iso

MIN_TRAINING_TARGETS = 100
MIN_HELD_OUT_TARGETS = 10


def split_global_time(
    events: pl.DataFrame, catalog: pl.DataFrame, data: DataSettings, split: SplitSettings
) -> Dataset:
    """An event at a cutoff falls in the later window, so no timestamp is cut in two.

    Each window is thinned, and each cutoff is found, from the events before its end alone.
    """
    thinning = Thinning(events)
    times = thinning.time

    def counted(before: int | None = None) -> Bools:
        if not split.thin:
            return np.ones(len(times), dtype=bool) if before is None else times < before
        return without_strays(thinning.kept(before), times, late_too=before is None)

    kept = counted()
    test_start = _pinned(split.test_start, "test_start", data.timezone)
    if test_start is None:
        test_start = _newest_share_starts(times[kept], split.test_share, otherwise=times[-1])
    earlier = counted(test_start)
    validation_start = _pinned(split.validation_start, "validation_start", data.timezone)
    if validation_start is None:
        share = split.validation_share / (1 - split.test_share)
        validation_start = _newest_share_starts(times[earlier], share, otherwise=test_start)
    kept = np.where(times < test_start, earlier, kept)
    kept = np.where(times < validation_start, counted(validation_start), kept)
    info = DatasetInfo(
        validation_start=validation_start,
        test_start=test_start,
        timezone=data.timezone,
        labelled=data.label_col is not None,
        shuffled_ties=data.tie_order == "shuffle",
    )
    table, items = _with_item_numbers(events if kept.all() else events.filter(kept), catalog)
    _require_enough(table, recommendable(items), info, (int(times[0]), int(times[-1])))

    is_kept = kept[thinning.by_user]
    table = table[(kept.cumsum() - 1)[thinning.by_user[is_kept]]]
    if is_kept.all():
        return Dataset(table, items, info)
    thinned = events[thinning.by_user[~is_kept]].with_columns(place=is_kept.cumsum()[~is_kept])
    numbers = items.select("item_id", item=pl.int_range(pl.len()))
    thinned = thinned.join(numbers, on="item_id", maintain_order="left")
    return Dataset(table, items, info, thinned.select(*table.columns, "place"))


def _with_item_numbers(
    events: pl.DataFrame, catalog: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The events with `item` in place of item_id, and the items that it indexes."""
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
    items = items.drop(PARTIAL, strict=False)
    if is_complete(catalog):
        items = items.with_columns(pl.col("listed").alias(RECOMMENDABLE))
    return events.drop("item_id").with_columns(item=item_at_row[first_row]), items


def _newest_share_starts(times: Ints, share: float, otherwise: int) -> int:
    return int(times[int(len(times) * (1 - share))] if len(times) else otherwise)


def _pinned(text: str | None, setting: str, timezone: str) -> int | None:
    if text is None:
        return None
    time = parse_times(pl.Series([text]), timezone)[0]
    if time is None:
        raise ChronoRecError(f"split.{setting}: {text!r} is neither Unix seconds nor ISO 8601.")
    return int(time)


def _require_enough(
    events: pl.DataFrame, allowed: Bools | None, info: DatasetInfo, span: tuple[int, int]
) -> None:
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
                f"{to_iso(span[0])} to {to_iso(span[1])}, with validation "
                f"from {to_iso(info.validation_start)} and test from {to_iso(info.test_start)}. "
                "Add events, or move the cutoffs under split in params.yaml."
            )
