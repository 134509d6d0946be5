"""The commands for A/B tests."""

import json
from pathlib import Path

from ...components.errors import ChronoRecError
from ...components.evaluation.report import Estimate
from ...components.kinds import Kind
from ...flows import experiments
from ..online_notes import describe_skew, experiment_notes
from .console import command, say, show_table


def start(
    workspace: Path, name: str, model: Kind, treatment: int, control: int | None, shares: str
) -> None:
    try:
        first, second = (float(share.strip().rstrip("%")) / 100 for share in shares.split(","))
    except ValueError:
        raise ChronoRecError("--shares is two percentages, such as 20,20.") from None
    test = experiments.start_experiment(
        workspace, name, model, treatment, control=control, shares=(first, second)
    )
    say(
        f"{100 * first:g}% of users now get {model} version {test.control}, and "
        f"{100 * second:g}% version {test.treatment}. "
        f"Next: {command(f'experiment report {name}', workspace)}"
    )


def stop(workspace: Path, name: str) -> None:
    stopped = experiments.stop_experiment(workspace, name)
    say("Stopped. Everyone gets the champion." if stopped else "That test had stopped already.")


def show_all(workspace: Path, as_json: bool) -> None:
    tests = experiments.experiments(workspace)
    if as_json:
        print(json.dumps([test.model_dump(mode="json") for test in tests]))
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


def report(workspace: Path, name: str, as_json: bool) -> None:
    found = experiments.experiment_report(workspace, name)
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


def _interval(found: Estimate) -> str:
    return f"{found.value:+.3g} ({found.low:+.3g} to {found.high:+.3g})"
