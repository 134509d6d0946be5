"""All use of DVC's Python API, which is internal to it. Its tests fail if that changes."""

import json
import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.repo import Repo, lock_repo
from dvc.stage import PipelineStage, create_stage
from dvc.stage.cache import StageCache
from dvc.stage.loader import StageLoader

from ...components.errors import ChronoRecError
from ..execution.lifetime import environment
from ..workspace.folder import Workspace
from ..workspace.params import read_yaml

_BORROWED = "shared-by-workspaces"


class DvcStageError(Exception):
    """A stage's command failed, or DVC refused to run it."""


class Dvc:
    def __init__(self, workspace: Workspace, repo: Repo) -> None:
        self.workspace, self._repo = workspace, repo

    @cached_property
    def _stages(self) -> dict[str, Any]:
        """A stage outside dvc.yaml goes by its file."""
        root, graph = self.workspace.root, str(self.workspace.graph_file)
        return {
            stage.name
            if stage.path == graph
            else f"{Path(stage.path).relative_to(root)}:{getattr(stage, 'name', '')}": stage
            for stage in self._repo.index.graph
        }

    def graph(self) -> dict[str, list[str]]:
        """Each stage, with those that it needs first."""
        names, edges = {one: name for name, one in self._stages.items()}, self._repo.index.graph
        return {name: sorted(map(names.__getitem__, edges[one])) for one, name in names.items()}

    def reproduce(self, name: str) -> None:
        """One stage, if it has changed. Several threads may each do one."""
        known = self._stages[name]
        try:
            with _open(self.workspace) as repo, lock_repo(repo):
                stage = repo.stage.load_one(known.path, getattr(known, "name", None))
                if stage.reproduce():
                    stage.dump(update_pipeline=False)
        except DvcException as error:
            raise DvcStageError(error) from error.__cause__

    @property
    def cache(self) -> Path:
        return Path(self._repo.cache.local_cache_dir).resolve()

    @property
    def remotes(self) -> list[str]:
        return list(self._repo.config["remote"])

    def shares_cache(self) -> bool:
        """Whether other workspaces may have data in its cache. Nothing can be deleted then."""
        is_inside = self.cache.is_relative_to(self.workspace.root)
        return not is_inside or (self.cache / _BORROWED).exists()

    def add(self, folder: Path) -> None:
        self._repo.add(str(folder))

    @contextmanager
    def checked_out(self, pointer: Path, *, pull: bool) -> Iterator[Path]:
        """The folder that a .dvc file names, for the length of the block."""
        folder = pointer.with_suffix("")
        try:
            try:
                if pull and self._repo.config["core"].get("remote"):
                    self._repo.fetch([str(pointer)])
                self._repo.checkout([str(pointer)], force=True)
            except DvcException as error:
                cause = str(error).splitlines()[0]
                raise ChronoRecError(
                    f"DVC no longer has the data that {pointer} names: {cause}"
                ) from None
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def free(self, hashes: list[str]) -> None:
        """Delete these and our stages' earlier outputs from the cache, unless they are in use.

        Not `dvc gc`, which would also delete earlier commits of files that the user tracks.
        """
        repo = self._repo

        def file_of(md5: str) -> Path:
            return Path(repo.cache.local.oid_to_path(md5))

        runs = map(read_yaml, Path(repo.stage_cache.cache_dir).glob("*/*/[0-9a-f]*"))
        made = (out["md5"] for run in runs if "chronorec" in run["cmd"] for out in run["outs"])
        files = set(map(file_of, (*hashes, *made)))
        for folder in [file for file in files if file.suffix == ".dir" and file.exists()]:
            files |= {file_of(one["md5"]) for one in json.loads(folder.read_bytes())}
        with lock_repo(repo):  # which also reads dvc.lock afresh
            used = [one.value for ids in repo.index.used_objs(force=True).values() for one in ids]
        for file in files - set(map(file_of, used)):
            file.unlink(missing_ok=True)


@contextmanager
def open_dvc(workspace: Workspace) -> Iterator[Dvc]:
    """Needs the workspace's lock. It first clears what a run that was cut short may have left."""
    logging.getLogger("dvc").setLevel(logging.CRITICAL)
    (workspace.root / ".dvc" / "tmp" / "rwlock").unlink(missing_ok=True)
    try:
        with (
            environment(DVC_SITE_CACHE_DIR=str(workspace.private / "dvc")),
            _open(workspace) as repo,
        ):
            _drop_torn_lock(repo, workspace.root / "dvc.lock")
            if (dvc := Dvc(workspace, repo)).shares_cache():
                with suppress(OSError):  # it may lie in a workspace that takes it for its own
                    (dvc.cache / _BORROWED).touch()
            yield dvc
    except DvcException as error:
        raise ChronoRecError(f"DVC cannot use {workspace.root}: {error}") from None


class _RunCache(StageCache):  # type: ignore[misc]
    """DVC's own looks for dvc.yaml in the working directory, which is our caller's to keep."""

    def _create_stage(self, cache: dict[str, Any], wdir: str | None = None) -> PipelineStage:
        file, outs = str(Path(self.repo.root_dir, "dvc.yaml")), [o["path"] for o in cache["outs"]]
        stage = create_stage(PipelineStage, self.repo, file, cmd=cache["cmd"], wdir=wdir, outs=outs)
        StageLoader.fill_from_lock(stage, cache)
        return stage


def _open(workspace: Workspace) -> Repo:
    repo = Repo(str(workspace.root), _wait_for_lock=True)
    repo.stage_cache = _RunCache(repo)
    return repo


def _drop_torn_lock(repo: Repo, file: Path) -> None:
    """DVC writes dvc.lock in place. Its run cache can fill a new one without training again."""
    with suppress(DvcException):
        if not file.exists() or Lockfile(repo, str(file)).load().get("stages"):
            return
    file.unlink()
