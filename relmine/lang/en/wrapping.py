"""Distinguish the line breaks of hard-wrapped prose from those after headings and list items."""

import re
from statistics import median_high

from relmine.lang.en.syntax import (
    PAST_VERB,
    WORDS,
    has_main_verb,
    is_sentence_starter,
    is_title_case,
    starts_clause,
)

_MIN_WIDTH = 20  # characters; a shorter line is no evidence of a wrap width
_MAX_WIDTH = 200
_TERMINATOR = r"[.!?…。！？।؟][\"'”’»」)\]]*"
_ENDS_SENTENCE = re.compile(rf"(?:{_TERMINATOR}(?:(?<=\D\.)[\d,–-]+|(?:\[\w+\])+)?|:)$")
_HAS_SENTENCE_END = re.compile(rf"{_TERMINATOR}(?<!\b[A-Z]\.)(?: |$)|[。！？]")
_LIST_ITEM = re.compile(r"(?:[-*•·▪◦‣]|#+|\d{1,2}[.)]|\(?[a-z]\)) |\W*$")
_LOWERCASE_BLOCK = re.compile(r"by [^\Wa-z]|https?://|www\.|[a-z]\) |[a-z][A-Z]")
_FIELD = re.compile(r"(?:[A-Z][\w-]* ){0,2}[A-Z][\w-]*: |https?://\S*$|www\.\S*$")
_BYLINE = re.compile(
    r"(?i:(?:(?:written|posted|edited|reported|story|photo|words) )?by:?) [^\Wa-z]"
)
_FIRST_WORD = re.compile(r"[^ \u2e80-\ud7ff]*")  # CJK text wraps between any two characters.
_PAST_VERB = re.compile(PAST_VERB)
_PAST_TENSE_CLAUSE = re.compile(rf"[A-Z]\w* (?:was|were|had|has|is|{PAST_VERB}) ")
_SUBJECT_AND_VERB = re.compile(r"(?:[A-Z]\S* )+[a-z]+s")
# A line that ends in one of these words is incomplete.
_CONNECTORS = WORDS["prepositions"].union(
    *(WORDS[name] for name in ("determiners", "conjunctions", "auxiliaries")),
    (f"{word}." for word in WORDS["prefix_abbreviations"]),
)


def unwrap_lines(text: str) -> str:
    """Replace each line break inside a sentence with a space. Offsets do not change.

    >>> unwrap_lines("News\\nNorva was founded by\\nAda Voss.")
    'News\\nNorva was founded by Ada Voss.'
    """
    raw_lines = text.split("\n")
    lines = [line.strip(" >") for line in raw_lines]
    # A line that is followed by a lowercase word is evidence of the wrap width.
    evidence = [
        index
        for index, next_line in enumerate(lines[1:])
        if next_line[:1].islower() and lines[index] and not _LOWERCASE_BLOCK.match(next_line)
    ]
    widths = [len(lines[index]) for index in evidence]
    widths = [width for width in widths if _MIN_WIDTH <= width <= _MAX_WIDTH]
    separators = _choose_separators(lines, set(evidence), median_high(widths or [0]))
    return "".join(map(str.__add__, raw_lines, separators, strict=True))


def _choose_separators(lines: list[str], before_lowercase: set[int], width: int) -> list[str]:
    """Return the separator after each line. `width` is the wrap width, or 0 if it is unknown."""
    separators = ["\n"] * (len(lines) - 1) + [""]
    terminated = False  # whether the next line belongs to a sentence that reaches a terminator
    for index in range(len(lines) - 2, -1, -1):
        line, next_line = lines[index], lines[index + 1]
        if not (line and next_line):
            terminated = False
            continue
        terminated = terminated or _is_terminated(next_line)
        if index in before_lowercase:
            # Without a terminator, short or lowercase lines are a list.
            is_joined = line[0] != "#" and line[-1] not in "=*_"
            is_joined = is_joined and (terminated or (len(line) > 30 and not line.islower()))
        else:
            is_joined = terminated and _is_continued(lines, index, width)
        if is_joined:
            separators[index] = " "
        else:
            terminated = False
    return separators


