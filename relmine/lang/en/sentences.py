"""Sentence boundary detection for English."""

import re
from bisect import bisect
from collections.abc import Iterable
from itertools import groupby

from relmine.lang.en.syntax import (
    WORDS,
    has_main_verb,
    is_sentence_starter,
    is_title_case,
    starts_clause,
)
from relmine.lang.sentences import CITATION_MARKS

_CONTEXT_LENGTH = 200  # characters examined on each side of a candidate boundary
_OPENING_PUNCTUATION = "\"'“‘«„([{*_`"
_PREFIXES, _ABBREVIATIONS = WORDS["prefix_abbreviations"], WORDS["abbreviations"]


def _build_abbreviation_lookbehinds() -> str:
    """Return lookbehinds, one for each word length, that fail after a listed abbreviation."""
    words = sorted(sorted(_PREFIXES | _ABBREVIATIONS), key=len)
    return "".join(
        rf"(?<!\b(?:{'|'.join(map(re.escape, group))})\.)" for _, group in groupby(words, len)
    )


_TERMINATOR_SUFFIX = rf"""(?<![.!?…]{{2}})(?!(?<=\d\.)\d++\ [a-z]++\b)
[.!?…]*+(?P<closers>["'”’»)\]*_]*+)(?:
    (?P<citation>{CITATION_MARKS}|(?:\ \[\d[\d,\ –-]{{0,20}}\])+)?\ ++(?=\S)
  | (?:\[\d+\])++(?=[A-Z][a-z])
  | (?<=[\w)]{{2}}[.!?])(?=[A-Z][a-z]|[AI]\ [a-z]|\([A-Z]{{2}}|<)
)"""
# The common case needs no Python code: a plain word, a period, a space and a capital.
_PLAIN_PERIOD = rf"""(?="?\ "?[A-Z])(?:
    (?<=[a-z]{{7}}\.) | (?<=[a-z]\ \d\d\.) | (?<=[a-z]\ \d\.) | (?<=\d{{3}}\.) | (?<=[^.\d][)"%]\.)
  | (?<=\d[)"%]\.) | (?<=\w\ \.)
  | (?<=[A-Za-z]{{2}}\.)(?<![.-]\w\w\.)(?<!\.\w{{3}}\.)(?<!\b[ivxIVX]{{2}}\.)
    (?<!\b[ivxIVX]{{3}}\.){_build_abbreviation_lookbehinds()}
)"?\ (?P<certain>)"""
# One pattern for each character, because `re` finds a literal much faster than a class.
_CANDIDATES = {
    character: re.compile(re.escape(character) + suffix, re.VERBOSE)
    for characters, suffix in [
        (".", f"(?:{_PLAIN_PERIOD}|{_TERMINATOR_SUFFIX})"),
        ("!?…", _TERMINATOR_SUFFIX),
        ("\n。！？•", r"[”」』）]*+\s*+(?=\S)(?P<certain>)"),
    ]
    for character in characters
}
# A short parenthesis within a sentence that has a terminator inside it, but not at its end.
_PARENTHESES = {
    left: re.compile(
        rf"\{left}(?=[^.!?\{left}\{right}\n]{{0,200}}+[.!?])(?<=[\w,\"”] .)"
        rf"[^\{left}\{right}\n]{{1,200}}+(?<![.!?])\{right}"
    )
    for left, right in ("()", "[]")
}
_NEXT_WORD = re.compile(rf"[{re.escape(_OPENING_PUNCTUATION)}]*+ ?([^\s,;:)\]\"”]{{0,40}})")
_DOTTED_ABBREVIATION = re.compile(r"(?:[^\W\d_]{1,2}\.-?)+[^\W\d_]|[A-Z]\.[A-Z][a-z]{1,3}")
_ENUMERATOR = re.compile(r"\(?(?:\d{1,2}(?:\.\d{1,2})*|[ivx]+|[IVX]+|[A-Za-z])")
_LAST_COMPONENT = re.compile(r"[–—/(]|(?<!\b[A-Z])-|-(?=[A-Z]\.)")
_PLAIN_WORD = re.compile(r"[\w'’-]+\.?")
_PARTICIPLE_PHRASE = re.compile(r"[A-Z][a-z]{3,}ed (?:in|by|as|on|at) ")
_CLAUSE_SEPARATOR = re.compile(r"[;:(]|, (?!Inc|Ltd|Jr|Sr|\d|[A-Z][\w.]*$)")
_STREET_ADDRESS = re.compile(r"\b(?:on|at|to|off|in) (?:[A-Z\d]\w* ){1,3}\w+$")
_FULL_NAME = re.compile(r"(?!(?:Van|De|La|Le|Von|Del|Di|Mac)\b)[A-Z]\w+ [A-Z]")
_YEAR = re.compile(r"1[5-9]\d\d|20\d\d")
_OPEN_QUOTATION = re.compile(r"[\w,] [\"“]([^\"“”]{1,60})$")
_QUOTATION_END = re.compile(r"[^\"“”\n]{0,60}(?<![ .])[\"”]")
_NAME_INTRODUCERS = WORDS["prepositions"].union(WORDS["conjunctions"], WORDS["determiners"])


