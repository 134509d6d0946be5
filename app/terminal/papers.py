"""The papers' tables and figures, for `run --preset`."""

from ...components.evaluation.report import MODEL, USER_GROUPS, Estimate, TimeUse
from ...components.roles import ROLES
from ...flows.presets import Preset, dte
from ...registry.records import Trial
from ..figures import describe_time, heading
from .console import say, show_table

_SHADES = " ░▒▓█"


def show_preset(preset: Preset, evaluated: list[Trial]) -> None:
    trials = {trial.variant: trial for trial in evaluated}
    figures = ROLES[preset.model].figures
    metrics, unit = figures.in_papers, ", in %" * figures.in_percent
    for title, names in preset.tables.items():
        _title(f"{title}{unit}, on the {'simulated ' * evaluated[0].simulated}test window")
        show_table(
            ["", *map(heading, metrics)],
            ([name, *(_cell(trials[name], metric) for metric in metrics)] for name in names),
        )
    if dte.PAPER in preset.settings:
        _show_costs([trials[name] for name in dte.ENCODINGS])
        pair = [trials[dte.BASELINE], trials[dte.PAPER]]
        _show_user_groups(pair)
        _show_attention({one.variant: use for one in pair if (use := one.report.time_use)})


def _show_costs(trials: list[Trial]) -> None:
    _title("Table 4, cost. Latency was timed while other stages ran")
    rows = []
    for trial in trials:
        if size := trial.report.size:
            added = f"{size.added_parameters:,}", f"{size.added_fp16_bytes / 1024:.2f}"
            rows.append([trial.variant, *added, f"{trial.latency_ms:.2f}"])
    show_table(["", "added parameters", "FP16 KB", "ms for 100 candidates"], rows)


def _show_user_groups(trials: list[Trial]) -> None:
    _title("Figure 3, GAUC by kind of user")
    kinds = ("running", "frozen")
    show_table(
        ["", "users", *(f"{trial.variant} {kind}" for kind in kinds for trial in trials)],
        (
            [axis, group, *(_cell(t, f"gauc {kind} {group}") for kind in kinds for t in trials)]
            for axis, groups in USER_GROUPS.items()
            for group in groups
        ),
    )


def _show_attention(uses: dict[str, TimeUse]) -> None:
    _title("Figure 4, attention among one user's newest clicks. Each row is scaled to its largest")
    maps = [[_shaded(row) for row in use.attention] for use in uses.values()]
    show_table(list(uses), zip(*maps, strict=True))
    for name, use in uses.items():
        lines = describe_time(use.scales, use.mixture)
        if use.same_hour_lift:
            lines.append(
                f"Earlier days' same hour gets {use.same_hour_lift:.2f} times the attention."
            )
        for line in lines:
            say(f"{name}: {line}")


def _shaded(row: list[float]) -> str:
    return "".join(2 * _SHADES[round((len(_SHADES) - 1) * weight / max(row))] for weight in row)


def _title(text: str) -> None:
    say()
    say(text, "bold")


def _cell(trial: Trial, metric: str) -> str:
    """A log without both kinds of label in its test window has no AUC."""
    found: Estimate | None = trial.report.test[MODEL].get(metric)
    if found is None:
        return ""
    margin = (found.high - found.low) / 2
    if ROLES[trial.model].figures.in_percent:
        return f"{100 * found.value:.1f} ±{100 * margin:.1f}"
    return f"{found.value:.4f} ±{margin:.4f}"
