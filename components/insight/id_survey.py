"""The semantic IDs that a log's events get, and the items behind them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
import torch

from ..data.dataset import Dataset
from ..generator.networks.network import Network

_EVENTS, _TOP_IDS, _POINTS_AN_ID = 50_000, 10, 40


@dataclass(frozen=True)
class IdSurvey:
    network: Network
    points: pl.DataFrame
    """item, item_id, title, moment, events and codes. In early fusion an item has many rows."""

    @classmethod
    def of(cls, network: Network, log: Dataset) -> Self:
        """From the log's positives, or from a fixed sample of them."""
        n_items = len(network.vectors)
        rows = log.sample_since(0, _EVENTS, (log.events.label == 1) & (log.events.item < n_items))
        moments = np.zeros(len(rows), dtype=np.int64)
        if network.ids.early_fusion:
            moments = network.moments(log.queries(same_time=True).positives(n_items)[rows])
        events = pl.DataFrame({"item": log.events.item[rows], "moment": moments})
        points = events.group_by("item", "moment").len("events").sort("item", "moment")
        item, moment = (points[name].to_numpy(writable=True) for name in ("item", "moment"))
        codes = pl.Series(network.ids.of(torch.from_numpy(item), moment).numpy()).arr.to_list()
        named = points.hstack(log.items[item].select("item_id", "title"))
        return cls(network, named.with_columns(codes=codes))

    @property
    def levels(self) -> int:
        return self.network.codebook.levels

    def usage(self) -> pl.DataFrame:
        """level, rank and share: each code's share of the events, commonest first."""
        parts = []
        for level in range(self.levels):
            code, size = self.points["codes"].list.get(level), self.network.codebook.size
            events = np.sort(np.bincount(code, self.points["events"], size))[::-1]
            shares = {"rank": np.arange(1, size + 1), "share": events / events.sum()}
            parts.append(pl.DataFrame(shares).with_columns(level=level + 1))
        return pl.concat(parts)

    def codes_at(self, level: int) -> dict[int, int]:
        """The events of each code in use, commonest first."""
        counts = self.points.group_by(pl.col("codes").list.get(level)).agg(pl.sum("events"))
        return dict(counts.sort("events", "codes", descending=[True, False]).iter_rows())

    def commonest(self, depth: int, most: int = _TOP_IDS) -> list[tuple[int, ...]]:
        """The first `depth` codes of the IDs that the most events have."""
        counts = self.points.group_by(pl.col("codes").list.head(depth)).agg(pl.sum("events"))
        ranked = sorted(counts.iter_rows(), key=lambda row: (-row[1], row[0]))
        return [tuple(codes) for codes, _ in ranked[:most]]

    def items_behind(self, codes: Sequence[int], first_level: int = 0) -> pl.DataFrame:
        """item_id, title and events, for the IDs that have these codes from that level on."""
        items = self._having(codes, first_level).group_by("item_id", "title").agg(pl.sum("events"))
        return items.sort("events", "item_id", descending=[True, False])

    def collisions(self, most: int = _TOP_IDS) -> list[tuple[tuple[int, ...], int]]:
        """The IDs that the most items share, each with their number."""
        sizes = self.points.group_by("codes").agg(pl.n_unique("item")).filter(pl.col("item") > 1)
        ranked = sorted(sizes.iter_rows(), key=lambda row: (-row[1], row[0]))
        return [(tuple(codes), size) for codes, size in ranked[:most]]

    def tsne(self, depth: int) -> pl.DataFrame:
        """ChronoID's Figure 2: x, y, id, item_id and title, for what the codebook quantizes."""
        from sklearn.manifold import TSNE

        points = pl.concat(
            self._having(codes)
            .sort("events", descending=True, maintain_order=True)
            .head(_POINTS_AN_ID)
            .with_columns(id=pl.lit(spell(codes)))
            for codes in self.commonest(depth)
        )
        vectors = self.network.vectors[points["item"].to_list()]
        inputs = self.network.codebook.inputs(vectors, points["moment"].to_numpy()).numpy()
        places = np.zeros((len(points), 2))
        if len(points) > 2 and inputs.std(0).any():
            perplexity = min(30.0, (len(points) - 1) / 3)
            places = TSNE(perplexity=perplexity, max_iter=400, random_state=0).fit_transform(inputs)
        return points.select("id", "item_id", "title", x=places[:, 0], y=places[:, 1])

    def _having(self, codes: Sequence[int], first_level: int = 0) -> pl.DataFrame:
        return self.points.filter(
            pl.col("codes").list.get(level) == code for level, code in enumerate(codes, first_level)
        )


def spell(codes: Sequence[int]) -> str:
    return "-".join(map(str, codes))
