"""The types of a `Language`'s rule sets. `lang/en` has an instance of each."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

type Pattern = re.Pattern[str]
type Gender = Literal["feminine", "masculine"]


class ArgumentNames(NamedTuple):
    """What a comment can call a property's head or its tail."""

    class_names: Iterable[str]
    mention_types: Iterable[str]


@dataclass(frozen=True)
class NameRules:
    """The morphology and context of names. Words are in lower case unless stated otherwise."""

    definite_article: str
    genitive_preposition: str  # "University of Paris"
    plural_suffix: str
    adjective_suffixes: tuple[str, ...]  # of a term that only modifies the next term
    headline_verb_suffixes: tuple[str, ...]
    capitalized_function_words: frozenset[str]  # as written; they can continue a name
    abstract_noun: Pattern  # a whole word that can replace a term: "anxiety" for "anxiety disorder"
    headline: Pattern  # matches at the start of a sentence in title case
    # Both match next to a name that needs no other boundary test: at its start, and at its end.
    left_boundary: Pattern
    right_boundary: Pattern
    honorific: Pattern  # matches at the start of a name that follows an honorific
    initial: Pattern  # matches a person's initial and a space, at the end of the searched range
    # The words after a hyphen and a line break that leave the hyphen in the text.
    compound_ending: Pattern  # "Lyon-based"
    suspended_hyphen_conjunctions: frozenset[str]  # "pre- and post-war"

    @cached_property
    def article_prefix(self) -> str:
        return f"{self.definite_article} "

    @cached_property
    def capitalized_article_prefix(self) -> str:
        return self.article_prefix.capitalize()


@dataclass(frozen=True)
class PronounRules:
    """The patterns and words that link anaphors, which are pronouns and descriptions, to names."""

    # An anaphor is one of the groups `subject`, `object`, `possessive` and `description`.
    # A description has its head in the group `noun`.
    pronoun: Pattern  # any anaphor
    personal_pronoun: Pattern  # only those that refer to a person
    impersonal_anaphor: Pattern  # only the others
    pronoun_genders: Mapping[str, Gender]  # has each personal pronoun, in lower case
    noun_genders: Mapping[str, Gender]  # nouns and honorifics, in lower case
    first_name_genders: Mapping[str, Gender]
    description_types: Mapping[str, str]  # the mention type of each head noun
    general_nouns: frozenset[str]  # head nouns that can describe any entity of their type
    prepositions: frozenset[str]
    subject_prefix: Pattern  # matches all text before a name that opens its sentence
    # These three match at the end of a mention.
    possessive_suffix: Pattern
    predicate: Pattern  # shows that the mention is a subject
    definition: Pattern  # "is a Danish company"; has the group `phrase`
    transitive_verb: Pattern  # a whole word after which a name is a direct object
    relative: Pattern  # "her son", "has a son"; has the groups `noun` and `indefinite`
    # These three match all text between two mentions.
    apposition: Pattern  # a relative and its name
    coordination: Pattern  # a name and a possessive that refers to it: "Voss and her son"
    copula: Pattern  # a name and a possessive that cannot refer to it: "Voss is her mother"
    clause_boundary: Pattern  # after it, an object pronoun can refer to the previous subject
    non_person_cue: Pattern  # matches at the start of a name whose previous word excludes a person
    person_cues: frozenset[str]  # function words after which a one-word name may be a person's


@dataclass(frozen=True)
class ValueWords:
    """The words of dates and numbers, in addition to those of the language's CLDR locale."""

    magnitude_exponents: Mapping[str, int]  # "million": 6
    calendar_locale: str  # a second locale whose month and weekday names are accepted
    month_abbreviations: Mapping[str, int]  # those that CLDR lacks
    month_homographs: tuple[str, ...]  # words that are not months in lower case before a year
    bc_eras: tuple[str, ...]
    ad_eras: tuple[str, ...]
    false_bc_year: str  # a regular expression for text that only resembles a year with an era
    ordinal_suffixes: tuple[str, ...]
    date_prepositions: tuple[str, ...]  # "12th of March"
    range_words: tuple[str, ...]  # "480 to 412 BC"
    # These may follow a three-digit year. In "On June 9, 300 people marched", 300 is a count.
    words_after_short_year: tuple[str, ...]
