"""The parts of a name as a text writes it, and the form of it that users see."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from relmine.data.mention_types import LOCATION, PERSON
from relmine.lang.language import Language
from relmine.linking.abbreviations import is_abbreviation_of
from relmine.linking.matcher import normalize_name

_MAX_ACRONYM_LENGTH = 4  # letters; a longer upper-case person or location is not an acronym
_WORD = re.compile(r"[^\s.,]+")
_DEFINED_ALIAS = re.compile(r" ?\((?:the )?[\"“'‘]?([^\W\d_a-z][\w&.-]{1,20})[\"”'’]?[),;]")


class NameParts(NamedTuple):
    words: tuple[str, ...]  # as written, without periods, an article or the two parts below
    suffix: str  # a legal or generation suffix, in lower case and without punctuation
    nickname: str


@lru_cache(10_000)
def split_name(name: str, language: Language) -> NameParts:
    """Return the parts of `name`.

    >>> from relmine.lang.language import get_language
    >>> split_name('Edward J. "Ed" Voss, Jr.', get_language("en"))
    NameParts(words=('Edward', 'J', 'Voss'), suffix='jr', nickname='Ed')
    """
    grammar, suffix = language.name_grammar, ""
    name = normalize_name(name).removeprefix(language.name_rules.capitalized_article_prefix)
    nickname = grammar.nickname.search(name)
    name = grammar.nickname.sub("", name).removeprefix(language.name_rules.article_prefix)
    for pattern in (grammar.legal_suffix, grammar.generation_suffix):
        if (match := pattern.search(name)) and match.end() == len(name):
            name, suffix = name[: match.start()], "".join(filter(str.isalnum, match[0])).lower()
    return NameParts(tuple(_WORD.findall(name)), suffix, nickname["nickname"] if nickname else "")


def find_defined_alias(text: str, start: int, end: int) -> str | None:
    """Return the abbreviation that follows a name in parentheses."""
    match = _DEFINED_ALIAS.match(text, end)
    is_shorter = match and len(match[1]) < end - start
    return (
        match[1] if match and is_shorter and is_abbreviation_of(match[1], text[start:end]) else None
    )


def format_nil_key(spellings: Iterable[str], name_type: str | None, language: Language) -> str:
    """Return the first of a name's `spellings` in mixed case, without its nickname.

    >>> from relmine.lang.language import get_language
    >>> [format_nil_key([name], "location", get_language("en")) for name in ("ISLE OF MAN", "USA")]
    ['Isle of Man', 'USA']
    """
    name = " ".join(min(spellings, key=str.isupper).split())
    if name_type == PERSON:
        name = language.name_grammar.nickname.sub("", name)
    is_acronym = " " not in name and sum(map(str.isalpha, name)) <= _MAX_ACRONYM_LENGTH
    if name_type not in (PERSON, LOCATION) or is_acronym or not name.isupper():
        return name
    first_word, *words = name.title().split()
    words = [
        word.lower() if word.lower() in language.function_words else word for word in words[:-1]
    ] + words[-1:]
    return " ".join([first_word, *words])
