"""The command line. Commands import late, so that `--help` is quick."""

import io
import os
import sys

import typer

from .app.terminal import (
    answers,
    catalog,
    experiments,
    explanation,
    operations,
    reading,
    servers,
    training,
)
from .components.errors import ChronoRecError, StageCrashError
from .components.runtime.garbage_collection import collect_seldom

_LONG_LIVED = {"app", "schedule", "serve"}

app = typer.Typer(
    help="From a timestamped event log to a promoted, time-aware recommender.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (reading, training, answers, explanation, servers, operations):
    app.add_typer(group.app)
app.add_typer(catalog.app, name="catalog")
app.add_typer(reading.data, name="data")
app.add_typer(experiments.app, name="experiment")


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a title must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    # MLflow would otherwise try a server that is down for minutes.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    if _LONG_LIVED.isdisjoint(sys.argv[1:2]):
        collect_seldom()
    try:
        app(prog_name="chronorec")
    except (ChronoRecError, OSError, StageCrashError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, StageCrashError) else 2)
