"""Making, copying, saving and loading the network that the settings describe."""

import copy
import json
from pathlib import Path

import torch

from ...algorithm import SETTINGS_FILE
from ...codebook.codebook import Codebook
from ...content.items import Content
from ...training.stored import load_tensors, save_tensors
from ..settings import GeneratorSettings
from .compact import CompactNetwork
from .network import Network

_WEIGHTS, _IDS = "weights.safetensors", "ids.safetensors"


def build_network(
    settings: GeneratorSettings, codebook: Codebook, content: Content, saved_in: Path | None = None
) -> Network:
    if settings.backbone != "language_model":
        return CompactNetwork(settings, codebook, content)
    from .language import LanguageNetwork  # transformers takes seconds to import

    return LanguageNetwork(settings, codebook, content, saved_in)


def grown(network: Network, content: Content) -> Network:
    """A copy with more items."""
    shared = {id(part): part for part in (network.codebook, network.ids)}
    larger = copy.deepcopy(network, shared)
    larger.append_items(content)
    return larger.eval()


def save_network(network: Network, folder: Path) -> None:
    (folder / SETTINGS_FILE).write_text(
        network.settings.model_dump_json(indent=2), encoding="utf-8"
    )
    network.codebook.save(folder)
    save_tensors(network.state_dict(), folder / _WEIGHTS)
    network.save_shape(folder)
    if (codes := network.ids.timeless) is not None:
        save_tensors({"codes": codes.int()}, folder / _IDS)


def load_network(folder: Path) -> Network:
    settings = GeneratorSettings.from_stored(json.loads((folder / SETTINGS_FILE).read_bytes()))
    weights = load_tensors(folder / _WEIGHTS)
    content = Content(*(weights[name].numpy(force=True) for name in Content._fields))
    codebook = Codebook.load(folder, text_width=content.vectors.shape[1])
    with torch.random.fork_rng(devices=[]):
        network = build_network(settings, codebook, content, saved_in=folder)
    # Taken as they are mapped, and not copied, unless a language model has tied some together.
    is_compact = isinstance(network, CompactNetwork)
    network.load_state_dict(weights, assign=is_compact)
    if (folder / _IDS).exists():  # working them out takes seconds for a million items
        network.index_items(load_tensors(folder / _IDS)["codes"].long())
    return network.eval()
