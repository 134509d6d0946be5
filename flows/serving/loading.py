"""Loading a registered version, and answering with it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

from ...components.errors import ChronoRecError
from ...components.kinds import Kind, require_kind
from ...registry.records import Version
from ..workspace.folder import PathName, Workspace

if TYPE_CHECKING:
    from ...components.answering.predictor import Predictor
    from ...components.answering.ranking import Explanation, RankerPredictor
    from ...components.answering.request import Answer, RequestLike


def load(workspace: PathName, model: Kind, version: int | None = None) -> "Predictor":
    """The champion, or another version. Keep it to answer many requests without loading again."""
    opened = Workspace.open(workspace)
    chosen = require_version(opened, require_kind(model), version)

    from ...registry.bundles import local_bundle
    from ...registry.loading import load_in_workspace

    bundle = local_bundle(opened.root, opened.ledger, chosen)
    return load_in_workspace(opened.root, opened.ledger, bundle, chosen.number)


def recommend(workspace: PathName, requests: "Iterable[RequestLike]") -> "list[Answer]":
    """The champion generator's next items for each request."""
    return load(workspace, "generator").answer(requests)


def rank(workspace: PathName, requests: "Iterable[RequestLike]") -> "list[Answer]":
    """Each request's candidates, in the champion ranker's order."""
    return load(workspace, "ranker").answer(requests)


def explain(
    workspace: PathName, request: "RequestLike", version: int | None = None
) -> "Explanation":
    """How the champion ranker, or another version, reads the request's history."""
    return cast("RankerPredictor", load(workspace, "ranker", version)).explain(request)


def require_version(workspace: Workspace, model: Kind, number: int | None) -> Version:
    """The version with this number or, with none, the champion."""
    ledger = workspace.ledger
    if number is not None:
        versions = {version.number: version for version in ledger.versions(model)}
        if number in versions:
            return versions[number]
        if number in ledger.trial_fingerprints(model):
            raise ChronoRecError(f"The {model} version {number} was freed by `chronorec gc`.")
        newest = f"The newest is {max(versions)}." if versions else "None is registered yet."
        raise ChronoRecError(f"There is no {model} version {number}. {newest}")
    if champion := ledger.champion(model):
        return champion
    if refusals := ledger.decisions(model):
        last = refusals[-1]
        if last.outcome == "proposed":
            raise ChronoRecError(
                f"There is no champion {model}. Version {last.version} passed the gate, and waits "
                f"for: chronorec promote {model} {last.version}"
            )
        raise ChronoRecError(
            f"There is no champion {model}. The gate refused version {last.version}: "
            f"{last.reason}. To serve it anyway: "
            f"chronorec promote {model} {last.version} --force --reason WHY"
        )
    raise ChronoRecError(f"There is no champion {model} yet. Train one with `chronorec run`.")
