"""The commands that answer requests."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ...components.answering.predictor import Predictor
from ...components.answering.request import Answer, Request
from ...components.data.times import SECOND
from ...components.errors import ChronoRecError
from ...components.kinds import Kind
from ...flows.batch import read_requests, save_answers, write_answers
from ...flows.serving import load
from .console import err, plain, say, show_table


def recommend(
    workspace: Path,
    requests: Path | None,
    user: str | None,
    all_users: bool,
    k: int | None,
    rerank: bool,
    out: Path | None,
    version: int | None,
    as_json: bool,
) -> None:
    if (requests is not None) + (user is not None) + all_users != 1:
        raise ChronoRecError("Give one of --requests FILE, --user ID and --all-users.")
    if requests:
        if k is not None or rerank:
            raise ChronoRecError(
                "-k and --rerank go with --user or --all-users. "
                'A request has its own "k" and "rerank".'
            )
        answer_file(workspace, "generator", requests, out, version)
        return
    predictor = load(workspace, "generator", version)
    users = predictor.lookup.spans if user is None else [user]
    shared = {"k": k, "rerank": rerank}
    asked = (predictor.parse({"id": one, "user_id": one} | shared, "The options") for one in users)
    if all_users or out or as_json:
        _deliver(predictor, asked, out)
        return
    (answer,) = predictor.answer(asked)
    ranker = f" and ranker version {answer['ranker_version']}" if rerank else ""
    say(f"For {user}, from generator version {predictor.version}{ranker}:", "bold")
    if "fallback" in answer:
        say("This user has no stored history, so these are the trending items.")
    titled = zip(answer["items"], _titles(predictor, answer), strict=True)
    show_table(
        ["item", "score", "title"],
        ([item["item_id"], f"{item['score']:.4f}", title] for item, title in titled),
    )


def answer_file(
    workspace: Path, model: Kind, requests: Path, out: Path | None, version: int | None
) -> None:
    if out and out.exists() and out.samefile(requests):
        raise ChronoRecError("--out would overwrite the requests. Name another file.")
    predictor = load(workspace, model, version)
    _deliver(predictor, read_requests(requests, predictor), out)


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


def _deliver(predictor: Predictor, requests: Iterable[Request], out: Path | None) -> None:
    if out is None:
        write_answers(predictor, requests, sys.stdout)
        return
    count = save_answers(predictor, requests, out)
    source = f"{predictor.manifest.kind} version {predictor.version}"
    err.print(plain(f"Wrote {count:,} answers from {source} to {out}."), soft_wrap=True)


def _titles(predictor: Predictor, answer: Answer) -> list[str]:
    lookup = predictor.lookup
    return [lookup.items["title"][lookup.index[item["item_id"]]] or "" for item in answer["items"]]
