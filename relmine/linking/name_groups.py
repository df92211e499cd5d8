"""Grouping a document's links by their name, and comparing the groups."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain

from relmine.data.mention_types import NAME_TYPES, PERSON
from relmine.lang.language import Language
from relmine.linking.coreference import SurnameResolver
from relmine.linking.name_parts import format_nil_key, split_name
from relmine.linking.passage import Link, Passage


@dataclass(eq=False)
class NameGroup:
    """The links that have the same words, and the same KB entity or none."""

    links: list[Link]
    words: tuple[str, ...]  # in lower case
    suffix: str
    nickname: str
    type: str | None
    entity: int | str
    is_person: bool

    @property
    def start(self) -> int:
        return self.links[0].start


def group_names(
    passage: Passage, language: Language, surname_resolver: SurnameResolver
) -> list[NameGroup]:
    """Return the proper names among the links of `passage`, longest first."""
    text = passage.text
    groups: defaultdict[tuple[tuple[str, ...], str, int | None], list[Link]] = defaultdict(list)
    for link in passage.links:
        if link.rule != "demonym" and not text[link.start : link.end].islower():
            words, suffix, _ = split_name(text[link.start : link.end], language)
            entity = link.entity if isinstance(link.entity, int) else None
            groups[tuple(map(str.lower, words)), suffix, entity].append(link)
    names = []
    for (words, suffix, entity), links in groups.items():
        spellings = [text[link.start : link.end] for link in links]
        types = Counter(link.type for link in links if link.type).most_common(1)
        name_type = types[0][0] if types else None
        key = format_nil_key(spellings, name_type, language) if entity is None else entity
        nickname = max(split_name(spelling, language).nickname for spelling in spellings)
        is_person = name_type == PERSON or (
            name_type is None and bool(surname_resolver.get_surname(key))
        )
        if words and (name_type is None or name_type in NAME_TYPES):
            names.append(
                NameGroup(links, words, suffix, nickname.lower(), name_type, key, is_person)
            )
    return sorted(names, key=_get_length, reverse=True)


def _get_length(name: NameGroup) -> tuple[bool, int, bool, int]:
    is_acronym = max(map(len, name.words)) == 1  # "U.S.A." has three words.
    return not is_acronym, len(name.words), bool(name.suffix), sum(map(len, name.words))


def have_distinct_entities(name: NameGroup, full: NameGroup) -> bool:
    both_in_kb = isinstance(name.entity, int) and isinstance(full.entity, int)
    return both_in_kb and name.entity != full.entity


def shortens_person(name: NameGroup, full: NameGroup) -> bool:
    """Return whether `name` has some of the words of `full` in order, or their initials."""
    if len(name.words) == 1:
        return not name.suffix and name.words[0] in (full.words[0], full.words[-1], full.nickname)
    if name.suffix != full.suffix:  # "Ben Ito Jr." is the son of "Ben Ito".
        return False
    if name.words[-1] not in full.words[-2:]:
        return False
    remaining = chain([full.nickname] if name.words[0] == full.nickname else [], full.words)
    return all(any(word in (other, other[:1]) for other in remaining) for word in name.words)
