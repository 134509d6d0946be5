"""The catalogue's text vectors and terms, on the device that is computing."""

import torch
from torch import Tensor, nn

from ..content.items import Content
from ..training.layers import rows_of
from .networks.terms import TermBags


class ItemTexts(nn.Module):
    vectors: Tensor
    terms: Tensor
    term_weights: Tensor

    def __init__(self, content: Content) -> None:
        super().__init__()
        for name, part in content._asdict().items():
            self.register_buffer(name, torch.as_tensor(part))
        self.n_terms = int(content.terms.max()) + 1
        self._all_bags: TermBags | None = None

    @property
    def content(self) -> Content:
        return Content(*(self.get_buffer(name).numpy(force=True) for name in Content._fields))

    def bags_of(self, items: Tensor | None) -> TermBags:
        """None stands for the whole catalogue."""
        if items is not None:
            return TermBags.pack(rows_of(self.terms, items), rows_of(self.term_weights, items))
        self._all_bags = self._all_bags or TermBags.pack(self.terms, self.term_weights)
        return self._all_bags

    def append_items(self, content: Content) -> None:
        for name, part in content._asdict().items():
            setattr(self, name, torch.cat([getattr(self, name), torch.as_tensor(part)]))
        self._all_bags = None
