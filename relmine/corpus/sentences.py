"""Whitespace normalization and sentence splitting, with offsets into the original text."""

import re

from relmine.data.records import Document
from relmine.lang.language import get_language

_WHITESPACE = [
    *((space, " ") for space in "\r\t\xa0\u2002\u2003\u2007\u2009\u200a\u202f\u3000"),
    *((line_break, "\n") for line_break in "\v\f\x85\u2028\u2029"),
]
_ASCII_WHITESPACE = [pair for pair in _WHITESPACE if pair[0].isascii()]

# Encoded binary data: a data URI, or a long base64 run on one line or wrapped as in MIME.
ENCODED_DATA = re.compile(
    r"""data:[\w/+.;=-]{0,100};base64,[A-Za-z0-9+/%]*+(?:\s{1,9}+[A-Za-z0-9+/]{40,}+)*+
        (?:\s{1,9}+[A-Za-z0-9+/]++(?=[=)"']))?=*
      | (?<![A-Za-z0-9+/])(?:[A-Za-z0-9+/]{200,}+|(?:[A-Za-z0-9+/]{60,}+\ ?\n){3,}+
        (?:[A-Za-z0-9+/]++(?=[=\n]|\ \n|$))?)=*""",
    re.VERBOSE,
)
PLACEHOLDER = "\ufffc"  # OBJECT REPLACEMENT CHARACTER
_PLACEHOLDER_RUN = re.compile(f"({PLACEHOLDER}+)")


def flatten_text(document: Document, lang: str = "en") -> str:
    """Return the text at the same offsets, with plain spaces and line breaks only between blocks.

    Encoded binary data is replaced with placeholders, so that it contains no mentions.
    """
    text = re.sub(r"\r(?!\n)", "\n", document.text) if "\r" in document.text else document.text
    # Searching for one character is far faster than for a class.
    for character, replacement in _ASCII_WHITESPACE if text.isascii() else _WHITESPACE:
        if character in text:
            text = text.replace(character, replacement)
    if _may_have_encoded_data(text):
        text = ENCODED_DATA.sub(lambda match: PLACEHOLDER * len(match[0]), text)
    return get_language(lang).unwrap_lines(text) if document.wrapped and "\n" in text else text


def _may_have_encoded_data(text: str) -> bool:
    """Sample `text` for a long ASCII run with few spaces, which is cheaper than `ENCODED_DATA`."""
    for offset in range(0, len(text) - 128, 1024):
        if text.count(" ", offset, offset + 128) < 3 and text[offset : offset + 128].isascii():
            return True
    return ";" in text and ";base64," in text


def count_embedded_objects(flat_text: str) -> int:
    """Return the number of runs of encoded binary data that were replaced with placeholders."""
    return len(_PLACEHOLDER_RUN.findall(flat_text)) if PLACEHOLDER in flat_text else 0


def get_sentence_starts(document: Document, flat_text: str, lang: str) -> list[int]:
    """Return the sentence starts that `document` provides, or else those of `flat_text`."""
    if document.sentences is None:
        return split_sentence_starts(flat_text, lang)
    return sorted({0, *document.sentences})


def split_sentence_starts(flat_text: str, lang: str) -> list[int]:
    """Return the start offset of each sentence. A run of placeholders is a separate sentence."""
    starts: list[int] = []
    offset = 0
    for part in _PLACEHOLDER_RUN.split(flat_text) if PLACEHOLDER in flat_text else [flat_text]:
        if part.startswith(PLACEHOLDER):
            starts.append(offset)
        else:
            part_starts = get_language(lang).find_sentence_starts(part)
            starts += [offset + start for start in part_starts] if offset else part_starts
        offset += len(part)
    return starts
