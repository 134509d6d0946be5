"""Downloads of tiny models, from a mock of the hub on loopback."""

import hashlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub.hf_api
import numpy as np
import polars as pl
import pytest
import torch
import transformers
from chronorec.components.content.text import embed_texts
from chronorec.components.errors import ChronoRecError, TransientError
from chronorec.components.generator.networks import language
from huggingface_hub import constants
from sentence_transformers import SentenceTransformer

NAME, COMMIT = "shop/tiny", "a" * 40
TEXT_FILES = [
    *("model.safetensors", "config.json", "modules.json", "1_Pooling/config.json"),
    *("sentence_bert_config.json", "tokenizer_config.json", "tokenizer.json"),
]


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    folder, words = tmp_path_factory.mktemp("model"), ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "tea"]
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=6, hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8
    )
    transformers.BertModel(config).save_pretrained(folder / "bert")
    tokenizer = transformers.BertTokenizer({word: n for n, word in enumerate([*words, "[MASK]"])})
    tokenizer.save_pretrained(folder / "bert")
    model = SentenceTransformer(str(folder / "bert"), device="cpu")
    model.save(str(folder / "text"), create_model_card=False)
    return folder / "text"


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        file = hub.folder / path.partition("/resolve/")[2].partition("/")[2]
        if hub.fault == "hangs up":
            return
        if hub.fault:
            self.answer(hub.fault)
        elif NAME not in path:
            self.answer(404, error="RepoNotFound")
        elif "/tree/" in path:
            self.answer(200, b"[]")
        elif path.startswith("/api/"):
            self.answer(200, json.dumps({"id": NAME, "sha": COMMIT, "siblings": []}).encode())
        elif file.is_file():
            self.answer(200, file.read_bytes(), cut=file.name == hub.cuts)
        else:
            self.answer(404, error="EntryNotFound")

    do_HEAD = do_GET  # noqa: N815

    def answer(self, status, body=b"", error="", cut=False):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[: len(body) // 2] if cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(published, tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.folder, server.requests, server.fault, server.cuts = published, [], None, None
    server.copy = tmp_path / "hub/models--shop--tiny/snapshots" / COMMIT
    url = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(time, "sleep", lambda _: None)  # between the client's own retries
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def load(tmp_path_factory):
    def load(kind, name=NAME):
        if kind == "language":
            return language._load(name, None).get_input_embeddings().weight.detach().numpy()
        return embed_texts(pl.Series(["tea", "bolt"]), name, tmp_path_factory.mktemp("texts"))[0]

    return load


@pytest.mark.parametrize("damage", ["missing", "cut short"])
@pytest.mark.parametrize(
    ("kind", "file"),
    [*(("text", file) for file in TEXT_FILES), *(("language", file) for file in TEXT_FILES[:2])],
)
def test_a_partial_copy_waits_for_the_hub_and_is_then_mended(hub, load, kind, file, damage):
    expected, blob = load(kind), (hub.copy / file).resolve()
    if damage == "missing":
        blob.unlink()
        (hub.copy / file).unlink(missing_ok=True)
    else:
        blob.write_bytes(blob.read_bytes()[:-20])
    hub.fault = "hangs up"
    with pytest.raises(TransientError):
        load(kind)
    hub.fault = None
    assert np.array_equal(load(kind), expected)
    assert (hub.copy / file).read_bytes() == (hub.folder / file).read_bytes()


@pytest.mark.parametrize("kind", ["text", "language"])
def test_a_broken_download_passes_and_a_whole_copy_needs_no_hub(hub, load, kind):
    for hub.fault, hub.cuts in [
        *((fault, None) for fault in ("hangs up", 503, 429)),
        (None, "model.safetensors"),
    ]:
        with pytest.raises(TransientError, match="Check the connection"):
            load(kind)
    hub.cuts = None
    assert np.array_equal(load(kind), load(kind, str(hub.folder)))
    hub.requests.clear()
    load(kind)
    assert not hub.requests


@pytest.mark.parametrize("kind", ["text", "language"])
@pytest.mark.parametrize("name", ["shop/typo", "no/such/folder"])
def test_a_wrong_name_is_a_mistake(hub, load, kind, name):
    with pytest.raises(ChronoRecError, match=name) as caught:
        load(kind, name)
    assert not isinstance(caught.value, TransientError)
