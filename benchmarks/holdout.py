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
from chronorec.components.data.times import SECOND, parse_times
from chronorec.components.evaluation.metrics import auc, hit, log_loss, ndcg, ranks_of

import chronorec


def held_out_requests(events: pl.DataFrame, labelled: bool) -> tuple[list[dict], pl.DataFrame]:
    histories, requests, rows = defaultdict(list), [], []
    for number, event in enumerate(events.iter_rows(named=True)):
        history = histories[event["user_id"]]
        if event["held_out"] and (history or labelled):
            candidates = [event["item_id"]] if labelled else None
            requests.append(
                {"time": event["time"], "history": history[-1000:], "candidates": candidates}
            )
            rows.append(number)
        history.append(
            {"item_id": event["item_id"], "time": event["time"], "label": event.get("label", 1)}
        )
    return requests, events[rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("folder", type=Path, help="a new folder, for the workspace")
    options = parser.parse_args()

    log = pl.read_parquet(options.dataset / "events.parquet").sort("timestamp", maintain_order=True)
    labelled = "label" in log.columns
    cutoff = log["timestamp"][int(len(log) * (0.85 if labelled else 0.9))]
    options.folder.mkdir()
    given = log.filter(pl.col("timestamp") < cutoff)
    given.write_parquet(options.folder / "events.parquet")
    chronorec.init(
        options.folder, options.folder / "events.parquet", options.dataset / "items.parquet"
    )
    started = time.perf_counter()
    chronorec.run(options.folder)
    figures = {"run seconds": time.perf_counter() - started}

    events = log.with_columns(
        pl.col("item_id").cast(pl.String),
        time=parse_times(log["timestamp"], "UTC").to_numpy() / SECOND,
        held_out=pl.col("timestamp") >= cutoff,
    )
    requests, truth = held_out_requests(events, labelled)
    if labelled:
        answers, labels = chronorec.rank(options.folder, requests), truth["label"].to_numpy()
        scores = np.array([answer["items"][0]["score"] for answer in answers])
        figures["log loss"] = log_loss(labels, scores).mean()
        figures["AUC"] = auc(np.zeros(len(labels), dtype=int), labels, scores).mean
    else:
        answers = chronorec.recommend(options.folder, requests)
        lists = np.array([[item["item_id"] for item in answer["items"]] for answer in answers])
        warm = truth["item_id"].is_in(given["item_id"].cast(pl.String).implode()).to_numpy()
        ranks = ranks_of(truth["item_id"].to_numpy().astype(str), lists)[warm]
        figures |= {
            "warm HR@10": 100 * hit(ranks, 10).mean(),
            "warm NDCG@10": 100 * ndcg(ranks, 10).mean(),
        }
    print(json.dumps({name: round(float(value), 4) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