def find_sentence_starts(text: str) -> list[int]:
    """Return the start offset of each sentence. A line break always ends a sentence.

    >>> find_sentence_starts("It lacks vitamin D. Cy Lam met J. Smith.")
    [0, 20]
    """
    text = text.rstrip()  # Each line break in trailing whitespace would scan to the end.
    first = len(text) - len(text.lstrip())
    if first == len(text):
        return []
    starts, ambiguous = [first], []
    for character, pattern in _CANDIDATES.items():
        if character in text:
            for candidate in _find_matches(text, character, pattern, first):
                if candidate.lastgroup == "certain":
                    starts.append(candidate.end())
                else:
                    ambiguous.append(candidate)
    starts.sort()
    if ambiguous:
        starts = sorted(starts + _resolve_candidates(text, starts, ambiguous))
    if len(starts) == 1:
        return starts
    unique_starts = dict.fromkeys(starts)
    for character, pattern in _PARENTHESES.items():
        for match in _find_matches(text, character, pattern, first) if character in text else ():
            for start in starts[bisect(starts, match.start()) : bisect(starts, match.end())]:
                unique_starts.pop(start, None)
    return list(unique_starts)


def _find_matches(
    text: str, character: str, pattern: re.Pattern[str], offset: int
) -> Iterable[re.Match[str]]:
    """Return the matches from `offset` of a `pattern` that starts with `character`."""
    if character == "." or len(text) < 1000:
        return pattern.finditer(text, offset)
    matches = []  # For a rare character in a long text, `str.find` scans faster than `re`.
    while (offset := text.find(character, offset)) >= 0:
        if match := pattern.match(text, offset):
            matches.append(match)
        offset = match.end() if match else offset + 1
    return matches


def _resolve_candidates(text: str, starts: list[int], candidates: list[re.Match[str]]) -> list[int]:
    """Return the end offsets of the `candidates` that are boundaries. `starts` are certain."""
    accepted = [0]
    for candidate in sorted(candidates, key=re.Match.start):
        terminator = candidate.start()
        start = max(
            starts[bisect(starts, terminator) - 1], accepted[-1], terminator - _CONTEXT_LENGTH
        )
        if _is_boundary(text, text[start:terminator], candidate):
            accepted.append(candidate.end())
    return accepted[1:]


def _is_inside_title(text: str, left: str, candidate: re.Match[str]) -> bool:
    """Return whether `candidate` is inside a quoted title, as in: the film "Stop! Look Back"."""
    if candidate["closers"] or not (quotation := _OPEN_QUOTATION.search(left[-64:])):
        return False
    remainder = _QUOTATION_END.match(text, candidate.end())
    return remainder is not None and is_title_case(f"{quotation[1]} {remainder[0]}")


