"""The commands for A/B tests."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from ...components.errors import ChronoRecError
from ...components.kinds import Kind
from .console import command, print_json, say, show_table
from .options import Json, WorkspaceOption

if TYPE_CHECKING:
    from ...components.evaluation.report import Estimate

app = typer.Typer(no_args_is_help=True, help="A/B tests on the traffic of `serve`.")


@app.command()
def start(
    name: str,
    model: Kind,
    treatment: Annotated[int, Argument(metavar="VERSION")],
    workspace: WorkspaceOption = Path(),
    control: Annotated[int | None, Option(help="A version. Default: the champion.")] = None,
    shares: Annotated[
        str, Option(help="Of users, in %: the control's and the treatment's.")
    ] = "20,20",
) -> None:
    """Give a share of users another version."""
    from ...flows.releases.experiments import start_experiment

    try:
        first, second = (float(share.strip().rstrip("%")) / 100 for share in shares.split(","))
    except ValueError:
        raise ChronoRecError("--shares is two percentages, such as 20,20.") from None
    test = start_experiment(
        workspace, name, model, treatment, control=control, shares=(first, second)
    )
    say(
        f"{100 * first:g}% of users now get {model} version {test.control}, and "
        f"{100 * second:g}% version {test.treatment}. "
        f"Next: {command(f'experiment report {name}', workspace)}"
    )


@app.command()
def stop(name: str, workspace: WorkspaceOption = Path()) -> None:
    """Give everyone the champion again."""
    from ...flows.releases.experiments import stop_experiment

    stopped = stop_experiment(workspace, name)
    say("Stopped. Everyone gets the champion." if stopped else "That test had stopped already.")


@app.command("list")
def show_all(workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """List the tests."""
    from ...flows.releases.experiments import experiments

    tests = experiments(workspace)
    if as_json:
        print_json(tests)
        return
    show_table(
        ["test", "model", "control", "treatment", "started (UTC)", "stopped"],
        (
            [
                test.name,
                test.model,
                *(
                    f"{n} for {100 * share:g}%"
                    for n, share in zip(test.versions, test.shares, strict=True)
                ),
                f"{test.started_at:%Y-%m-%d %H:%M}",
                f"{test.stopped_at:%Y-%m-%d %H:%M}" if test.stopped_at else "running",
            ]
            for test in tests
        ),
    )


@app.command()
def report(name: str, workspace: WorkspaceOption = Path(), as_json: Json = False) -> None:
    """Compare the arms' CTR, RPM and latency."""
    from ...flows.releases.experiments import experiment_report
    from ..online_notes import describe_skew, experiment_notes

    found = experiment_report(workspace, name)
    if as_json:
        print(found.model_dump_json())
        return
    test, results = found.experiment, found.results
    say(f"{name}: {test.model} version {test.treatment} against {test.control}", "bold")
    for arm, users in results.users.items():
        say(f"  {arm}: {users:,} users, {results.impressions[arm]:,} impressions")
    if results.skewed:
        say(describe_skew(results), "red")
    if results.metrics:
        show_table(
            ["", "control", "treatment", "difference (95% interval)", "lift", "p", ""],
            (
                [
                    metric,
                    f"{one.control.value:.4g}",
                    f"{one.treatment.value:.4g}",
                    _interval(one.difference),
                    "" if one.lift is None else f"{one.lift:+.1%}",
                    f"{one.p_value:.3f}",
                    ("higher" if one.difference.value > 0 else "lower")
                    if one.significant
                    else "cannot tell",
                ]
                for metric, one in results.metrics.items()
            ),
        )
    for note in experiment_notes(results, is_running=test.stopped_at is None):
        say(note)


def _interval(found: "Estimate") -> str:
    return f"{found.value:+.3g} ({found.low:+.3g} to {found.high:+.3g})"
