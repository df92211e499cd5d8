"""The `Language` base class, the registry of its subclasses, and `get_language`."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from relmine.data.registry import Registry, get_registrations
from relmine.lang.en import wrapping
from relmine.lang.en.name_grammar import NAME_GRAMMAR
from relmine.lang.en.names import NAME_RULES
from relmine.lang.en.pronouns import PRONOUN_RULES
from relmine.lang.en.values import VALUE_WORDS
from relmine.lang.name_grammar import NameGrammar
from relmine.lang.rules import ArgumentNames, NameRules, Pattern, PronounRules, ValueWords
from relmine.lang.sentences import find_multilingual_starts
from relmine.lang.values import ValueParser, parse_locale

languages: Registry[type[Language]] = Registry(
    "languages",
    "language",
    {
        "de": "relmine.lang.de:German",
        "en": "relmine.lang.en.language:English",
        "lb": "relmine.lang.de:German",
    },
    base_class="relmine.lang.language:Language",
)


class Language:
    """The rules for a language that has no module. A subclass overrides any of them.

    The word lists are empty, so the linker relies on corpus statistics. `name_rules`,
    `name_grammar`, `value_words`, `pronoun_pattern` and `unwrap_lines` default to those of English.
    """

    capitals_mark_names: bool = True  # false if common nouns are capitalized too
    function_words: frozenset[str] = frozenset()  # lower case
    sentence_openers: frozenset[str] = frozenset()  # lower case; see `is_sentence_opener`
    titles: frozenset[str] = frozenset()  # as written; next to a name, but not part of it
    company_suffixes: frozenset[str] = frozenset()  # as written; upper case matches too
    institution_nouns: frozenset[str] = frozenset()  # as written: "University" of Paris
    generic_nouns: frozenset[str] = frozenset()  # as written; never in a person's name
    name_particle: Pattern | None = None  # matches at the end of a name that it continues
    ampersand_word: str | None = None  # replaces "&" in a name
    name_rules: NameRules = NAME_RULES
    name_grammar: NameGrammar = NAME_GRAMMAR  # for the spans of a tagger

    demonyms: Mapping[str, Sequence[str]] = {}  # the names that a KB may have for each one's place
    demonym_suffixes: frozenset[str] = frozenset()  # these keep the place's sense: French-"born"
    copulas: frozenset[str] = frozenset()  # a final demonym means the place after these
    language_cues: frozenset[str] = frozenset()  # a demonym means the language after these,
    language_nouns: frozenset[str] = frozenset()  # before these,
    language_markers: frozenset[str] = frozenset()  # and shortly after these substrings

    pronoun_rules: PronounRules | None = None  # None links no pronoun
    pronouns: frozenset[str] = frozenset()  # lower case; every word that cannot be an entity's name
    participant_pronouns: frozenset[str] = frozenset()  # lower case; the first and second person
    value_words: ValueWords = VALUE_WORDS

    def __init__(self, lang: str) -> None:
        """`lang` is a CLDR locale, such as "en" or "pt-BR"."""
        self.code, self.locale = _get_primary_subtag(lang), parse_locale(lang)
        self.company_suffixes |= {suffix.upper() for suffix in self.company_suffixes}

    @cached_property
    def value_parser(self) -> ValueParser:
        return ValueParser(self.locale, self.value_words)

    @property
    def pronoun_pattern(self) -> Pattern:
        """Matches a pronoun at the start of a sentence."""
        return (self.pronoun_rules or PRONOUN_RULES).pronoun

    @property
    def detects_hedges(self) -> bool:
        """Whether `is_hedged` is overridden. If not, callers need not prepare its arguments."""
        return type(self).is_hedged is not Language.is_hedged

    @staticmethod
    def unwrap_lines(text: str) -> str:
        """Replace each line break inside a sentence with a space. Offsets must not change."""
        return wrapping.unwrap_lines(text)

    def find_sentence_starts(self, text: str) -> list[int]:
        """Return the start offset of each sentence. A line break always ends a sentence."""
        return find_multilingual_starts(text, self.code)

    def is_sentence_opener(self, word: str) -> bool:
        """Return whether the lower-case `word` often starts a sentence directly before a name."""
        return word in self.sentence_openers

    def is_title(self, word: str) -> bool:
        """Return whether `word`, which is next to a tagged name, is a person's title."""
        return word in self.titles or word in self.name_grammar.job_titles

    def inflect_noun(self, noun: str) -> set[str]:
        """Return the other forms of a lower-case common noun, which may have several words."""
        return set()

    def is_plural(self, noun: str) -> bool:
        """Return whether the lower-case `noun` has a plural ending."""
        return False

    def replace_anaphor(self, text: str, start: int, end: int, name: str) -> str | None:
        """Return the form of `name` that replaces `text[start:end]`, if that is an anaphor."""
        match = self.pronoun_rules and self.pronoun_rules.pronoun.match(text, start)
        return name if match and match.end() == end else None

    def list_label_wordings(self, label: str) -> list[str]:
        """Return sentences with {head} and {tail} for a relation's `label`, the likeliest first."""
        return [f"{{head}} {label} {{tail}}.", f"{{head}}, {label}: {{tail}}."]

    def list_context_wordings(self, between: str) -> list[str]:
        """Return sentences from the text `between` two mentions. The earlier one is {head}."""
        words = between.split()
        is_phrase = 0 < len(words) <= 4 and "".join(words).isalpha() and between.islower()
        return [" ".join(["{head}", *words, "{tail}."])] if is_phrase else []

    def classify_class_name(self, name: str) -> frozenset[str]:
        """Return the mention types of the instances of an ontology's class, by its `name`."""
        return frozenset()

    def is_basic_class(self, name: str) -> bool:
        """Return whether `name` is the usual word for a mention type, as "Person" is."""
        return False

    def rewrite_comment(self, comment: str, head: ArgumentNames, tail: ArgumentNames) -> str | None:
        """Return a property's `comment` as a sentence with {head} and {tail}, or None."""
        return None

    def is_hedged(self, text: str, span: Sequence[int]) -> bool:
        """Return whether `text` denies or hedges a relation between two mentions.

        `span` is the head's start and end, then the tail's.
        """
        return False

    def find_hedge_cue(self, text: str, span: Sequence[int]) -> str | None:
        """Return the words that make `is_hedged` true, if they are known. `explain` shows them."""
        return None


def get_language(lang: str) -> Language:
    """Return the cached `Language` for a code. Raise `RelmineError` if `lang` is not a locale.

    >>> get_language("de-CH").capitals_mark_names, type(get_language("fr")).__name__
    (False, 'Language')
    """
    # The registered class is part of the cache key, so a later registration takes effect.
    code = _get_primary_subtag(lang)
    return _create_language(lang, code, get_registrations().get((languages.group, code)))


@cache
def _create_language(lang: str, code: str, registered_class: object) -> Language:
    return (languages.get(code) if code in languages else Language)(lang)


def has_plugin(lang: str) -> bool:
    """Return whether a plug-in provides the rules for `lang`."""
    return not type(get_language(lang)).__module__.startswith("relmine.")


def require_language(lang: str) -> None:
    """Raise `RelmineError` unless `lang` has its own rules, built in or from a plug-in."""
    languages.check(_get_primary_subtag(lang))


def _get_primary_subtag(lang: str) -> str:
    return lang.lower().replace("_", "-").partition("-")[0]
