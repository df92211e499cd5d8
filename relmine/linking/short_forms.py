"""Coreference resolution between the full names of a tagged document and their short forms."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter

from relmine.data.mention_types import LOCATION, ORGANIZATION, PERSON
from relmine.linking.coreference import SurnameResolver
from relmine.linking.lexicon import Lexicon
from relmine.linking.name_groups import (
    NameGroup,
    group_names,
    have_distinct_entities,
    shortens_person,
)
from relmine.linking.name_parts import find_defined_alias
from relmine.linking.passage import Link, Passage
from relmine.linking.span_repair import search_left
from relmine.linking.variants import strip_qualifier

_MAX_CANDIDATES = 20  # full names that are compared with one short form; more are ambiguous
_MAX_SURNAME_GAP, _MAX_NAME_GAP = 25, 200  # characters between two arguments of one statement


class ShortFormResolver:
    """Resolves the names of one passage. Each is compared with the longer names before it."""

    def __init__(
        self, passage: Passage, lexicon: Lexicon, surname_resolver: SurnameResolver
    ) -> None:
        self._passage, self._lexicon, self._surname_resolver = passage, lexicon, surname_resolver
        self._language, self._grammar = lexicon.language, lexicon.language.name_grammar
        self._context = {link.entity for link in passage.links if isinstance(link.entity, int)}
        self._names_by_word: defaultdict[str, list[NameGroup]] = defaultdict(list)
        self._names_by_initials: defaultdict[str, list[NameGroup]] = defaultdict(list)
        self._names_by_alias: dict[str, NameGroup] = {}

    def resolve(self) -> int:
        """Set the entity and antecedent of each short form, and each NIL key. Return the count."""
        targets: dict[
            int, tuple[NameGroup, str | None]
        ] = {}  # by start: the full name and the rule
        for name in group_names(self._passage, self._language, self._surname_resolver):
            person, thing = self._find_person(name), self._find_thing(name)
            is_thing = person is not None and (thing is not None or self._is_thing(name, person))
            for link in name.links:
                is_surname = link.type == PERSON and not self._is_near(link, person)
                if person and (is_surname or not is_thing):
                    targets[link.start] = (
                        person,
                        "surname" if len(name.words) == 1 else "short_form",
                    )
                else:
                    targets[link.start] = thing or (name, None)
            full_names = {targets[link.start][0] for link in name.links}
            if name in full_names:
                self._expand_to_title(name)
                self._index_name(name)
            elif len(full_names) == 1:
                self._share_entity(name, full_names.pop())
        self._passage.links = [
            self._update_link(link, *targets[link.start]) if link.start in targets else link
            for link in self._passage.links
        ]
        return sum(rule is not None for _, rule in targets.values())

    def _update_link(self, link: Link, name: NameGroup, rule: str | None) -> Link:
        if rule is None:
            return link._replace(entity=name.entity)
        return link._replace(
            entity=name.entity,
            rule=link.rule if link.entity == name.entity and link.rule != "tagged" else rule,
            type=name.type if name.is_person else link.type,
            antecedent=name.links[0][:2],
        )

    def _expand_to_title(self, name: NameGroup) -> None:
        """Give a NIL surname the key of a title that has the full name."""
        title = strip_qualifier(self._passage.title or "")
        if name.is_person and name.entity == self._surname_resolver.get_surname(title):
            name.entity = title

    def _index_name(self, name: NameGroup) -> None:
        """Make `name` a candidate for the shorter names."""
        for word in {*name.words, name.nickname}:
            self._names_by_word[word].append(name)
        function_words = self._language.function_words
        content_words = [word for word in name.words if word not in function_words]
        for words in {name.words, tuple(content_words), (*content_words, name.suffix)}:
            self._names_by_initials["".join(word[:1] for word in words)].append(name)
        for link in name.links:
            if alias := find_defined_alias(self._passage.text, link.start, link.end):
                self._names_by_alias.setdefault(alias.lower().replace(".", ""), name)

    def _get_candidates(self, word: str) -> list[NameGroup]:
        names = self._names_by_word.get(word, [])
        return sorted(names, key=lambda name: name.start) if len(names) <= _MAX_CANDIDATES else []

    def _find_person(self, name: NameGroup) -> NameGroup | None:
        """Return the only full name of a person that `name` shortens."""
        people = [
            full
            for full in self._get_candidates(name.words[-1])
            if full.is_person and len(full.words) > 1 and shortens_person(name, full)
        ]
        if len(name.words) > 1:
            people = [full for full in people if not self._are_two_people(name, full)]
        elif name.type != PERSON:  # Without that type, only a surname is evidence of a person.
            people = [full for full in people if full.words[-1] == name.words[0]]
        # The document's subject is its topic, or the name that starts it.
        for full in people:
            if full.entity == self._passage.topic:
                return full
        if people and people[0].start == self._passage.sentence_starts[0]:
            return people[0]
        # In "Voss was born in Oslo. Her son Ben Voss ...", the surname is not the relative's.
        people = [
            full
            for full in people
            if full.words[-1] != name.words[-1]
            or not ((len(people) > 1 or name.start < full.start) and self._is_relative(full))
        ]
        return people[0] if len({full.entity for full in people}) == 1 else None

    def _are_two_people(self, name: NameGroup, full: NameGroup) -> bool:
        return (
            have_distinct_entities(name, full)
            or self._are_contrasted(name, full)
            or (full.start < name.start and self._is_relative(name) and not self._is_relative(full))
        )

    def _is_relative(self, name: NameGroup) -> bool:
        text, sentence_start = self._passage.text, self._passage.get_sentence_start(name.start)
        return bool(search_left(self._grammar.relative_cue, text, name.start, sentence_start))

    def _is_thing(self, name: NameGroup, person: NameGroup) -> bool:
        """Return whether there is evidence that `name` has another referent than `person`."""
        if len(name.words) > 1:
            return False
        if have_distinct_entities(name, person) and name.links[0].rule != "surname":
            return True
        if isinstance(name.entity, int) and name.entity != person.entity and name.type != PERSON:
            return True
        text, cue = self._passage.text, self._grammar.non_person_cue
        return any(
            self._is_near(link, person)
            or (link.type not in (PERSON, None) and search_left(cue, text, link.start))
            for link in name.links
        )

    def _find_thing(self, name: NameGroup) -> tuple[NameGroup, str] | None:
        """Return the full name and the rule if `name` is an acronym or a company's short form."""
        for full, rule in self._generate_thing_candidates(name):
            if not have_distinct_entities(name, full):
                return full, rule
        return None

    def _generate_thing_candidates(self, name: NameGroup) -> Iterator[tuple[NameGroup, str]]:
        if name.suffix:
            return
        letters, (start, end, *_) = "".join(name.words), name.links[0]
        if full_name := self._names_by_alias.get(letters):
            yield full_name, "abbreviation"
        if len(letters) > 1 and self._passage.text[start:end].isupper():
            for full in self._names_by_initials.get(letters, [])[:_MAX_CANDIDATES]:
                is_plausible = full.type == name.type or (len(letters) > 2 and full.type)
                if is_plausible and full.type and not self._are_contrasted(name, full):
                    yield full, "abbreviation"
        if name.type != LOCATION:  # "Boston" is not "Boston Scientific".
            candidates = [
                full for full in self._get_candidates(name.words[0]) if not full.is_person
            ]
            for full in sorted(candidates, key=lambda full: full.words != name.words):
                if self._shortens_organization(name, full):
                    yield full, "short_form"

    def _shortens_organization(self, name: NameGroup, full: NameGroup) -> bool:
        """Return whether `name` is `full` without its legal suffix, or its first or last words."""
        length = len(name.words)
        if full.words == name.words:
            return bool(full.suffix)
        if (
            full.type != ORGANIZATION
            or name.type == PERSON
            or (isinstance(name.entity, int) and name.entity != full.entity)
            or (length == 1 and not self._lexicon.is_distinctive_word(name.words[0].title()))
            or self._are_contrasted(name, full)
        ):
            return False
        if full.words[:length] == name.words:
            # An earlier "Norva" is "Norva Industries", but is the parent of "Norva Marine".
            nouns = self._grammar.head_noun_types
            return full.start < name.start or (
                bool(full.suffix) and all(word.title() in nouns for word in full.words[length:])
            )
        article = self._language.name_rules.definite_article
        return (
            full.words[-length:] == name.words  # "the Rovers" for "Oslo Rovers"
            and full.start < name.start
            and name.type == ORGANIZATION
            and self._passage.get_previous_word(name.start)[0].lower() == article
            and self._language.name_rules.genitive_preposition not in full.words
        )

    def _is_near(self, link: Link, name: NameGroup | None, max_gap: int = _MAX_SURNAME_GAP) -> bool:
        """Return whether `link` and a link of `name` seem to be two arguments of one statement."""
        passage, links = self._passage, name.links if name else []
        index = bisect_left(links, link.start, key=itemgetter(0))
        for other in links[max(index - 1, 0) : index + 1]:
            start, end = min(link.end, other.end), max(link.start, other.start)
            if (
                end - start < max_gap
                and passage.get_sentence_start(end) < start
                and not self._grammar.alias_cue.search(passage.text[start:end])
            ):
                return True
        return False

    def _are_contrasted(self, name: NameGroup, full: NameGroup) -> bool:
        return any(self._is_near(link, full, _MAX_NAME_GAP) for link in name.links)

    def _share_entity(self, name: NameGroup, full: NameGroup) -> None:
        """Give a NIL `full` name the KB entity of its short form, unless that may be a homonym."""
        entity, lexicon = name.entity, self._lexicon
        if isinstance(entity, str) or isinstance(full.entity, int):
            return
        is_surname = full.is_person and len(name.words) == 1
        if is_surname and (lexicon.gazetteer.labels[entity] or "").lower() != name.words[0]:
            return  # It is an alias of another person.
        needs_support = name.words != full.words and (
            lexicon.is_open_domain or (is_surname and entity not in lexicon.people)
        )
        if needs_support and not lexicon.graph.compute_support(entity, self._context):
            return
        full.entity = entity
