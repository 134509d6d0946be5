"""Answers, as a table or as a file."""

import json
import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from ...components.answering.predictor import Predictor
from ...components.answering.request import Answer, Request
from ...components.data.ids import GUEST
from ...components.data.times import SECOND
from ...components.errors import ChronoRecError
from ...components.kinds import Kind
from ...flows.serving.batch import at_one_time, read_requests, read_users, whole_file, write_answers
from ...flows.serving.loading import load
from .console import err, plain, say, show_table


class Batch(NamedTuple):
    """The options that every command with answers takes."""

    workspace: Path
    version: int | None
    time: str | None
    out: Path | None
    bad_lines: Path | None


def answer_users(
    batch: Batch, users: Path | str | None, shared: dict[str, object], as_json: bool
) -> None:
    """`users` is one id, a file of them, or None for all."""
    _require_distinct(users if isinstance(users, Path) else None, batch.out)
    predictor = load(batch.workspace, "generator", batch.version)
    chosen: Iterable[str]
    if users is None:
        chosen = (one for one in predictor.lookup.spans if not one.startswith(GUEST))
    else:
        chosen = read_users(users) if isinstance(users, Path) else [users]
    asked = (predictor.parse({"id": one, "user_id": one} | shared, "The options") for one in chosen)
    if not isinstance(users, str) or batch.out or as_json:
        _deliver(predictor, asked, batch)
        return
    (answer,) = predictor.answer(at_one_time(asked, batch.time))
    ranker = f" and ranker version {answer['ranker_version']}" if shared["rerank"] else ""
    say(f"For {users}, from generator version {predictor.version}{ranker}:", "bold")
    if "fallback" in answer:
        say("This user has no stored history, so these are the trending items.")
    titled = zip(answer["items"], _titles(predictor, answer), strict=True)
    show_table(
        ["item", "score", "title"],
        ([item["item_id"], f"{item['score']:.4f}", title] for item, title in titled),
    )


def answer_file(batch: Batch, model: Kind, requests: Path) -> None:
    _require_distinct(requests, batch.out, batch.bad_lines)
    predictor = load(batch.workspace, model, batch.version)
    if batch.bad_lines is None:
        _deliver(predictor, read_requests(requests, predictor, None), batch)
        return
    n_bad = 0

    def report(line: int, error: str) -> None:
        nonlocal n_bad
        n_bad += 1
        bad_lines.write(json.dumps({"line": line, "error": error}) + "\n")

    with whole_file(batch.bad_lines) as bad_lines:
        _deliver(predictor, read_requests(requests, predictor, report), batch)
    err.print(plain(f"Bad lines: {n_bad:,}, listed in {batch.bad_lines}."), soft_wrap=True)


def show_day_of_one_user(workspace: Path) -> None:
    """The champion's answers for one simulated user at two meals after the log ends."""
    predictor = load(workspace, "generator")
    spans = predictor.lookup.spans
    user = sorted(spans, key=lambda one: spans[one][1] - spans[one][0])[len(spans) // 2]
    ended = datetime.fromtimestamp(predictor.manifest.trained_through / SECOND, UTC)
    next_day = (ended + timedelta(days=1)).replace(minute=0, second=0, microsecond=0)
    moments = [next_day.replace(hour=8), next_day.replace(hour=19)]
    answers = predictor.answer({"user_id": user, "time": time, "k": 5} for time in moments)
    say()
    say(f"For simulated user {user}, from the champion (version {predictor.version}):", "bold")
    show_table(
        [f"{moment:%A %H:%M}" for moment in moments],
        zip(*(_titles(predictor, answer) for answer in answers), strict=True),
    )


def _require_distinct(*files: Path | None) -> None:
    for one, other in combinations(filter(None, files), 2):
        both_exist = one.exists() and other.exists()
        if one.samefile(other) if both_exist else one.resolve() == other.resolve():
            raise ChronoRecError(f"Writing {other} would overwrite {one}. Name another file.")


def _deliver(predictor: Predictor, requests: Iterable[Request], batch: Batch) -> None:
    requests, out = at_one_time(requests, batch.time), batch.out
    if out is None:
        write_answers(predictor, requests, sys.stdout)
        return
    with whole_file(out) as file:
        count = write_answers(predictor, requests, file)
    source = f"{predictor.manifest.kind} version {predictor.version}"
    err.print(plain(f"Wrote {count:,} answers from {source} to {out}."), soft_wrap=True)


def _titles(predictor: Predictor, answer: Answer) -> list[str]:
    lookup = predictor.lookup
    return [lookup.items["title"][lookup.index[item["item_id"]]] or "" for item in answer["items"]]
