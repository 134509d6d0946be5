"""What a person should know about a log before training on it."""

from collections.abc import Iterator, Sequence

import polars as pl
from pydantic import BaseModel

from .columns import columns_for
from .ingest import Ingested
from .settings import DataSettings
from .strays import without_strays
from .times import DAY, HOUR, now_micros, to_iso

_NOTABLE_SHARE = 0.05


class Finding(BaseModel):
    kind: str
    count: int
    text: str


def findings_on(log: Ingested, settings: DataSettings, columns: Sequence[str]) -> list[Finding]:
    found = (
        *_on_times(log.events),
        *_on_weight(log),
        *_on_ids(log),
        *_on_columns(log, settings, columns),
    )
    return [Finding(kind=kind, count=count, text=text) for kind, count, text in found if count]


def unlisted_share(log: Ingested) -> str:
    share = log.unlisted_events / len(log.events)
    return (
        f"{log.unlisted_events:,} events ({share:.1%}) are on {log.unlisted_items:,} items that "
        "are not in the catalogue."
    )


def _on_times(events: pl.DataFrame) -> Iterator[tuple[str, int, str]]:
    times = events["time"]
    together = len(events) - events.select("user_id", "time").hash_rows().n_unique()
    if together >= _NOTABLE_SHARE * len(events):
        dated = " The times are whole days." * bool((times % DAY == times[0] % DAY).all())
        yield (
            "baskets",
            together,
            f"{together / len(events):.0%} of events share their user and time with an earlier "
            f"one, as in a basket or a page.{dated} Their order in the file is not trusted, unless "
            "tie_order is file.",
        )
    ahead = int((times > now_micros() + HOUR).sum())
    newest = f"The newest is at {to_iso(times[-1])}."
    yield "future", ahead, f"{ahead:,} events are in the future, which stops a run. {newest}"


def _on_weight(log: Ingested) -> Iterator[tuple[str, int, str]]:
    users = log.events["user_id"].filter(log.over_cap).value_counts()
    most = users.sort("count", "user_id", descending=[True, False]).head(3)
    such_as = ", ".join(f"{user} ({count:,} events)" for user, count in most.rows())
    yield (
        "bounded users",
        len(users),
        f"{len(users):,} users have far more events than others, in all, in a day or on one item, "
        f"such as {such_as}. Training and evaluation keep only some of those events.",
    )
    times = log.events["time"].to_numpy()
    if len(strays := times[~(log.over_cap | without_strays(~log.over_cap, times))]):
        yield (
            "stray times",
            len(strays),
            f"{len(strays):,} events lie far in time from all the others, such as one at "
            f"{to_iso(int(strays[0]))}. Training and evaluation leave them out.",
        )


def _on_ids(log: Ingested) -> Iterator[tuple[str, int, str]]:
    items = pl.concat([log.events["item_id"], log.catalog["item_id"]])
    for role, column in (("user", log.events["user_id"]), ("item", items)):
        lower = column.str.to_lowercase()
        # Only an id with a capital can have a twin, and most logs have none.
        ids = (
            column.filter(lower.is_in(lower.filter(lower != column).implode()))
            .unique()
            .to_frame("id")
        )
        alike = ids.filter(pl.col("id").str.to_lowercase().is_duplicated())
        groups = alike.group_by(key=pl.col("id").str.to_lowercase()).agg(pl.col("id").sort())
        such_as = "; ".join(" and ".join(group) for group in groups.sort("key")["id"].head(3))
        yield (
            f"{role} ids in two cases",
            len(groups),
            f"{len(groups):,} {role} ids occur in more than one letter case, such as {such_as}. "
            f"Each spelling counts as its own {role}.",
        )


def _on_columns(
    log: Ingested, settings: DataSettings, columns: Sequence[str]
) -> Iterator[tuple[str, int, str]]:
    fate = "can be recommended" if settings.recommend_unlisted else "are never recommended"
    yield (
        "not in the catalogue",
        log.unlisted_events,
        f"{unlisted_share(log)} Those items count in histories, and {fate}.",
    )
    unseen = log.catalog["item_id"].filter(
        ~log.catalog["item_id"].is_in(log.events["item_id"].implode())
    )
    yield (
        "items without events",
        len(unseen),
        f"{len(unseen):,} items of the catalogue have no events, such as "
        f"{', '.join(unseen.head(3))}. They can be recommended, unless keep_unseen_items is false.",
    )
    returns = log.left_out.get("return", 0)
    yield (
        "negative quantities",
        returns,
        f"{returns:,} rows have a negative {settings.quantity_col}. They are returns, and are "
        "left out.",
    )
    if not settings.session_col and (sessions := columns_for(columns, "session")):
        guests = log.left_out.get("no user", 0)
        keeps = f"--session-col {sessions[0]} would keep them as anonymous histories."
        yield "guests", guests, f"{guests:,} rows have no user. {keeps}"
    if not settings.label_col:
        for role, option in (("rating", "from 4"), ("event type", "values A,B")):
            for column in columns_for(columns, role)[:1]:
                yield (
                    "no label",
                    len(log.events),
                    f"Every event is a positive, whatever its {column}. To make labels of that, "
                    f"pass --label-col {column} --positive-{option}.",
                )
