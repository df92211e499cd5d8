"""The `Language` subclass for English."""

import re
import tomllib
from collections.abc import Sequence
from importlib.resources import files

from relmine.lang.en import class_nouns, inflection, sentences, wordings
from relmine.lang.en.names import NAME_PARTICLE
from relmine.lang.en.pronouns import PRONOUN_RULES
from relmine.lang.language import Language
from relmine.lang.rules import ArgumentNames

_LEXICON = tomllib.loads(files(__package__).joinpath("lexicon.toml").read_text("utf-8"))
_DERIVED_WORD = re.compile(r"[a-z]{4,}(?:ly|ing|ed)")  # an adverb or a participle


def _get_words(list_name: str) -> frozenset[str]:
    return frozenset(_LEXICON[list_name].split())


class English(Language):
    function_words = _get_words("function_words")
    sentence_openers = _get_words("sentence_openers")
    titles = _get_words("titles")
    company_suffixes = _get_words("company_suffixes")
    institution_nouns = _get_words("institution_nouns")
    generic_nouns = _get_words("generic_nouns")
    name_particle = NAME_PARTICLE
    ampersand_word = "and"

    demonyms = _LEXICON["demonyms"]
    demonym_suffixes = frozenset({"born"})
    copulas = frozenset({"is", "was"})
    language_cues = _get_words("language_cues")
    language_nouns = _get_words("language_nouns")
    language_markers = frozenset({"language"})

    pronoun_rules = PRONOUN_RULES
    participant_pronouns = _get_words("participant_pronouns")
    pronouns = participant_pronouns | _get_words("third_person_pronouns")

    def find_sentence_starts(self, text: str) -> list[int]:
        return sentences.find_sentence_starts(text)

    def is_sentence_opener(self, word: str) -> bool:
        return word in self.sentence_openers or bool(_DERIVED_WORD.fullmatch(word))

    def inflect_noun(self, noun: str) -> set[str]:
        return inflection.inflect_noun(noun)

    def is_plural(self, noun: str) -> bool:
        return inflection.is_plural(noun)

    def replace_anaphor(self, text: str, start: int, end: int, name: str) -> str | None:
        match = PRONOUN_RULES.pronoun.match(text, start)
        if not (match and match.end() == end):
            return None
        return f"{name}'s" if match["possessive"] else name

    def list_label_wordings(self, label: str) -> list[str]:
        return wordings.list_label_wordings(label)

    def list_context_wordings(self, between: str) -> list[str]:
        return wordings.list_context_wordings(between)

    def classify_class_name(self, name: str) -> frozenset[str]:
        return class_nouns.classify_class_name(name)

    def is_basic_class(self, name: str) -> bool:
        return class_nouns.is_basic_name(name)

    def rewrite_comment(self, comment: str, head: ArgumentNames, tail: ArgumentNames) -> str | None:
        from relmine.lang.en import comments  # Only an ontology needs it.

        return comments.rewrite_comment(comment, head, tail)

    def is_hedged(self, text: str, span: Sequence[int]) -> bool:
        from relmine.lang.en import hedges  # It is slow to import, and `align` does not need it.

        return hedges.is_hedged(text, span)

    def find_hedge_cue(self, text: str, span: Sequence[int]) -> str | None:
        from relmine.lang.en import hedges

        return hedges.find_hedge_cue(text, span)
