"""How running stages, which are other processes, say what they are doing and how they ended."""

import json
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from ...components.runtime.files import write_text

_SECONDS_BETWEEN_UPDATES = 0.2


class Progress(NamedTuple):
    description: str
    share: float | None


class Activity:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last_update = 0.0

    def reset(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()

    def update(self, stage: str, description: str, share: float | None = None) -> None:
        if time.monotonic() - self._last_update > _SECONDS_BETWEEN_UPDATES:
            self._last_update = time.monotonic()
            write_text(self.folder / f"{stage}.running", json.dumps([description, share]))

    def end(self, stage: str, outcome: dict[str, str]) -> None:
        write_text(self.folder / f"{stage}.ended", json.dumps(outcome))
        (self.folder / f"{stage}.running").unlink(missing_ok=True)

    def outcome(self, stage: str) -> dict[str, str] | None:
        """Empty for a stage that succeeded, and None for one that never ran or was killed."""
        file = self.folder / f"{stage}.ended"
        return json.loads(file.read_bytes()) if file.exists() else None

    def is_running(self, stage: str) -> bool:
        return (self.folder / f"{stage}.running").exists()

    def running(self) -> dict[str, Progress]:
        found = {}
        for file in sorted(self.folder.glob("*.running")):
            try:
                found[file.stem] = Progress(*json.loads(file.read_bytes()))
            except FileNotFoundError:  # it has just ended
                continue
        return found
