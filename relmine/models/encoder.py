"""Loading a Hugging Face encoder by name or from its saved config, and its trainable network."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import (
    MODEL_FOR_TEXT_ENCODING_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForTextEncoding,
    PreTrainedConfig,
    PreTrainedModel,
)

from relmine.data.errors import RelmineError
from relmine.data.settings.train import TrainSettings
from relmine.models import packing
from relmine.models.batches import Batch
from relmine.models.head import PairHead, PairNetwork
from relmine.models.network import ParameterGroups
from relmine.models.pretrained import (
    ModelFilesError,
    clear_code_references,
    describe_load_failure,
    get_max_positions,
    isolate_transformers,
    load_pretrained,
    summarize_error,
)

_PROBE_LENGTH = 24  # tokens


@dataclass(frozen=True)
class Encoder:
    module: PreTrainedModel
    tokenizer: Tokenizer
    pad_token_id: int
    mask_token_id: int  # replaces a masked name in training
    max_positions: int  # the maximum input length in tokens


def load_encoder(name: str) -> Encoder:
    """Load from the Hub or a local directory. Only safetensors are read, and no code is run."""
    try:
        module, hf_tokenizer = load_pretrained(name, _select_class, torch.float32, ("pooler.",))
        if not hasattr(hf_tokenizer, "backend_tokenizer"):
            raise RelmineError(f"{type(hf_tokenizer).__name__} is not a fast tokenizer.")
        _check_token_states(module)
        _check_word_embeddings(module)
    except ModelFilesError as error:
        message = describe_load_failure("encoder", name, "--encoder", error)
        raise RelmineError(
            f"{message}An encoder needs config.json, model.safetensors and the tokenizer's files. "
            "Pickled .bin weights are never read."
        ) from error
    except RelmineError as error:
        raise RelmineError(
            f"{name} is not a supported text encoder: {error} Choose one such as BERT, "
            "RoBERTa or a sentence-transformers model."
        ) from error
    # Weights split from one fused tensor share its storage, and safetensors cannot save those.
    for parameter in module.parameters():
        parameter.data = parameter.data.clone()
    tokenizer = hf_tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    pad_token_id = hf_tokenizer.pad_token_id or 0
    mask_candidates = (hf_tokenizer.mask_token_id, hf_tokenizer.unk_token_id, pad_token_id)
    mask_token_id = next(token for token in mask_candidates if token is not None)
    return Encoder(
        _remove_pooler(module),
        tokenizer,
        pad_token_id,
        mask_token_id,
        get_max_positions(module.config),
    )


def _select_class(config: PreTrainedConfig) -> Any:
    """Return the auto class that builds the encoder alone, without the decoder of a T5 model."""
    if type(config) in MODEL_FOR_TEXT_ENCODING_MAPPING:
        return AutoModelForTextEncoding
    if config.is_encoder_decoder:
        raise RelmineError(f'its model_type "{config.model_type}" is an encoder-decoder.')
    return AutoModel


def _check_token_states(module: PreTrainedModel) -> None:
    """Run one input, and check that the output has a finite hidden state for each token."""
    problem = f"{type(module).__name__} does not return a hidden state for each token"
    ids = torch.full((1, _PROBE_LENGTH), 5)
    try:
        with isolate_transformers(), torch.no_grad():
            states = module(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state
        expected_shape = (*ids.shape, module.config.hidden_size)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise RelmineError(f"{problem} ({summarize_error(error)}).") from error
    if states.shape != expected_shape:
        raise RelmineError(f"{problem} of size {module.config.hidden_size}.")
    if not states.isfinite().all():
        raise ModelFilesError("its output contains NaN or infinity, so its weights are damaged.")


def _check_word_embeddings(module: PreTrainedModel) -> None:
    try:
        module.get_input_embeddings()
    except NotImplementedError as error:
        raise RelmineError(f"{type(module).__name__} has no word embedding table.") from error


def _supports_dtype(module: PreTrainedModel, dtype: torch.dtype) -> bool:
    """Whether `module` runs with a copy of its parameters in `dtype`."""
    ids = torch.full((1, _PROBE_LENGTH), 5, device=module.device)
    inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    try:
        with isolate_transformers(), torch.no_grad():
            parameters = {name: weight.to(dtype) for name, weight in module.named_parameters()}
            torch.func.functional_call(module, parameters, kwargs=inputs)
    except RuntimeError:
        return False
    return True


def create_empty_encoder(config: dict[str, Any]) -> PreTrainedModel:
    """Build the architecture of `config`, for saved weights to fill."""
    with isolate_transformers():
        parsed = clear_code_references(AutoConfig.for_model(**config))
        module = _select_class(parsed).from_config(
            parsed, trust_remote_code=False, dtype=torch.float32
        )
    return _remove_pooler(module)


def _remove_pooler(module: PreTrainedModel) -> PreTrainedModel:
    """Remove the sentence pooler, whose output is never used."""
    if getattr(module, "pooler", None) is not None and module.config.model_type != "albert":
        module.pooler = nn.Identity()  # Some architectures call it unconditionally.
    return module


class EncoderNetwork(PairNetwork):
    def __init__(self, encoder: PreTrainedModel, head: PairHead) -> None:
        super().__init__(head)
        self.encoder = encoder
        with isolate_transformers():
            self._first_position = packing.enable_packing(encoder)

    def move_to(self, device: torch.device, dtype: torch.dtype) -> None:
        # Packing verifies a standard architecture. Others may lack kernels, as FNet's FFT does.
        is_unverified = self._first_position is None and dtype != torch.float32
        if is_unverified and not _supports_dtype(self.encoder.to(device), dtype):
            dtype = torch.float32
        super().move_to(device, dtype)
        # Buffers stay in fp32: rounded rotary frequencies give wrong angles at later positions.
        for parameter in self.encoder.parameters():
            parameter.data = parameter.data.to(dtype)

    def get_parameter_groups(self, settings: TrainSettings) -> ParameterGroups:
        """The word embeddings stay frozen."""
        frozen = set(self.encoder.get_input_embeddings().parameters())
        trainable = [weight for weight in self.encoder.parameters() if weight not in frozen]
        return [
            (trainable, settings.learning_rate),
            (list(self.head.parameters()), settings.head_learning_rate),
        ]

    def describe(self) -> dict[str, Any]:
        config = self.encoder.config.to_dict()
        return {"encoder": {key: value for key, value in config.items() if key[0] != "_"}}

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.encoder.eval()  # Dropout in the encoder costs time and does not help.
        return self

    def encode(self, batch: Batch) -> Tensor:
        return packing.encode_batch(self.encoder, batch, self._first_position)
