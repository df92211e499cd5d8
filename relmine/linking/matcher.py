"""Multi-pattern matching of names with Aho-Corasick automata.

The search runs over a skeleton of the text: one byte for each letter or digit, accents dropped,
and one space for each run of anything else. Patterns begin and end with a space, so the automaton
reports whole words only, and Python code verifies few false hits.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import chain, islice

import numpy as np
from ahocorasick_rs import AhoCorasick, BytesAhoCorasick, Implementation
from numpy.typing import NDArray

# Scripts in which a name has no space after it.
SPACELESS = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff]"
)
# The soft hyphen, zero-width characters, bidirectional controls and variation selectors.
INVISIBLE = (
    "\xad\u034f\u061c\u180e\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e"
    "\u2060\u2061\u2062\u2063\u2064\u2066\u2067\u2068\u2069\ufe0e\ufe0f\ufeff"
)
LIGATURES = "\u0132\u0133\ufb00\ufb01\ufb02\ufb03\ufb04\ufb05\ufb06"
_MAX_DFA_PATTERN_BYTES = 300_000
_NAME_BATCH_SIZE = 100_000
_MAX_AUTOMATON_PATTERNS = 1_000_000  # Building an automaton takes several times its final memory.
_SPACELESS_CONTEXT_LENGTH = 100  # characters
_SPACE, _DROPPED, _SPACELESS_BYTE = ord(" "), 0, 1
_LOWERCASE_TABLE = bytes(range(128)).lower() + bytes(range(192, 256)) * 2
_EQUIVALENT_CHARACTERS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-")
    | dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys(INVISIBLE, "")
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in LIGATURES}
)
_ALPHANUMERIC = re.compile(r"[^\W_]")


def normalize_name(text: str) -> str:
    """Return the key for exact comparison: NFC, with plain hyphens and single spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_EQUIVALENT_CHARACTERS)
    # Returning `text` itself avoids a second copy of each name.
    return text if (collapsed := " ".join(text.split())) == text else collapsed


def fold_name(text: str) -> str:
    """Return the key for comparison that ignores letter case and hyphens."""
    return normalize_name(text).replace("İ", "i").lower().replace("-", " ")


@cache
def list_combining_marks() -> list[str]:
    return [mark for mark in map(chr, range(0x300, 0x3100)) if unicodedata.category(mark)[0] == "M"]


@cache
def _build_byte_table() -> NDArray[np.uint8]:
    """Return the skeleton byte of each code point in the Basic Multilingual Plane."""
    table = np.full(1 << 16, _SPACE, np.uint8)
    characters = "".join(map(chr, range(1 << 16)))
    letters = re.findall(r"[^\W_]", SPACELESS.sub("", characters))
    for letter in letters:
        base = unicodedata.normalize("NFD", letter)[0]
        lower = base.lower()[0]
        code = ord(base) if base.isascii() else 128 + ord(lower) % 64 + 64 * (base == lower)
        table[ord(letter)] = code
    table[list(map(ord, list_combining_marks()))] = _DROPPED
    table[0xAD], table[0x2BC] = _DROPPED, _SPACE
    table[list(map(ord, SPACELESS.findall(characters)))] = _SPACELESS_BYTE
    return table


def _build_skeleton(text: str) -> tuple[bytes, NDArray[np.intp], NDArray[np.intp]]:
    """Return the skeleton, each byte's offset in `text`, and the offsets of `SPACELESS` text."""
    code_points = np.frombuffer(f" {text} ".encode("utf-32-le", "replace"), np.uint32)
    codes = _build_byte_table().take(code_points, mode="clip")
    spaceless_offsets = np.flatnonzero(codes == _SPACELESS_BYTE)
    codes[spaceless_offsets] = _SPACE
    mask = codes != _DROPPED
    mask[1:] &= (codes[1:] > _SPACE) | (codes[:-1] != _SPACE)
    offsets = np.flatnonzero(mask)
    skeleton = codes.take(offsets).tobytes()
    offsets -= 1
    return skeleton, offsets, spaceless_offsets - 1


# How to verify a hit: the lengths of leading and trailing punctuation, the names, their key.
type _Check[T] = tuple[int, int, Mapping[str, T], Callable[[str], str]]


def _build_patterns[T](
    selected_names: Iterator[str], names: Mapping[str, T], key: Callable[[str], str]
) -> dict[bytes, list[_Check[T]]]:
    """Return each skeleton of `selected_names` with its checks, longest first."""

    @cache
    def get_checks(*margins: tuple[int, int]) -> list[_Check[T]]:
        ordered = sorted(set(margins), key=lambda margin: (-sum(margin), margin))
        return [(*margin, names, key) for margin in ordered]

    patterns: dict[bytes, list[_Check[T]]] = {}
    while batch := list(islice(selected_names, _NAME_BATCH_SIZE)):
        skeleton, offsets, _ = _build_skeleton(" ".join(batch))
        name_starts = np.cumsum([0, *(len(name) + 1 for name in batch)])
        bounds = np.searchsorted(offsets, name_starts).tolist()
        for name, start, end in zip(batch, bounds, bounds[1:], strict=False):
            if (words := skeleton[start:end].strip()) and (first := _ALPHANUMERIC.search(name)):
                trailing_length = 0 if name[-1].isalnum() else _count_trailing_punctuation(name)
                pattern = b" %s " % words
                previous_margins = (check[:2] for check in patterns.get(pattern, ()))
                patterns[pattern] = get_checks((first.start(), trailing_length), *previous_margins)
    return patterns


