"""ChronoRec's side."""

import time
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import shapes
import torch
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.content.items import Content, describe_items
from chronorec.components.data.dataset import Dataset
from chronorec.components.data.histories import Queries
from chronorec.components.data.ingest import ingest
from chronorec.components.data.settings import DataSettings, SplitSettings
from chronorec.components.data.split import split_global_time
from chronorec.components.generator.networks.building import build_network
from chronorec.components.generator.retrieval.trie import Trie
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.generator.training.fitting import train_generator
from chronorec.components.generator.training.targets import Targets
from chronorec.components.ranker.training import ClickObjective, untrained_ranker
from chronorec.components.training.optimizer import AveragedAdamW
from chronorec.flows.presets import PRESETS
from chronorec.flows.presets.dte import PAPER
from shapes import per_second

_COLUMNS = {"user_col": "user_id", "item_col": "item_id", "time_col": "timestamp"}
_MOST_EPOCHS = 12


def _split(settings: DataSettings, **split: float) -> Dataset:
    log = ingest(settings)
    return split_global_time(log.events, log.catalog, settings, SplitSettings(**split))


def _random_log() -> Dataset:
    """200 users with 1,000 impressions each over 40 days, so that nearly all histories are full."""
    random, size = np.random.default_rng(0), 200_000
    columns = {
        "user_id": random.integers(200, size=size),
        "item_id": random.integers(shapes.N_ITEMS, size=size),
        "timestamp": 1_700_000_000 + random.integers(40 * 86_400, size=size),
        "label": random.integers(2, size=size),
    }
    with TemporaryDirectory() as scratch:
        pl.DataFrame(columns).write_parquet(file := Path(scratch) / "events.parquet")
        return _split(DataSettings(events=[str(file)], label_col="label", **_COLUMNS))


def _ranker(variant: str) -> tuple[ClickObjective, np.ndarray]:
    """With the rows whose histories are full."""
    data, paper = _random_log(), PRESETS["dte"].variants()[PAPER]
    settings = paper if variant == "paper" else type(paper)()
    objective = ClickObjective(untrained_ranker(data, data, settings), data)
    return objective, np.flatnonzero(objective.queries.lengths >= shapes.HISTORY)


def ranker_training(variant: str) -> dict:
    (objective, full), random = _ranker(variant), np.random.default_rng(0)
    optimizer = AveragedAdamW(objective.ranker.network.train(), 0.05)

    def step() -> int:
        # In float32 throughout, as the peer is.
        optimizer.step(objective.loss(random.choice(full, shapes.BATCH), random), 1e-3, 0.01)
        return shapes.BATCH

    return {"rate": per_second(step)}


def _alone(query: Queries) -> Queries:
    """With only its own history, as a request has."""
    events = query.events[query.end[0] + np.arange(-shapes.HISTORY, 0)]
    return Queries(events, np.array([0]), np.array([shapes.HISTORY]), query.time, query.hour)


def ranking(variant: str) -> dict:
    (objective, full), random = _ranker(variant), np.random.default_rng(0)
    ranker, no_context = objective.ranker, np.zeros((1, 0), dtype=np.int64)
    ranker.network.eval()
    requests = cycle(_alone(objective.queries[row[None]]) for row in full[:: len(full) // 50])

    @torch.inference_mode()
    def rank() -> int:
        candidates = random.integers(shapes.N_ITEMS, size=(1, shapes.CANDIDATES))
        return len(ranker.probabilities(next(requests), candidates, no_context))

    return {"rate": per_second(rank)}


@torch.inference_mode()
def decoding(requests: str) -> dict:
    data, random = _random_log(), np.random.default_rng(0)
    size = {"width": shapes.ID_WIDTH, "blocks": shapes.ID_BLOCKS, "heads": shapes.ID_HEADS}
    settings = GeneratorSettings(inputs=["codes"], output="codes", history=shapes.EVENTS, **size)
    vectors = random.normal(size=(len(data.items), 32)).astype(np.float32)
    content = Content(vectors, np.zeros((len(vectors), 1), np.int64), vectors[:, :1] * 0)
    codebook, _ = fit_codebook(data, vectors, settings.codebook, seed=0)
    network = build_network(settings, codebook, content).eval()
    trie = Trie(torch.from_numpy(shapes.item_codes()), shapes.CODES)
    queries, n = (
        Targets.since(data, data.info.test_start, 1000).queries,
        1 if requests == "one" else 32,
    )

    def decode() -> int:
        tokens = network.tokenize(queries[random.integers(len(queries), size=n)])
        return len(trie.search(network.decoder(tokens), n, shapes.BEAM)[0])

    return {"rate": per_second(decode)}


def _held_out(dataset: str) -> tuple[Dataset, Targets]:
    """The newest tenth of the events, where their item has an earlier one."""
    files = {"events": [f"{dataset}/events.parquet"], "items": f"{dataset}/items.parquet"}
    data = _split(DataSettings(**files, text_cols=["title"], **_COLUMNS), validation_share=0.05)
    targets = Targets.since(data, data.info.test_start, len(data.table))
    warm = np.flatnonzero(np.isin(targets.item, data.before(data.info.test_start).events.item))
    return data, Targets(targets.queries[warm], targets.item[warm], targets.rows[warm])


def export(dataset: str, folder: str) -> dict:
    """The same training events, histories and targets, for the peer."""
    data, targets = _held_out(dataset)
    queries, known = targets.queries, data.before(data.info.test_start)
    rows = np.concatenate(
        [np.arange(*span) for span in zip(queries.start, queries.end, strict=True)]
    )
    for name, user, events in (
        ("train", known.user, known.events),
        ("histories", np.arange(len(queries)).repeat(queries.lengths), queries.events[rows]),
    ):
        # Each row a microsecond later, so that the peer keeps our order of ties.
        moment = pl.Series(events.time + np.arange(len(user))).cast(pl.Datetime("us"))
        table = pl.DataFrame({"user_id": user, "item_id": events.item, "datetime": moment})
        table.with_columns(pl.col("datetime").dt.cast_time_unit("ns")).write_parquet(
            f"{folder}/{name}.parquet"
        )
    pl.DataFrame({"user_id": range(len(queries)), "item_id": targets.item}).write_parquet(
        f"{folder}/targets.parquet"
    )
    return {}


def generator_training(dataset: str, goal: str) -> dict:
    """With the fewest epochs that reach the goal. The codebook and the blend are included."""
    data, targets = _held_out(dataset)
    train, started = data.before(data.info.validation_start), time.process_time()
    with TemporaryDirectory() as cache:
        content = describe_items(train, EmbedSettings(), Path(cache))[0]
    embedding = time.process_time() - started
    for epochs in range(1, _MOST_EPOCHS + 1):
        settings, started = GeneratorSettings(max_epochs=epochs), time.process_time()
        codebook, _ = fit_codebook(train, content.vectors, settings.codebook, seed=0)
        generator, _ = train_generator(data, content, codebook, settings, seed=0)
        generator = generator.with_counts_of(data.before(data.info.test_start))
        seconds = time.process_time() - started
        top = generator.recommend(targets.queries, 10)[0]
        hit_rate = (top == targets.item[:, None]).any(1).mean()
        if hit_rate >= float(goal):
            break
    return {"rate": 1 / seconds, "hit rate": hit_rate, "embedding": embedding}


if __name__ == "__main__":
    works = ranker_training, ranking, decoding, export, generator_training
    shapes.answer({work.__name__: work for work in works})
