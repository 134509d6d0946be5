"""The whole product on events that it was never given: init, run, answer and score.

DATASET holds events.parquet (user_id, item_id, timestamp, and perhaps label) and items.parquet.
The newest 10% is held out, or 15% of a log with labels. Each held-out event is one request,
with the user's earlier events as its history.
"""

import argparse
import json
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import polars as pl
from chronorec.components.arrays import ranks_of
from chronorec.components.data.times import SECOND, parse_times
from chronorec.components.evaluation.metrics import auc, gauc, hit, log_loss, ndcg

import chronorec


def held_out_requests(
    events: pl.DataFrame, context: list[str], frozen: bool = False
) -> tuple[list[dict], pl.DataFrame]:
    """With `frozen`, histories end at the cutoff."""
    histories, requests, rows = defaultdict(list), [], []
    for number, event in enumerate(events.iter_rows(named=True)):
        history, is_click = histories[event["user_id"]], "label" in event
        if event["held_out"] and (history or is_click):
            request = {
                "user_id": event["user_id"],
                "time": event["time"],
                "history": history[-1000:],
            }
            if is_click:
                request["candidates"] = [event["item_id"]]
                request["context"] = {name: event[name] for name in context}
            requests.append(request)
            rows.append(number)
        if not (frozen and event["held_out"]):
            history.append(
                {"item_id": event["item_id"], "time": event["time"], "label": event.get("label", 1)}
            )
    return requests, events[rows]


def click_figures(folder: Path, events: pl.DataFrame, context: list[str]) -> dict[str, float]:
    chances = {}
    for kind in ("running", "frozen"):
        requests, truth = held_out_requests(events, context, frozen=kind == "frozen")
        chances[kind] = np.array(
            [one["items"][0]["score"] for one in chronorec.rank(folder, requests)]
        )
    labels, user = (
        truth["label"].to_numpy(),
        truth["user_id"].rank("dense").to_numpy().astype(int) - 1,
    )
    return {
        "log loss": log_loss(labels, chances["running"]).mean(),
        "AUC": auc(user, labels, chances["running"]).mean,
    } | {f"GAUC {kind}": gauc(user, labels, found).mean for kind, found in chances.items()}


def next_item_figures(folder: Path, events: pl.DataFrame, rerank: bool) -> dict[str, float]:
    requests, truth = held_out_requests(events, [])
    answers = chronorec.recommend(folder, (request | {"rerank": rerank} for request in requests))
    lists = np.array([[item["item_id"] for item in answer["items"]] for answer in answers])
    warm = truth["item_id"].is_in(events.filter(~pl.col("held_out"))["item_id"].implode())
    ranks = ranks_of(truth["item_id"].to_numpy().astype(str), lists)[warm.to_numpy()]
    name = "warm" + " reranked" * rerank
    return {
        f"{name} HR@10": 100 * hit(ranks, 10).mean(),
        f"{name} NDCG@10": 100 * ndcg(ranks, 10).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("folder", type=Path, help="a new folder, for the workspace")
    parser.add_argument("--context-cols", nargs="+", default=[])
    options = parser.parse_args()

    log = pl.read_parquet(options.dataset / "events.parquet").sort("timestamp", maintain_order=True)
    labelled = "label" in log.columns
    cutoff = log["timestamp"][int(len(log) * (0.85 if labelled else 0.9))]
    options.folder.mkdir()
    given = log.filter(pl.col("timestamp") < cutoff)
    given.write_parquet(options.folder / "events.parquet")
    chronorec.init(
        options.folder,
        options.folder / "events.parquet",
        options.dataset / "items.parquet",
        context_cols=options.context_cols,
    )
    started = time.perf_counter()
    chronorec.run(options.folder)
    figures = {"run seconds": time.perf_counter() - started}

    events = log.with_columns(
        pl.col("item_id").cast(pl.String),
        time=parse_times(log["timestamp"], "UTC").to_numpy() / SECOND,
        held_out=pl.col("timestamp") >= cutoff,
    )
    if labelled:
        figures |= click_figures(options.folder, events, options.context_cols)
    else:
        for rerank in (False, True):
            figures |= next_item_figures(options.folder, events, rerank)
    print(json.dumps({name: round(float(value), 4) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
