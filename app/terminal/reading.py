"""The commands that read a user's data."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.prompt import Confirm
from typer import Argument, Option

from .console import command, out, say
from .options import Json
from .reading_options import as_settings, text_option, with_reading_options
from .steps import showing_messages

app = typer.Typer()
data = typer.Typer(no_args_is_help=True, help="Public data sets.")


@app.command()
@with_reading_options
def init(
    folder: Annotated[Path, Argument(metavar="DIR")],
    events: Annotated[
        list[str] | None,
        Option(metavar="PATH...", help="CSV, Parquet or JSON Lines files, folders or patterns."),
    ] = None,
    more_events: Annotated[list[str] | None, Argument(hidden=True, metavar="")] = None,
    ledger_url: str | None = text_option("URL", "PostgreSQL. Default: a SQLite file."),
    mlflow_url: str | None = text_option("URL", "An MLflow server. Default: local files."),
    mlflow_prefix: str | None = text_option("TEXT", "For the models' names on it."),
    **options: Any,
) -> None:
    """Check an event log, and make a workspace for it."""
    from ...flows.sources.inspection import UnlistedItemsError
    from ...flows.workspace.create import Serving, init
    from .inspection import show_inspection

    stores = {"ledger_url": ledger_url, "mlflow_url": mlflow_url, "mlflow_prefix": mlflow_prefix}
    sources = [*events, *(more_events or [])] if events else None
    options = as_settings(options | stores)
    try:
        made = init(folder, sources, **options)
    except UnlistedItemsError as error:
        if not (sys.stdin and sys.stdin.isatty() and sys.stdout.isatty()):
            raise
        say(error.found, "yellow")
        try:
            answer = Confirm.ask("May those items be recommended too?", console=out)
        except EOFError:
            raise error from None
        made = init(folder, sources, **options, recommend_unlisted=answer)
    if isinstance(made, Serving):
        say(f"{folder} serves what another workspace trains. Next: {command('serve', folder)}")
        return
    show_inspection(made.inspection)
    say(f"The settings are in {folder / 'params.yaml'}. Next: {command('run', folder)}")


@app.command()
@with_reading_options
def inspect(
    events: Annotated[list[str] | None, Argument(metavar="PATH...")] = None,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Show what would be read from an event log, and what is wrong with it."""
    from ...flows.sources.inspection import inspect
    from .inspection import show_inspection

    found = inspect(events or None, **as_settings(options))
    if as_json:
        print(found.model_dump_json())
    else:
        show_inspection(found)


@data.command()
def get(
    name: Annotated[str, Argument(help="Such as movielens-1m or amazon-2018-Office_Products.")],
    folder: Annotated[Path | None, Argument(metavar="[DIR]", help="Default: NAME.")] = None,
    mirror: str | None = text_option("URL", "Takes the place of the publisher's host."),
) -> None:
    """Show a data set's terms, and download it from its publisher."""
    from ...flows.sources.downloads import get_data

    with showing_messages():
        got = get_data(name, folder, mirror)
    items = ["--items", str(got.items)] if got.items else []
    words = [f"{name}-workspace", "--events", *map(str, got.events), *items, *got.options]
    say(f"Next: chronorec init {shlex.join(words)}")
