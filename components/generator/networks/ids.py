"""Every item's semantic ID at each moment, and the trie of those IDs."""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from ...arrays import Ints
from ...codebook.codebook import Codebook
from ..retrieval.trie import Trie

_CACHED_IDS, _CACHED_TIME_CODES = 4_000_000, 1 << 16


class IdTable:
    """An item's ID at a moment is worked out once, and then looked up.

    Rounding then cannot give a target one ID in training and another in its request's trie.
    """

    def __init__(self, codebook: Codebook, vectors: Tensor, known: Tensor | None = None) -> None:
        """`known` is the `timeless` of an earlier table, whose items come first here."""
        self.early_fusion, on_host = codebook.settings.early_fusion, vectors.cpu()

        def work_out(moment: int) -> Tensor:
            parts = [] if known is None else [known]
            if len(rest := on_host[sum(map(len, parts)) :]):
                parts.append(torch.as_tensor(codebook.codes(rest, moment)))
            return torch.cat(parts)

        # Absolute time has no end of moments, so the caches are bounded.
        bounded = lru_cache(maxsize=max(4, min(1024, _CACHED_IDS // len(vectors))))
        self._codes = codes = bounded(work_out)
        self._trie = bounded(lambda moment: Trie(codes(moment), codebook.size))
        self._time_code = lru_cache(maxsize=_CACHED_TIME_CODES)(codebook.time_code)

    def codes(self, moment: int = 0) -> Tensor:
        """[items, levels]"""
        return self._codes(int(moment) * self.early_fusion)

    @property
    def timeless(self) -> Tensor | None:
        """Every item's codes, where they do not depend on the moment."""
        return None if self.early_fusion else self.codes()

    def trie(self, moment: int = 0) -> Trie:
        return self._trie(int(moment) * self.early_fusion)

    def time_codes(self, moments: Ints) -> Tensor:
        distinct = np.unique(moments)
        codes = np.array([self._time_code(moment) for moment in distinct.tolist()])
        return torch.as_tensor(codes[distinct.searchsorted(moments)])

    def of(self, items: Tensor, moments: Ints) -> Tensor:
        """The codes of each item at its own moment: [..., levels]."""
        if not self.early_fusion:
            return self.codes()[items]
        distinct, numbers = np.unique(moments), items.numpy(force=True)
        found = np.empty((*moments.shape, self.codes(distinct[0]).shape[1]), dtype=np.int64)
        for moment in distinct:
            at = moments == moment
            found[at] = self.codes(moment).numpy(force=True)[numbers[at]]
        return torch.as_tensor(found)
