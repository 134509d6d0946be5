"""The DTE paper's experiments, as tables of named ranker variants."""

from typing import Any, get_args

from ...components.ranker.settings import Part

# The paper's model alone. Its learning rate of 1e-4 suits logs of many millions of rows.
_PURE: dict[str, Any] = {
    "features": [],
    "tower": [16, 8],
    "tower_leak": 0.1,
    "gate_projection": False,
    "item_dropout": 0,
    "rare_below": 0,
    "dropout": 0,
    "calibrate": False,
    "patience": 1,
}
_RIVALS = ("none", "sinusoidal", "rope", "alibi", "bst", "tisasrec", "rab", "bst_alibi")

PAPER, BASELINE = "paper-dte", "bst-alibi"
ENCODINGS = {name.replace("_", "-"): _PURE | {"encoding": name} for name in _RIVALS} | {
    PAPER: _PURE
}
ABLATIONS = {
    f"without-{part.replace('_', '-')}": _PURE | {"without": [part]} for part in get_args(Part)
}
VARIANTS = ENCODINGS | ABLATIONS
TABLES = {"Table 2, encodings": list(ENCODINGS), "Table 3, ablations": [PAPER, *ABLATIONS]}
