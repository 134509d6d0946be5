"""The sizes that both sides use, and how either is timed. It runs in both environments."""

import json
import resource
import sys
import time
from collections.abc import Callable

import numpy as np

N_ITEMS = 12_000
HISTORY, WIDTH, HEADS, FEED_FORWARD, TOWER, BATCH, CANDIDATES = 150, 64, 8, 256, [16, 8], 256, 500
EVENTS, ID_WIDTH, ID_HEADS, ID_BLOCKS, LEVELS, CODES, BEAM = 20, 128, 4, 2, 3, 256, 50


def item_codes() -> np.ndarray:
    return np.random.default_rng(0).integers(CODES, size=(N_ITEMS, LEVELS))


def per_second(work: Callable[[], int], seconds: float = 4) -> float:
    """`work` returns how many units it did. The first call warms it up, and is not counted."""
    work()
    units, started = 0, time.process_time()
    while (spent := time.process_time() - started) < seconds:
        units += work()
    return units / spent


def answer(works: dict[str, Callable[..., dict]]) -> None:
    """Do the work that the command line names, and print its figures as JSON."""
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    figures = works[sys.argv[1]](*sys.argv[2:])
    print(json.dumps(figures | {"MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3}))
