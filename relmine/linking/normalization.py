"""The edits that normalize a text for linking."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate
from typing import Any

from relmine.lang.normalization import Edit, NormalizedText
from relmine.lang.rules import NameRules
from relmine.linking.matcher import INVISIBLE, LIGATURES, Matcher, list_combining_marks

_INVISIBLE_OR_LIGATURE = re.compile(f"[{INVISIBLE}{LIGATURES}]")
_LETTER = r"[^\W\d_]|[\u0300-\u036f]"
_LINE_BREAK = r"[ \t]*+(?:\r\n?|\n)[ \t\f]*+"
_HYPHENATION = re.compile(rf"[-\u2010\xad](?<=(?:{_LETTER}).){_LINE_BREAK}(?=(\w{{1,40}}))")
_CONTEXT_LENGTH = 80  # characters on each side of an edit that are searched for a name


def normalize_text(
    raw: str, flat: str, matcher: Matcher[Any], rules: NameRules
) -> NormalizedText | None:
    """Compose accents, expand ligatures, remove invisible characters and join hyphenated words.

    `flat` is `raw` after `flatten_text`. Return None if it needs no change.
    """
    candidates = list(_find_hyphenations(raw, rules)) if "\n" in raw or "\r" in raw else []
    if not flat.isascii():
        candidates += _find_character_edits(flat)
    edits: list[Edit] = []
    for edit in sorted(candidates, key=lambda edit: (edit.start, -edit.end)):
        if not edits or edit.start >= edits[-1].end:
            edits.append(edit)
    if not edits:
        return None
    if any(edit.alternatives for edit in edits):
        edits = _choose_replacements(NormalizedText(flat, edits), edits, matcher)
    return NormalizedText(flat, edits)


def _find_hyphenations(raw: str, rules: NameRules) -> Iterator[Edit]:
    for match in _HYPHENATION.finditer(raw):
        start, end = match.span()
        ending = match[1]
        if raw[start] == "\xad":
            yield Edit(start, end, "")
        elif ending not in rules.suspended_hyphen_conjunctions:
            is_one_word = ending.islower() and not rules.compound_ending.fullmatch(ending)
            yield Edit(start, end, "" if is_one_word else "-", ("", "-"))


def _find_character_edits(text: str) -> Iterator[Edit]:
    for match in _INVISIBLE_OR_LIGATURE.finditer(text):
        if match[0] in LIGATURES:
            yield Edit(*match.span(), unicodedata.normalize("NFKC", match[0]))
        else:
            yield Edit(*match.span(), "", ("", " ") if match[0] == "\u200b" else ())
    if not unicodedata.is_normalized("NFC", text):
        for match in _compile_cluster_pattern().finditer(text):
            if (composed := unicodedata.normalize("NFC", match[0])) != match[0]:
                yield Edit(*match.span(), composed)


@cache
def _compile_cluster_pattern() -> re.Pattern[str]:
    """Match a character with its combining marks, or a Hangul syllable in jamo."""
    marks = "".join(list_combining_marks())
    return re.compile(f".[{marks}\u1160-\u11ff]+")


def _choose_replacements(
    default_text: NormalizedText, edits: list[Edit], matcher: Matcher[Any]
) -> list[Edit]:
    """Give each edit the alternative with which the longest name spans it, if any name does."""
    trials: list[tuple[int, str, int]] = []  # edit index, alternative, its offset in the excerpt
    excerpts = []
    for index, edit in enumerate(edits):
        for alternative in edit.alternatives:
            start = default_text.map_from_source(edit.start)
            end = start + len(edit.replacement)
            before = default_text.text[max(start - _CONTEXT_LENGTH, 0) : start]
            trials.append((index, alternative, len(before)))
            excerpts.append(
                f"{before}{alternative}{default_text.text[end : end + _CONTEXT_LENGTH]}\n"
            )
    excerpt_starts = [0, *accumulate(map(len, excerpts))]
    selected_edits, longest_lengths = list(edits), [0] * len(edits)
    for start, end, _ in matcher.find_matches("".join(excerpts)):
        trial = bisect_right(excerpt_starts, start) - 1
        index, alternative, offset = trials[trial]
        length = end - start - len(alternative)
        if start < excerpt_starts[trial] + offset < end and length > longest_lengths[index]:
            selected_edits[index], longest_lengths[index] = (
                edits[index]._replace(replacement=alternative),
                length,
            )
    return selected_edits
