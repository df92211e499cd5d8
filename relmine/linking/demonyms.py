"""Demonyms, which refer to a place or to its language."""

import re

from relmine.data.mention_types import LOCATION, OTHER
from relmine.lang.language import Language
from relmine.linking.lexicon import Lexicon
from relmine.linking.matcher import Matcher, fold_name
from relmine.linking.passage import Link, Passage
from relmine.linking.surface_forms import SurfaceForm

_CONTEXT_LENGTH = 60  # characters before a demonym that are searched for a language marker


def classify_demonym_sense(
    passage: Passage, start: int, end: int, language: Language
) -> str | None:
    """Return "place" for "a French poet", "language" for "written in French", or None."""
    text = passage.text
    next_word, previous_word = passage.get_next_word(end)[0], passage.get_previous_word(start)[0]
    if next_word in language.language_nouns or text[end : end + 1] == ":":
        return "language"
    if text[end : end + 1] == "-" and next_word not in language.demonym_suffixes:
        return None
    is_noun = next_word and not (passage.is_tagged and next_word.isdigit())
    if is_noun and next_word not in language.function_words:
        return "place"
    before = text[max(start - _CONTEXT_LENGTH, passage.get_sentence_start(start)) : start]
    if previous_word.lower() in language.language_cues or any(
        marker in before for marker in language.language_markers
    ):
        return "language"
    return "place" if previous_word in language.copulas and not next_word else None


class DemonymLinker:
    """Links the demonyms of a tagged passage, whether or not the KB has their places."""

    def __init__(self, lexicon: Lexicon, matcher: Matcher[SurfaceForm]) -> None:
        self._lexicon, self._language, self._matcher = lexicon, lexicon.language, matcher
        demonyms = sorted(lexicon.language.demonyms, key=len, reverse=True)
        self._pattern = re.compile(rf"\b(?:{'|'.join(map(re.escape, demonyms)) or '(?!)'})\b")

    def find_demonyms(self, text: str) -> list[tuple[int, int]]:
        return [match.span() for match in self._pattern.finditer(text)]

    def has_only_demonyms(self, name: str) -> bool:
        """Return whether `name` is one demonym or several, as in "Chinese American"."""
        return not self._pattern.sub("", name).strip(" -")

    def link_demonym(self, passage: Passage, start: int, end: int) -> Link | None:
        """Link to the KB's place, to a KB entity with that name, or else to a NIL entity."""
        demonym, lexicon = passage.text[start:end], self._lexicon
        if fold_name(demonym) in lexicon.blocked_names:
            return None
        sense = classify_demonym_sense(passage, start, end, self._language)
        previous_word = passage.get_previous_word(start)[0]
        follows_verb = (
            previous_word.islower() and previous_word not in self._language.function_words
        )
        if sense == "language" or (sense is None and follows_verb):  # "She studied English."
            return Link(start, end, demonym, "tagged", OTHER)
        entity: int | str = self._language.demonyms[demonym][0]
        if form := self._matcher.get_value(demonym):
            if form.demonym_entity is not None:
                entity = form.demonym_entity
            elif len(form.entities) == 1 and not lexicon.is_open_domain:
                entity = form.entities[0]
        return Link(start, end, entity, "demonym", LOCATION)
