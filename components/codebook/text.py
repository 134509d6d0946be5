"""Embedding item text, each text only once."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from ..arrays import Floats
from ..cores import usable_cores
from ..errors import ChronoRecError
from ..files import digest, replacing
from ..progress import progress

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

_BATCH = 64
# Well past what the models read, and short enough that tokenizing stays quick.
_MAX_CHARACTERS = 4000
# A batch is padded to its longest text, and this foretells the tokens better than length does.
_LIKELY_TOKEN = r"[A-Z]?[a-z]{1,8}|[A-Z]{1,4}|\d{1,2}|\S"


def embed_texts(texts: pl.Series, model: str, cache: Path) -> tuple[Floats, int]:
    """A vector for each text, and how many texts were not yet in the cache."""
    file = cache / f"{digest(model)}.parquet"
    wanted = pl.DataFrame({"text": texts.str.slice(0, _MAX_CHARACTERS)})
    stored = [pl.read_parquet(file, glob=False)] if file.exists() else []
    new = (wanted.join(stored[0], on="text", how="anti") if stored else wanted).unique()
    if len(new):
        new = new.sort(pl.col("text").str.count_matches(_LIKELY_TOKEN), "text")
        stored.append(new.with_columns(vector=_encode(new["text"].to_list(), model)))
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(file) as partial:
            pl.concat(stored).write_parquet(partial)
    found = wanted.join(pl.concat(stored), on="text", how="left", maintain_order="left")
    return found["vector"].to_numpy(), len(new)


def _encode(texts: list[str], model: str) -> Floats:
    from ..training.precision import autocast
    from ..training.threads import using_threads

    encoder = _load(model)
    batches = [texts[first : first + _BATCH] for first in range(0, len(texts), _BATCH)]
    # Every generator waits for this, so it takes all the cores and not one stage's share.
    with using_threads(usable_cores()), autocast(encoder.device):
        return np.concatenate(
            [
                encoder.encode(batch, batch_size=_BATCH, normalize_embeddings=True)
                for batch in progress(batches, f"embedding {len(texts):,} texts")
            ]
        )


def _load(model: str) -> "SentenceTransformer":
    # Imported late: it takes seconds, and a run with no new text never needs it.
    from huggingface_hub import try_to_load_from_cache
    from sentence_transformers import SentenceTransformer

    try:
        # A model that is already here is used without asking the hub for a newer one.
        is_here = Path(model).is_dir() or isinstance(
            try_to_load_from_cache(model, "model.safetensors"), str
        )
        encoder: SentenceTransformer = SentenceTransformer(model, local_files_only=is_here)
    except (OSError, ValueError) as error:
        raise ChronoRecError(
            f"The text model {model!r} cannot be loaded: {str(error).splitlines()[0]} Check the "
            "connection to huggingface.co, or set embed.model in params.yaml to a local folder."
        ) from None
    return encoder
