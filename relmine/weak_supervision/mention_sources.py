"""Sources of mentions, combined by vote or by an HMM that is fitted without gold labels."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from relmine.data.bags import IntArray, concatenate_ranges
from relmine.linking.lexicon import Lexicon

type Combiner = Literal["vote", "hmm"]
type Span = tuple[int, int, int]  # a sentence index, a start offset and an end offset

_OUTSIDE, _BEGIN, _INSIDE = range(3)
_WORD = re.compile(r"\w+|\S")
_CAPITALIZED_WORD = r"[^\W\d_a-z][\w&]*(?:\.(?<=\b\w\.))?"
_CONNECTOR = r"(?:[-'’]| (?:(?:of|of the|for|de|del|da|di|du|la|van|von|der|&) )?)"
_PROPER_NOUN = re.compile(rf"\b{_CAPITALIZED_WORD}(?:{_CONNECTOR}?{_CAPITALIZED_WORD})*")
_NAME_WITH_AFFIXES = re.compile(r"(?:(?:the|an?|^The) )?(.+?)(?: ?['’]s)?")
# By BIO label. Most sources have low recall, so O has less weight.
_VOTE_WEIGHTS = (0.4, 1, 1.01)
_EM_ITERATIONS = 4
_MAX_SEQUENCE_LENGTH = 200  # words; the HMM splits a longer sentence


def collect_mention_sources(
    texts: Sequence[str],
    documents: Sequence[object],
    lexicon: Lexicon,
    provided_sources: Mapping[str, list[Span]],
) -> dict[str, list[Span]]:
    """Return `provided_sources`, such as a gazetteer's spans, plus proper nouns and repeats."""
    sources = {
        name: [_strip_affixes(texts, span) for span in spans]
        for name, spans in provided_sources.items()
    }
    sources["proper nouns"] = list(find_proper_nouns(texts, lexicon))
    voted_spans = combine_mentions(texts, sources, "vote")
    return sources | {"repeats": list(find_repeated_names(texts, documents, voted_spans))}


def find_proper_nouns(texts: Sequence[str], lexicon: Lexicon) -> Iterator[Span]:
    """Yield sequences of capitalised words, without a sentence-initial common word."""
    language = lexicon.language
    for sentence, text in enumerate(texts):
        for match in _PROPER_NOUN.finditer(text):
            (start, end), (first_word, _, remainder) = match.span(), match[0].partition(" ")
            is_initial, word = not text[:start].strip(" \"“'("), first_word.lower()
            if is_initial and (
                word in language.function_words or (word in lexicon.common_words and not remainder)
            ):
                next_match = _PROPER_NOUN.search(text, start + len(first_word), end)
                start = next_match.start() if next_match else end
            name = text[start:end]
            if name[:1].isupper() and name.lower() not in language.value_parser.calendar_words:
                yield sentence, start, end


def find_repeated_names(
    texts: Sequence[str], documents: Sequence[object], known_spans: Sequence[Span]
) -> Iterator[Span]:
    """Yield each occurrence of a name that has a known span in another sentence of its document.

    An occurrence inside a longer known span is skipped.
    """
    offsets_by_sentence: dict[int, list[tuple[int, int]]] = {}
    names_by_document: dict[object, dict[str, set[int]]] = {}  # each name's sentences
    for sentence, start, end in known_spans:
        sentences_by_name = names_by_document.setdefault(documents[sentence], {})
        sentences_by_name.setdefault(texts[sentence][start:end], set()).add(sentence)
        offsets_by_sentence.setdefault(sentence, []).append((start, end))
    for sentence, (text, document) in enumerate(zip(texts, documents, strict=True)):
        names = [
            name
            for name, sentences in names_by_document.get(document, {}).items()
            if name in text and sentences != {sentence}
        ]
        if not names:
            continue
        alternatives = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        for match in re.finditer(rf"(?<!\w)(?:{alternatives})(?!\w)", text):
            start, end = match.span()
            if not any(
                outer_start <= start and end <= outer_end and outer_end - outer_start > end - start
                for outer_start, outer_end in offsets_by_sentence.get(sentence, ())
            ):
                yield sentence, start, end


