"""The command line. Commands import late, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from .components.errors import ChronoRecError, StageCrashError

app = typer.Typer(
    help="From a timestamped event log to a promoted, time-aware recommender.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

WorkspaceOption = Annotated[Path, Option("--workspace", "-w", help="The workspace's folder.")]
Json = Annotated[bool, Option("--json", help="Print only JSON.")]
Requests = Annotated[Path | None, Option(help="A file with one JSON request a line.")]
Out = Annotated[Path | None, Option(help="The file of answers. Default: standard output.")]
ModelVersion = Annotated[int | None, Option(help="Answer with this version, not the champion.")]
Column = Annotated[str | None, Option(metavar="COLUMN", help="Default: found by its name.")]
Columns = Annotated[str | None, Option(metavar="A,B", help="Of the catalogue. Default: found.")]


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="DIR")] = Path("chronorec-demo")) -> None:
    """Run the whole flow on a simulated food-delivery log, and show recommendations."""
    from .app.terminal import commands

    commands.demo(folder)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    events: Annotated[list[Path], Option(metavar="PATH...", help="CSV or Parquet files.")],
    more_events: Annotated[list[Path] | None, Argument(hidden=True, metavar="")] = None,
    items: Annotated[Path | None, Option(help="The catalogue: one row an item.")] = None,
    user_col: Column = None,
    item_col: Column = None,
    time_col: Column = None,
    label_col: Column = None,
    no_label: Annotated[bool, Option("--no-label", help="Every event is a positive.")] = False,
    context_cols: Annotated[
        str | None, Option(metavar="A,B", help="Event columns known before the click.")
    ] = None,
    catalog_id_col: Column = None,
    text_cols: Columns = None,
    attribute_cols: Columns = None,
    timezone: Annotated[str | None, Option(help="Such as Asia/Shanghai. Default: UTC.")] = None,
    time_format: Annotated[
        str | None, Option(help="A strftime pattern, if times are neither Unix nor ISO 8601.")
    ] = None,
    encoding: Annotated[
        Literal["utf-8", "utf-16", "latin-1"] | None, Option(help="Of CSV files.")
    ] = None,
) -> None:
    """Check an event log, and make a workspace for it."""
    from .app.terminal import commands

    commands.init(
        folder,
        [*events, *(more_events or [])],
        items,
        no_label,
        user_col=user_col,
        item_col=item_col,
        time_col=time_col,
        label_col=label_col,
        context_cols=context_cols,
        catalog_id_col=catalog_id_col,
        text_cols=text_cols,
        attribute_cols=attribute_cols,
        timezone=timezone,
        time_format=time_format,
        encoding=encoding,
    )


@app.command()
def run(
    workspace: WorkspaceOption = Path(),
    preset: Annotated[
        str | None,
        Option(metavar="NAME", help="Also evaluate dte, chronoid or chronoid-ablations."),
    ] = None,
) -> None:
    """Train, evaluate, register and promote. Only what has changed is done again."""
    from .app.terminal import commands

    commands.run(workspace, preset)


@app.command()
def compare(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Show the variants beside the baselines, and the registered versions."""
    from .app.terminal import commands

    commands.compare(workspace, as_json)


@app.command()
def promote(
    model: Literal["generator", "ranker"],
    target: Annotated[str, Argument(metavar="VARIANT_OR_VERSION")],
    workspace: WorkspaceOption = Path(),
    reason: Annotated[str | None, Option(help="Kept in the ledger.")] = None,
    force: Annotated[bool, Option("--force", help="Override the gate. Needs --reason.")] = False,
) -> None:
    """Put a variant or a version through the gate. Exits with 1 if it is refused."""
    from .app.terminal import commands

    if not commands.promote(workspace, model, target, reason, force):
        raise typer.Exit(1)


@app.command()
def history(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Show every decision of the gate."""
    from .app.terminal import commands

    commands.history(workspace, as_json)


@app.command()
def recommend(
    workspace: WorkspaceOption = Path(),
    requests: Requests = None,
    user: Annotated[str | None, Option(metavar="ID", help="One user, by stored history.")] = None,
    all_users: Annotated[bool, Option("--all-users", help="Every stored user.")] = False,
    k: Annotated[int | None, Option("-k", "--k", help="Items for each user. Default: 10.")] = None,
    rerank: Annotated[bool, Option("--rerank", help="Order them by the champion ranker.")] = False,
    out: Out = None,
    version: ModelVersion = None,
    as_json: Json = False,
) -> None:
    """Recommend next items with the champion generator."""
    from .app.terminal import answers

    answers.recommend(workspace, requests, user, all_users, k, rerank, out, version, as_json)


@app.command()
def rank(
    requests: Annotated[Path, Option(help="A file with one JSON request a line.")],
    workspace: WorkspaceOption = Path(),
    out: Out = None,
    version: ModelVersion = None,
) -> None:
    """Order each request's candidates with the champion ranker."""
    from .app.terminal import answers

    answers.answer_file(workspace, "ranker", requests, out, version)


@app.command()
def explain(
    user: Annotated[str, Option(metavar="ID", help="Whose stored history to read.")],
    workspace: WorkspaceOption = Path(),
    time: Annotated[str | None, Option(help="Unix seconds or ISO 8601. Default: now.")] = None,
    version: ModelVersion = None,
    as_json: Json = False,
) -> None:
    """Show how the champion ranker uses time for one user."""
    from .app.terminal import explanation

    explanation.explain(workspace, user, time, version, as_json)


catalog_app = typer.Typer(no_args_is_help=True, help="Add and block items between runs.")
app.add_typer(catalog_app, name="catalog")
ItemIds = Annotated[list[str], Argument(metavar="ITEM...")]


@catalog_app.command()
def add(file: Path, workspace: WorkspaceOption = Path()) -> None:
    """Give the champions a catalogue file's new items, with no training."""
    from .app.terminal import catalog

    catalog.add(workspace, file)


@catalog_app.command()
def block(
    items: ItemIds,
    workspace: WorkspaceOption = Path(),
    reason: Annotated[str, Option(help="Kept in the ledger.")] = "",
) -> None:
    """Keep items out of every answer, from every version."""
    from .app.terminal import catalog

    catalog.block(workspace, items, reason)


@catalog_app.command()
def unblock(items: ItemIds, workspace: WorkspaceOption = Path()) -> None:
    """Let blocked items be given again."""
    from .app.terminal import catalog

    catalog.unblock(workspace, items)


@catalog_app.command()
def blocked(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """List the blocked items."""
    from .app.terminal import catalog

    catalog.blocked(workspace, as_json)


def main() -> None:
    try:
        app(prog_name="chronorec")
    except (ChronoRecError, OSError, StageCrashError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, StageCrashError) else 2)
