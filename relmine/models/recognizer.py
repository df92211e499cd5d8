"""A pretrained named-entity recogniser: any Hugging Face token-classification model."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from transformers import AutoModelForTokenClassification, PreTrainedConfig, PreTrainedModel

from relmine.data.bags import FloatArray
from relmine.data.errors import RelmineError
from relmine.data.mention_types import LOCATION, ORGANIZATION, OTHER, PERSON, TaggedSpan, TagTexts
from relmine.data.progress import SILENT, Progress
from relmine.lang.normalization import normalize_texts
from relmine.models.batches import Batch, split_blocks
from relmine.models.devices import report_out_of_memory, select_device, select_dtype
from relmine.models.int8 import Int8Session
from relmine.models.pretrained import (
    ModelFilesError,
    describe_load_failure,
    get_max_positions,
    load_pretrained,
)
from relmine.models.quantization import copy_structure, create_int8_session, is_int8_faster
from relmine.models.recognizer_input import rewrite_text
from relmine.models.span_decoding import BEGIN, INSIDE, OUTSIDE, decode_spans
from relmine.models.token_shapes import TaggerInput
from relmine.models.tokenization import disable_special_tokens

_MAX_TOKENS = 256  # in one window
_LABELS_BY_TYPE = {
    PERSON: "per pers person",
    ORGANIZATION: "org organization organisation corporation company group",
    LOCATION: "loc location gpe fac facility",
    OTHER: "misc norp product prod event eve work_of_art creative_work law language oth other",
    None: "o date time dat tim percent money quantity ordinal cardinal number num",  # not names
}
_TYPE_BY_LABEL = {
    label: name for name, labels in _LABELS_BY_TYPE.items() for label in labels.split()
}
_LABEL = re.compile(r"(?:([BIESLU])[-_])?(.*)", re.DOTALL)
# The export to int8 takes seconds, so only a large call uses it, whatever the earlier calls were.
_MIN_INT8_TOKENS = 6000


def load_recognizer(name: str, device: str | None = None, progress: Progress = SILENT) -> TagTexts:
    """Load from the Hub or a local directory. Only safetensors are read, and no code is run."""
    torch_device = select_device(device)
    progress.advance("Loading the recogniser", None)
    try:
        module, tokenizer = load_pretrained(name, _select_class, select_dtype(torch_device))
        if not hasattr(tokenizer, "backend_tokenizer"):
            raise ModelFilesError(f"{type(tokenizer).__name__} is not a fast tokenizer.")
    except ModelFilesError as error:
        message = describe_load_failure("recogniser", name, "--ner", error)
        raise RelmineError(
            f"{message}A recogniser is a token-classification model with safetensors weights. "
            "With a knowledge base, --ner none aligns without one."
        ) from error
    with report_out_of_memory():
        torch.nn.Module.to(module, torch_device)
    return Recognizer(module, tokenizer.backend_tokenizer, tokenizer.pad_token_id or 0)


def _select_class(config: PreTrainedConfig) -> Any:
    architectures = config.architectures or []
    if not all(name.endswith("ForTokenClassification") for name in architectures):
        raise ModelFilesError(f"its architecture {architectures[0]} does not classify tokens.")
    labels = _get_labels(config)
    if all(label.startswith("LABEL_") or not parse_label(label)[1] for label in labels):
        raise ModelFilesError(f"id2label in its config.json has no entity type: {labels[:5]}.")
    return AutoModelForTokenClassification


def _get_labels(config: PreTrainedConfig) -> list[str]:
    return [label for _, label in sorted((config.id2label or {}).items())]


def parse_label(label: str) -> tuple[int, str | None]:
    """Return the BIO label and the type of a label in the IO, BIO, BIOES or BILOU scheme.

    >>> [parse_label(label) for label in ("S-GPE", "PER", "I-Disease", "B-DATE", "O")]
    [(1, 'location'), (2, 'person'), (2, 'Disease'), (0, None), (0, None)]
    """
    match = _LABEL.fullmatch(label)
    assert match
    type_name = _TYPE_BY_LABEL.get(match[2].lower().replace("-", "_"), match[2])
    if not type_name:
        return OUTSIDE, None
    return BEGIN if match[1] in ("B", "S", "U") else INSIDE, type_name


class Recognizer:
    """A `TagTexts` that labels each word by its first token."""

    def __init__(self, module: PreTrainedModel, tokenizer: Tokenizer, pad_token_id: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        disable_special_tokens(tokenizer)
        self._module, self._tokenizer, self._pad_token_id = module, tokenizer, pad_token_id
        self._max_tokens = min(get_max_positions(module.config), _MAX_TOKENS)
        labels = [parse_label(label) for label in _get_labels(module.config)]
        self.type_names = sorted({name for _, name in labels if name})
        # These sum the model's classes by BIO label (classes, 3) and by type (classes, types).
        self._label_matrix = np.eye(3, dtype=np.float32)[[label for label, _ in labels]]
        self._type_matrix = np.array(
            [[name == type_name for type_name in self.type_names] for _, name in labels], np.float32
        )

    def __call__(self, texts: list[str]) -> list[TaggedSpan]:
        if not texts:
            return []
        inputs = [rewrite_text(text, self._tokenizer) for text in normalize_texts(texts)]
        tagger_input = TaggerInput.from_texts(inputs, self._tokenizer, self._max_tokens)
        probabilities = self._predict_tokens(tagger_input)[tagger_input.find_words()[0]]
        types = probabilities @ self._type_matrix
        types /= types.sum(axis=1, keepdims=True).clip(min=1e-30)
        label_scores = probabilities @ self._label_matrix
        return decode_spans(texts, tagger_input, label_scores, types, self.type_names)

    @report_out_of_memory()
    def _predict_tokens(self, tagger_input: TaggerInput) -> FloatArray:
        """Return (tokens + 1, classes) probabilities. The last row receives the special tokens."""
        result = np.zeros((len(tagger_input.shapes) + 1, len(self._label_matrix)), np.float32)
        session = self._int8_session if len(result) > _MIN_INT8_TOKENS else None
        for batch, tokens in tagger_input.iterate_batches(self._pad_token_id, self._module.device):
            logits = session.run_batch(batch) if session else self._run_module(batch)
            result[tokens] = logits.float().softmax(1).cpu().numpy()
        return result

    @torch.inference_mode()
    def _run_module(self, batch: Batch) -> Tensor:
        blocks = split_blocks(batch.ids, batch.mask, batch.blocks)
        outputs = (self._module(input_ids=ids, attention_mask=mask.long()) for ids, mask in blocks)
        return torch.cat([output.logits.flatten(0, 1) for output in outputs])

    @cached_property
    def _int8_session(self) -> Int8Session | None:
        """None where bf16 or a GPU is faster, or if the model does not export."""
        if not is_int8_faster(self._module):
            return None
        return create_int8_session(copy_structure(self._module))
