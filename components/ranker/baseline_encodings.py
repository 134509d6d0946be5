"""The encodings that the DTE paper compares itself with, sized as in its Table 4."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..data.times import SECOND
from ..training.layers import zero_embedding
from .encoding import TimeEncoding
from .timeline import Timeline

_LONGEST_LOG_SECONDS = 20  # 15 years


def _angles(places: Tensor, width: int) -> Tensor:
    """[places, width / 2]"""
    return places[:, None] * 10_000 ** (-torch.arange(0, width, 2, device=places.device) / width)


def _log_buckets(seconds: Tensor, n_buckets: int) -> Tensor:
    return (seconds.log1p() * (n_buckets / _LONGEST_LOG_SECONDS)).long().clamp(max=n_buckets - 1)


class Sinusoidal(TimeEncoding):
    """Vaswani et al. 2017. They multiply the embeddings by sqrt(width); this divides the waves."""

    def inputs(self, events: Tensor, timeline: Timeline) -> Tensor:
        width = events.shape[2]
        angles = _angles(timeline.places_back, width)
        waves = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)[:, :width]
        return events + waves / math.sqrt(width)


class Rope(TimeEncoding):
    """Su et al. 2021: queries and keys turn by their place, so a score knows only the distance."""

    foldable = False

    def rotate(self, vectors: Tensor, places_back: Tensor) -> Tensor:
        angles = _angles(-places_back, vectors.shape[3])
        pairs = torch.view_as_complex(vectors.unflatten(3, (-1, 2)))
        return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)).flatten(3)


class Alibi(TimeEncoding):
    """Press et al. 2022: head h of H loses 2^(-8h/H) for each place of distance."""

    slopes: Tensor

    def __init__(self, heads: int) -> None:
        super().__init__()
        slopes = 2 ** (-8 * torch.arange(1, heads + 1) / heads)
        self.register_buffer("slopes", slopes, persistent=False)

    def bias(self, timeline: Timeline, rows: int) -> Tensor:
        return -self.slopes[:, None, None] * timeline.places_apart(rows)


class Bst(TimeEncoding):
    """Chen et al. 2019: an embedding of how long ago the event was, in log-spaced buckets."""

    BUCKETS = 150

    def __init__(self, width: int) -> None:
        super().__init__()
        self.ages = zero_embedding(self.BUCKETS, width)

    def inputs(self, events: Tensor, timeline: Timeline) -> Tensor:
        return events + F.embedding(_log_buckets(timeline.age, self.BUCKETS), self.ages.weight)


class BstAlibi(TimeEncoding):
    """The paper's production baseline."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.bst, self.alibi = Bst(width), Alibi(heads)

    def inputs(self, events: Tensor, timeline: Timeline) -> Tensor:
        return self.bst.inputs(events, timeline)

    def bias(self, timeline: Timeline, rows: int) -> Tensor:
        return self.alibi.bias(timeline, rows)


class TiSasRec(TimeEncoding):
    """Li et al. 2020: each pair's interval, in units of the history's shortest, is embedded."""

    BUCKETS = 5120
    foldable = False

    def __init__(self, width: int) -> None:
        super().__init__()
        self.table = zero_embedding(self.BUCKETS, width)

    def intervals(self, timeline: Timeline, rows: int) -> Tensor:
        time = timeline.time
        gaps = F.pad(time.diff() * timeline.real[:, :-1], (1, 0))
        unit = gaps.masked_fill(gaps <= 0, SECOND << 32).amin(1)
        units = (time[:, -rows:, None] - time[:, None]).abs() // unit[:, None, None]
        return F.embedding(units.clamp(max=self.BUCKETS - 1), self.table.weight)


class Rab(TimeEncoding):
    """Zhai et al. 2024: each head learns a bias for distance in places, and one for time."""

    PLACE_BUCKETS, TIME_BUCKETS = 12, 20

    def __init__(self, heads: int) -> None:
        super().__init__()
        self.by_place = nn.Parameter(torch.zeros(self.PLACE_BUCKETS, heads))
        self.by_time = nn.Parameter(torch.zeros(self.TIME_BUCKETS, heads))

    def bias(self, timeline: Timeline, rows: int) -> Tensor:
        places = (2 * timeline.places_apart(rows).log1p()).long().clamp(max=self.PLACE_BUCKETS - 1)
        times = _log_buckets(timeline.seconds_apart(rows), self.TIME_BUCKETS)
        return (F.embedding(places, self.by_place) + F.embedding(times, self.by_time)).movedim(3, 1)
