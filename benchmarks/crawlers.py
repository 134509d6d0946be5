"""What one crawler does to a generator of a small simulated shop, judged on the week after."""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from chronorec.components.answering.loading import load_predictor
from chronorec.components.codebook.settings import EmbedSettings
from chronorec.components.codebook.training import fit_codebook
from chronorec.components.content.items import describe_items
from chronorec.components.data.simulate import START
from chronorec.components.data.split import split_global_time
from chronorec.components.evaluation.next_item import evaluate_generator
from chronorec.components.generator.settings import GeneratorSettings
from chronorec.components.generator.training.fitting import refresh_generator, train_generator
from chronorec.components.roles import ROLES
from chronorec.flows.sources.inspection import read_sources

import chronorec

DAYS = 21
END = START + DAYS * 86_400
SHOP = chronorec.Simulation(users=250, shops=20, dishes_per_shop=6, days=DAYS + 7)


def crawler(clicks: int, items: int, hours: int) -> pl.DataFrame:
    random = np.random.default_rng(0)
    chosen = random.permutation(SHOP.shops * SHOP.dishes_per_shop)[:items]
    rows = {
        "user_id": "crawler",
        "item_id": [f"d{item}" for item in random.choice(chosen, clicks)],
        "timestamp": END - random.random(clicks) * hours * 3600,
    }
    return pl.DataFrame(rows).with_columns(clicked=1)


def next_clicks(events: pl.DataFrame) -> tuple[list[dict], list[str]]:
    requests, truth, histories = [], [], {}
    for user, item, time, _ in events.filter(clicked=1).rows():
        history = histories.setdefault(user, [])
        if history and time >= END:
            requests.append({"history": list(history), "time": time})
            truth.append(item)
        history.append({"item_id": item, "time": time})
    return requests, truth


def trained(log: pl.DataFrame, menu: pl.DataFrame, folder: Path, settings: GeneratorSettings):
    """The served model, and the HR@10 that its run would report."""
    params, read, _ = read_sources(folder, log, menu, {})
    data = split_global_time(read.events, read.catalog, params.data, params.split)
    train = data.before(data.info.validation_start)
    content = describe_items(train, EmbedSettings(), folder / "texts")[0]
    codebook = fit_codebook(train, content.vectors, settings.codebook, seed=0)[0]
    model = train_generator(data, content, codebook, settings, seed=0)[0]
    report = evaluate_generator(model, data, params.evaluation)[0]
    ROLES["generator"].store(refresh_generator(model, data, seed=0)[0], folder / "model", data)
    return load_predictor(folder / "model"), report.test["model"]["hr@10"].value


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clicks", type=int, nargs="+", default=[300, 2000, 50_000])
    parser.add_argument("--items", type=int, nargs="+", default=[1, 5, 120])
    parser.add_argument("--hours", type=int, nargs="+", default=[1, DAYS * 24])
    parser.add_argument("--no-label", action="store_true")
    options = parser.parse_args()
    events, menu = chronorec.simulate(SHOP)
    events = events.drop("slot")
    (requests, truth), clean = next_clicks(events), events.filter(pl.col("timestamp") < END)
    settings = GeneratorSettings(width=32, blocks=1, history=8, max_epochs=4)
    print(f"{len(truth)} later clicks\nclicks items hours | reported HR@10 | HR@10 afterwards")
    with TemporaryDirectory() as scratch:
        for case in [(), *product(options.clicks, options.items, options.hours)]:
            log = pl.concat([clean, crawler(*case)], how="vertical_relaxed") if case else clean
            log = log.filter(clicked=1).drop("clicked") if options.no_label else log
            model, reported = trained(log, menu, Path(scratch).resolve(), settings)
            lists = ([one["item_id"] for one in found["items"]] for found in model.answer(requests))
            hits = np.mean([item in found for item, found in zip(truth, lists, strict=True)])
            print(*case or ["none"], f"| {reported:.1%} | {hits:.1%}", flush=True)


if __name__ == "__main__":
    main()
