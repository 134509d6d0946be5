"""The commands that answer."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..components.collector import kept_for_good
from .options import Json, WorkspaceOption

app = typer.Typer()

Requests = Annotated[Path | None, Option(help="A file with one JSON request a line.")]
Out = Annotated[Path | None, Option(help="The file of answers. Default: standard output.")]
ModelVersion = Annotated[int | None, Option(help="Answer with this version, not the champion.")]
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
    from ..app.terminal import answers

    batch = answers.Batch(workspace, version, time, out, bad_lines)
    answers.recommend(batch, requests, user, users, all_users, k, rerank, as_json)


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
    from ..app.terminal import answers

    answers.answer_file(answers.Batch(workspace, version, time, out, bad_lines), "ranker", requests)


@app.command()
def explain(
    user: Annotated[str, Option(metavar="ID", help="Whose stored history to read.")],
    workspace: WorkspaceOption = Path(),
    time: Annotated[str | None, Option(help="Unix seconds or ISO 8601. Default: now.")] = None,
    version: ModelVersion = None,
    as_json: Json = False,
) -> None:
    """Show how the champion ranker uses time for one user."""
    from ..app.terminal import explanation

    explanation.explain(workspace, user, time, version, as_json)


@app.command()
def serve(
    workspace: WorkspaceOption = Path(),
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any but loopback needs CHRONOREC_TOKEN.")] = "127.0.0.1",
) -> None:
    """Answer over HTTP, collect events, and follow promotions."""
    with kept_for_good():
        from ..app.service.server import serve
        from ..app.terminal.steps import showing_messages

    with showing_messages():
        serve(workspace, port, host)
