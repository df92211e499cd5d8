"""Orthographic variants of proper names and symbols."""

import re
import unicodedata
from collections.abc import Sequence

from relmine.lang.language import Language

_QUALIFIER = re.compile(r" \([^()]+\)$")
_PLAIN_NAME = re.compile(r"[A-Za-z ]+")
_GREEK_LETTERS = {"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "kappa": "κ"}
_SYMBOL = re.compile(
    rf"([A-Z][A-Za-z]{{0,4}}[A-Z])[- ]?(\d\w{{0,3}}|{'|'.join(_GREEK_LETTERS)}|[αβγδκ])"
)
_INNER_HYPHEN = re.compile(r"(?<=[^\W\d_])-(?=[^\W\d_])")
_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")


def strip_qualifier(name: str) -> str:
    """Return `name` without a final parenthesized qualifier.

    >>> strip_qualifier("Paris (Texas)")
    'Paris'
    """
    return _QUALIFIER.sub("", name) if name.endswith(")") else name


def get_core_words(name: str, language: Language) -> list[str]:
    """Return the lower-case words of `name` without its qualifier or company suffix.

    >>> from relmine.lang.language import get_language
    >>> get_core_words("Blue River, Inc. (retailer)", get_language("en"))
    ['blue', 'river']
    """
    name = strip_qualifier(name)
    forms = [name, *sorted(generate_variants(name, language))]
    return min((form.lower().split() for form in forms), key=len)


def recase_name(name: str) -> str:
    """Return an upper-case `name` in title case, and any other unchanged.

    >>> recase_name("SELA O'HARA"), recase_name("Sela McKay")
    ("Sela O'Hara", 'Sela McKay')
    """
    return name.title() if name.isupper() else name


def is_mostly_upper_case(names: Sequence[str]) -> bool:
    """Return whether upper case is the KB's convention, so that it does not mark an acronym."""
    return 2 * sum(map(str.isupper, names)) > len(names)


def generate_variants(name: str, language: Language) -> set[str]:
    """Return the other spellings of `name`.

    >>> from relmine.lang.language import get_language
    >>> english = get_language("en")
    >>> [sorted(generate_variants(name, english)) for name in ("Norva, Inc.", "IL-6", "J. K. Voß")]
    [['Norva'], ['IL 6', 'IL6'], ['J.K. Voß']]
    """
    forms = {name}
    prefix, _, last_word = name.rpartition(" ")
    if prefix and last_word.rstrip(".") in language.company_suffixes:
        forms.add(prefix.removesuffix(" &").rstrip(","))
    elif name.count(", ") == 1 and name.partition(", ")[2][:1].isupper():
        forms.add(name.partition(", ")[0])  # "Austin, Texas"
    rules = language.name_rules
    if name.startswith(rules.capitalized_article_prefix):
        remainder = name.removeprefix(rules.capitalized_article_prefix)
        if " " in remainder or name.endswith(rules.plural_suffix):
            forms.add(rules.article_prefix + remainder)
    elif _PLAIN_NAME.fullmatch(name):
        return forms - {name}
    if symbol := _SYMBOL.fullmatch(name):
        suffixes = next((pair for pair in _GREEK_LETTERS.items() if symbol[2] in pair), [symbol[2]])
        forms |= {
            symbol[1] + separator + suffix for separator in ("", "-", " ") for suffix in suffixes
        }
    if "-" in name:
        forms |= {_INNER_HYPHEN.sub(" ", form) for form in forms}
    if language.ampersand_word and " & " in name:
        forms |= {form.replace(" & ", f" {language.ampersand_word} ") for form in forms}
    if ". " in name:
        forms.add(re.sub(r"(?<=\b[A-Z]\.) (?=[A-Z]\.)", "", name))
    if not name.isascii():
        forms |= {_ACCENT.sub("", unicodedata.normalize("NFD", form)) for form in forms}
    return {unicodedata.normalize("NFC", form) for form in forms if len(form) > 1} - {name}
