"""Linking the abbreviations that a document defines: `long form (LF)`."""

import re

from relmine.lang.rules import NameRules
from relmine.linking.passage import Link, Passage

_MAX_LONG_FORM_LENGTH = 120  # characters


def is_abbreviation_of(short_form: str, long_form: str) -> bool:
    """Return whether `short_form` has the initial of `long_form`, and is a subsequence of it.

    >>> is_abbreviation_of("TdP", "torsade de pointes"), is_abbreviation_of("USA", "Boston")
    (True, False)
    """
    letters = [character for character in short_form.lower() if character.isalnum()]
    remaining = iter(long_form.lower())
    return letters[0] == long_form[0].lower() and all(letter in remaining for letter in letters)


def find_abbreviation_definitions(text: str, rules: NameRules) -> dict[str, int]:
    """Return each abbreviation that `text` defines, with the end offset of its long form."""
    definitions: dict[str, int] = {}
    pattern = rf"\(([A-Za-z][\w-]{{0,8}}[A-Z\d](?:{re.escape(rules.plural_suffix)})?)[);,]"
    for match in re.finditer(pattern, text):
        short_form, start = match[1], max(match.start() - _MAX_LONG_FORM_LENGTH, 0)
        before = text[start : match.start()].rstrip()
        words = re.split(r"[\s/-]+", before)[-2 * len(short_form) :]
        long_forms = (" ".join(words[index:]) for index, word in enumerate(words) if word)
        if any(_is_long_form(short_form, long_form, rules) for long_form in long_forms):
            definitions.setdefault(short_form, start + len(before))
    return definitions


def link_abbreviations(
    passage: Passage, definitions: dict[str, int], rules: NameRules
) -> list[Link]:
    """Return a link for every occurrence of an abbreviation whose long form is linked."""
    text, links_by_end = passage.text, {link.end: link for link in passage.links}
    entities = {}
    for short_form, end in definitions.items():
        if link := links_by_end.get(end):
            name = text[link.start : link.end].removeprefix(rules.capitalized_article_prefix)
            # The linked name has to be the entire long form, not only its last words.
            if _is_long_form(short_form, name.removeprefix(rules.article_prefix), rules):
                entities[short_form.removesuffix(rules.plural_suffix)] = link.entity
    if not entities:
        return []
    pattern = rf"({'|'.join(map(re.escape, entities))})(?:{re.escape(rules.plural_suffix)})?\b"
    return [
        Link(*match.span(), entities[match[1]], "abbreviation")
        for match in re.finditer(pattern, text)
        if not text[match.start() - 1 : match.start()].isalnum()
    ]


def _is_long_form(short_form: str, name: str, rules: NameRules) -> bool:
    singular = short_form.removesuffix(rules.plural_suffix)
    return len(short_form) < len(name) and is_abbreviation_of(singular, name)
