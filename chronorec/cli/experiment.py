"""The `experiment` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from .options import Json, Model, WorkspaceOption

app = typer.Typer(no_args_is_help=True, help="A/B tests on the traffic of `serve`.")


@app.command()
def start(
    name: str,
    model: Model,
    treatment: Annotated[int, Argument(metavar="VERSION")],
    workspace: WorkspaceOption = Path(),
    control: Annotated[int | None, Option(help="A version. Default: the champion.")] = None,
    shares: Annotated[
        str, Option(help="Of users, in %: the control's and the treatment's.")
    ] = "20,20",
) -> None:
    """Give a share of users another version."""
    from ..app.terminal import experiments

    experiments.start(workspace, name, model, treatment, control, shares)


@app.command()
def report(name: str, workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Compare the arms' CTR, RPM and latency."""
    from ..app.terminal import experiments

    experiments.report(workspace, name, as_json)


@app.command()
def stop(name: str, workspace: WorkspaceOption = Path()) -> None:
    """Give everyone the champion again."""
    from ..app.terminal import experiments

    experiments.stop(workspace, name)


@app.command("list")
def show_all(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """List the tests."""
    from ..app.terminal import experiments

    experiments.show_all(workspace, as_json)
