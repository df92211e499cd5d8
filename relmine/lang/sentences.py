"""Sentence boundary detection with sentencex, for a language that has no rules for it."""

import re

import sentencex

# "12", "3,4", "5–7", superscript digits, daggers, "[1]" and "[citation needed]".
CITATION_MARKS = r"""(?:
    \d{1,3}(?:(?:,\ ?|[-–])\d{1,3}){0,20} | [⁰¹²³⁴-⁹†‡][⁰¹²³⁴-⁹†‡,⁻–-]{0,40}
  | (?:\[[^\[\]\n]{1,30}\](?:,(?=\[)|:\ ?\d+)?){1,20} | \(\d{1,3}(?:[,–-]\ ?\d{1,3}){0,20}\)
)"""
_QUOTES = "\"'“”‘’„‚«»‹›"
# A terminator, then closing quotation marks or citation marks.
_TERMINATOR_SUFFIX = rf"""(?:
        (?<=[。！？])[”’]+
      | (?:[{_QUOTES}]++\)?|\ [»›](?!\w)|(?<=[^\W\d_]{{4}}\.){CITATION_MARKS})
        (?=\ +[{_QUOTES}]?\ ?(?P<initial>\S)|[,;.]|\ *(?:\n|$))
    )"""
_DECORATED_TERMINATORS = {
    terminator: re.compile(re.escape(terminator) + _TERMINATOR_SUFFIX, re.VERBOSE)
    for terminator in ".!?。！？"
}


def find_multilingual_starts(text: str, code: str) -> list[int]:
    """Return the start offset of each sentence of `text`, whose language code is `code`."""
    starts, offset = [], 0
    for line in _mask_quotes(text).split("\n"):
        if stripped := line.strip():
            start = offset + line.index(stripped[0])
            for sentence in _segment_line(stripped, code):
                starts.append(start)
                start += len(sentence)
        offset += len(line) + 1
    return starts


def _mask_quotes(text: str) -> str:
    """Hide quotation marks from sentencex, which never splits between a pair of them.

    It also pairs apostrophes and inch marks, and does not recognize citation marks.
    """
    for terminator, pattern in _DECORATED_TERMINATORS.items():
        if terminator in text:
            text = pattern.sub(_move_terminator, text)
    for quote in _QUOTES:
        if quote in text:
            text = text.replace(quote, "_")
    return text


def _move_terminator(match: re.Match[str]) -> str:
    """Move the terminator after its closing marks, or mask it if the sentence continues."""
    terminator, initial = match[0][0], match["initial"]
    is_boundary = terminator in "。！？" or (initial is not None and not initial.islower())
    return "_" * (len(match[0]) - 1) + (terminator if is_boundary else "_")


def _segment_line(line: str, code: str) -> list[str]:
    try:
        sentences: list[str] = sentencex.segment(code, line)
    except BaseException as error:
        # The splitter panics on a few rare characters. The line then stays one sentence.
        if type(error).__name__ != "PanicException":
            raise
        return [line]
    return sentences
