"""The signals: each is one named column of the blend, scaled to a spread of a few units.

Stored versions name those that they were fitted with, so never rename one or change its meaning.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

from torch import Tensor

from .inputs import CandidateInputs

Compute = Callable[[CandidateInputs], Tensor]
Rises = Literal["softly", "by bounds"] | None


class Signal(NamedTuple):
    compute: Compute
    start: float
    """Its weight before any fit. A small validation window stays close to it."""
    rises: Rises
    """How the blend keeps a score from falling as the signal rises, if it must."""


SIGNALS: dict[str, Signal] = {}


def signal(start: float = 0.0, rises: Rises = None) -> Callable[[Compute], Compute]:
    def register(compute: Compute) -> Compute:
        SIGNALS[compute.__name__] = Signal(compute, start, rises)
        return compute

    return register


@signal(0.5)
def item_head(found: CandidateInputs) -> Tensor:
    return found.at(found.batch.item_head) - found.batch.offset[found.item]


@signal(rises="by bounds")
def code_head(found: CandidateInputs) -> Tensor:
    """If a likelier ID could lower a score, a new item would lead for its unlikely one."""
    batch, item = found.batch, found.item
    sharing = batch.trie.leaves.sizes[batch.trie.item_leaf[item]]
    return batch.network.code_head.log_probability(batch.state, batch.codes[item]) - sharing.log()


@signal(0.1)
def like_history(found: CandidateInputs) -> Tensor:
    return found.at(found.batch.text_similarity) * 10


@signal()
def like_newest(found: CandidateInputs) -> Tensor:
    return found.similarity[..., -1] * 10


@signal(0.1)
def like_closest(found: CandidateInputs) -> Tensor:
    return (found.similarity * found.closeness).amax(2).clamp(min=0) * 10


@signal()
def near_copy(found: CandidateInputs) -> Tensor:
    return (found.similarity.relu().square_().square_() * found.closeness).amax(2) * 10


@signal(0.1)
def shared_terms(found: CandidateInputs) -> Tensor:
    return found.at(found.batch.term_similarity) * (found.visits == 0) * 10


@signal(0.3)
def together(found: CandidateInputs) -> Tensor:
    return (found.at(found.batch.together[0]) * 20).log1p()


@signal()
def together_lately(found: CandidateInputs) -> Tensor:
    return (found.at(found.batch.together[1]) * 20).log1p()


@signal()
def seen(found: CandidateInputs) -> Tensor:
    return (found.visits > 0) * 4.0


@signal()
def visits(found: CandidateInputs) -> Tensor:
    return found.visits.clamp(min=1).log()


@signal()
def seen_lately(found: CandidateInputs) -> Tensor:
    return found.at(found.batch.freshness).log1p() * 4


@signal()
def seen_just_now(found: CandidateInputs) -> Tensor:
    history = found.batch.history
    return found.at(history.by_item(history.same_time)).clamp(max=1) * 4


# A catalogue exported later lists the items that went on to get events. A score that could fall
# as a count rises would learn that accident, and promote items for being unknown.
@signal(0.2, rises="softly")
def trend(found: CandidateInputs) -> Tensor:
    return found.batch.log_counts["trend"][found.item]


@signal(0.2, rises="softly")
def quick_trend(found: CandidateInputs) -> Tensor:
    return found.batch.log_counts["quick_trend"][found.item]


@signal(rises="softly")
def popularity(found: CandidateInputs) -> Tensor:
    return found.batch.log_counts["popularity"][found.item]
