"""The type, gender and head nouns of a candidate antecedent, from its name and its context."""

import re

from relmine.data.mention_types import LOCATION, NAME_TYPES, PERSON
from relmine.lang.rules import Gender, PronounRules
from relmine.linking.coreference import SurnameResolver
from relmine.linking.lexicon import Lexicon
from relmine.linking.passage import Link, Passage
from relmine.linking.salience import Referent
from relmine.linking.variants import strip_qualifier

_MAX_TITLE_WORD_COUNT = 5  # A longer title is a headline, not a name.
_NOUN_AGREEMENT = 4.0  # for a referent that has a description's head noun
_UNDEFINED_AGREEMENT = 0.5  # for a prominent referent of its type that has no head noun
_WORD = re.compile(r"[^\W\d_]+")


def compute_agreement(
    referent: Referent, gender: Gender | None, noun: str | None, rules: PronounRules
) -> float:
    """Return the factor for the salience of `referent`, or 0 if the anaphor cannot mean it.

    A personal pronoun has a `gender`, a description has a `noun`, and a neuter pronoun has neither.
    """
    if gender:
        return referent.may_be_person and referent.gender in (None, gender)
    if not referent.may_be_thing:
        return 0
    if not noun:
        return referent.is_prominent or referent.type != LOCATION
    if noun in referent.nouns:
        return _NOUN_AGREEMENT
    types, is_general = rules.description_types, noun in rules.general_nouns
    if referent.type in NAME_TYPES:
        if referent.type != types[noun] or is_general:
            return referent.type == types[noun]
        return _UNDEFINED_AGREEMENT * (referent.is_prominent and not referent.nouns)
    return is_general and any(types[other] == types[noun] for other in referent.nouns)


class ReferentBuilder:
    def __init__(
        self, lexicon: Lexicon, surname_resolver: SurnameResolver, rules: PronounRules
    ) -> None:
        self._lexicon, self._surname_resolver, self._rules = lexicon, surname_resolver, rules
        self._language = lexicon.language
        self._non_person_words = self._language.generic_nouns | self._language.company_suffixes

    def may_be_person(self, entity: int | str) -> bool:
        return entity in self._lexicon.people or self._surname_resolver.is_untyped(entity)

    def build_named(self, entity: int | str, mention_type: str | None, name: str) -> Referent:
        """Return the referent of a link. Without a type, the form of `name` decides."""
        resolver, words = self._surname_resolver, name.split()
        if mention_type == PERSON or entity in self._lexicon.people:
            return Referent(entity, PERSON, may_be_person=True, gender=self._get_gender(words))
        referent = Referent(entity, mention_type, may_be_thing=True)
        if mention_type is None and resolver.is_untyped(entity) and resolver.get_surname(entity):
            referent.may_be_person, referent.gender = True, self._get_gender(words)
            referent.may_be_thing = referent.gender is None
        referent.nouns.update(self._rules.description_types.keys() & name.lower().split())
        return referent

    def build_unlinked(self, passage: Passage, start: int, end: int, is_subject: bool) -> Referent:
        """Return the referent of capitalized words that have no link."""
        rules, text, name = self._rules, passage.text, passage.text[start:end]
        words, previous_word = name.replace(".", "").split(), passage.get_previous_word(start)[0]
        is_object = previous_word.islower() and previous_word not in self._language.function_words
        may_be_person = (
            (is_subject or is_object or len(words) > 1 or previous_word in rules.person_cues)
            and not rules.non_person_cue.match(text, start)
            and self._non_person_words.isdisjoint(words)
        )
        gender = self._get_gender(words) if may_be_person else None
        referent = Referent(None, None, may_be_person, gender is None, gender)
        referent.nouns.update(rules.description_types.keys() & name.lower().split())
        return referent

    def build_topic(self, passage: Passage, names: list[Link]) -> Referent | None:
        """Return the referent that the title names, in or outside the KB."""
        title, entity = strip_qualifier(passage.title or ""), passage.topic
        if entity is not None:
            link = next((link for link in names if link.entity == entity), None)
        else:
            link = self._find_title_link(passage, names, title) if title else None
            if link is None and not self._is_name(title):
                return None
        key = link.entity if link else title if entity is None else entity
        topic = self.build_named(key, link.type if link else None, title)
        topic.is_topic = topic.is_prominent = True
        return topic

    def read_definition(self, referent: Referent, text: str, start: int, end: int) -> None:
        """Take the gender and head nouns of `referent` from a predicate at `start`, if any."""
        rules = self._rules
        if not (definition := rules.definition.match(text, start, end)):
            return
        words = _WORD.findall(definition["phrase"])
        if referent.may_be_person and referent.gender is None:
            referent.gender = next(filter(None, map(rules.noun_genders.get, words)), None)
        if referent.may_be_thing:
            referent.nouns.update([word for word in words if word in rules.description_types][-1:])

    def _get_gender(self, words: list[str]) -> Gender | None:
        first_word = words[0].rstrip(".").capitalize() if words else ""
        rules = self._rules
        honorific_gender = len(words) > 1 and rules.noun_genders.get(first_word.lower())
        return honorific_gender or rules.first_name_genders.get(first_word)

    def _find_title_link(self, passage: Passage, names: list[Link], title: str) -> Link | None:
        """Return a link to `title`, or to its longer form: "Benjamin Taro Ito" for "Ben Ito"."""
        for link in names[:1]:
            if (
                passage.get_sentence_index(link.start) < 2
                and passage.is_sentence_initial(link.start)
                and " " in title
                and title.split()[-1] == self._surname_resolver.get_surname(link.entity)
            ):
                return link
        return next(
            (link for link in names if title in (link.entity, passage.text[link.start : link.end])),
            None,
        )

    def _is_name(self, title: str) -> bool:
        words = [word for word in title.split() if word not in self._language.function_words]
        return 0 < len(words) <= _MAX_TITLE_WORD_COUNT and all(word[0].isupper() for word in words)
