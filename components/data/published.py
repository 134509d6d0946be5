"""Settings for the public data sets, which are known by their columns."""

from collections.abc import Sequence
from typing import Any

_EVENTS: dict[tuple[str, ...], dict[str, Any]] = {
    # KuaiRand
    ("video_id", "hourmin", "time_ms", "is_click"): {"timezone": "Asia/Shanghai"},
    # Mercari's MerRec, in which a product is a kind of item, and each event describes its item
    ("stime", "sequence_id", "item_id", "product_id"): {"item_col": "item_id"},
}
_AMAZON_MARKS = ("salesRank", "also_buy", "bought_together")


def event_defaults(columns: Sequence[str]) -> dict[str, Any]:
    return next((dict(found) for marks, found in _EVENTS.items() if {*marks} <= {*columns}), {})


def catalog_defaults(columns: Sequence[str]) -> dict[str, Any]:
    """Amazon's ranks, ratings and related items were counted from the whole period, and would leak.

    Its metadata also lists many times the items that a 5-core log has.
    """
    if not ({"asin", "parent_asin"} & {*columns} and {*_AMAZON_MARKS} & {*columns}):
        return {}

    def present(*names: str) -> list[str]:
        return [name for name in names if name in columns]

    return {
        "text_cols": present("title", "brand", "store", "category", "categories"),
        "attribute_cols": present("brand", "store", "main_cat", "main_category"),
        "keep_unseen_items": False,
    }
