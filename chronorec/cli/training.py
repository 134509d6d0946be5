"""The commands that make, train, compare and promote."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from .options import Json, Model, Reason, WorkspaceOption

app = typer.Typer()

Column = Annotated[str | None, Option(metavar="COLUMN", help="Default: found by its name.")]
Columns = Annotated[str | None, Option(metavar="A,B", help="Of the catalogue. Default: found.")]


@app.command()
def demo(folder: Annotated[Path, Argument(metavar="DIR")] = Path("chronorec-demo")) -> None:
    """Run the whole flow on a simulated food-delivery log, and show recommendations."""
    from ..app.terminal import commands

    commands.demo(folder)


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    events: Annotated[
        list[Path], Option(metavar="PATH...", help="CSV or Parquet files, folders or patterns.")
    ],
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
    ledger_url: Annotated[str | None, Option(help="PostgreSQL. Default: a SQLite file.")] = None,
    mlflow_url: Annotated[
        str | None, Option(help="An MLflow server. Default: local files.")
    ] = None,
    mlflow_prefix: Annotated[str | None, Option(help="For the models' names on it.")] = None,
) -> None:
    """Check an event log, and make a workspace for it."""
    from ..app.terminal import commands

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
        ledger_url=ledger_url,
        mlflow_url=mlflow_url,
        mlflow_prefix=mlflow_prefix,
    )


@app.command()
def run(
    workspace: WorkspaceOption = Path(),
    preset: Annotated[
        str | None,
        Option(metavar="NAME", help="Also evaluate dte, chronoid or chronoid-ablations."),
    ] = None,
    accept_data: Annotated[
        str | None, Option(metavar="REASON", help="Train although a data check fails.")
    ] = None,
) -> None:
    """Train, evaluate, register and promote. Only what has changed is done again."""
    from ..app.terminal import commands

    commands.run(workspace, preset, accept_data)


@app.command()
def compare(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Show the variants beside the baselines, and the registered versions."""
    from ..app.terminal import commands

    commands.compare(workspace, as_json)


@app.command("app")
def show_dashboard(
    workspace: WorkspaceOption = Path(),
    port: Annotated[int, Option(min=0, max=65535)] = 8501,
    host: Annotated[
        str, Option(help="Any but loopback is read-only, unless CHRONOREC_TOKEN is set.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="Also shows no histories.")] = False,
) -> None:
    """Serve the dashboard: compare variants, understand them, and promote one."""
    from ..app.dashboard.server import dashboard
    from ..app.terminal.steps import showing_messages

    with showing_messages():
        dashboard(workspace, port, host, read_only=read_only)


@app.command()
def promote(
    model: Model,
    target: Annotated[str, Argument(metavar="VARIANT_OR_VERSION")],
    workspace: WorkspaceOption = Path(),
    reason: Reason = None,
    force: Annotated[bool, Option("--force", help="Override the gate. Needs --reason.")] = False,
) -> None:
    """Put a variant or a version through the gate. Exits with 1 if it is refused."""
    from ..app.terminal import commands

    if not commands.promote(workspace, model, target, reason, force):
        raise typer.Exit(1)


@app.command()
def rollback(model: Model, workspace: WorkspaceOption = Path(), reason: Reason = None) -> None:
    """Serve the champion before this one again."""
    from ..app.terminal import operations

    operations.rollback(workspace, model, reason)


@app.command()
def history(
    workspace: WorkspaceOption = Path(),
    as_json: Json = False,
    notes: Annotated[bool, Option("--notes", help="Runs and all else but decisions.")] = False,
) -> None:
    """Show every decision, override, failed run, test and purge."""
    from ..app.terminal import commands

    commands.history(workspace, as_json, notes)
