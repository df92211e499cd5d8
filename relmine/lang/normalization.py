"""Unicode normalization to NFC, and offset mapping between a text and its normalized form."""

import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from relmine.data.bags import IntArray

_to_nfc = partial(unicodedata.normalize, "NFC")


class Edit(NamedTuple):
    start: int
    end: int
    replacement: str
    alternatives: tuple[str, ...] = ()  # the linker uses one instead if it completes a name


class NormalizedText:
    """`text` is `source` after `edits`, which are in order and do not overlap.

    An offset inside an edit maps to the edit's start or, with `is_end`, to its end.
    """

    def __init__(self, source: str, edits: list[Edit]) -> None:
        self.source, self._edits = source, edits
        self._starts: list[int] = []  # of each replacement in `text`
        parts: list[str] = []
        source_offset = offset = 0
        for start, end, replacement, _ in edits:
            parts += source[source_offset:start], replacement
            self._starts.append(offset + start - source_offset)
            source_offset, offset = end, self._starts[-1] + len(replacement)
        self.text = "".join([*parts, source[source_offset:]])

    def map_to_source(self, offset: int, *, is_end: bool = False) -> int:
        """Map a span's start or end to `source`. The span gains no deleted character."""
        index = (bisect_left if is_end else bisect_right)(self._starts, offset) - 1
        if index < 0:
            return offset
        edit = self._edits[index]
        distance = offset - self._starts[index] - len(edit.replacement)
        if distance < 0:
            return edit.end if is_end else edit.start
        return edit.end + distance

    def map_from_source(self, offset: int, *, is_end: bool = False) -> int:
        """Map a span's start or end to `text`."""
        bisect = bisect_left if is_end else bisect_right
        index = bisect(self._edits, offset, key=itemgetter(0)) - 1
        if index < 0:
            return offset
        edit, start = self._edits[index], self._starts[index]
        if offset < edit.end and not is_end:
            return start
        return start + len(edit.replacement) + max(offset - edit.end, 0)


def normalize_texts(texts: list[str]) -> list[str]:
    """Return the texts in NFC."""
    return [_to_nfc(text) for text in texts]


def normalize_instance(text: str, spans: Sequence[int]) -> tuple[str, Sequence[int]]:
    """Return one text in NFC, and the offsets `spans` in it."""
    if unicodedata.is_normalized("NFC", text):
        return text, spans
    return _to_nfc(text), map_offsets([text], np.zeros(1, np.int64), np.array([spans]))[0].tolist()


def map_offsets(
    texts: list[str], indices: IntArray, offsets: IntArray, *, inverse: bool = False
) -> IntArray:
    r"""Map offsets in `texts` to offsets in their NFC forms, or back if `inverse`.

    Row `i` of `offsets` refers to `texts[indices[i]]`. An offset between a character and its
    combining marks maps to the end of the marks.

    >>> map_offsets(["Lome\u0301 is"], np.array([0]), np.array([[0, 5, 6, 8]])).tolist()
    [[0, 4, 5, 7]]
    """
    changed = [i for i, text in enumerate(texts) if not unicodedata.is_normalized("NFC", text)]
    result = offsets.copy()
    for row in np.flatnonzero(np.isin(indices, changed)):
        normalized = _compose_text(texts[indices[row]])
        map_offset = normalized.map_to_source if inverse else normalized.map_from_source
        length = len(normalized.source if inverse else normalized.text)
        result[row] = [min(map_offset(x, is_end=True), length) for x in offsets[row].tolist()]
    return result


@lru_cache(maxsize=16)
def _compose_text(text: str) -> NormalizedText:
    return NormalizedText(text, list(_find_composition_edits(text)))


def _find_composition_edits(text: str) -> Iterator[Edit]:
    """Yield an edit for each independently normalized segment but an unchanged character."""
    start = 0
    for end in range(1, len(text) + 1):
        character = text[end : end + 1]
        if character and unicodedata.combining(_to_nfc(character)[0]):
            continue
        segment = _to_nfc(text[start:end])
        # Hangul jamo and some Indic vowel signs compose although they are not combining marks.
        if _to_nfc(segment + character) == segment + _to_nfc(character):
            if end - start > 1 or segment != text[start]:
                yield Edit(start, end, segment)
            start = end
