"""The base class of neural model kinds: a network, its tokenizer and an aggregator."""

from abc import abstractmethod
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import torch
from safetensors.torch import load_model, save_model
from tokenizers import Tokenizer

from relmine.data.bags import Bags, FloatArray
from relmine.data.progress import Progress
from relmine.data.relations import Relation
from relmine.data.settings.train import TrainSettings
from relmine.lang.normalization import normalize_texts
from relmine.models.aggregators import Aggregator
from relmine.models.base import ATTENTION, WEIGHTS_FILE, Model
from relmine.models.components import aggregators
from relmine.models.devices import report_out_of_memory, select_device, select_dtype
from relmine.models.network import Network
from relmine.models.scoring import aggregate_bags, run_network
from relmine.models.tokenization import (
    MASK_PLACEHOLDER,
    Windows,
    disable_special_tokens,
    tokenize_bags,
)

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from relmine.models.encoder import Encoder

_TOKENIZER_FILE = "tokenizer.json"
_TRANSFORMER_SETTINGS = {"head_learning_rate", "tagger_epochs", "tagger_learning_rate"}
_MINTZ_SETTINGS = {"l2_penalty", "ensemble_below"}


@dataclass
class NeuralModel(Model):
    """A neural model kind implements `create_network` and `build_network`."""

    is_neural = True
    setting_names = (Model.setting_names - _TRANSFORMER_SETTINGS - _MINTZ_SETTINGS) | {
        *("aggregator", "encoder", "minutes", "device")
    }
    epoch_scale: ClassVar[int] = 1  # multiplies the default of `epochs`
    token_scale: ClassVar[int] = 1  # multiplies the default of `token_budget`

    network: Network
    aggregator_name: str
    tokenizer: Tokenizer
    pad_token_id: int
    mask_token_id: int
    max_tokens: int
    aggregator: Aggregator = field(init=False)
    inference_network: Network = field(init=False)  # `network`, or a faster copy for scoring

    def __post_init__(self) -> None:
        super().__post_init__()
        self.aggregator = aggregators.get(self.aggregator_name)()
        self.inference_network = self.network
        disable_special_tokens(self.tokenizer)

    @classmethod
    @abstractmethod
    def create_network(
        cls, encoder: PreTrainedModel, relation_count: int, window: int, settings: TrainSettings
    ) -> Network:
        """Return an untrained network, which may use the pretrained `encoder` or parts of it."""

    @classmethod
    @abstractmethod
    def build_network(cls, description: dict[str, Any]) -> Network:
        """Return the architecture that model.json describes, for saved weights to fill."""

    @classmethod
    def get_default_settings(cls, encoder: PreTrainedModel) -> dict[str, Any]:
        """Return this kind's defaults for `[train]` settings, such as its learning rate."""
        return {"learning_rate": 1e-3, "dropout": 0.1}

    @classmethod
    def from_encoder(
        cls, encoder: Encoder, relations: list[Relation], window: int, settings: TrainSettings
    ) -> Self:
        """Return an untrained model. `settings` has its derived defaults."""
        assert settings.max_length
        network = cls.create_network(encoder.module, len(relations), window, settings)
        tokens = (encoder.pad_token_id, encoder.mask_token_id, settings.max_length)
        return cls(relations, window, network, settings.aggregator, encoder.tokenizer, *tokens)

    @classmethod
    def load_network(
        cls, directory: Path, description: dict[str, Any], device: torch.device
    ) -> Network:
        network = cls.build_network(description)
        load_model(network, directory / WEIGHTS_FILE)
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
        torch_device = select_device(device)
        network = cls.load_network(directory, description, torch_device).eval()
        with report_out_of_memory():
            network.move_to(torch_device, select_dtype(torch_device))
        tokenizer = Tokenizer.from_buffer((directory / _TOKENIZER_FILE).read_bytes())
        window, aggregator_name = description["window"], description["aggregator"]
        tokens = (description["tokens"][key] for key in ("pad", "mask", "max_tokens"))
        return cls(relations, window, network, aggregator_name, tokenizer, *tokens)

    def save(self, directory: Path) -> dict[str, Any]:
        save_model(self.network, str(directory / WEIGHTS_FILE))
        (directory / _TOKENIZER_FILE).write_text(self.tokenizer.to_str(), "utf-8")
        # safetensors creates a file that only its owner can read, but models are shared.
        (directory / WEIGHTS_FILE).chmod((directory / _TOKENIZER_FILE).stat().st_mode)
        return {
            "aggregator": self.aggregator_name,
            "tokens": {
                "pad": self.pad_token_id,
                "mask": self.mask_token_id,
                "max_tokens": self.max_tokens,
            },
            "int8": False,
            "tagger": None,
        } | self.network.describe()

    @property
    def ignores_low_scores(self) -> bool:
        return self.aggregator.ignores_low_scores and not self.secondary_model

    @property
    def uses_gpu(self) -> bool:
        return self.inference_network.device.type != "cpu"

    def tokenize(self, bags: Bags) -> Windows:
        return tokenize_bags(bags, self.tokenizer, self.max_tokens, self.mask_token_id)

    def compute_logits(self, bags: Bags, progress: Progress, task: str) -> FloatArray:
        report_progress = partial(progress.advance, task)
        report_progress(0)
        windows = self.tokenize(bags)
        outputs = run_network(self.inference_network, self.pad_token_id, windows, report_progress)
        if not self.aggregator.uses_attention:
            outputs[:, ATTENTION] = 0
        return outputs

    def aggregate_logits(self, bags: Bags, instance_outputs: FloatArray) -> FloatArray:
        return aggregate_bags(self.aggregator, bags, instance_outputs)

    def mask_name(self, name: str) -> str:
        """Return one mask for each token of `name`, as in training."""
        tokens = self.tokenizer.encode(normalize_texts([name])[0], add_special_tokens=False)
        return " ".join(MASK_PLACEHOLDER * max(len(tokens), 1))
