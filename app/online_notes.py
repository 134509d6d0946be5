"""What the terminal and the dashboard say beside an A/B test's figures."""

from ..components.evaluation.online import MIN_USERS, OnlineReport


def describe_skew(results: OnlineReport) -> str:
    return (
        f"The arms' sizes do not fit their shares (p = {results.split_p_value:.1g}). Something "
        "loses one arm's users, so do not trust these figures."
    )


def experiment_notes(results: OnlineReport, *, is_running: bool) -> list[str]:
    notes = []
    if "CTR" not in results.metrics:
        notes.append(
            f"CTR needs /events to get clicks, and impressions of {MIN_USERS} users an arm."
        )
    if "RPM" in results.metrics:
        notes.append(f"A user's revenue counts up to {results.revenue_cap:,.2f}.")
    if is_running:
        notes.append("The test is running. Stopping at the first clear result overstates it.")
    return notes
