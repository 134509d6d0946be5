"""From the user's files to one clean event table and one catalogue."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import ChronoRecError
from .catalog import read_catalog
from .feed import Feed
from .feedback import Feedback, reconcile, to_rows
from .ids import as_category, as_text, read_ids, stable_hashes, without_users
from .settings import DataSettings
from .sources import event_files
from .tables import Table, read_tables
from .times import parse_times, to_iso

# Users' column names get a prefix, so that they cannot collide with ours.
CONTEXT = "context:"

_LABELS = {"1": 1, "true": 1, "yes": 1, "0": 0, "false": 0, "no": 0}


@dataclass(frozen=True)
class Ingested:
    events: pl.DataFrame
    """user_id, item_id, time, label and the context columns, oldest first."""
    catalog: pl.DataFrame
    """item_id, title, text and the attribute columns, by id."""
    left_out: dict[str, int]
    """How many rows were left out, by reason."""
    from_feedback: int
    """How many rows only the service had."""
    feed: Feed

    def summary(self) -> dict[str, object]:
        items = self.events["item_id"].unique()
        return {
            "events": len(self.events),
            "users": self.events["user_id"].n_unique(),
            "items": len(items),
            "items_not_in_catalog": int((~items.is_in(self.catalog["item_id"].implode())).sum()),
            "first_time": to_iso(self.events["time"][0]),
            "last_time": to_iso(self.events["time"][-1]),
            "left_out": self.left_out,
            "from_feedback": self.from_feedback,
        }


def ingest(
    settings: DataSettings,
    base: Path = Path(),
    seed: int = 0,
    added_items: Sequence[Path] = (),
    feedback: Sequence[Feedback] = (),
    forgotten: Collection[str] = (),
) -> Ingested:
    """Relative paths in the settings start at `base`. `forgotten` holds digests of user ids."""
    tables = read_tables(event_files(settings.events, base), settings.encoding)
    read = pl.concat([_read_events(table, settings) for table in tables])
    fed = _with_feedback(read, feedback, settings)
    events = without_users(fed, forgotten)
    left_out = {"forgotten user": len(fed) - len(events)}
    no_user = events.filter(pl.col("user_id").is_null()).drop_nulls(["item_id", "time", "label"])
    for column, name in (("user_id", "user"), ("item_id", "item"), ("time",) * 2, ("label",) * 2):
        left_out[f"no {name}"] = events[column].null_count()
        events = events.drop_nulls(column)
    distinct = events.unique(keep="first", maintain_order=True)
    left_out["duplicate"] = len(events) - len(distinct)
    left_out = {reason: count for reason, count in left_out.items() if count}
    if distinct.is_empty():
        reasons = ", ".join(f"{count:,} with {reason}" for reason, count in left_out.items())
        raise ChronoRecError(f"No event is usable: {reasons}. Check the column settings.")
    if settings.label_col and distinct["label"].n_unique() == 1:
        raise ChronoRecError(
            f"Every label in {settings.label_col!r} is {distinct['label'][0]}. A click log needs "
            "both 0 and 1. For a log of positives, pass --no-label or set data.label_col to null."
        )
    catalog = read_catalog(settings, base, added_items)
    if len(catalog) and not distinct["item_id"].is_in(catalog["item_id"].implode()).any():
        raise ChronoRecError(
            f"The events and the catalogue share no item id: the events have "
            f"{distinct['item_id'][0]!r} and the catalogue has {catalog['item_id'][0]!r}. "
            "Check --item-col and --catalog-id-col."
        )
    feed = Feed.of(pl.concat([distinct, no_user]), settings.timezone)
    ordered = _in_time_order(distinct, settings, seed)
    return Ingested(ordered, catalog, left_out, len(fed) - len(read), feed)


def _with_feedback(
    events: pl.DataFrame, feedback: Sequence[Feedback], settings: DataSettings
) -> pl.DataFrame:
    """An event that the files hold too counts once."""
    rows, pair = to_rows(feedback, settings.label_col is not None), ["user_id", "item_id"]
    if not rows:
        return events
    keys = [(row.user_id, row.item_id) for row in rows]
    logged = events.with_row_index().drop_nulls(["time", "label"])
    logged = logged.join(pl.DataFrame(keys, pair, orient="row"), on=pair, how="semi")
    new, clicked = reconcile(
        zip(keys, rows, strict=True),
        zip(logged.select(pair).iter_rows(), logged["time"], logged["label"], strict=True),
    )
    cells = [
        (r.user_id, r.item_id, r.time, r.label, *map((r.context or {}).get, settings.context_cols))
        for r in new
    ]
    labels = events["label"].clone().scatter(logged["index"].gather(clicked), 1)
    return pl.concat(
        [events.with_columns(labels), pl.DataFrame(cells, events.schema, orient="row")]
    )


def _read_events(table: Table, settings: DataSettings) -> pl.DataFrame:
    raw_times = table.column(settings.time_col, "the time column")
    times = parse_times(raw_times, settings.timezone, settings.time_format)
    expected = settings.time_format or "a Unix time from 1973 to 2100, or ISO 8601"
    table.refuse_where(
        times.is_null() & raw_times.is_not_null(),
        settings.time_col,
        f"is not {expected}. Give its pattern with --time-format (data.time_format in "
        "params.yaml), such as '%d/%m/%Y %H:%M'.",
    )
    context = {
        CONTEXT + name: as_category(table.column(name, "a context column"))
        for name in settings.context_cols
    }
    return pl.DataFrame(
        {
            "user_id": read_ids(table, settings.user_col, "the user column"),
            "item_id": read_ids(table, settings.item_col, "the item column"),
            "time": times,
            "label": _read_labels(table, settings.label_col),
            **context,
        }
    )


def _read_labels(table: Table, column: str | None) -> pl.Series:
    if column is None:
        return pl.ones(len(table.rows), pl.Int8, eager=True)
    text = as_text(table.column(column, "the label column")).str.to_lowercase()
    labels = text.replace_strict(_LABELS, default=None, return_dtype=pl.Int8)
    table.refuse_where(
        labels.is_null() & text.is_not_null(),
        column,
        "is not a label. Use 1 and 0, true and false, or yes and no.",
    )
    return labels


def _in_time_order(events: pl.DataFrame, settings: DataSettings, seed: int) -> pl.DataFrame:
    if settings.tie_order == "file":
        return events.sort("time", maintain_order=True)
    # Each row's place depends on that row alone, so other rows and the file's order cannot move it.
    mixed = stable_hashes(events["user_id"]) << np.uint64(32) | stable_hashes(events["item_id"])
    for part in (events["time"].to_numpy().astype(np.uint64), np.uint64(seed)):
        mixed = (mixed ^ part) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
        mixed *= np.uint64(0xBF58476D1CE4E5B9)
        mixed ^= mixed >> np.uint64(32)
    order = ["time", "tie", *events.drop("user_id", "item_id", "time").columns]
    return events.with_columns(tie=mixed).sort(order, maintain_order=True).drop("tie")
