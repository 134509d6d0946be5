"""How the terminal and the dashboard spell a model's figures."""

from ..components.evaluation.report import Estimate, Report, TimeScales
from ..components.kinds import Kind
from ..components.roles import ROLES


def heading(metric: str) -> str:
    kept = ("balanced", "log", "loss", "frozen", "running", "calibration", "error")
    return " ".join(word if word in kept else word.upper() for word in metric.split())


def number(model: Kind, value: float) -> str:
    return f"{value:.1%}" if ROLES[model].figures.in_percent else f"{value:.4f}"


def bounds(model: Kind, found: Estimate) -> str:
    if ROLES[model].figures.in_percent:
        return f"{100 * found.low:.1f}-{100 * found.high:.1f}"
    return f"{found.low:.3f}-{found.high:.3f}"


def interval(model: Kind, found: Estimate) -> str:
    return f"{number(model, found.value)} ({bounds(model, found)})"


def change(model: Kind, found: Estimate) -> tuple[str, str]:
    """A paired difference, and its interval."""
    scale, form, unit = (
        (100, "+.2f", " points") if ROLES[model].figures.in_percent else (1, "+.4f", "")
    )
    value, low, high = (format(scale * x, form) for x in (found.value, found.low, found.high))
    return value + unit, f"{low} to {high}"


def with_direction(report: Report) -> str:
    return (
        f"{heading(report.primary)} ({'higher' if report.higher_is_better else 'lower'} is better)"
    )


def describe_time(scales: TimeScales, mixture: dict[str, float] | None) -> list[str]:
    lines = []
    if mixture:
        lines.append("Mixture: " + ", ".join(f"{n} {share:.0%}" for n, share in mixture.items()))
    if scales.half_life:
        lines.append(f"Recency halves every {scales.half_life}.")
    if scales.threshold:
        lines.append(f"Order counts between events less than {scales.threshold} apart.")
    return lines
