"""The model of an algorithm that counts: its tables, its answers and its form on disk."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch
from torch import Tensor

from ..algorithm import SETTINGS_FILE
from ..content.items import Content
from ..data.dataset import Dataset
from ..data.histories import Queries
from ..training.stored import load_tensors, save_tensors
from .counted_lists import Scoring, choose_hiding
from .item_texts import ItemTexts
from .recommender import Recommender
from .signals.counts import ItemCounts
from .signals.history_features import HistoryFeatures

_COUNTS, _TABLES, _HIDES_SEEN = "counts.safetensors", "tables.safetensors", "hides_seen"
# Every item keeps a share, so that a list is full, and a hidden one comes after all the others.
_LEAST_SHARE, _HIDDEN = 1e-15, 1e-16


@dataclass(frozen=True)
class CountingModel(Recommender):
    scoring: Scoring
    item_texts: ItemTexts
    tables: dict[str, Tensor]
    hides_seen: bool = False

    @classmethod
    def fit(cls, scoring: Scoring, data: Dataset, content: Content) -> Self:
        known = data.before(data.info.test_start)
        train = known.before(data.info.validation_start)
        tables = _tables(scoring, train)
        model = cls(scoring, ItemTexts(content), tables, counts=ItemCounts.of(train))
        model = model.limited_to(train.items)
        return replace(model, hides_seen=choose_hiding(model, known, {"": scoring}, tables)[""])

    @property
    def texts(self) -> ItemTexts:
        return self.item_texts

    def _score(self, queries: Queries, width: int, allowed: Tensor | None) -> tuple[Tensor, Tensor]:
        history = HistoryFeatures(queries, self.texts, self.counts)
        weights = self.scoring.weights(self.scoring.score(history, self.tables))
        shares = (weights / weights.sum(1, keepdim=True)).nan_to_num().clamp(min=_LEAST_SHARE)
        if self.hides_seen:
            shares = shares.where(history.visits == 0, shares * _HIDDEN)
        shares = shares / shares.sum(1, keepdim=True)
        shares = shares if allowed is None else shares * allowed
        # Counts tie often, and topk would order ties by k and the filters. Positive floats sort as
        # their bits do, so one key orders by share and then by item.
        key = (shares.view(torch.int32).long() << 32) - torch.arange(self.n_items)
        items = key.topk(min(width, self.n_items)).indices
        return items, shares.gather(1, items).log()

    def with_items(self, content: Content) -> Self:
        n_more, texts = len(content.vectors), ItemTexts(self.texts.content)
        texts.append_items(content)
        tables = {
            name: torch.cat([table, table.new_zeros(n_more, *table.shape[1:])])
            for name, table in self.tables.items()
        }
        return replace(self._with_unseen(n_more), item_texts=texts, tables=tables)

    def with_counts_of(self, data: Dataset) -> Self:
        return replace(super().with_counts_of(data), tables=_tables(self.scoring, data))

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        settings = self.scoring.model_dump_json(indent=2)
        (folder / SETTINGS_FILE).write_text(settings, encoding="utf-8")
        self.texts.content.save(folder)
        save_tensors(self.counts.to_tensors(), folder / _COUNTS)
        save_tensors(self.tables | {_HIDES_SEEN: torch.tensor([self.hides_seen])}, folder / _TABLES)

    @classmethod
    def load(cls, scoring: Scoring, folder: Path) -> Self:
        tables = load_tensors(folder / _TABLES)
        hides_seen = bool(tables.pop(_HIDES_SEEN))
        counts = ItemCounts.from_tensors(load_tensors(folder / _COUNTS))
        return cls(scoring, ItemTexts(Content.load(folder)), tables, hides_seen, counts=counts)


def _tables(scoring: Scoring, data: Dataset) -> dict[str, Tensor]:
    return {name: torch.as_tensor(table) for name, table in scoring.count(data).items()}
