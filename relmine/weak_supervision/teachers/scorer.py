"""What entailment and instruction models share: encoding questions, and batching them."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from relmine.data.bags import FloatArray, IntArray
from relmine.lang.normalization import normalize_instance, normalize_texts
from relmine.models.batches import group_by_length
from relmine.models.devices import report_out_of_memory
from relmine.models.pretrained import get_max_positions, isolate_transformers
from relmine.weak_supervision.teachers.base import Question
from relmine.weak_supervision.teachers.excerpts import select_excerpt

_MAX_TEXT_TOKENS = 256
_TOKEN_MARGIN = 8  # An excerpt can tokenize differently at its ends.
_CPU_BATCH_TOKENS = 1024  # A larger batch exceeds the CPU cache.
_GPU_BATCH_TOKENS = 8192

type Encoding = dict[str, list[int]]  # `input_ids` and the model's other inputs, with no padding


class Scorer(ABC):
    """A loaded transformers model that gives the log-odds of a question."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self._model, self._tokenizer, self._device = model, tokenizer, model.device
        self._max_tokens = get_max_positions(model.config)
        # Matches the position after the first character of a control token, such as "<pad>".
        tokens = [token.content for token in tokenizer.added_tokens_decoder.values()]
        patterns = [
            f"(?<={re.escape(token[0])})(?={re.escape(token[1:])})"
            for token in tokens
            if re.match(r"[^\w\s]\S", token)
        ]
        self._control_token_split = re.compile("|".join(patterns) or "(?!)")
        tokenizer.truncation_side = "left"  # The claim comes last.

    def iterate_answers(self, questions: list[Question]) -> Iterator[tuple[IntArray, FloatArray]]:
        with isolate_transformers():
            encodings = [self._encode_question(question) for question in questions]
        lengths = np.array([len(encoding["input_ids"]) for encoding in encodings], np.int64)
        max_tokens = _CPU_BATCH_TOKENS if self._device.type == "cpu" else _GPU_BATCH_TOKENS
        for indices in group_by_length(lengths, max_tokens, max_tokens // 32):
            with isolate_transformers(), report_out_of_memory(), torch.inference_mode():
                inputs = self._tokenizer.pad([encodings[i] for i in indices], return_tensors="pt")
                log_odds = self._compute_log_odds(inputs.to(self._device)).cpu().numpy()
            yield indices, log_odds

    @abstractmethod
    def _encode_prompt(self, text: str, claim: str) -> Encoding:
        """Return at most `_max_tokens` tokens."""

    @abstractmethod
    def _compute_log_odds(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return (questions,) in fp32, from padded `inputs`."""

    def _encode_question(self, question: Question) -> Encoding:
        text, spans = normalize_instance(question.text, question.spans)
        claim = self._escape_control_tokens(normalize_texts([question.claim])[0])
        overhead = len(self._encode_prompt(".", claim)["input_ids"])
        size = max(min(_MAX_TEXT_TOKENS, self._max_tokens - overhead - _TOKEN_MARGIN), 2)
        offsets = self._tokenizer(
            text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True
        )["offset_mapping"]
        excerpt = select_excerpt(text, spans, offsets, size)
        return self._encode_prompt(self._escape_control_tokens(excerpt), claim)

    def _escape_control_tokens(self, text: str) -> str:
        # A space inside a control token's literal makes it ordinary text. The option
        # `split_special_tokens` would also disable the control tokens of the chat template.
        return self._control_token_split.sub(" ", text)
