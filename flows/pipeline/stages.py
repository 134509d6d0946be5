"""The DVC stages. Each reads its inputs, calls a component, writes its folder and reports.

Imports are late, so that a stage pays only for the libraries that it uses.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ...components.algorithm import Inputs
from ...components.data.dataset import Dataset
from ...components.data.times import to_iso
from ...components.kinds import Kind
from ...components.roles import ROLES
from ...components.roles.role import Role
from ...components.runtime.files import digest, digest_files, write_text
from ..sources.files import as_hashed
from ..workspace.folder import Workspace
from .plan import Plan

if TYPE_CHECKING:
    from ...components.training.checkpoint import Checkpoint
    from ...components.training.loop import Epoch

Facts = dict[str, Any]


@dataclass(frozen=True)
class Stage:
    workspace: Workspace
    plan: Plan
    name: str
    variant: str
    out: Path

    def dataset(self, part: str) -> Dataset:
        return Dataset.load(self.workspace.output("split") / part)

    def training_window(self) -> Dataset:
        known = self.dataset("known")
        return known.before(known.info.validation_start)

    def inputs(self, part: str, checkpoint: "Checkpoint | None" = None) -> Inputs:
        folders = self.workspace.output("embed"), self.made_by("codebook")
        return Inputs(self.dataset(part), self.plan.seed, *folders, checkpoint)

    def made_by(self, stage: str) -> Path:
        return self.workspace.output(f"{stage}@{self.variant}")

    def precision(self) -> AbstractContextManager[None]:
        from ...components.training.precision import allowing_bfloat16

        return allowing_bfloat16(self.plan.compute.mixed_precision)

    @contextmanager
    def on_device(self) -> Iterator[None]:
        from ...components.training.device import choose_device, computing_on

        with computing_on(choose_device(self.plan.compute.device)), self.precision():
            yield

    def checkpoint(self, model: Kind, part: str, *made: Path) -> "Checkpoint":
        """Of a training on a `part` of the split. Only the same training resumes from it."""
        from ...components.training.checkpoint import Checkpoint

        plan, output = self.plan, self.workspace.output

        def key() -> str:
            inputs = digest_files(output("split") / part, output("embed"), *made)
            return digest(
                inputs, plan.variants(model)[self.variant], plan.seed, plan.code.get(model)
            )

        file = self.workspace.checkpoint_file(f"{self.name}@{self.variant}")
        return Checkpoint(file, key, plan.compute.checkpoint_seconds)


def ingest(stage: Stage) -> Facts:
    from ...components.data.ingest import ingest

    workspace, plan, store = stage.workspace, stage.plan, stage.workspace.ledger.feedback
    feedback = store.through(plan.last_feedback), store.forgotten()
    with as_hashed(plan.files, dict(plan.sizes), plan.data, workspace):
        log = ingest(plan.data, workspace.root, plan.seed, workspace.added_item_files(), *feedback)
    log.events.rechunk().write_parquet(stage.out / "events.parquet")
    log.catalog.rechunk().write_parquet(stage.out / "catalog.parquet")
    return log.summary() | {"feed": log.feed.model_dump()}


def split(stage: Stage) -> Facts:
    from ...components.data.split import split_global_time

    events, catalog = (
        pl.read_parquet(stage.workspace.output("ingest") / f"{name}.parquet", glob=False)
        for name in ("events", "catalog")
    )
    data = split_global_time(events, catalog, stage.plan.data, stage.plan.split)
    data.save(stage.out / "all")
    data.before(data.info.test_start).save(stage.out / "known")
    return {
        "validation_start": to_iso(data.info.validation_start),
        "test_start": to_iso(data.info.test_start),
    }


def embed(stage: Stage) -> Facts:
    from ...components.content.items import describe_items

    train, cache = stage.training_window(), stage.workspace.text_cache
    with stage.precision():
        content, describer, n_new = describe_items(
            train, stage.plan.embed, cache, stage.plan.compute.device
        )
    content.save(stage.out)
    describer.save(stage.out)
    return {"new_texts": n_new, "note": describer.note}


def codebook(stage: Stage) -> Facts:
    settings = stage.plan.generators[stage.variant].codebook_settings
    if settings is None:
        # DVC does not bring an empty folder back from its cache.
        write_text(stage.out / "none.txt", "This variant's algorithm has no codebook.\n")
        return {}
    from ...components.codebook.training import fit_codebook
    from ...components.content.items import Content

    vectors = Content.load(stage.workspace.output("embed")).vectors
    fitted, health = fit_codebook(stage.training_window(), vectors, settings, stage.plan.seed)
    fitted.save(stage.out)
    return health.model_dump()


def train(role: Role[Any], stage: Stage) -> Facts:
    variant = stage.plan.variant(role.name, stage.variant)
    made = [stage.made_by("codebook")] if variant.codebook_settings else []
    saved = stage.checkpoint(role.name, "known", *made)
    with stage.on_device():
        return _curve(role.train(variant, stage.inputs("known", saved), stage.out), saved)


def evaluate(role: Role[Any], stage: Stage) -> Facts:
    source, data = stage.made_by(role.name), stage.dataset("all")
    with stage.on_device() if role.evaluates_on_device else nullcontext():
        report, scores = role.evaluate(role.load(source), data, stage.plan.evaluation)
    write_text(stage.out / "report.json", report.model_dump_json(indent=2))
    (stage.out / "user_scores.bin").write_bytes(scores.to_bytes())
    # Timed on the CPU, as it is served. It stays out of the report, whose bytes identify the trial.
    latency_ms = role.latency_ms(role.load(source), data)
    return {"validation": report.validation, "test": scores.mean, "latency_ms": latency_ms}


def refresh(role: Role[Any], stage: Stage) -> Facts:
    source = stage.made_by(role.name)
    saved = stage.checkpoint(role.name, "all", source)
    with stage.on_device():
        return _curve(role.refresh(source, stage.inputs("all", saved), stage.out), saved)


def _curve(epochs: "list[Epoch]", saved: "Checkpoint") -> Facts:
    curve = [asdict(epoch) for epoch in epochs]
    return {"epochs": len(epochs), "curve": curve, "resumed": saved.resumed}


STAGES: dict[str, Callable[[Stage], Facts]] = {
    **{function.__name__: function for function in (ingest, split, embed, codebook)},
    **{
        prefix + name: partial(function, role)
        for name, role in ROLES.items()
        for prefix, function in (("", train), ("evaluate_", evaluate), ("refresh_", refresh))
    },
}
TRAINING_STAGES = [prefix + name for name in ROLES for prefix in ("", "refresh_")]
"""Those that `compute.launcher` shares among processes."""
