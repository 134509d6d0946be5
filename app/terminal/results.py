"""Tables of variants, baselines, versions and decisions."""

from datetime import datetime
from pathlib import Path

from ...components.evaluation.report import MODEL, TARGET_SLICES, Estimate
from ...components.kinds import Kind
from ...components.roles import ROLES
from ...flows.releases.comparison import Standings
from ...registry.records import Decision, Note, Trial
from ..figures import heading, interval, number
from .console import command, say, show_table


def show_variants(model: Kind, trials: list[Trial], *, in_full: bool) -> None:
    if not trials:
        return
    first = trials[0]
    report, data = first.report, "simulated " * first.simulated
    say()
    say(
        f"{model.capitalize()}: {report.targets['all']:,} {data}test events of "
        f"{report.users:,} users, with 95% intervals",
        "bold",
    )
    rows = {trial.variant: trial.report.test[MODEL] for trial in trials}
    rows |= {f"({name})": row for name, row in report.test.items() if name != MODEL}
    shown = ROLES[model].figures.shown
    others = [metric for metric in shown if all(metric in row for row in rows.values())]
    validation = {t.variant: number(model, t.report.validation) for t in trials}
    show_table(
        ["", heading(report.primary), *map(heading, others), *["validation"] * in_full],
        (
            [
                name,
                interval(model, row[report.primary]),
                *(_figure(model, row[metric], in_full) for metric in others),
                *[validation.get(name, "")] * in_full,
            ]
            for name, row in rows.items()
        ),
        bold=len(trials),
    )
    if in_full and (parts := [part for part in TARGET_SLICES if part in report.targets]):
        say()
        show_table(
            ["HR@10 by target", *(f"{part} ({report.targets[part]:,})" for part in parts)],
            (
                [name, *(number(model, row[f"hr@10 {part}"].value) for part in parts)]
                for name, row in rows.items()
            ),
            bold=len(trials),
        )
    for note in report.notes:
        say(note)


def show_codebooks(standings: Standings) -> None:
    def each(figures: list[float], form: str) -> str:
        return " ".join(format(figure, form) for figure in figures)

    rows = [
        [
            trial.variant,
            f"{min(health.usage):.0%}",
            each(health.perplexity, ".0f"),
            f"{health.id_collisions:.0%}",
            f"{health.reconstruction_error:.0%}",
            each(health.time_dependence, ".0%"),
        ]
        for trial in standings.variants
        if (health := trial.codebook)
    ]
    if rows:
        say()
        show_table(
            ["codebook", "in use", "perplexity", "collisions", "lost", "moved by time"], rows
        )


def show_versions(model: Kind, standings: Standings) -> None:
    if not standings.versions:
        return
    alias = {number: name for name, number in standings.aliases.items()}
    say()
    show_table(
        ["version", "", "variant", "trained through", "test data", heading(_metric(standings))],
        (
            [
                version.number,
                alias.get(version.number, ""),
                version.trial.variant,
                version.trained_through[:16].replace("T", " "),
                version.trial.test_hash[:6],
                interval(model, version.trial.primary),
            ]
            for version in standings.versions
        ),
    )
    if len({version.trial.test_hash for version in standings.versions}) > 1:
        say("Figures from different test data cannot be compared.")


def show_decision(decision: Decision) -> None:
    say(decision.describe(), "green" if decision.is_swap else "yellow")


def show_history(decisions: list[Decision], notes: list[Note]) -> None:
    rows: list[tuple[datetime, str, str, str, str, str]] = []
    rows += [(d.at, d.model, str(d.version), d.outcome, d.who, d.reason) for d in decisions]
    rows += [(n.at, "", "", n.kind, n.who, n.text) for n in notes]
    show_table(
        ["when (UTC)", "model", "version", "outcome", "who", "why"],
        ([f"{at:%Y-%m-%d %H:%M}", *cells] for at, *cells in sorted(rows)),
    )


def _metric(standings: Standings) -> str:
    return standings.versions[-1].trial.report.primary


def _figure(model: Kind, found: Estimate, with_interval: bool) -> str:
    # More columns leave no room for an interval in each. They are all in the JSON.
    wide = with_interval and len(ROLES[model].figures.shown) <= 2
    return interval(model, found) if wide else number(model, found.value)


def override(decision: Decision, workspace: Path) -> str:
    return command(f"promote {decision.model} {decision.version} --force --reason WHY", workspace)