def _is_terminated(line: str) -> bool:
    return line.endswith(".") or bool(
        _ENDS_SENTENCE.search(line[-12:]) or _HAS_SENTENCE_END.search(line)
    )


def _is_full(line: str, next_line: str, width: int, tolerance: float = 0.85) -> bool:
    """Return whether the first word of `next_line` would not have fitted on `line`."""
    word = _FIRST_WORD.match(next_line)
    length = len(line) + 1 + (word.end() if word else 0)
    return length >= tolerance * max(width, len(next_line)) and len(line) <= _MAX_WIDTH


def _is_continued(lines: list[str], index: int, width: int) -> bool:
    """Return whether the sentence at the end of `lines[index]` may continue on the next line."""
    line, next_line = lines[index], lines[index + 1]
    if line[-1] in ".!?" and line.rpartition(" ")[2] not in _CONNECTORS:
        # The sentence splitter decides whether the last word of a full line is an abbreviation.
        if len(line) > _MAX_WIDTH or not _is_full(line, next_line, width):
            return False
        return not _LIST_ITEM.match(next_line) and (width > 0 or not starts_clause(next_line))
    if line[0] == "#" or _LIST_ITEM.match(next_line) or _LIST_ITEM.fullmatch(line):
        return False
    first_word, last_word = next_line.partition(" ")[0], line.rpartition(" ")[2]
    opens_clause = starts_clause(next_line.lstrip('"“'))
    if first_word != "I" and is_sentence_starter(first_word.rstrip(",")):
        # "The Times" can continue a sentence, and "The firm" cannot.
        is_name = next_line[len(first_word) + 1 :][:1].isupper() and last_word.islower()
        if not is_name or (opens_clause and not _is_incomplete(line)):
            return False
    if _is_incomplete(line):  # "Sign in" is a menu item.
        return not (opens_clause and last_word in ("in", "on") and line.count(" ") == 1)
    if first_word == "by":
        return not _is_byline(next_line)
    if not opens_clause and (_PAST_VERB.fullmatch(last_word) or _SUBJECT_AND_VERB.fullmatch(line)):
        return True
    if _is_byline(line) or _is_byline(next_line):
        return False
    # The line is prose if it continues a sentence or contains the end of one.
    follows_open_line = index > 0 and _is_incomplete(lines[index - 1])
    if line[0].islower() or follows_open_line or _HAS_SENTENCE_END.search(line):
        return _is_full(line, next_line, 0, tolerance=0.75)
    if _FIELD.match(next_line):
        return False
    if width and _is_full(line, next_line, width) and len(line) < 1.3 * width:
        return not opens_clause or (_is_full(line, next_line, width, 1) and _is_like_prose(line))
    if len(line) > 120 or not _is_full(line, next_line, 0):
        return False
    if opens_clause:
        return len(line) >= 60 and _is_like_prose(line)
    is_noun_phrase = line.startswith(("A ", "An ", "The ")) and last_word[0].isupper()
    if is_title_case(line) or (is_noun_phrase and len(line) < 60):
        return has_main_verb(line)
    return not _is_headline_list(lines, index)


def _is_headline_list(lines: list[str], index: int) -> bool:
    """Return whether `lines[index]` is one of three consecutive short, capitalized lines."""
    flags = [line[:1].isupper() and len(line) < 60 for line in lines[max(index - 1, 0) : index + 3]]
    return (all(flags[:3]) and len(flags) > 2) or (len(flags) > 3 and all(flags[1:]))


def _is_incomplete(line: str) -> bool:
    return line.rpartition(" ")[2] in _CONNECTORS or line.endswith(tuple(",-‐\xad/("))


def _is_like_prose(line: str) -> bool:
    """Return whether `line` reads as the start of a sentence rather than as a heading."""
    if "," in line or line.startswith(("The ", "In ", "After ", "When ")):
        return not is_title_case(line) or "," in line
    return _PAST_TENSE_CLAUSE.search(line) is not None


def _is_byline(line: str) -> bool:
    match = _BYLINE.match(line)
    return match is not None and not _is_terminated(line) and is_title_case(line[match.end() - 1 :])
