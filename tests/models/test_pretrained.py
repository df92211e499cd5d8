"""Pretrained encoders: what loads, what is refused, and what is sent to the Hub."""

import hashlib
import io
import json
import logging
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
import sentencepiece
import torch
import transformers
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from world import make_encoder, make_world

from relmine import RelmineError
from relmine.models.encoder import EncoderNetwork, create_empty_encoder, load_encoder
from relmine.models.head import PairHead
from relmine.models.pretrained import load_pretrained
from relmine.models.tokenization import disable_special_tokens


@pytest.fixture
def directory(encoder, tmp_path):
    return shutil.copytree(encoder, tmp_path / "encoder")


def build_network(module):
    return EncoderNetwork(module, PairHead(module.config.hidden_size, 1, False))


def update_config(directory, **changes):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def remove_tokenizer(directory):
    for path in directory.glob("tokenizer*"):
        path.unlink()


@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "deberta-v2"])
def test_encoder_without_tokenizer_files_is_rejected(tmp_path, kind):
    remove_tokenizer(make_encoder(tmp_path, kind))
    with pytest.raises(RelmineError, match="no tokenizer vocabulary"):
        load_encoder(str(tmp_path))


def test_sentencepiece_only_encoder_loads_and_ignores_literal_special_tokens(tmp_path):
    remove_tokenizer(make_encoder(tmp_path, "xlm-roberta"))
    model_file = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([*make_world(people=20, noise_pairs=20)[1], "< / >"]),
        model_writer=model_file,
        vocab_size=60,
        character_coverage=1.0,
        hard_vocab_limit=False,
        minloglevel=2,
    )
    (tmp_path / "sentencepiece.bpe.model").write_bytes(model_file.getvalue())
    tokenizer = load_encoder(str(tmp_path)).tokenizer
    expected = tokenizer.encode("was born in").ids
    assert tokenizer.decode(expected) == "was born in"
    disable_special_tokens(tokenizer)
    assert tokenizer.encode("was born in").ids == expected
    text = "was <pad> born</s> in <s>"
    assert tokenizer.decode(tokenizer.encode(text).ids, skip_special_tokens=True) == text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda name, weight: (f"backbone.{name}", weight), r"21 of the 23 .* such as backbone\."),
        (lambda name, weight: (name.replace("query", "q"), weight), r"2 of the 23 .*query"),
        (lambda name, weight: (name, weight[:9] if "key.bias" in name else weight), r"key\.bias"),
        (lambda name, weight: (name, weight * torch.nan), "NaN"),
    ],
    ids=["prefix", "missing", "shape", "nan"],
)
def test_incomplete_checkpoint_is_rejected(directory, change, message):
    path = directory / "model.safetensors"
    save_file(dict(change(name, tensor.clone()) for name, tensor in load_file(path).items()), path)
    with pytest.raises(RelmineError, match=message):
        load_encoder(str(directory))


def test_checkpoint_with_a_task_head_and_no_pooler_loads(encoder, directory):
    transformers.BertForMaskedLM.from_pretrained(encoder).save_pretrained(directory)
    expected = load_encoder(str(encoder)).module.state_dict()
    torch.testing.assert_close(load_encoder(str(directory)).module.state_dict(), expected)


@pytest.mark.parametrize("file", ["model.safetensors", "config.json", "tokenizer.json"])
def test_truncated_file_is_rejected(directory, file):
    (directory / file).write_bytes((directory / file).read_bytes()[:100])
    with pytest.raises(RelmineError, match="could not be loaded"):
        load_encoder(str(directory))


def test_tokenizer_of_another_model_is_rejected(directory):
    update_config(directory, vocab_size=20)
    with pytest.raises(RelmineError, match="belongs to another model"):
        load_encoder(str(directory))


@pytest.mark.parametrize(
    ("kind", "message"), [("dpr", "hidden state for each token"), ("bart", "encoder-decoder")]
)
def test_unsupported_architecture_is_rejected(directory, kind, message):
    if kind == "dpr":
        make_encoder(directory, kind)
    update_config(directory, model_type=kind, is_encoder_decoder=kind == "bart")
    with pytest.raises(RelmineError, match=f"not a supported text encoder.*{message}"):
        load_encoder(str(directory))


@pytest.mark.parametrize("name", ["./missing", "{}/missing", "{}/config.json"])
def test_path_that_is_not_a_directory_is_rejected(directory, name):
    with pytest.raises(RelmineError, match="no directory has that path"):
        load_encoder(name.format(directory))


def test_encoder_without_word_embeddings_is_rejected(directory):
    with pytest.raises(RelmineError, match="CanineModel has no word embedding table"):
        load_encoder(str(make_encoder(directory, "canine")))


@pytest.mark.parametrize(("kind", "expected"), [("fnet", torch.float32), ("mpnet", torch.bfloat16)])
def test_encoder_uses_bf16_only_if_it_runs_in_it(directory, kind, expected):
    network = build_network(load_encoder(str(make_encoder(directory, kind))).module)
    network.move_to(torch.device("cpu"), torch.bfloat16)
    assert network.encoder(torch.ones(1, 9).long()).last_hidden_state.dtype == expected


