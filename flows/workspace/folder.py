"""A workspace: one folder with the settings, the pipeline and every store."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ...components.errors import ChronoRecError
from ...components.runtime.files import digest_files, write_text
from ...registry.mlflow_tables import follow_move
from ...registry.stores import Stores
from .activity import Activity
from .locks import holder_of, holding, killed_holder
from .params import Params, read_yaml, validate_params
from .upgrade_graph import upgrade_graph

if TYPE_CHECKING:
    from ...components.data.feed import Feed
    from ...registry.ledger import Ledger
    from ...registry.records import Note, NoteKind

FORMAT = 3
PathName = str | PathLike[str]
PACKAGED_GRAPH = Path(__file__).parents[1] / "pipeline" / "dvc.yaml"


@dataclass(frozen=True)
class Workspace:
    root: Path
    ledger_timeout: float = 120

    @classmethod
    def open(cls, folder: PathName) -> Self:
        workspace = cls(Path(folder).resolve())
        if not workspace.exists():
            raise ChronoRecError(
                f"{workspace.root} is not a ChronoRec workspace. Make one with `chronorec init`, "
                "or name one with -w."
            )
        if (found := workspace.state()["format"]) > FORMAT:
            raise ChronoRecError(
                f"The workspace {workspace.root} has format {found}, and this release reads up to "
                f"{FORMAT}. Upgrade ChronoRec."
            )
        follow_move(workspace.root)
        return workspace

    @property
    def params_file(self) -> Path:
        return self.root / "params.yaml"

    @property
    def graph_file(self) -> Path:
        return self.root / "dvc.yaml"

    @property
    def private(self) -> Path:
        return self.root / ".chronorec"

    @property
    def extra_variants_file(self) -> Path:
        return self.private / "extra-variants.yaml"

    @property
    def activity(self) -> Activity:
        return Activity(self.private / "activity")

    @property
    def plan_file(self) -> Path:
        return self.output("plan.yaml")

    @property
    def text_cache(self) -> Path:
        return self.private / "text-vectors"

    @property
    def added_items(self) -> Path:
        return self.root / "added-items"

    @property
    def data_versions(self) -> Path:
        return self.root / "data-versions"

    @property
    def checkpoints(self) -> Path:
        return self.private / "checkpoints"

    def checkpoint_file(self, stage: str) -> Path:
        return self.checkpoints / f"{stage}.safetensors"

    def added_item_files(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.added_items.glob("[0-9]*"))

    def output(self, stage: str) -> Path:
        """The folder of a stage such as `embed` or `ranker@dte`."""
        return self.root.joinpath("artifacts", *stage.split("@"))

    def report_file(self, stage: str) -> Path:
        return self.output("reports") / f"{stage}.json"

    def report(self, stage: str) -> dict[str, Any]:
        return dict(json.loads(self.report_file(stage).read_bytes()))

    def feed(self) -> "Feed | None":
        """As `ingest` last saw it."""
        from ...components.data.feed import Feed

        try:
            return Feed.model_validate(self.report("ingest")["feed"])
        except (FileNotFoundError, KeyError):
            return None

    def timezone(self) -> str:
        """That of the last run, if any, so that a mistake in params.yaml stops no server."""
        if self.plan_file.exists():
            return str(read_yaml(self.plan_file)["data"]["timezone"])
        return "UTC" if self.only_serves() else self.params().data.timezone

    def only_serves(self) -> bool:
        """Whether it has no log, and answers with the versions that another workspace trains."""
        return bool(self.state().get("only_serves"))

    def require_trainer(self) -> None:
        if self.only_serves():
            raise ChronoRecError(
                f"{self.root} only serves. Do this in the workspace that trains the models."
            )

    def params(self) -> Params:
        self.require_trainer()
        return validate_params(read_yaml(self.params_file), str(self.params_file))

    @cached_property
    def ledger(self) -> "Ledger":
        from ...registry.ledger import Ledger

        return Ledger(Stores.of(self.root).ledger(self.root), self.ledger_timeout)

    def exists(self) -> bool:
        return (self.private / "workspace.json").exists()

    def state(self) -> dict[str, Any]:
        if not self.exists():
            return {"format": FORMAT}
        return dict(json.loads((self.private / "workspace.json").read_bytes()))

    def remember(self, **facts: object) -> None:
        write_text(self.private / "workspace.json", json.dumps(self.state() | facts, indent=2))

    def has_edited_graph(self) -> bool:
        file = self.graph_file
        return file.exists() and digest_files(file) != self.state().get("graph")

    def upgrade(self) -> None:
        """Bring params.yaml and dvc.yaml up to this release. The user's edits stay."""
        if self.state()["format"] < 3:
            from .upgrade_params import without_released_defaults

            self.params()  # a mistake must be mended first
            before = self.params_file.read_text(encoding="utf-8")
            write_text(self.params_file.resolve(), without_released_defaults(before))
        if self.has_edited_graph():
            upgrade_graph(self.graph_file, self.state()["format"])
            self.remember(format=FORMAT)
            return
        write_text(self.graph_file, PACKAGED_GRAPH.read_text(encoding="utf-8"))
        self.remember(format=FORMAT, graph=digest_files(self.graph_file))

    @contextmanager
    def locked(self, failure: "NoteKind | None" = None, **about: str) -> Iterator[None]:
        """One writer at a time. `failure` is the kind of note that it leaves if it is killed."""
        busy = f"Another run or promotion is using {self.root}. Wait for it to end."
        about |= {"failure": failure or "", "since": datetime.now(UTC).isoformat()}
        with holding(self.private / "lock", busy, **about) as killed:
            if note := _note_on(killed):
                with suppress(ChronoRecError):
                    self.ledger.notes.add(note.kind, note.text, **note.details)
            yield

    def is_busy(self) -> bool:
        return holder_of(self.private / "lock") is not None

    def killed(self) -> "Note | None":
        """On a run or promotion that was killed, until the next writer puts it in the ledger."""
        return _note_on(killed_holder(self.private / "lock"))

    def keeping_files(self) -> AbstractContextManager[object]:
        """Held by those that delete stored files, and by a backup. A run only adds some."""
        busy = f"A backup, `gc` or `forget` is using {self.root}. Wait for it to end."
        return holding(self.private / "files.lock", busy)


def _note_on(killed: dict[str, Any] | None) -> "Note | None":
    if not (killed and killed.get("failure")):
        return None
    from ...registry.records import Note

    text = "It was killed, perhaps for lack of memory or by a restart."
    details = {"model": killed.get("model")}
    return Note(kind=killed["failure"], who="", at=killed["since"], text=text, details=details)