def _is_boundary(text: str, left: str, candidate: re.Match[str]) -> bool:
    """Return whether `candidate` ends a sentence. `left` is the sentence up to it."""
    terminator, end = candidate.span()
    word = left[left.rfind(" ") + 1 :].lstrip(_OPENING_PUNCTUATION)
    if text[terminator] != ".":
        if _is_inside_title(text, left, candidate):
            return False
        word += text[terminator]
    if word in _PREFIXES and not (word == "Dr" and _STREET_ADDRESS.search(left)):
        return False
    if len(left) < 9 and text[terminator] == "." and _ENUMERATOR.fullmatch(left):
        return False
    following = _NEXT_WORD.match(text, end)
    assert following is not None
    next_word, citation = following[1], candidate["citation"]
    initial = next_word[:1]
    if not initial or initial in "&./+=)?!" or (initial in "-–—" and text[terminator] != "."):
        return False
    if not word.isalnum() and text[terminator] == ".":
        if text[end - 1] != " " and not word.endswith(")"):
            return False  # A URL, an email address or a dotted identifier.
        word = _LAST_COMPONENT.split(word)[-1]
        if word in _PREFIXES:
            return False
    if text[end - 1] != " " and initial.isalpha() and not _PLAIN_WORD.fullmatch(next_word):
        return False
    is_letter = len(word) == 1 and word.isalpha()
    is_abbreviation = is_letter or word in _ABBREVIATIONS or _DOTTED_ABBREVIATION.fullmatch(word)
    takes_number = is_abbreviation or word.lower() in WORDS["number_abbreviations"]
    if citation and citation[0].isdigit() and not candidate["closers"]:
        if next_word == next_word.lower():
            return False
        if word[-1:].isdigit() or not word:  # A decimal, unless the context shows a citation.
            is_symbol = word[:1].isalpha() and is_sentence_starter(next_word)
            return is_symbol or bool(_YEAR.fullmatch(word) and next_word.istitle())
        if takes_number and "." not in word and word not in ("al", "Inc", "Ltd", "Corp", "etc"):
            return is_letter and _is_label(left)
    if initial.islower():
        return not is_abbreviation and _starts_in_lowercase(left, word, candidate, following)
    if text[end] in "([" and (is_abbreviation or candidate["closers"]):
        return is_sentence_starter(next_word)
    if initial.isdigit() or initial in "$€£#":
        return not takes_number or (is_letter and _is_label(left))
    if not is_abbreviation or _PARTICIPLE_PHRASE.match(text, end):
        return True
    if candidate["closers"] and starts_clause(text, end) and not word.isupper():
        return True
    if is_sentence_starter(next_word.replace("’", "'").partition("'")[0]):
        return text[end] not in '"“' or not is_letter  # A nickname: John F. "The Rock" Lam.
    if is_letter and _is_label(left):
        return True
    return _separates_clauses(text, left, word, following)


def _starts_in_lowercase(
    left: str, word: str, candidate: re.Match[str], following: re.Match[str]
) -> bool:
    """Return whether a lowercase word starts a sentence: "p53", "de Vere", or lowercase text."""
    if candidate["closers"] or candidate[0].startswith(("..", "…")):
        return False
    if left.lstrip(_OPENING_PUNCTUATION)[:1].islower():
        return not word.istitle() or len(word) > 4
    if not candidate[0].startswith("."):
        return False
    next_word = following[1].rstrip(".")
    is_symbol = not (next_word.replace("-", "").isalpha() and next_word.islower())
    is_name = next_word in WORDS["name_particles"] and next_word != "of"
    if is_name or next_word in ("he", "she", "it", "they") or len(word) > 6 or word.isdigit():
        return True
    return len(word) > 2 and (is_symbol or not next_word.isascii())


def _is_label(left: str) -> bool:
    """Return whether the letter that ends `left` follows a noun such as "vitamin" or "War"."""
    words = left.lower().split()[-5:-1]
    while words and (words[-1] in ("and", "or") or len(words[-1].rstrip(",")) == 1):
        words.pop()  # "vitamins A, C and D"
    return bool(words) and words[-1].lstrip(_OPENING_PUNCTUATION) in WORDS["label_nouns"]


def _separates_clauses(text: str, left: str, word: str, following: re.Match[str]) -> bool:
    """Return whether the abbreviation `word` has a complete main clause on each side."""
    next_word, next_start = following[1], following.start(1)
    if next_word in WORDS["institution_nouns"] or not starts_clause(text, next_start):
        return False
    if next_word.endswith(".") and next_word[:-1] not in _PREFIXES:
        return False
    clause = left if word == "etc" else _CLAUSE_SEPARATOR.split(left)[-1]
    words = clause.split()
    if len(words) < 3 or not WORDS["subordinators"].isdisjoint(clause.lower().split()):
        return False
    previous = words[-2]
    if word in ("St", "Dr"):  # A street, as in "on Main St.", or else a title.
        return bool(_STREET_ADDRESS.search(clause)) and has_main_verb(clause)
    if word.replace(".", "").isupper() and word not in _ABBREVIATIONS:  # It may be an initial.
        if "and" in words[-4:] or previous.endswith("."):
            return False
        # An initial precedes one surname. "Ada F. Voss" has one, and "Charles V." may have none.
        if previous[0].isupper() and word not in ("I", "V", "X"):
            return False
        if previous in _NAME_INTRODUCERS and not _FULL_NAME.match(text, next_start):
            return False
    return has_main_verb(clause)
