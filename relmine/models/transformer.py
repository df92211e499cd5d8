"""The default model kind: a pretrained encoder with a pair head, and a mention tagger."""

from copy import copy
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save

from relmine.data.bags import DOCUMENT_WINDOW
from relmine.data.mention_types import TaggedSpan
from relmine.data.relations import Relation
from relmine.data.settings.train import TrainSettings
from relmine.lang.normalization import normalize_texts
from relmine.models.base import WEIGHTS_FILE, Model
from relmine.models.cached_encoder import CachedEncoder
from relmine.models.head import PairHead, PairNetwork
from relmine.models.network import Network
from relmine.models.neural import NeuralModel
from relmine.models.span_decoding import decode_spans
from relmine.models.tagger import Tagger, TaggerConfig
from relmine.models.token_shapes import TaggerInput

if TYPE_CHECKING:
    from transformers import PreTrainedModel

_ONNX_FILE, _TAGGER_FILE = "encoder.onnx", "tagger.safetensors"


@dataclass
class TransformerModel(NeuralModel):
    """`transformers` takes seconds to import and the int8 network needs none, so it loads late."""

    setting_names = NeuralModel.setting_names | Model.setting_names

    onnx_graph: bytes | None = field(init=False, default=None)  # the encoder in int8
    tagger: Tagger | None = field(init=False, default=None)

    @classmethod
    def get_default_settings(cls, encoder: PreTrainedModel) -> dict[str, Any]:
        """An encoder that is wider or deeper than the default one gets lower learning rates."""
        config = encoder.config
        size = max(config.hidden_size / 384 * (config.num_hidden_layers / 6) ** 0.5, 1)
        return {
            "learning_rate": 2e-4 / size,
            "head_learning_rate": 1e-3 / size**0.5,
            "dropout": 0.1,
        }

    @classmethod
    def create_network(
        cls, encoder: PreTrainedModel, relation_count: int, window: int, settings: TrainSettings
    ) -> Network:
        from relmine.models.encoder import EncoderNetwork

        hidden_size, dropout = encoder.config.hidden_size, settings.dropout or 0
        head = PairHead(hidden_size, relation_count, window == DOCUMENT_WINDOW, dropout)
        return EncoderNetwork(encoder, head)

    @classmethod
    def build_network(cls, description: dict[str, Any]) -> Network:
        from relmine.models.encoder import EncoderNetwork, create_empty_encoder

        encoder = create_empty_encoder(description["encoder"])
        return EncoderNetwork(encoder, _build_head(encoder.config.hidden_size, description))

    @classmethod
    def load_network(
        cls, directory: Path, description: dict[str, Any], device: torch.device
    ) -> Network:
        if not (device.type == "cpu" and description["int8"]):
            return super().load_network(directory, description, device)
        from relmine.models.int8 import Int8Network

        with safe_open(directory / WEIGHTS_FILE, "pt") as file:
            names = file.keys()
            weights = {name: file.get_tensor(name) for name in names if name.startswith("head.")}
        head = _build_head(weights["head.query.weight"].shape[1] // 2, description)
        network = Int8Network((directory / _ONNX_FILE).read_bytes(), head)
        network.load_state_dict(weights)
        return network

    @classmethod
    def load(
        cls,
        directory: Path,
        relations: list[Relation],
        description: dict[str, Any],
        nlp: str | None,
        device: str | None,
    ) -> Self:
        model = super().load(directory, relations, description, nlp, device)
        if config := description["tagger"]:
            model.tagger = Tagger(TaggerConfig(**config)).to(model.network.device)
            model.tagger.load_state_dict(load_file(directory / _TAGGER_FILE))
        return model

    def save(self, directory: Path) -> dict[str, Any]:
        description = super().save(directory)
        if self.onnx_graph:
            (directory / _ONNX_FILE).write_bytes(self.onnx_graph)
            description["int8"] = True
        if self.tagger:
            (directory / _TAGGER_FILE).write_bytes(save(self.tagger.state_dict()))
            description["tagger"] = asdict(self.tagger.config)
        return description

    @property
    def names_have_capitals(self) -> bool | None:
        return self.tagger.config.capitals if self.tagger else None

    @property
    def pair_network(self) -> PairNetwork:
        assert isinstance(self.inference_network, PairNetwork)
        return self.inference_network

    def with_encoder_cache(self) -> Self:
        model = copy(self)
        if self.tagger:
            model.inference_network = CachedEncoder(self.pair_network)
        return model

    def build_tagger_input(self, texts: list[str]) -> TaggerInput:
        """The offsets of the result refer to the NFC forms of `texts`."""
        return TaggerInput.from_texts(normalize_texts(texts), self.tokenizer, self.max_tokens)

    def tag_mentions(self, texts: list[str]) -> list[TaggedSpan]:
        if not (texts and self.tagger):
            return super().tag_mentions(texts)
        tagger_input = self.build_tagger_input(texts)
        scores = self.tagger.predict_words(self.pair_network, self.pad_token_id, tagger_input)
        return decode_spans(texts, tagger_input, *scores, self.tagger.config.types or [None])


def _build_head(encoder_size: int, description: dict[str, Any]) -> PairHead:
    is_document_model = description["window"] == DOCUMENT_WINDOW
    return PairHead(encoder_size, len(description["relations"]), is_document_model)