def combine_mentions(
    texts: Sequence[str], sources: Mapping[str, Sequence[Span]], combiner: Combiner
) -> list[Span]:
    words = np.array(  # (words, 3) spans
        [
            (sentence, *match.span())
            for sentence, text in enumerate(texts)
            for match in _WORD.finditer(text)
        ]
    )
    if not len(words):
        return []
    labels = np.stack([_build_bio_labels(words, spans) for spans in sources.values()])
    scores = np.eye(3)[labels].sum(axis=0) * _VOTE_WEIGHTS  # (words, 3)
    if combiner == "hmm":
        scores = _fit_hmm(labels, _normalize_rows(scores), words[:, 0])
    is_name = scores[:, 1:].sum(axis=1) > scores[:, _OUTSIDE]
    is_continuation = (scores[:, _INSIDE] > scores[:, _BEGIN]) & is_name & np.roll(is_name, 1)
    is_continuation &= np.diff(words[:, 0], prepend=-1) == 0
    is_first, is_last = is_name & ~is_continuation, is_name & ~np.roll(is_continuation, -1)
    return list(zip(*words[is_first, :2].T.tolist(), words[is_last, 2].tolist(), strict=True))


def _build_bio_labels(words: IntArray, spans: Sequence[Span]) -> IntArray:
    sentence, start, end = np.array(spans, np.int64).reshape(-1, 3).T
    first_words = np.searchsorted(words[:, 0] << 32 | words[:, 2], sentence << 32 | start, "right")
    lengths = np.searchsorted(words[:, 0] << 32 | words[:, 1], sentence << 32 | end) - first_words
    labels = np.full(len(words), _OUTSIDE)
    labels[concatenate_ranges(first_words, lengths.clip(min=0))] = _INSIDE
    labels[first_words[lengths > 0]] = _BEGIN
    return labels


def _fit_hmm(source_labels: IntArray, posteriors: np.ndarray, sentence: IntArray) -> np.ndarray:
    """Run Baum-Welch from the (words, 3) `posteriors`, and return the final ones.

    `source_labels` has shape (sources, words). Each source has its own confusion matrix.
    """
    position = np.arange(len(sentence)) - np.searchsorted(sentence, sentence)
    position %= _MAX_SEQUENCE_LENGTH
    words_by_step = [np.flatnonzero(position == step) for step in range(1, position.max() + 1)]
    successors = np.flatnonzero(position)
    transitions = posteriors[successors - 1].T @ posteriors[successors]
    for _ in range(_EM_ITERATIONS):
        transitions = _normalize_rows((transitions + 1) * [[1, 1, 0], [1, 1, 1], [1, 1, 1]])
        emissions = np.ones_like(posteriors)
        for labels in source_labels:
            confusion = np.eye(3)[labels].T @ posteriors + 1  # (observed, true)
            emissions *= (confusion / confusion.sum(axis=0))[labels]
        forward = emissions * (posteriors[position == 0].sum(axis=0) + 1) * [1, 1, 0]
        backward = np.ones_like(posteriors)
        for rows in words_by_step:
            predicted = _normalize_rows(forward[rows - 1]) @ transitions
            forward[rows] = _normalize_rows(predicted * emissions[rows])
        for rows in reversed(words_by_step):
            backward[rows - 1] = _normalize_rows((emissions[rows] * backward[rows]) @ transitions.T)
        posteriors = _normalize_rows(forward * backward)
        joint = forward[successors - 1, :, None] * transitions  # (successors, 3, 3)
        joint *= (emissions * backward)[successors, None]
        transitions = (joint / joint.sum(axis=(1, 2), keepdims=True)).sum(axis=0)
    return posteriors


def _normalize_rows(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows / rows.sum(axis=1, keepdims=True))


def _strip_affixes(texts: Sequence[str], span: Span) -> Span:
    """Remove an article or a possessive, on which the sources' conventions differ."""
    sentence, start, end = span
    match = _NAME_WITH_AFFIXES.fullmatch(texts[sentence], start, end)
    return (sentence, *match.span(1)) if match else span
