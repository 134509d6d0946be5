"""The commands that answer."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ...components.errors import ChronoRecError
from .options import Json, ModelVersion, WorkspaceOption

app = typer.Typer()

Requests = Annotated[Path | None, Option(help="A file with one JSON request a line.")]
Out = Annotated[Path | None, Option(help="The file of answers. Default: standard output.")]
Time = Annotated[str | None, Option(help="For requests without one. Default: now.")]
BadLines = Annotated[Path | None, Option(help="List bad lines here, and answer the others.")]


@app.command()
def recommend(
    workspace: WorkspaceOption = Path(),
    requests: Requests = None,
    user: Annotated[str | None, Option(metavar="ID", help="One user, by stored history.")] = None,
    users: Annotated[Path | None, Option(help="A file with one user id a line.")] = None,
    all_users: Annotated[bool, Option("--all-users", help="Every stored user.")] = False,
    k: Annotated[int | None, Option("-k", "--k", help="Items for each user. Default: 10.")] = None,
    rerank: Annotated[bool, Option("--rerank", help="Order them by the champion ranker.")] = False,
    time: Time = None,
    out: Out = None,
    bad_lines: BadLines = None,
    version: ModelVersion = None,
    as_json: Json = False,
) -> None:
    """Recommend next items with the champion generator."""
    from .delivery import Batch, answer_file, answer_users

    if sum(one is not None for one in (requests, user, users)) + all_users != 1:
        raise ChronoRecError(
            "Give one of --requests FILE, --user ID, --users FILE and --all-users."
        )
    if requests and (k is not None or rerank):
        raise ChronoRecError(
            '-k and --rerank go with users. A request has its own "k" and "rerank".'
        )
    if bad_lines and not requests:
        raise ChronoRecError("--bad-lines goes with --requests.")
    batch = Batch(workspace, version, time, out, bad_lines)
    if requests:
        answer_file(batch, "generator", requests)
    else:
        answer_users(batch, users or user, {"k": k, "rerank": rerank}, as_json)


@app.command()
def rank(
    requests: Annotated[Path, Option(help="A file with one JSON request a line.")],
    workspace: WorkspaceOption = Path(),
    time: Time = None,
    out: Out = None,
    bad_lines: BadLines = None,
    version: ModelVersion = None,
) -> None:
    """Order each request's candidates with the champion ranker."""
    from .delivery import Batch, answer_file

    answer_file(Batch(workspace, version, time, out, bad_lines), "ranker", requests)
