"""The tagger's input: tokens, each with the word shape that an uncased encoder discards."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self
from unicodedata import category

import numpy as np
import torch
from tokenizers import Tokenizer

from relmine.data.bags import BoolArray, IntArray, concatenate_ranges
from relmine.models.batches import Batch, iterate_batches
from relmine.models.tokenization import (
    Windows,
    add_special_tokens,
    get_special_tokens,
    split_tokens,
)

SPACE, UPPER, LOWER, DIGIT, CASELESS, PUNCTUATION = range(6)  # character classes
# A token's shape is the class of its first character, plus these flags.
NO_SPACE_BEFORE, CONTINUES_WORD, ALL_CAPS = 8, 16, 32
SHAPE_COUNT = 64


def _classify_character(character: str) -> int:
    tests = (str.isspace, str.isupper, str.islower, str.isdigit, str.isalpha)
    return next((index for index, test in enumerate(tests) if test(character)), PUNCTUATION)


@dataclass(frozen=True)
class TaggerInput:
    """The concatenated tokens of several sentences."""

    text: str  # the sentences, with a line break after each
    sentence_offsets: IntArray  # (sentences,) where each begins in `text`
    sentence: IntArray  # (tokens,)
    offsets: IntArray  # (tokens, 2) in `text`
    shapes: IntArray  # (tokens,) 0 is reserved for special tokens
    windows: Windows  # each with one instance, whose first span covers the text's tokens
    first_tokens: IntArray  # (windows,) each one's first token

    @classmethod
    def from_texts(cls, texts: list[str], tokenizer: Tokenizer, max_tokens: int) -> Self:
        ids, counts, offsets, sentence_offsets = split_tokens(texts, tokenizer)
        text = "\n".join(texts) + "\n\n"
        codes, code_indices = np.unique(
            np.frombuffer(text.encode("utf-32-le"), np.uint32), False, True
        )
        classes = np.array([_classify_character(chr(code)) for code in codes.tolist()])[
            code_indices
        ]
        # A combining mark belongs to its letter, although a tokenizer may leave it out.
        is_mark = np.array([category(chr(code))[0] == "M" for code in codes.tolist()])[code_indices]
        letters = np.flatnonzero(~is_mark)
        classes = classes[np.maximum.accumulate(np.where(is_mark, 0, np.arange(len(classes))))]
        offsets[:, 1] = letters[np.searchsorted(letters, offsets[:, 1])]
        offsets[:, 0] += (classes[offsets[:, 0]] == SPACE) & (offsets[:, 1] > offsets[:, 0] + 1)
        previous, first, second = (classes[offsets[:, 0] + shift] for shift in (-1, 0, 1))
        word_classes = (UPPER, LOWER, DIGIT)
        shapes = np.where(first == SPACE, PUNCTUATION, first) + NO_SPACE_BEFORE * (
            previous != SPACE
        )
        shapes += CONTINUES_WORD * (np.isin(previous, word_classes) & np.isin(first, word_classes))
        shapes += ALL_CAPS * ((first == UPPER) & (second == UPPER))

        prefix, suffix = get_special_tokens(tokenizer)
        capacity = max_tokens - len(prefix) - len(suffix)
        window_counts = -(-counts // capacity)
        ends = np.repeat(np.cumsum(counts), window_counts)
        first_tokens = (
            ends
            - np.repeat(counts, window_counts)
            + capacity * concatenate_ranges(np.zeros_like(window_counts), window_counts)
        )
        sizes = np.minimum(ends - first_tokens, capacity)
        window_indices = np.arange(len(first_tokens))
        spans = np.stack([np.zeros_like(sizes), sizes] * 2, axis=1) + len(prefix)
        windows = Windows(
            *add_special_tokens(ids, first_tokens, sizes, prefix, suffix),
            window=window_indices,
            spans=spans,
            entities=np.zeros((len(window_indices), 2), np.int64),
            members=window_indices,
            first_member=np.arange(len(window_indices) + 1),
        )
        sentence = np.repeat(np.arange(len(texts)), counts)
        return cls(text, sentence_offsets, sentence, offsets, shapes, windows, first_tokens)

    @property
    def is_word_start(self) -> BoolArray:
        return np.asarray(self.shapes & CONTINUES_WORD == 0)

    def find_words(self) -> tuple[IntArray, IntArray]:
        """Return each word's first token, and the (words, 2) offsets."""
        first = np.flatnonzero(self.is_word_start)
        last = np.append(first[1:], len(self.shapes))[: len(first)] - 1
        return first, np.stack([self.offsets[first, 0], self.offsets[last, 1]], axis=1)

    def iterate_batches(
        self, pad_token_id: int, device: torch.device
    ) -> Iterator[tuple[Batch, IntArray]]:
        """Yield each batch, and the token index of each of its ids: -1 for a special token."""
        for batch in iterate_batches(self.windows, pad_token_id, device):
            sizes = batch.spans[:, 1] - batch.spans[:, 0]
            tokens = np.full(len(batch.ids), -1)
            offsets = concatenate_ranges(batch.starts + batch.spans[:, 0], sizes)
            tokens[offsets] = concatenate_ranges(self.first_tokens[batch.instances], sizes)
            yield batch, tokens

    def get_shapes(self, tokens: IntArray) -> IntArray:
        """Return the shapes of `tokens`, and 0 for the index -1."""
        return np.where(tokens < 0, 0, self.shapes[tokens])
