"""Loading a pretrained model from a folder, a whole local copy, or else huggingface.co."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, RemoteEntryNotFoundError
from safetensors import SafetensorError, safe_open

from ..errors import ChronoRecError, TransientError

Model = TypeVar("Model")
_TRY_LATER = (408, 429)


def load_pretrained(
    name: str, load: Callable[..., Model], setting: str, files: Sequence[str] = ()
) -> Model:
    """`load` takes the name and `local_files_only`. Without one of `files`, it would fall back on
    defaults in silence, so a copy is whole only if it has each, or the hub has said there is none.
    """
    is_folder = Path(name).is_dir()
    try:
        if is_folder:
            return load(name, local_files_only=True)
        missing = [file for file in files if try_to_load_from_cache(name, file) is None]
        if not missing:
            with suppress(Exception):  # each library fails in its own way on a partial copy
                return load(name, local_files_only=True)
        for file in missing:
            with suppress(RemoteEntryNotFoundError):
                hf_hub_download(name, file)
        for file in _cut_short(name):
            hf_hub_download(name, file, force_download=True)
        return load(name, local_files_only=False)
    except Exception as error:
        cause = (str(error) or repr(error)).splitlines()[0].rstrip(".")
        problem = f"The model {name!r} cannot be loaded: {cause}."
        if is_folder or not _is_transient(error):
            raise ChronoRecError(
                f"{problem} In params.yaml, set {setting} to a model on huggingface.co or in a "
                "local folder."
            ) from None
        raise TransientError(
            f"{problem} Check the connection to huggingface.co, or set {setting} in params.yaml "
            "to a local folder."
        ) from None


def _cut_short(name: str) -> Iterator[str]:
    """The cached files that cannot be read, as after a loss of power. The hub would keep them."""
    if not isinstance(config := try_to_load_from_cache(name, "config.json"), str):
        return
    copy = Path(config).parent
    for file in sorted(filter(Path.is_file, copy.rglob("*"))):
        try:
            if file.suffix == ".json":
                json.loads(file.read_bytes())
            elif file.suffix == ".safetensors":
                safe_open(file, "numpy")
        except (ValueError, SafetensorError):
            yield file.relative_to(copy).as_posix()


def _is_transient(error: BaseException) -> bool:
    """The libraries wrap their errors, and the innermost says what happened."""
    if isinstance(error, HfHubHTTPError):
        return error.response.status_code >= 500 or error.response.status_code in _TRY_LATER
    if error.__cause__:
        return _is_transient(error.__cause__)
    return not isinstance(error, ValueError | ImportError)