def _count_trailing_punctuation(name: str) -> int:
    count = 0
    while count < len(name) and unicodedata.category(name[-1 - count])[0] not in "LNM":
        count += 1
    return count


class Matcher[T]:
    """`exact` is keyed by `normalize_name`, and `any_case` by `fold_name`."""

    def __init__(self, exact: Mapping[str, T], any_case: Mapping[str, T]) -> None:
        self._exact, self._any_case = exact, any_case
        self._spaceless = {
            name: value
            for name, value in chain(any_case.items(), exact.items())
            if not name.isascii() and SPACELESS.search(name)
        }
        self._checks: list[list[_Check[T]]] = []
        self._automata = []
        for names, key in ((exact, normalize_name), (any_case, fold_name)):
            spaced_names = (name for name in names if name not in self._spaceless)
            patterns = _build_patterns(spaced_names, names, key)
            # A full transition table is faster, as long as it fits the CPU cache.
            is_small = sum(map(len, patterns)) < _MAX_DFA_PATTERN_BYTES
            implementation = Implementation.DFA if is_small else Implementation.ContiguousNFA
            ordered = sorted(patterns)  # Adjacent patterns share prefixes, and so share states.
            for start in range(0, len(ordered), _MAX_AUTOMATON_PATTERNS):
                batch = ordered[start : start + _MAX_AUTOMATON_PATTERNS]
                automaton = BytesAhoCorasick(batch, implementation=implementation)
                self._automata.append((automaton, key is fold_name, len(self._checks)))
                self._checks += map(patterns.__getitem__, batch)
        self._spaceless_automaton = AhoCorasick(list(self._spaceless)) if self._spaceless else None

    def get_value(self, text: str) -> T | None:
        """Return the value of the name that equals all of `text`."""
        value = _get_by_key(self._exact, normalize_name(text))
        return self._any_case.get(fold_name(text)) if value is None else value

    def find_matches(self, text: str) -> list[tuple[int, int, T]]:
        """Return the start, end and value of each match. The longest of overlapping ones wins."""
        skeleton, offsets, spaceless_offsets = _build_skeleton(text)
        hits = [np.empty((0, 3), np.intp)]
        for automaton, ignore_case, first_pattern in self._automata:
            haystack = skeleton.translate(_LOWERCASE_TABLE) if ignore_case else skeleton
            raw_hits = automaton.find_matches_as_indexes(haystack, overlapping=True)
            rows = np.fromiter(chain.from_iterable(raw_hits), np.intp, 3 * len(raw_hits))
            hits.append(rows.reshape(-1, 3) + np.array([first_pattern, 1, -1]))
        patterns, starts, ends = np.concatenate(hits).T
        order = np.lexsort((-ends, starts))
        columns = (patterns[order], offsets[starts[order]], offsets[ends[order]])
        matches: list[tuple[int, int, T]] = []
        checks, covered_end = self._checks, 0
        for pattern, start, end in zip(*(column.tolist() for column in columns), strict=True):
            for before, after, names, key in checks[pattern] if end > covered_end else ():
                span_text = text[start - before : end + after]
                value = names.get(span_text)
                if value is None and "\n" not in span_text and span_text == span_text.strip():
                    value = _get_by_key(names, key(span_text))
                if value is not None and end + after <= len(text):
                    covered_end = _append_longest(matches, (start - before, end + after, value))
                    break
        if spaceless_matches := list(self._find_spaceless_matches(text, spaceless_offsets)):
            merged, matches = (
                sorted(matches + spaceless_matches, key=lambda hit: (hit[0], -hit[1])),
                [],
            )
            for hit in merged:
                _append_longest(matches, hit)
        return matches

    def _find_spaceless_matches(
        self, text: str, offsets: NDArray[np.intp]
    ) -> Iterator[tuple[int, int, T]]:
        """Search only around `offsets`, where `text` is in a script without spaces."""
        if self._spaceless_automaton is None or not len(offsets):
            return
        gaps = np.flatnonzero(np.diff(offsets) > 2 * _SPACELESS_CONTEXT_LENGTH)
        for run in np.split(offsets, gaps + 1):
            base = max(int(run[0]) - _SPACELESS_CONTEXT_LENGTH, 0)
            excerpt = text[base : run[-1] + _SPACELESS_CONTEXT_LENGTH]
            hits = self._spaceless_automaton.find_matches_as_indexes(excerpt, overlapping=True)
            for _, start, end in hits:
                edges = f"{excerpt[max(start - 1, 0) : start + 1]} {excerpt[end - 1 : end + 1]}"
                if not re.search(r"[A-Za-z0-9]{2}", edges):
                    yield base + start, base + end, self._spaceless[excerpt[start:end]]


def _get_by_key[T](names: Mapping[str, T], key: str) -> T | None:
    """Look up `key`. A hyphen in it also matches a space in a name."""
    value = names.get(key)
    return names.get(key.replace("-", " ")) if value is None and "-" in key else value


def _append_longest[T](matches: list[tuple[int, int, T]], hit: tuple[int, int, T]) -> int:
    """Append `hit`, or replace a shorter match that it overlaps. Return the last match's end."""
    if not matches or hit[0] >= matches[-1][1]:
        matches.append(hit)
    elif hit[1] - hit[0] > matches[-1][1] - matches[-1][0]:
        matches[-1] = hit
    return matches[-1][1]
