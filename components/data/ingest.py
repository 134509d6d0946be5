"""From the user's files to one clean event table and one catalogue."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ..arrays import Bools
from ..errors import ChronoRecError
from .catalog import is_complete, read_catalog
from .collected import with_feedback
from .event_rows import ROW, Example, LeftOut
from .exports import read_exports
from .feed import Export, Feed
from .feedback import Feedback
from .ids import GUEST, is_forgotten
from .labels import join_clicks
from .ordering import in_time_order
from .settings import DataSettings
from .thinning import Thinning
from .times import to_iso

_NEEDED = {"user_id": "user", "item_id": "item", "time": "time", "label": "label"}


@dataclass(frozen=True)
class Ingested:
    events: pl.DataFrame
    """user_id, item_id, time, label and the context columns, oldest first."""
    catalog: pl.DataFrame
    """item_id, title, text, the attribute columns and perhaps vector, by id."""
    left_out: dict[str, int]
    """How many rows were left out, by reason."""
    examples: dict[str, list[Example]]
    """By the same reasons, and for items that are not in the catalogue. They hold users' ids."""
    unlisted_items: int
    unlisted_events: int
    """On items that are not in the catalogue, if there is one."""
    from_feedback: int
    """How many rows only the service had."""
    feed: Feed
    over_cap: Bools
    """The events among which the split will thin."""

    def summary(self) -> dict[str, object]:
        return {
            "events": len(self.events),
            "users": self.events["user_id"].n_unique(),
            "items": _count_distinct(self.events["item_id"]),
            "items_not_in_catalog": self.unlisted_items,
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
    left_out = LeftOut()
    events, described = read_exports(settings, base, left_out)
    n_read, events = len(events), with_feedback(events, feedback, settings)
    n_fed, export = (
        len(events) - n_read,
        Export.of(events["time"][:n_read], events["time"][n_read:]),
    )
    events = left_out.drop(events, is_forgotten(events["user_id"], forgotten), "forgotten user")
    no_user = events.filter(pl.col("user_id").is_null()).drop_nulls(["item_id", "time", "label"])
    for column, name in _NEEDED.items():
        events = left_out.drop(events, events[column].is_null(), f"no {name}")
    if events.is_empty():
        reasons = ", ".join(f"{reason} ({count:,})" for reason, count in left_out.counts.items())
        raise ChronoRecError(f"Every row was left out: {reasons}. Check the columns and filters.")
    events = in_time_order(events, settings, seed, left_out)
    if settings.positive_values:
        events = left_out.drop(*join_clicks(events), "click joined to its impression")
    _require_both_labels(events["label"], settings)

    catalog = read_catalog(settings, base, added_items, described, events["item_id"])
    is_unlisted = ~events["item_id"].is_in(catalog["item_id"].implode())
    n_unlisted = int(is_unlisted.sum()) if settings.items else 0
    if n_unlisted:
        left_out.examples["not in the catalogue"] = left_out.describe(events, is_unlisted)
    over_cap = Thinning(events).over_cap()
    is_withdrawn = is_unlisted.to_numpy()[~over_cap] & is_complete(catalog)
    withdrawn = float(is_withdrawn.sum() / max(1, len(is_withdrawn)))
    # So that a session column cannot hide a user column that has gone empty.
    user = pl.col("user_id")
    seen = (
        events.with_columns(pl.when(~user.str.starts_with(GUEST)).then(user))
        if settings.session_col
        else events
    )
    rows, left_aside = pl.concat([seen, no_user]), np.pad(over_cap, (0, len(no_user)))
    return Ingested(
        events=events.drop(ROW),
        catalog=catalog,
        left_out=left_out.counts,
        examples=left_out.examples,
        unlisted_items=_count_distinct(events["item_id"].filter(is_unlisted)),
        unlisted_events=n_unlisted,
        from_feedback=n_fed,
        feed=Feed.of(rows, settings.timezone, export, withdrawn, left_aside),
        over_cap=over_cap,
    )


def _require_both_labels(labels: pl.Series, settings: DataSettings) -> None:
    if settings.label_col and labels.min() == labels.max():
        rule = "Check --positive-values or --positive-from. " * bool(
            settings.positive_values or settings.positive_from is not None
        )
        raise ChronoRecError(
            f"Every label in {settings.label_col!r} is {labels[0]}. A click log needs both 0 and "
            f"1. {rule}For a log of positives, pass --no-label or set data.label_col to null."
        )


def _count_distinct(ids: pl.Series) -> int:
    """Several times quicker than comparing text, and 64 bits are enough for a count."""
    return ids.hash().n_unique()
