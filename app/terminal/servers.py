"""The commands that run until they are stopped."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ...components.runtime.garbage_collection import exempt_from_collection
from .options import Port, WorkspaceOption
from .steps import showing_messages

app = typer.Typer()


@app.command()
def serve(
    workspace: WorkspaceOption = Path(),
    port: Port = 8000,
    host: Annotated[str, Option(help="Any but loopback needs CHRONOREC_TOKEN.")] = "127.0.0.1",
) -> None:
    """Answer over HTTP, collect events, and follow promotions."""
    with exempt_from_collection():
        from ..service.server import serve

    with showing_messages():
        serve(workspace, port, host)


@app.command("app")
def show_dashboard(
    workspace: WorkspaceOption = Path(),
    port: Port = 8501,
    host: Annotated[
        str, Option(help="Any but loopback is read-only, unless CHRONOREC_TOKEN is set.")
    ] = "127.0.0.1",
    read_only: Annotated[bool, Option("--read-only", help="Also shows no histories.")] = False,
) -> None:
    """Serve the dashboard: compare variants, understand them, and promote one."""
    from ..dashboard.server import dashboard

    with showing_messages():
        dashboard(workspace, port, host, read_only=read_only)


@app.command()
def schedule(
    cron: Annotated[
        str, Option(metavar="EXPR", help="Such as '30 3 * * *', in the workspace's time zone.")
    ],
    workspace: WorkspaceOption = Path(),
    retries: Annotated[int, Option(min=0, max=10, help="After a transient fault.")] = 3,
    retry_seconds: Annotated[float, Option(min=0, help="The first wait. Each doubles.")] = 30,
) -> None:
    """Serve a Prefect deployment that retrains, until it is stopped."""
    from ...flows.orchestration.schedule import schedule

    with showing_messages():
        schedule(workspace, cron, retries, retry_seconds)
