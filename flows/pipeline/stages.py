"""The DVC stages. Each reads its inputs, calls a component, writes its folder and reports.

Imports are late, so that a stage pays only for the libraries that it uses.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ...components.answering.bundle import write_bundle
from ...components.arrays import Floats
from ...components.data.dataset import Dataset
from ...components.data.times import to_iso
from ...components.evaluation.bootstrap import UserScores
from ...components.evaluation.report import Report
from ...components.kinds import Kind
from ...components.runtime.files import digest, digest_files, write_text
from ..sources.files import as_hashed
from ..workspace.folder import Workspace
from .plan import Plan

if TYPE_CHECKING:
    from ...components.content.items import Content, Describer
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

    def content(self) -> "Content":
        from ...components.content.items import Content

        return Content.load(self.workspace.output("embed"))

    def describer(self) -> "Describer":
        from ...components.content.items import Describer

        return Describer.load(self.workspace.output("embed"))

    def text_vectors(self) -> Floats | None:
        """Vectors made without text come from clicks, and would give a ranker its labels."""
        return self.content().vectors if self.describer().model else None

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
    with as_hashed(plan.files, plan.sizes, plan.data, workspace):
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
    from ...components.codebook.training import fit_codebook

    settings, vectors = stage.plan.generators[stage.variant].codebook, stage.content().vectors
    fitted, health = fit_codebook(stage.training_window(), vectors, settings, stage.plan.seed)
    fitted.save(stage.out)
    return health.model_dump()


def generator(stage: Stage) -> Facts:
    from ...components.codebook.codebook import Codebook
    from ...components.generator.training.fitting import train_generator

    content, source = stage.content(), stage.made_by("codebook")
    codebook = Codebook.load(source, text_width=content.vectors.shape[1])
    settings, seed = stage.plan.generators[stage.variant], stage.plan.seed
    data, saved = stage.dataset("known"), stage.checkpoint("generator", "known", source)
    with stage.on_device():
        model, curve = train_generator(data, content, codebook, settings, seed, saved)
    model.save(stage.out)
    return _curve(curve, saved)


def ranker(stage: Stage) -> Facts:
    from ...components.ranker.training import train_ranker

    settings, text = stage.plan.rankers[stage.variant], stage.text_vectors()
    data, saved = stage.dataset("known"), stage.checkpoint("ranker", "known")
    with stage.on_device():
        model, curve = train_ranker(data, settings, stage.plan.seed, text, saved)
    model.save(stage.out)
    return _curve(curve, saved)


def evaluate_generator(stage: Stage) -> Facts:
    from ...components.evaluation.cost import generator_latency_ms
    from ...components.evaluation.next_item import evaluate_generator
    from ...components.generator.model import Generator

    source, data = stage.made_by("generator"), stage.dataset("all")
    with stage.on_device():
        model = Generator.load(source)
        scored = evaluate_generator(model, data, stage.plan.evaluation)
    served = model if model.network.vectors.is_cpu else Generator.load(source)
    return _keep(stage, *scored) | {"latency_ms": generator_latency_ms(served, data)}


def evaluate_ranker(stage: Stage) -> Facts:
    from ...components.evaluation.clicks import evaluate_ranker
    from ...components.evaluation.cost import latency_ms
    from ...components.ranker.model import Ranker

    model, data = Ranker.load(stage.made_by("ranker")), stage.dataset("all")
    report, scores = evaluate_ranker(model, data, stage.plan.evaluation)
    # A timing stays out of the report, whose bytes identify the trial.
    return _keep(stage, report, scores[report.primary]) | {"latency_ms": latency_ms(model, data)}


def refresh_generator(stage: Stage) -> Facts:
    from ...components.evaluation.refresh import generator_gain
    from ...components.generator.model import Generator
    from ...components.generator.training.fitting import refresh_generator

    data, source = stage.dataset("all"), stage.made_by("generator")
    saved = stage.checkpoint("generator", "all", source)
    with stage.on_device():
        model, curve = refresh_generator(Generator.load(source), data, stage.plan.seed, saved)
        gain = generator_gain(model, Generator.load(source), data)
    model.save(stage.out)
    stage.describer().save(stage.out)
    write_bundle(stage.out, "generator", data, gain)
    return _curve(curve, saved)


def refresh_ranker(stage: Stage) -> Facts:
    from ...components.evaluation.refresh import ranker_gain
    from ...components.ranker.model import Ranker
    from ...components.ranker.training import refresh_ranker

    data, source = stage.dataset("all"), stage.made_by("ranker")
    saved = stage.checkpoint("ranker", "all", source)
    with stage.on_device():
        evaluated = Ranker.load(source)
        model, curve = refresh_ranker(evaluated, data, stage.plan.seed, saved)
        gain = ranker_gain(model, evaluated, data)
    model.save(stage.out)
    if model.schema.text_width:
        stage.describer().save(stage.out)
    write_bundle(stage.out, "ranker", data, gain)
    return _curve(curve, saved)


def _curve(epochs: "list[Epoch]", saved: "Checkpoint") -> Facts:
    curve = [asdict(epoch) for epoch in epochs]
    return {"epochs": len(epochs), "curve": curve, "resumed": saved.resumed}


def _keep(stage: Stage, report: Report, scores: UserScores) -> Facts:
    write_text(stage.out / "report.json", report.model_dump_json(indent=2))
    (stage.out / "user_scores.bin").write_bytes(scores.to_bytes())
    return {"validation": report.validation, "test": scores.mean}


STAGES: dict[str, Callable[[Stage], Facts]] = {
    function.__name__: function
    for function in (
        *(ingest, split, embed, codebook, generator, ranker),
        *(evaluate_generator, evaluate_ranker, refresh_generator, refresh_ranker),
    )
}
TRAINING_STAGES = [one.__name__ for one in (generator, ranker, refresh_generator, refresh_ranker)]
"""Those that `compute.launcher` shares among processes."""
