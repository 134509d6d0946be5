"""Two global cutoffs make the training, validation and test windows."""

import polars as pl

from ..errors import ChronoRecError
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
    _require_enough(events, info)

    # Items outside the catalogue come last, in order of arrival. The items known at any time
    # are then a prefix, and later events never renumber them.
    arrivals = events.select("item_id").unique(keep="first", maintain_order=True)
    arrivals = arrivals.join(catalog, on="item_id", how="anti", maintain_order="left")
    items = pl.concat(
        [catalog.with_columns(listed=True), arrivals.with_columns(listed=False)], how="diagonal"
    )
    index = pl.col("item_id").replace_strict(items["item_id"], range(len(items)))
    events = events.with_columns(item=index.cast(pl.Int64)).drop("item_id")
    return Dataset(events.sort("user_id", maintain_order=True), items, info)


def _newest_share_starts(times: pl.Series, share: float) -> int:
    return int(times[int(len(times) * (1 - share))])


def _pinned(text: str | None, setting: str, timezone: str) -> int | None:
    if text is None:
        return None
    time = parse_times(pl.Series([text]), timezone)[0]
    if time is None:
        raise ChronoRecError(f"split.{setting}: {text!r} is neither Unix seconds nor ISO 8601.")
    return int(time)


def _require_enough(events: pl.DataFrame, info: DatasetInfo) -> None:
    if info.validation_start > info.test_start:
        raise ChronoRecError("split.validation_start must come before split.test_start.")
    if events.filter(pl.col("time") < info.validation_start)["item_id"].n_unique() == 1:
        raise ChronoRecError("The training window has a single item. Check the item column.")
    positives = events.filter(pl.col("label") == 1)
    targets = positives.filter(~pl.col("user_id").is_first_distinct())["time"]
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
                f"an earlier one by the same user, and has {count}. The log runs from "
                f"{to_iso(events['time'][0])} to {to_iso(events['time'][-1])}, with validation "
                f"from {to_iso(info.validation_start)} and test from {to_iso(info.test_start)}. "
                "Add events, or move the cutoffs under split in params.yaml."
            )