def test_rotary_positions_keep_their_precision_in_bf16():
    config = {"model_type": "modernbert", "vocab_size": 50, "pad_token_id": 0, "hidden_size": 64}
    config |= {"intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 1}
    network = build_network(create_empty_encoder(config))
    inputs = (torch.zeros(1), torch.arange(512)[None], "full_attention")
    expected = network.encoder.rotary_emb(*inputs)
    network.move_to(torch.device("cpu"), torch.bfloat16)
    torch.testing.assert_close(network.encoder.rotary_emb(*inputs), expected)
    assert network.encoder(torch.ones(1, 9).long()).last_hidden_state.dtype == torch.bfloat16


@pytest.fixture
def hub(directory, tmp_path, monkeypatch):
    """A mock Hub on loopback that serves `directory` under any name, and an empty cache."""
    state = SimpleNamespace(requests=[], is_available=True)

    class Handler(BaseHTTPRequestHandler):
        def send_file(self):
            state.requests.append((self.command, self.path, self.headers["User-Agent"]))
            path = directory / self.path.rpartition("/")[2]
            exists = "/resolve/" in self.path and path.is_file()
            content = path.read_bytes() if exists else b""
            self.send_response(503 if not state.is_available else 200 if exists else 404)
            if not exists:
                self.send_header("X-Error-Code", "EntryNotFound")
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("ETag", f'"{hashlib.sha256(content).hexdigest()}"')
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(content)

        do_GET = do_HEAD = do_POST = send_file

        def log_message(self, *arguments):
            pass

    def reject_conversion(*arguments, **options):
        pytest.fail("transformers started a safetensors conversion")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", url)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        # The conversion service has a fixed address, which the mock cannot stand in for.
        monkeypatch.setattr("transformers.modeling_utils.auto_conversion", reject_conversion)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield state
        server.shutdown()


def test_cached_encoder_loads_without_a_request(hub):
    expected = load_encoder("example/encoder").module.state_dict()
    assert hub.requests
    assert not any("agent/" in agent for _, _, agent in hub.requests)
    assert any("telemetry/off" in agent for _, _, agent in hub.requests)
    hub.requests, hub.is_available = [], False
    torch.testing.assert_close(load_encoder("example/encoder").module.state_dict(), expected)
    assert hub.requests == []


def test_download_is_announced_with_its_size(hub, directory, progress):
    model = transformers.AutoModel.from_pretrained(directory)
    model.resize_token_embeddings(16_000, mean_resizing=False)
    model.save_pretrained(directory)
    for _ in range(2):
        load_pretrained("a/b", lambda _: transformers.AutoModel, torch.float32, progress=progress)
    assert progress.notes == [f"Downloading a/b (2 MB) from 127.0.0.1 to {constants.HF_HUB_CACHE}."]


def test_size_of_sharded_weights_comes_from_their_index(hub, directory, progress):
    (directory / "model.safetensors").unlink()
    index = {"metadata": {"total_size": 3_100_000_000}}
    (directory / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(RelmineError):  # The index names no shard.
        load_pretrained("a/b", lambda _: transformers.AutoModel, torch.float32, progress=progress)
    assert "a/b (3,100 MB)" in progress.notes[0]


def test_incomplete_cache_entry_is_completed(hub, tmp_path):
    load_encoder("example/encoder")
    next((tmp_path / "cache").rglob("model.safetensors")).unlink()
    assert load_encoder("example/encoder").module.config.model_type == "bert"


def test_hub_encoder_with_only_pickled_weights_is_rejected(hub, directory):
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(RelmineError, match=r"\.bin weights are never read"):
        load_encoder("example/encoder")
    assert not [request for request in hub.requests if request[0] == "POST" or ".bin" in request[1]]


@pytest.mark.parametrize("field", ["attn_implementation", "_attn_implementation"])
def test_kernel_named_in_a_config_is_not_fetched(hub, directory, field):
    update_config(directory, **{field: "kernels-community/example"})
    config = load_encoder(str(directory)).module.config
    assert config._attn_implementation == "sdpa"
    saved = config.to_dict() | {field: "kernels-community/example"}
    assert create_empty_encoder(saved).config._attn_implementation == "sdpa"
    assert hub.requests == []


def test_loading_disables_kernels_and_restores_the_host_settings(encoder, monkeypatch):
    def get_settings():
        level = logging.getLogger("transformers").level
        return dict(os.environ), level, constants.HF_HUB_DISABLE_TELEMETRY

    monkeypatch.setenv("USE_HUB_KERNELS", "YES")
    load_encoder(str(encoder))  # The first import of a library may set variables of its own.
    assert os.environ["USE_HUB_KERNELS"] == "YES"
    expected = get_settings()
    assert not load_encoder(str(encoder)).module.use_kernels
    assert get_settings() == expected
    assert "DISABLE_SAFETENSORS_CONVERSION" not in os.environ
