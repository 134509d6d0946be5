"""The DVC stages. Each reads its inputs, calls a component, writes its folder and reports.

Imports are late, so that a stage pays only for the libraries that it uses.
"""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ..components.answering.bundle import write_bundle
from ..components.arrays import Floats
from ..components.data.dataset import Dataset
from ..components.data.times import to_iso
from ..components.evaluation.bootstrap import UserScores
from ..components.evaluation.report import Report
from ..components.files import write_text
from .plan import Plan
from .workspace import Workspace

if TYPE_CHECKING:
    from ..components.codebook.content import Content, Describer
    from ..components.training.loop import Epoch

Facts = dict[str, Any]


@dataclass(frozen=True)
class Stage:
    workspace: Workspace
    plan: Plan
    variant: str
    out: Path

    def dataset(self, part: str) -> Dataset:
        return Dataset.load(self.workspace.output("split") / part)

    def training_window(self) -> Dataset:
        known = self.dataset("known")
        return known.before(known.info.validation_start)

    def content(self) -> "Content":
        from ..components.codebook.content import Content

        return Content.load(self.workspace.output("embed"))

    def describer(self) -> "Describer":
        from ..components.codebook.content import Describer

        return Describer.load(self.workspace.output("embed"))

    def text_vectors(self) -> Floats | None:
        """Vectors made without text come from clicks, and would give a ranker its labels."""
        return self.content().vectors if self.describer().model else None

    def made_by(self, stage: str) -> Path:
        return self.workspace.output(f"{stage}@{self.variant}")


def ingest(stage: Stage) -> Facts:
    from ..components.data.ingest import ingest

    workspace, plan, store = stage.workspace, stage.plan, stage.workspace.ledger.feedback
    feedback = store.through(plan.last_feedback), store.forgotten()
    log = ingest(plan.data, workspace.root, plan.seed, workspace.added_item_files(), *feedback)
    log.events.rechunk().write_parquet(stage.out / "events.parquet")
    log.catalog.rechunk().write_parquet(stage.out / "catalog.parquet")
    return log.summary() | {"feed": log.feed.model_dump()}


def split(stage: Stage) -> Facts:
    from ..components.data.split import split_global_time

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
    from ..components.codebook.content import describe_items

    train, cache = stage.training_window(), stage.workspace.text_cache
    content, describer, n_new = describe_items(train, stage.plan.embed, cache)
    content.save(stage.out)
    describer.save(stage.out)
    return {"new_texts": n_new}


def codebook(stage: Stage) -> Facts:
    from ..components.codebook.training import fit_codebook

    settings, vectors = stage.plan.generators[stage.variant].codebook, stage.content().vectors
    fitted, health = fit_codebook(stage.training_window(), vectors, settings, stage.plan.seed)
    fitted.save(stage.out)
    return health.model_dump()


def generator(stage: Stage) -> Facts:
    from ..components.codebook.codebook import Codebook
    from ..components.generator.training import train_generator

    content = stage.content()
    model, curve = train_generator(
        stage.dataset("known"),
        content,
        Codebook.load(stage.made_by("codebook"), text_width=content.vectors.shape[1]),
        stage.plan.generators[stage.variant],
        stage.plan.seed,
    )
    model.save(stage.out)
    return _curve(curve)


def ranker(stage: Stage) -> Facts:
    from ..components.ranker.training import train_ranker

    settings, text = stage.plan.rankers[stage.variant], stage.text_vectors()
    model, curve = train_ranker(stage.dataset("known"), settings, stage.plan.seed, text)
    model.save(stage.out)
    return _curve(curve)


def evaluate_generator(stage: Stage) -> Facts:
    from ..components.evaluation.cost import generator_latency_ms
    from ..components.evaluation.next_item import evaluate_generator
    from ..components.generator.model import Generator

    model, data = Generator.load(stage.made_by("generator")), stage.dataset("all")
    facts = _keep(stage, *evaluate_generator(model, data, stage.plan.evaluation))
    return facts | {"latency_ms": generator_latency_ms(model, data)}


def evaluate_ranker(stage: Stage) -> Facts:
    from ..components.evaluation.clicks import evaluate_ranker
    from ..components.evaluation.cost import latency_ms
    from ..components.ranker.model import Ranker

    model, data = Ranker.load(stage.made_by("ranker")), stage.dataset("all")
    report, scores = evaluate_ranker(model, data, stage.plan.evaluation)
    # A timing stays out of the report, whose bytes identify the trial.
    return _keep(stage, report, scores[report.primary]) | {"latency_ms": latency_ms(model, data)}


def refresh_generator(stage: Stage) -> Facts:
    from ..components.evaluation.refresh import generator_gain
    from ..components.generator.model import Generator
    from ..components.generator.training import refresh_generator

    data, source = stage.dataset("all"), stage.made_by("generator")
    model, curve = refresh_generator(Generator.load(source), data, stage.plan.seed)
    model.save(stage.out)
    stage.describer().save(stage.out)
    write_bundle(stage.out, "generator", data, generator_gain(model, Generator.load(source), data))
    return _curve(curve)


def refresh_ranker(stage: Stage) -> Facts:
    from ..components.evaluation.refresh import ranker_gain
    from ..components.ranker.model import Ranker
    from ..components.ranker.training import refresh_ranker

    data, evaluated = stage.dataset("all"), Ranker.load(stage.made_by("ranker"))
    model, curve = refresh_ranker(evaluated, data, stage.plan.seed)
    model.save(stage.out)
    if model.schema.text_width:
        stage.describer().save(stage.out)
    write_bundle(stage.out, "ranker", data, ranker_gain(model, evaluated, data))
    return _curve(curve)


def _curve(epochs: "list[Epoch]") -> Facts:
    return {"epochs": len(epochs), "curve": [asdict(epoch) for epoch in epochs]}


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
