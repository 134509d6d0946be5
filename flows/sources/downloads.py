"""`data get`: a public data set from its publisher."""

import logging
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import IO, NamedTuple
from urllib.parse import urlsplit

import httpx

from ...components.data.reading.limits import require_modest_expansion
from ...components.errors import ChronoRecError, TransientError
from ..workspace.folder import PathName
from .public_data import public_data

log = logging.getLogger("chronorec")


class Downloaded(NamedTuple):
    events: list[Path]
    items: Path | None
    terms: str
    options: tuple[str, ...]
    """For `chronorec init`."""


def get_data(name: str, folder: PathName | None = None, mirror: str | None = None) -> Downloaded:
    """Files that the folder has already are kept. `mirror` stands in for the publisher's host."""
    data, target = public_data(name), Path(folder or name)
    log.info("Terms: %s", data.terms)
    wanted = {*data.events, *filter(None, [data.items])}
    if missing := {file for file in wanted if not (target / file).exists()}:
        target.mkdir(parents=True, exist_ok=True)
        # Beside the target, so that a file appears whole or not at all.
        with TemporaryDirectory(prefix=".partial-", dir=target) as scratch:
            for url in data.urls:
                if (file := Path(scratch) / url.rpartition("/")[2]).name not in wanted - missing:
                    _download(mirror.rstrip("/") + urlsplit(url).path if mirror else url, file)
                    _keep(file, missing, target)
    if lacking := sorted(file for file in wanted if not (target / file).exists()):
        raise ChronoRecError(
            f"The download has no {lacking[0]}. The publisher may have changed it."
        )
    items = target / data.items if data.items else None
    return Downloaded([target / file for file in data.events], items, data.terms, data.options)


def _download(url: str, file: Path) -> None:
    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
            if not response.is_success:
                raise ChronoRecError(
                    f"{url} answered {response.status_code}. Check the name, and the letter case "
                    "of a category."
                )
            size = int(response.headers.get("content-length", 0))
            log.info("Downloading %s%s", url, f" ({size / 1e6:,.0f} MB)" * (size >= 1e6))
            # Some servers call a .gz file gzip-encoded, and it has to stay as it is.
            blocks = response.iter_raw() if file.suffix == ".gz" else response.iter_bytes()
            with file.open("wb") as out:
                out.writelines(blocks)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise TransientError(
            f"{url} cannot be downloaded: {error or type(error).__name__}"
        ) from None


def _keep(file: Path, wanted: set[str], target: Path) -> None:
    """Of an archive, the wanted files and the publisher's terms, without their folders."""
    if not file.name.endswith((".zip", ".tar.gz")):
        file.replace(target / file.name)
        return
    kept, unpacked = [], 0
    try:
        for path, size, content in _members(file):
            require_modest_expansion(
                Path(file.name), file.stat().st_size, unpacked := unpacked + size
            )
            name = PurePosixPath(path).name
            is_terms = name in ("README", "README.txt", "README.md", "LICENSE")
            if name in wanted or (is_terms and not (target / name).exists()):
                with (file.parent / name).open("wb") as out:
                    shutil.copyfileobj(content, out)
                kept.append(name)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError) as error:
        raise TransientError(f"{file.name} is not a whole archive: {error}") from None
    for name in set(kept):
        (file.parent / name).replace(target / name)


def _members(file: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            yield from ((m.filename, m.file_size, archive.open(m)) for m in archive.infolist())
        return
    with tarfile.open(file, "r:gz") as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                yield member.name, member.size, content
