"""Decoding typed spans from each word's BIO and type probabilities."""

from collections.abc import Sequence

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.data.mention_types import TaggedSpan
from relmine.lang.normalization import map_offsets
from relmine.models.token_shapes import NO_SPACE_BEFORE, PUNCTUATION, TaggerInput

OUTSIDE, BEGIN, INSIDE = range(3)

# Two adjacent words are in one name only if they have the same type with this probability.
_MIN_TYPE_AGREEMENT = 0.02


def decode_spans(
    texts: list[str],
    tagger_input: TaggerInput,
    label_scores: FloatArray,
    type_probabilities: FloatArray,
    type_names: Sequence[str | None],
) -> list[TaggedSpan]:
    """Return the names in `texts`, from whose NFC forms `tagger_input` was built.

    `label_scores` (words, 3) is proportional to the probabilities of OUTSIDE, BEGIN and INSIDE.
    `type_probabilities` (words, types) is conditional on the word being in a name.
    """
    first_tokens, offsets = tagger_input.find_words()
    sentences, (outside, begin, inside) = tagger_input.sentence[first_tokens], label_scores.T
    is_name = begin + inside > outside
    type_agreement = (type_probabilities * np.roll(type_probabilities, 1, axis=0)).sum(axis=1)
    continues_name = is_name & np.roll(is_name, 1) & (np.diff(sentences, prepend=-1) == 0)
    is_word = tagger_input.shapes[first_tokens] % NO_SPACE_BEFORE != PUNCTUATION
    is_period = _find_abbreviation_periods(tagger_input.text, offsets, is_word)
    # Some recognisers repeat BEGIN on each part of "U.S." or "O'Brien".
    is_joiner = is_period | _find_characters(tagger_input.text, offsets, is_word, "'’")
    is_attached = (is_joiner | np.roll(is_joiner, 1)) & (offsets[:, 0] == np.roll(offsets[:, 1], 1))
    continues_name &= ((inside > begin) | is_attached) & (type_agreement > _MIN_TYPE_AGREEMENT)
    # A name has no punctuation at either end, except for the period of an abbreviation.
    is_period &= continues_name
    words = np.flatnonzero(is_name & (is_word | is_period))
    _, first_indices, sizes = np.unique(
        np.cumsum(~continues_name)[words], return_index=True, return_counts=True
    )
    first_words, last_words = words[first_indices], words[first_indices + sizes - 1]
    types = np.add.reduceat(type_probabilities[words], first_indices).argmax(axis=1)
    indices = sentences[first_words]
    spans = np.stack([offsets[first_words, 0], offsets[last_words, 1]], axis=1)
    spans -= tagger_input.sentence_offsets[indices, None]
    rows = np.column_stack([indices, map_offsets(texts, indices, spans, inverse=True), types])
    return [TaggedSpan(index, start, end, type_names[k]) for index, start, end, k in rows.tolist()]


def _find_characters(text: str, offsets: IntArray, is_word: BoolArray, symbols: str) -> BoolArray:
    """Mark each punctuation token that is in `symbols` and is attached to the end of a word."""
    is_found = np.roll(is_word, 1) & ~is_word & (offsets[:, 0] == np.roll(offsets[:, 1], 1))
    is_found[is_found] = [text[start] in symbols for start in offsets[is_found, 0].tolist()]
    return np.asarray(is_found)


def _find_abbreviation_periods(text: str, offsets: IntArray, is_word: BoolArray) -> BoolArray:
    """Mark each period that is attached to a word, and is not final or follows a single letter."""
    is_period = _find_characters(text, offsets, is_word, ".")
    for word in np.flatnonzero(is_period):
        previous_start, start = offsets[word - 1 : word + 1, 0]
        is_period[word] = start - previous_start == 1 or text[start + 1] != "\n"
    return is_period
