"""The type of the rules for the boundaries, types and short forms of tagged names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from relmine.lang.rules import Pattern


class TypeCue(NamedTuple):
    """A context that shows a name's type. See `NameGrammar` for left and right patterns."""

    left: Pattern | None
    right: Pattern | None
    type: str
    overridden_types: frozenset[str | None]  # the tagger's types that the cue replaces
    needs_lone_word: bool = False  # whether the name must be one word, and in no longer name


@dataclass(frozen=True)
class NameGrammar:
    """A "left" pattern ends with `\\Z`, and is searched for in the text before a name.

    A "right" pattern matches at the end of a name. Words are as written.
    """

    legal_suffix: Pattern  # right: ", Inc."
    name_separator: Pattern  # the text between a complete name and the next one in one span
    generation_suffix: Pattern  # right: " Jr."
    nickname: Pattern  # right of a first name; has the group `nickname`
    person_separator: Pattern  # the entire text between two parts of one person's name
    initials: Pattern  # left of a person's name
    name_prefix: Pattern  # left of any name: "St. ", "San "
    hyphenated_prefix: Pattern  # left of any name: "Saint-"
    hyphenated_suffix: Pattern  # right of any name: "-Packard"
    abbreviated_ending: Pattern  # left of a period that belongs to the name
    excess_prefix: Pattern  # matches the start of a span that is not part of its name
    excess_suffix: Pattern  # left of the end of a span, and not part of its name
    possessive: Pattern  # left of the end of a span
    honorific: Pattern  # matches the start of a span that is a person, whatever its type
    job_titles: frozenset[str]  # in addition to `Language.titles`
    noble_titles: frozenset[str]  # these stay in a name with one other word: "Queen Victoria"
    head_noun_types: Mapping[str, str]  # the type of a name with this head noun: "University"
    country_abbreviations: frozenset[str]
    type_cues: Sequence[TypeCue]
    alias_cue: Pattern  # occurs between two names of one entity in a sentence
    relative_cue: Pattern  # left of a person who is introduced as the relative of another
    non_person_cue: Pattern  # left of a one-word name that is not a surname
