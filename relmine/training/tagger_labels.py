"""The tagger's labels for each word. In a partly labelled sentence, other names are unlabelled."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from relmine.data.bags import BoolArray, IntArray, concatenate_ranges
from relmine.lang.language import Language
from relmine.lang.normalization import map_offsets
from relmine.models.span_decoding import BEGIN, INSIDE, OUTSIDE
from relmine.models.token_shapes import DIGIT, NO_SPACE_BEFORE, UPPER, TaggerInput
from relmine.weak_supervision.mention_labels import TaggerExamples

_MIN_CAPITALIZED_FRACTION = 0.8  # of the names, from which all names are assumed capitalised
_MAX_TYPE_COUNT = 32  # The names of rarer types are learned as untyped.


@dataclass(frozen=True)
class WordLabels:
    is_allowed: BoolArray  # (words, 3): the BIO labels that each word may have
    types: IntArray  # (words,) indices into `type_names`; -1 outside a name, or if unknown
    type_names: list[str | None]
    names_have_capitals: bool


def build_word_labels(
    tagger_input: TaggerInput, examples: TaggerExamples, language: Language, common_words: set[str]
) -> WordLabels:
    """`tagger_input` is built from the NFC forms of `examples.texts`."""
    first_tokens, offsets = tagger_input.find_words()
    spans = np.array([span[:3] for span in examples.spans], np.int64).reshape(-1, 3)
    characters = map_offsets(examples.texts, spans[:, 0], spans[:, 1:])
    starts, ends = (characters + tagger_input.sentence_offsets[spans[:, :1]]).T
    type_names, span_types = _index_types(examples)
    start_words = np.searchsorted(offsets[:, 1], starts, "right")
    end_words = np.searchsorted(offsets[:, 0], ends)
    columns = np.stack([start_words, end_words, span_types])
    start_words, end_words, span_types = columns[:, start_words < end_words]
    name_words = concatenate_ranges(start_words, end_words - start_words)
    labels, types = np.full(len(first_tokens), OUTSIDE), np.full(len(first_tokens), -1)
    labels[name_words], types[name_words] = INSIDE, np.repeat(span_types, end_words - start_words)
    labels[start_words] = BEGIN
    character_classes = tagger_input.shapes[first_tokens] % NO_SPACE_BEFORE
    capital_counts = np.concatenate([[0], np.cumsum(character_classes == UPPER)])
    capitalized_count = np.sum(capital_counts[end_words] > capital_counts[start_words])
    is_capitalized = capitalized_count / max(len(start_words), 1) >= _MIN_CAPITALIZED_FRACTION

    is_allowed = np.eye(3, dtype=np.bool_)[labels]
    if language.capitals_mark_names:
        words = [tagger_input.text[start:end] for start, end in offsets.tolist()]
        sentences = tagger_input.sentence[first_tokens]
        is_unlabeled = _find_unlabeled_words(
            words, character_classes, labels, sentences, language, common_words
        )
        is_allowed[is_unlabeled & (sentences >= examples.complete_count)] = True
    # A matched name is complete, so the next word does not continue it.
    is_allowed[1:, INSIDE] &= (labels[:-1] == OUTSIDE) | (labels[1:] == INSIDE)
    has_capitals = bool(language.capitals_mark_names and is_capitalized)
    return WordLabels(is_allowed, types, type_names, has_capitals)


def _index_types(examples: TaggerExamples) -> tuple[list[str | None], IntArray]:
    """Return the tagger's types, and each span's index in them, or -1 if its type is unknown.

    An untyped name is of the class None if a recogniser has read it, or if there is no recogniser.
    """
    known_spans = {
        span
        for span in examples.spans
        if span.type or not 0 < examples.complete_count <= span.text_index
    }
    counts = Counter(span.type for span in examples.spans if span in known_spans)
    indices = {name: index for index, (name, _) in enumerate(counts.most_common(_MAX_TYPE_COUNT))}
    if not 0 < len(counts) <= _MAX_TYPE_COUNT:
        indices.setdefault(None, len(indices))
    span_types = [
        indices[span.type if span.type in indices else None] if span in known_spans else -1
        for span in examples.spans
    ]
    return list(indices), np.array(span_types, np.int64)


def _find_unlabeled_words(
    words: list[str],
    character_classes: IntArray,
    labels: IntArray,
    sentences: IntArray,
    language: Language,
    common_words: set[str],
) -> BoolArray:
    """Mark the unmatched words that have an unexplained capital, and the words that join them."""

    def is_in(vocabulary: frozenset[str] | set[str]) -> BoolArray:
        return np.array([word.lower() in vocabulary for word in words], np.bool_)

    def shift_mask(mask: BoolArray, offset: int) -> BoolArray:
        """Return `mask` of the word at `offset` from each word, within its sentence."""
        return np.asarray(np.roll(mask, -offset) & (np.roll(sentences, -offset) == sentences))

    is_unmatched = labels == OUTSIDE
    is_upper = character_classes == UPPER
    is_candidate = is_upper & is_unmatched
    is_first = ~shift_mask(np.ones_like(is_unmatched), -1)
    is_title = is_in({word.lower() for word in language.titles}) & shift_mask(~is_unmatched, 1)
    is_common = is_in(language.function_words) | (is_in(common_words) & is_first)
    is_common |= is_in(language.value_parser.calendar_words)
    is_name = is_candidate & ~is_title & ~(is_common & ~shift_mask(is_candidate, 1))
    is_name &= ~(is_in(language.function_words - {language.name_rules.definite_article}) & is_first)
    is_connector = shift_mask(is_name, -1) & (shift_mask(is_upper, 1) | shift_mask(is_upper, 2))
    is_connector |= shift_mask(is_name, -2) & shift_mask(is_upper, 1)
    is_number = (character_classes == DIGIT) & (shift_mask(is_name, -1) | shift_mask(is_name, 1))
    return np.asarray(is_name | ((is_connector | is_number) & is_unmatched & ~is_upper))
