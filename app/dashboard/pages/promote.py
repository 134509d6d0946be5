"""Promote: the gate's evidence, the decision, and the audit trail."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from operator import itemgetter

import streamlit as st

from ....components.check import Check
from ....components.errors import ChronoRecError
from ....components.kinds import Kind
from ....flows.releases.background import promote_apart
from ....flows.releases.candidates import candidates, evidence_for
from ....flows.releases.rollback import rollback
from ....registry.gate import ANSWERS
from ....registry.records import Decision, Note, NoteKind, Trial, Version
from .. import text
from ..confirming import act, show_result
from ..progress import follow_run
from ..site import Site, choose_model
from ..tables import Cell, Row, show_table

_WORKERS = ThreadPoolExecutor(2)
_FAILED: NoteKind = "promotion failed"


def show(site: Site) -> None:
    model = choose_model()
    # Read first, so that a decision made while the page is drawn also makes it stale.
    decisions = site.ledger.decisions(model)
    show_result()
    is_promoting = _show_promotion(site, model)
    options, champion = candidates(site.workspace, model), site.ledger.champion(model)
    if not (options or champion):
        site.say_nothing_yet(f"There is no {model} to promote yet.")
        return
    left, right = st.columns([1, 2], gap="large")
    with left:
        _show_champion(site, model, champion, decisions)
    with right:
        if options:
            _show_candidate(site, options, champion, len(decisions), is_promoting)
        else:
            text.notice("info", "There is no other variant or version. Add one to params.yaml.")
    text.section("Audit trail", "Every decision of the gate or of a person, newest first.")
    rows = [(decision.at, _audit_row(site, decision)) for decision in decisions]
    for note in filter(None, [site.workspace.killed(), *site.ledger.notes.newest(_FAILED)]):
        if note.kind == _FAILED and note.details["model"] == model:
            rows.append((note.at, _failure_row(site, note)))
    show_table("Audit trail", [row for _, row in sorted(rows, key=itemgetter(0), reverse=True)])


def _show_champion(
    site: Site, model: Kind, champion: Version | None, decisions: list[Decision]
) -> None:
    if champion is None:
        text.card(f"Champion {model}", "None", [("Why", "No version has been promoted")])
        return
    last = next(decision for decision in reversed(decisions) if decision.is_swap)
    facts = [
        ("Newest event", site.when(champion.trained_through)),
        ("Serving since", site.when(last.at)),
        ("By", last.who),
    ]
    text.card(f"Champion {model}", f"Version {champion.number}, {champion.trial.variant}", facts)
    previous = site.ledger.aliases(model)["previous"]
    if previous and not site.read_only:
        st.button(
            f"Roll back to version {previous}",
            key="roll back",
            on_click=_confirm_rollback,
            args=(site, champion, previous, len(decisions)),
        )


def _show_candidate(
    site: Site, options: list[Version | Trial], champion: Version | None, seen: int, waits: bool
) -> None:
    by_label = {site.label(one): one for one in options}
    chosen = by_label[st.selectbox("Candidate", by_label, key=f"candidate {options[0].model}")]
    evidence = evidence_for(site.workspace, chosen)
    rows: list[Row] = [
        {
            "Check": check.name,
            "Result": Cell("passes", "good") if check.passed else Cell("fails", "bad"),
            "Evidence": check.detail,
        }
        for check in evidence
    ]
    show_table("Evidence", rows, export=False)
    if isinstance(chosen, Trial):
        words = "It will first be refreshed through the newest event and judged again."
        text.line(f"{words} If the log has changed, it is retrained too.", "quiet")
    if site.read_only:
        return
    is_busy = waits or site.workspace.is_busy()
    is_broken = any(check.name == ANSWERS and not check.passed for check in evidence)
    st.button(
        "Promote",
        key="promote",
        type="primary" if all(check.passed for check in evidence) else "secondary",
        disabled=is_busy or is_broken,
        on_click=_confirm_promotion,
        args=(site, chosen, champion, evidence, seen),
    )
    if is_busy and not waits:
        follow_run(site, site.workspace.is_busy)


@st.dialog("Confirm the promotion")
def _confirm_promotion(
    site: Site, chosen: Version | Trial, champion: Version | None, evidence: list[Check], seen: int
) -> None:
    """Its arguments are those of the page that the visitor saw, however old that is."""
    replaces = f"in place of version {champion.number}" if champion else "from now on"
    text.line(f"{site.label(chosen)} will be served {replaces}.")
    failed = [check.detail for check in evidence if not check.passed]
    if failed:
        text.notice("warn", text.sentence(f"the gate would refuse it: {'; '.join(failed)}"))
    with st.form("confirm promotion", border=False):
        reason = _ask_reason()
        force = bool(failed) and st.checkbox("Override the gate")
        if not st.form_submit_button("Confirm", type="primary"):
            return
    if not reason or (failed and not force):
        text.notice("bad", "Tick the override, or close this." if reason else "Give a reason.")
        return
    target = chosen.number if isinstance(chosen, Version) else chosen.variant
    work = partial(promote_apart, site.workspace.root, chosen.model, target)

    def start() -> None:
        if (earlier := site.promotions.get(chosen.model)) and not earlier.done():
            raise ChronoRecError("Another promotion is in progress. Wait for it to end.")
        site.promotions[chosen.model] = st.session_state["promotion"] = _WORKERS.submit(
            copy_context().run, partial(work, reason=reason, force=force, seen=seen)
        )

    act(site, start)


@st.dialog("Confirm the rollback")
def _confirm_rollback(site: Site, champion: Version, previous: int, seen: int) -> None:
    text.line(f"Version {previous} will be served in place of version {champion.number}.")
    with st.form("rollback", border=False):
        reason = _ask_reason()
        if not st.form_submit_button("Confirm", type="primary"):
            return
    if not reason:
        text.notice("bad", "Give a reason.")
        return
    root = site.workspace.root
    act(site, lambda: rollback(root, champion.model, reason=reason, seen=seen).describe())


def _ask_reason() -> str:
    return st.text_input("Reason", max_chars=500, help="It is kept in the audit trail.").strip()


def _show_promotion(site: Site, model: Kind) -> bool:
    """Whether one is in progress. Its result is shown once to the visitor who started it."""
    if (current := site.promotions.get(model)) and not current.done():
        follow_run(site, lambda: not current.done(), "A promotion")
        st.session_state["promotion"] = current
        return True
    own: Future[Decision | None] | None = st.session_state.get("promotion")
    if own and own.done():
        del st.session_state["promotion"]
        try:
            decision = own.result()
        except ChronoRecError as error:
            text.notice("bad", str(error))
        else:
            words = decision.describe() if decision else "That is the champion already."
            text.notice("warn" if decision and not decision.is_swap else "good", words)
    return False


def _audit_row(site: Site, decision: Decision) -> Row:
    failed = [check.name for check in decision.evidence if not check.passed]
    passed = f"{len(decision.evidence) - len(failed)} of {len(decision.evidence)} passed"
    return {
        "When": site.when(decision.at),
        "Version": decision.version,
        "Outcome": Cell(decision.outcome, "good" if decision.outcome == "promoted" else "warn"),
        "Champion before": decision.previous,
        "Who": Cell(decision.who, small="" if decision.by_hand else "by a run"),
        "Checks": Cell(passed, small=f"not {', '.join(failed)}" if failed else ""),
        "Reason": decision.reason,
    }


def _failure_row(site: Site, note: Note) -> Row:
    return {
        "When": site.when(note.at),
        "Version": None,
        "Outcome": Cell("failed", "bad"),
        "Champion before": None,
        "Who": Cell(note.who),
        "Checks": Cell(""),
        # It may quote a user's id.
        "Reason": "`chronorec history` has the cause." if site.read_only else note.text,
    }
