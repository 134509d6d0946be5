from functools import partial

import torch
from chronorec.components.generator.networks.code_head import CodeHead
from chronorec.components.generator.retrieval.trie import Trie
from hypothesis import given
from hypothesis import strategies as st


def slow_beam_search(head, state, valid_ids, beam):
    """One prefix at a time, with a set of the valid IDs."""
    beams = [((), 0.0)]
    for level in range(len(next(iter(valid_ids)))):
        extended = []
        for prefix, score in beams:
            given = torch.tensor(prefix, dtype=torch.long).view(1, 1, level)
            log_probabilities = head.next_code(state[None], given)[0, 0]
            for code in {one[level] for one in valid_ids if one[:level] == prefix}:
                extended.append(((*prefix, code), score + log_probabilities[code].item()))
        beams = sorted(extended, key=lambda pair: -pair[1])[:beam]
    return beams


@st.composite
def searches(draw):
    levels, size, n_items = (
        draw(st.integers(1, 4)),
        draw(st.integers(2, 7)),
        draw(st.integers(1, 60)),
    )
    torch.manual_seed(draw(st.integers(0, 10**6)))
    codes = torch.randint(size, (n_items, levels))
    return codes, Trie(codes, size), CodeHead(8, levels, size).double(), torch.randn(3, 8).double()


@given(searches(), st.integers(1, 70))
@torch.no_grad()
def test_the_search_equals_the_slow_one(search, beam):
    codes, trie, head, states = search
    leaves, scores = trie.search(partial(head.next_code, states), len(states), beam)
    id_of_leaf = dict(zip(trie.item_leaf.tolist(), map(tuple, codes.tolist()), strict=True))
    for state, found, found_scores in zip(states, leaves.tolist(), scores, strict=True):
        ids, expected = zip(
            *slow_beam_search(head, state, set(id_of_leaf.values()), beam), strict=True
        )
        assert tuple(id_of_leaf[leaf] for leaf in found) == ids
        torch.testing.assert_close(found_scores, torch.tensor(expected, dtype=torch.float64))


@given(searches())
@torch.no_grad()
def test_a_beam_as_wide_as_the_catalogue_is_exhaustive(search):
    codes, trie, head, states = search
    leaves, scores = trie.search(partial(head.next_code, states), len(states), len(codes))
    by_leaf = torch.full((3, trie.n_leaves), torch.nan).double().scatter(1, leaves, scores)
    exhaustive = head.log_probability(states, codes.expand(3, -1, -1))
    torch.testing.assert_close(by_leaf[:, trie.item_leaf], exhaustive)


@given(searches(), st.integers(1, 70), st.floats(0, 1))
@torch.no_grad()
def test_a_filter_acts_inside_the_search(search, beam, share):
    codes, trie, head, states = search
    allowed = torch.rand(len(states), len(codes)) < share
    scores = trie.item_scores(partial(head.next_code, states), len(states), beam, allowed)
    for state, row, mask in zip(states, scores, allowed, strict=True):
        found = row > -torch.inf
        assert not (found & ~mask).any()
        assert found.sum() >= min(beam, mask.sum())
        if valid := set(map(tuple, codes[mask].tolist())):
            expected = {ids for ids, _ in slow_beam_search(head, state, valid, beam)}
            assert set(map(tuple, codes[found].tolist())) == expected
