"""The ChronoID paper's experiments, as tables of named generator variants."""

from typing import Any


def _ids(quantizer: str, time: str, fusion: str = "late", **codebook: Any) -> dict[str, Any]:
    """A generator that reads and writes semantic IDs alone, with Eq. 3 on plain seconds."""
    paper = {"quantizer": quantizer, "time": time, "fusion": fusion, "log_time": False}
    return {"inputs": ["codes"], "output": "codes", "codebook": paper | codebook}


def _item_ids(backbone: str) -> dict[str, Any]:
    return {"inputs": ["item"], "output": "items", "backbone": backbone}


# Without text as an input, learning has plateaus that the usual patience would stop at.
_TRAINING: dict[str, Any] = {
    "recency": 1,
    "refresh_recency": 1,
    "popularity_offset": 0,
    "patience": 4,
    "min_gain": 0,
    "max_epochs": 60,
}
_DESIGNS = {
    "early-absolute": ("residual", "absolute", "concat"),
    "early-relative": ("residual", "relative", "concat"),
    "late-absolute": ("residual", "absolute", "late"),
    "late-relative": ("residual", "relative", "late"),
    "parallel-absolute": ("parallel", "absolute", "concat"),
    "parallel-relative": ("parallel", "relative", "concat"),
}
_EARLY = _DESIGNS["early-relative"]
_BASELINES = {
    "sasrec": _item_ids("sasrec"),
    "actionpiece": _ids("parallel", "none") | {"inputs": ["pieces"]},
    "hstu": _item_ids("hstu"),
    "minionerec": _ids("residual", "none"),
    "tokenrec": _ids("parallel", "none"),
    # Our time-aware variants are told the request's time, so text-only IDs must get it too.
    "text-with-gap": _ids("residual", "none") | {"inputs": ["codes", "gaps"]},
}
_VARIANTS = {
    **_BASELINES,
    **{name: _ids(*design) for name, design in _DESIGNS.items()},
    **{f"{name}-tags": _ids(*design, calendar="US") for name, design in _DESIGNS.items()},
    "early-mlp": _ids("residual", "relative", "mlp"),
    "early-cross-attention": _ids("residual", "relative", "cross_attention"),
    "text-4-codes": _ids("residual", "none", levels=4),
    "late-zero": _ids("residual", "zero"),
    "late-random": _ids("residual", "random"),
    **{f"time-width-{width}": _ids(*_EARLY, time_width=width) for width in (512, 1280)},
    **{f"early-{levels}-codes": _ids(*_EARLY, levels=levels) for levels in (2, 4, 5)},
}

VARIANTS = {name: _TRAINING | settings for name, settings in _VARIANTS.items()}
_EARLY_ROW, _LATE_ROW = "Residual, early fusion", "Residual, late fusion"
GRID = {
    "early-absolute": (_EARLY_ROW, "absolute"),
    "early-relative": (_EARLY_ROW, "relative"),
    "minionerec": (_LATE_ROW, "none"),
    "late-absolute": (_LATE_ROW, "absolute"),
    "late-relative": (_LATE_ROW, "relative"),
    "tokenrec": ("Parallel", "none"),
    "parallel-absolute": ("Parallel", "absolute"),
    "parallel-relative": ("Parallel", "relative"),
}
"""Each design's row and column in the design space."""
TABLES: dict[str, dict[str, list[str]]] = {
    "chronoid": {"Table 1, the design space": [*_BASELINES, *_DESIGNS]},
    "chronoid-ablations": {
        "Table 2, fusion": ["early-relative", "early-mlp", "early-cross-attention"],
        "Table 6, capacity or time": ["minionerec", "text-4-codes", "parallel-relative"],
        "Table 7, time removed or replaced": [
            "late-relative",
            "minionerec",
            "late-zero",
            "late-random",
        ],
        "Table 8, calendar tags": [name + tags for name in _DESIGNS for tags in ("", "-tags")],
        "Table 10, time width": ["time-width-512", "early-relative", "time-width-1280"],
        "Table 11, number of codes": [
            "early-2-codes",
            "early-relative",
            "early-4-codes",
            "early-5-codes",
        ],
    },
}
