"""What every generator variant must do, whatever its parts."""

import numpy as np
import pytest
import torch
import transformers
from chronorec.components.data.times import DAY, HOUR
from chronorec.components.generator.model import Generator
from chronorec.components.generator.networks.pieces import Pieces
from chronorec.components.generator.training.fitting import refresh_generator
from chronorec.components.generator.training.objective import next_item_windows
from chronorec.components.generator.training.targets import Targets
from chronorec.flows.presets import PRESETS, chronoid
from support import make_generator, make_queries

from chronorec import ChronoRecError

PAPER = {
    name: one for preset in chronoid.TABLES for name, one in PRESETS[preset].variants().items()
}
FROM_THE_PAPER = (
    *("sasrec", "hstu", "actionpiece", "text-with-gap", "late-absolute", "late-random"),
    *("late-zero", "early-absolute-tags", "parallel-relative", "early-cross-attention"),
)
LANGUAGE_MODELS = {
    "llama": transformers.LlamaConfig(
        vocab_size=50,
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
    ),
    "gpt2": transformers.GPT2Config(vocab_size=50, n_embd=32, n_layer=1, n_head=2, n_positions=40),
}
LANGUAGE = {"backbone": "language_model", "inputs": ["codes"], "output": "codes"}


def tiny_language_model(name, folder):
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(LANGUAGE_MODELS[name]).save_pretrained(folder)
    return str(folder)


@pytest.fixture(
    scope="module", params=["hybrid", "early hybrid", *FROM_THE_PAPER, *LANGUAGE_MODELS]
)
def variant(request, generator, dataset, content, tmp_path_factory):
    name = request.param
    if name == "hybrid":
        return generator
    if name == "early hybrid":
        changes = {"codebook": {"fusion": "concat"}, "max_epochs": 2}
    elif name in LANGUAGE_MODELS:
        folder = tiny_language_model(name, tmp_path_factory.mktemp(name))
        codebook = {"fusion": "concat"} if name == "llama" else {}
        changes = LANGUAGE | {"language_model": folder, "codebook": codebook}
    else:
        changes = PAPER[name].model_dump(exclude_defaults=True) | {"max_epochs": 3}
        changes["codebook"] = changes.get("codebook", {}) | {"steps": 30, "absolute_buckets": 8}
    return make_generator(dataset, content, stopping_targets=50, **changes)


@pytest.fixture(scope="module")
def targets(dataset):
    return Targets.since(dataset, dataset.info.test_start, most=10_000)


def test_it_learns(variant, targets):
    items, _ = variant.recommend(targets.queries, 20)
    assert (items == targets.item[:, None]).any(axis=1).mean() > 1.25 * 20 / variant.n_items


@pytest.mark.parametrize("share", [0, 0.03, 0.3, 1])
def test_k_valid_distinct_items_come_back_whenever_k_exist(variant, targets, share):
    queries = targets.queries[np.arange(30)]
    allowed = np.random.default_rng(0).random((30, variant.n_items)) < share
    items, scores = variant.recommend(queries, 25, allowed.__getitem__)
    for row, mask in zip(items, allowed, strict=True):
        found = row[row >= 0]
        assert len(set(found)) == len(found) == min(25, mask.sum())
        assert mask[found].all()
    assert (np.diff(scores) <= 0).all()
    assert (scores.sum(axis=1) <= 1 + 1e-5).all()


def test_batching_and_saving_change_no_score(variant, targets, tmp_path):
    variant.save(tmp_path)
    loaded, rows = Generator.load(tmp_path), np.arange(0, 120, 10)
    alone = [loaded.recommend(targets.queries[row], 5)[1] for row in rows[:, None]]
    together = variant.recommend(targets.queries[rows], 5)[1]
    np.testing.assert_allclose(np.concatenate(alone), together, atol=1e-5)
    assert {file.suffix for file in tmp_path.rglob("*.*")} == {".json", ".safetensors"}


@torch.no_grad()
def test_training_on_a_window_scores_each_target_as_a_request_would(variant, dataset):
    """So no position sees the future, and a search as wide as the catalogue is exhaustive."""
    network, start = variant.network, dataset.info.test_start
    history = [(item, start + item**2 * HOUR, 1) for item in range(1, 9)]
    times = [event[1] for event in history[1:]] + [start + 900 * DAY]
    tokens, next_items = network.tokenize(make_queries([history], times[-1:])), torch.arange(2, 10)
    requests = [make_queries([history[: n + 1]], [times[n]]) for n in range(8)]
    if network.settings.output == "items":
        at_once = network.item_logits(network.states(tokens)[0], variant.scorer.items).log_softmax(
            1
        )
        alone = torch.cat([variant.scorer.by_items(request)[0] for request in requests])
    else:
        ids = network.ids.of(next_items, tokens.moment[0, 1:])
        at_once, alone = network.id_log_probability(tokens, tokens.real, ids), torch.zeros(8)
        for n, request in enumerate(requests):
            trie = network.ids.trie(network.moments(request)[0])
            decoder = network.decoder(network.tokenize(request))
            alone[n] = trie.item_scores(decoder, 1, variant.n_items)[0, next_items[n]]
    torch.testing.assert_close(alone, at_once, atol=1e-4, rtol=0)


def test_every_targets_id_is_in_its_requests_trie(variant, train):
    network = variant.network
    windows, _ = next_item_windows(train, network.settings.history)
    items = torch.from_numpy(windows.events.item[windows.end])
    trained_on = network.ids.of(items, network.tokenize(windows).moment[:, -1])
    for codes, item, moment in zip(trained_on, items, network.moments(windows), strict=True):
        trie = network.ids.trie(moment)
        path = [code[node[item]] for code, node in zip(trie.code, trie.item_node, strict=True)]
        assert path == codes.tolist()


def test_it_can_be_refreshed_and_given_new_items(variant, dataset, content, targets):
    fresh, _ = refresh_generator(variant, dataset, seed=0)
    larger = fresh.with_items(type(content)(*(part[:3] for part in content)))
    only_new = np.arange(larger.n_items) >= variant.n_items
    items, _ = larger.recommend(
        targets.queries[np.arange(4)], 5, lambda rows: np.tile(only_new, (len(rows), 1))
    )
    assert (np.sort(items) == [-1, -1, *np.flatnonzero(only_new)]).all()
    assert fresh.n_items == variant.n_items


def test_a_language_model_that_is_missing_or_too_short_is_named(dataset, content, tmp_path):
    with pytest.raises(ChronoRecError, match="set language_model"):
        make_generator(dataset, content, **LANGUAGE, language_model=str(tmp_path))
    folder = tiny_language_model("gpt2", tmp_path)
    with pytest.raises(ChronoRecError, match="Lower history"):
        make_generator(dataset, content, **LANGUAGE, language_model=folder, history=20)


def test_frequent_pairs_become_pieces_and_other_codes_stay_single():
    pieces = Pieces(levels=3, size=4, n_pieces=1, width=5).eval()
    codes = torch.tensor([[1, 2, 0], [1, 2, 1], [1, 2, 3], [0, 3, 2]])
    pieces.fit(codes, torch.zeros(4, dtype=torch.bool))
    found, table = pieces(codes[None], torch.ones(1, 4, dtype=torch.bool))[0], pieces.table.weight
    torch.testing.assert_close(found[2], table[12] + table[8 + 3])
    torch.testing.assert_close(found[3], table[0] + table[4 + 3] + table[8 + 2])
