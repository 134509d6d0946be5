"""The peers' side. It runs in their own environment."""

import time
from collections import defaultdict
from pathlib import Path

import shapes
import torch
from shapes import per_second

_EPOCHS_A_LOOK, _LOOKS_WITHOUT_GAIN = 2, 5


def _bst():
    from torch_rechub.basic.features import SequenceFeature, SparseFeature
    from torch_rechub.models.ranking import BST

    size = {"vocab_size": shapes.N_ITEMS + 1, "embed_dim": shapes.WIDTH}
    history = SequenceFeature("history", pooling="concat", shared_with="item", **size)
    model = BST(
        [SparseFeature("context", 2, 4)],  # it cannot do without one
        [history],
        [SparseFeature("item", **size)],
        {"dims": shapes.TOWER},
        max_seq_len=shapes.HISTORY + 1,
    )
    # Its own layer has a feed-forward width of 2,048 and dropout, and is several times slower.
    layer = torch.nn.TransformerEncoderLayer(
        shapes.WIDTH, shapes.HEADS, shapes.FEED_FORWARD, dropout=0, batch_first=True
    )
    model.transformer_layers = torch.nn.TransformerEncoder(layer, 1)
    return model


def _inputs(rows: int) -> dict:
    """Made beforehand, so the peer is not charged for building its batches."""
    items = torch.randint(1, shapes.N_ITEMS, (rows, shapes.HISTORY + 1))
    return {"history": items[:, 1:], "item": items[:, 0], "context": torch.zeros(rows).long()}


def ranker_training() -> dict:
    model, inputs, labels = _bst(), _inputs(shapes.BATCH), torch.rand(shapes.BATCH).round()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def step() -> int:
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy(model(inputs), labels).backward()
        optimizer.step()
        return shapes.BATCH

    return {"rate": per_second(step)}


@torch.inference_mode()
def ranking() -> dict:
    """In the best of three batch sizes."""
    model = _bst().eval()

    def rate(size: int) -> float:
        inputs = _inputs(size)
        return per_second(lambda: len(model(inputs)), 2) / shapes.CANDIDATES

    return {"rate": max(map(rate, (20, 100, shapes.CANDIDATES)))}


@torch.inference_mode()
def decoding(requests: str) -> dict:
    from transformers import GPT2Config, GPT2LMHeadModel

    end, prompt = shapes.LEVELS * shapes.CODES, shapes.LEVELS * shapes.EVENTS
    size = {"n_embd": shapes.ID_WIDTH, "n_layer": shapes.ID_BLOCKS, "n_head": shapes.ID_HEADS}
    marks = dict.fromkeys(("bos_token_id", "eos_token_id", "pad_token_id"), end)
    config = GPT2Config(vocab_size=end + 1, n_inner=2 * shapes.ID_WIDTH, **size, **marks)
    model = GPT2LMHeadModel(config).eval()
    tokens = torch.from_numpy(shapes.item_codes()) + torch.arange(shapes.LEVELS) * shapes.CODES
    following = defaultdict(set)
    for row in tokens.tolist():
        for level, token in enumerate(row):
            following[tuple(row[:level])].add(token)
    trie = {prefix: sorted(allowed) for prefix, allowed in following.items()}

    def rate(n: int) -> float:
        inputs = tokens[torch.randint(shapes.N_ITEMS, (n, shapes.EVENTS))].flatten(1)

        def decode() -> int:
            model.generate(
                inputs,
                attention_mask=torch.ones_like(inputs),
                num_beams=shapes.BEAM,
                num_return_sequences=shapes.BEAM,
                max_new_tokens=shapes.LEVELS,
                prefix_allowed_tokens_fn=lambda _, ids: trie.get(
                    tuple(ids[prompt:].tolist()), [end]
                ),
            )
            return n

        return per_second(decode, 3)

    return {"rate": max(map(rate, (1,) if requests == "one" else (1, 4, 16)))}


def generator_training(folder: str) -> dict:
    """SASRec's best HR@10 on the held-out events, and its training time until then."""
    import pandas as pd
    from pytorch_lightning import Trainer
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    def dataset(name: str) -> Dataset:
        rows = pd.read_parquet(Path(folder) / f"{name}.parquet")
        return Dataset.construct(rows.assign(weight=1.0))

    def trainer() -> Trainer:
        off = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
        return Trainer(**dict.fromkeys(off, False))

    size = {"n_blocks": 2, "n_heads": 2, "n_factors": 64, "session_max_len": 20}
    model = SASRecModel(**size, dropout_rate=0.3, lr=2e-3, get_trainer_func=trainer)
    train, histories = dataset("train"), dataset("histories")
    targets, spent, looks = pd.read_parquet(Path(folder) / "targets.parquet"), 0.0, []
    while len(looks) <= _LOOKS_WITHOUT_GAIN or max(looks) in looks[-_LOOKS_WITHOUT_GAIN:]:
        started = time.process_time()
        model.fit_partial(train, _EPOCHS_A_LOOK, _EPOCHS_A_LOOK)
        spent += time.process_time() - started
        top = model.recommend(
            targets["user_id"], histories, 10, filter_viewed=True, on_unsupported_targets="ignore"
        )
        looks.append((len(top.merge(targets)) / len(targets), -spent))
    hit_rate, seconds = max(looks)
    return {"rate": -1 / seconds, "hit rate": hit_rate}


if __name__ == "__main__":
    shapes.answer({w.__name__: w for w in (ranker_training, ranking, decoding, generator_training)})
