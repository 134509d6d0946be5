"""Embedding item text, each text only once."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
import polars as pl

from ..arrays import Floats
from ..runtime.cores import usable_cores
from ..runtime.files import digest, replacing
from ..runtime.progress import progress

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

Device = Literal["auto", "cpu", "cuda"]
_BATCH = 64
# Well past what the models read, and short enough that tokenizing stays quick.
_MAX_CHARACTERS = 4000
# A batch is padded to its longest text, and this foretells the tokens better than length does.
_LIKELY_TOKEN = r"[A-Z]?[a-z]{1,8}|[A-Z]{1,4}|\d{1,2}|\S"
_FILES = ("modules.json", "sentence_bert_config.json", "tokenizer_config.json", "tokenizer.json")


def embed_texts(
    texts: pl.Series, model: str, cache: Path, device: Device = "cpu"
) -> tuple[Floats, int]:
    """A vector for each text, and how many texts were not yet in the cache."""
    file, older = (cache / f"{digest(model)}{end}.parquet" for end in ("-2", ""))
    wanted = pl.DataFrame({"text": texts.str.slice(0, _MAX_CHARACTERS)})
    stored = [pl.read_parquet(file, glob=False)] if file.exists() else []
    if not stored and older.exists():
        # 0.3.0 would use a download that lacked its tokenizer, and give many texts one vector.
        stored = [pl.read_parquet(older, glob=False).filter(pl.col("vector").hash().is_unique())]
    new = (wanted.join(stored[0], on="text", how="anti") if stored else wanted).unique()
    if len(new):
        new = new.sort(pl.col("text").str.count_matches(_LIKELY_TOKEN), "text")
        stored.append(new.with_columns(vector=_encode(new["text"].to_list(), model, device)))
        cache.mkdir(parents=True, exist_ok=True)
        with replacing(file) as unfinished:
            pl.concat(stored).write_parquet(unfinished)
        older.unlink(missing_ok=True)
    found = wanted.join(pl.concat(stored), on="text", how="left", maintain_order="left")
    return found["vector"].to_numpy(), len(new)


def share_unknown(texts: pl.Series, model: str) -> Floats:
    """Of each text's tokens, the share that the model has no entry for."""
    tokenizer = _load(model, "cpu").tokenizer
    if (unknown := getattr(tokenizer, "unk_token_id", None)) is None:
        return np.zeros(len(texts))
    starts = texts.str.slice(0, _MAX_CHARACTERS).to_list()
    tokens = tokenizer(starts, add_special_tokens=False)["input_ids"]
    return np.array([row.count(unknown) / max(1, len(row)) for row in tokens])


def _encode(texts: list[str], model: str, device: Device) -> Floats:
    from ..training.precision import autocast
    from ..training.threads import using_threads

    encoder = _load(model, device)
    batches = [texts[first : first + _BATCH] for first in range(0, len(texts), _BATCH)]
    # Every generator waits for this, so it takes all the cores and not one stage's share.
    with using_threads(usable_cores()), autocast(encoder.device):
        return np.concatenate(
            [
                encoder.encode(batch, batch_size=_BATCH, normalize_embeddings=True)
                for batch in progress(batches, f"embedding {len(texts):,} texts")
            ]
        )


def _load(model: str, device: Device) -> "SentenceTransformer":
    # Imported late: it takes seconds, and a run with no new text never needs it.
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.util.misc import ORIGINAL_TRANSFORMER_MODELS

    from ..training.device import choose_device
    from .hub import load_pretrained

    if not ("/" in model or Path(model).is_dir() or model.lower() in ORIGINAL_TRANSFORMER_MODELS):
        model = f"sentence-transformers/{model}"  # as the library reads a short name
    # Left to itself, the library takes any accelerator that it finds, such as a Mac's.
    load = partial(SentenceTransformer, device=str(choose_device(device)))
    encoder: SentenceTransformer = load_pretrained(model, load, "embed.model", _FILES)
    return encoder
