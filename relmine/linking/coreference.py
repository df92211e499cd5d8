"""Coreference resolution by surname, within one document."""

import re
from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick, Implementation

from relmine.linking.lexicon import Lexicon
from relmine.linking.matcher import fold_name, normalize_name
from relmine.linking.passage import Link, Passage
from relmine.linking.variants import recase_name, strip_qualifier

_PERSONAL_NAME = re.compile(r"(?:[^\W\d_][\w'’.-]* ){1,3}([^\W\d_][^\W\d_]*['’-]?[^\W\d_]{2,})")
_MAX_FULL_NAME_LENGTH = 60  # characters before a surname that are searched for the first name


class SurnameResolver:
    def __init__(self, lexicon: Lexicon) -> None:
        language, rules = lexicon.language, lexicon.language.name_rules
        self._lexicon, self._labels, self._language = lexicon, lexicon.gazetteer.labels, language
        self._people, self._types = lexicon.people, lexicon.types
        self._common_words, self._blocked_names = lexicon.common_words, lexicon.blocked_names
        self._non_people = set(lexicon.gazetteer.non_people)
        self._non_person_words = {rules.genitive_preposition, rules.definite_article}
        self._generic_words = language.company_suffixes | language.generic_nouns
        self._surnames: dict[int, str | None] = {}

    def get_surname(self, entity: int | str) -> str | None:
        """Return the last word of a person's name. An untyped entity needs a plausible name."""
        if isinstance(entity, str):
            return self._find_surname(entity)
        if entity not in self._surnames:
            self._surnames[entity] = self._find_surname(entity)
        return self._surnames[entity]

    def _get_label(self, entity: int) -> str:
        return recase_name(normalize_name(self._labels[entity] or ""))

    def _find_surname(self, entity: int | str) -> str | None:
        label = entity if isinstance(entity, str) else strip_qualifier(self._get_label(entity))
        match = _PERSONAL_NAME.fullmatch(label)
        if not match or not match[1][0].isupper() or match[1].isupper():
            return None
        surname, words = match[1], label.lower().split()
        if fold_name(surname) in self._blocked_names or self._non_person_words.intersection(words):
            return None
        if entity in self._people:
            return surname
        if entity in self._non_people or not self.is_untyped(entity):
            return None
        has_generic_word = not self._generic_words.isdisjoint(label.split())
        return surname if self._common_words.isdisjoint(words) and not has_generic_word else None

    def is_untyped(self, entity: int | str) -> bool:
        return isinstance(entity, str) or self._types[entity] < 0

    def find_unique_surnames[Entity: int | str](
        self, entities: Iterable[Entity]
    ) -> dict[str, Entity]:
        """Return each surname that exactly one of `entities` has, with that entity."""
        groups: dict[str, set[Entity]] = {}
        for entity in entities:
            if surname := self.get_surname(entity):
                groups.setdefault(surname, set()).add(entity)
        return {surname: group.pop() for surname, group in groups.items() if len(group) == 1}

    def find_surname_antecedents(self, passage: Passage) -> dict[str, int]:
        """Return the entity of each surname that only one linked person has, or the topic has."""
        entities = {link.entity for link in passage.links}
        antecedents = self.find_unique_surnames(
            [entity for entity in entities if isinstance(entity, int)]
        )
        if passage.topic is not None and (surname := self.get_surname(passage.topic)):
            antecedents[surname] = passage.topic
        return antecedents

    def find_surname_links(
        self, passage: Passage, antecedents: dict[str, int]
    ) -> Iterator[tuple[str, list[Link]]]:
        """Yield each surname with its links: alone, or in the full name with middle names."""
        if not antecedents:
            return
        text, surnames = passage.text, list(antecedents)
        occurrences: dict[str, list[int]] = {surname: [] for surname in surnames}
        automaton = AhoCorasick(surnames, implementation=Implementation.NoncontiguousNFA)
        for index, start, end in automaton.find_matches_as_indexes(text, True):
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
                occurrences[surnames[index]].append(start)
        for surname, starts in occurrences.items():
            yield surname, self._link_occurrences(passage, surname, antecedents[surname], starts)

    def _link_occurrences(
        self, passage: Passage, surname: str, entity: int, starts: list[int]
    ) -> list[Link]:
        """Return no links if another person has `surname`, unless `entity` is the topic."""
        text, language, links = passage.text, self._language, []
        first_names = self._get_label(entity).split()[:-1]
        for start in starts:
            end = start + len(surname)
            word, separator = passage.get_previous_word(start)
            before = text[max(start - _MAX_FULL_NAME_LENGTH, 0) : start]
            if word in first_names:
                continue
            name_offset = before.rfind(first_names[0] + " ")
            if name_offset >= 0 and _are_all_capitalized(before[name_offset:]):
                links.append(Link(start - len(before) + name_offset, end, entity, "surname"))
            elif (
                word[:1].isupper()
                and word not in language.titles
                and not (
                    passage.is_sentence_initial(start - len(separator) - len(word))
                    and self._lexicon.is_common_opener(word, passage)
                )
            ):
                if entity != passage.topic:
                    return []
            elif not (
                word == language.name_rules.definite_article
                or passage.get_next_word(end)[0][:1].isupper()
                or (
                    surname.lower() in language.function_words
                    and passage.is_sentence_initial(start)
                )
            ):
                links.append(Link(start, end, entity, "surname"))
        return links


def _are_all_capitalized(words: str) -> bool:
    return all(word.strip('"“”')[:1].isupper() and word[-1] not in ",;" for word in words.split())
