"""The linking rules, applied in order to one document. docs/linking.md describes them."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from relmine.data.mention_types import LOCATION
from relmine.data.records import Mention
from relmine.lang.values import DATE, NUMBER
from relmine.linking.abbreviations import find_abbreviation_definitions, link_abbreviations
from relmine.linking.boundaries import filter_partial_matches
from relmine.linking.coreference import SurnameResolver
from relmine.linking.demonyms import classify_demonym_sense
from relmine.linking.disambiguation import Disambiguator
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.lexicon import Lexicon
from relmine.linking.passage import Link, Passage, is_quoted
from relmine.linking.pronouns import PronounResolver
from relmine.linking.provided_mentions import ProvidedMentionLinker
from relmine.linking.span_repair import NameSpan
from relmine.linking.surface_forms import Match, build_matcher
from relmine.linking.tagged_names import TaggedNameLinker

_YEAR = re.compile(r"(?:1\d|20)\d\d")


class Linker:
    def __init__(self, gazetteer: Gazetteer) -> None:
        self._lexicon = Lexicon(gazetteer)
        self.language, self.matcher = self._lexicon.language, build_matcher(self._lexicon)
        self._disambiguator = Disambiguator(self._lexicon, self.matcher)
        self._surname_resolver = SurnameResolver(self._lexicon)
        self._pronoun_resolver = PronounResolver(self._lexicon, self._surname_resolver)
        self._tagged_name_linker = TaggedNameLinker(
            self._lexicon, self.matcher, self._disambiguator, self._surname_resolver
        )
        self._provided_mention_linker = ProvidedMentionLinker(
            gazetteer.ids, self.matcher, self._disambiguator
        )

    def link_matches(self, passage: Passage, matches: list[Match]) -> None:
        """Fill `passage.links` from the `matches` in its text."""
        text, rules = passage.text, self.language.name_rules
        definitions = find_abbreviation_definitions(text, rules) if "(" in text else {}
        matches = [
            (start, end, form)
            for start, end, form in matches
            if not (form.needs_capital and text[start:end].rpartition(" ")[2].islower())
        ]
        if passage.addresses:
            matches = [match for match in matches if not passage.find_address(*match[:2])]
        complete = filter_partial_matches(passage, matches, self._lexicon, self._surname_resolver)
        passage.partial_match_count = len(matches) - len(complete)
        ambiguous = self._link_unambiguous_matches(
            passage, _filter_redefined_symbols(text, complete, definitions)
        )
        context = {link.entity for link in passage.links if isinstance(link.entity, int)}
        if passage.title:
            passage.topic = self._disambiguator.resolve_topic(passage.title, context)
        if passage.topic is not None:
            context.add(passage.topic)
        antecedents = self._surname_resolver.find_surname_antecedents(passage)
        entities_by_start = {link.start: link.entity for link in passage.links} if ambiguous else {}
        for start, end, form in ambiguous:
            qualifier = entities_by_start.get(end + 2) if text[end : end + 2] == ", " else None
            entity = self._disambiguator.resolve_name(form, context, passage.topic, qualifier)
            if entity is None:
                passage.unresolved_count += 1
            else:
                passage.links.append(Link(start, end, entity, "context"))
        if self._lexicon.is_open_domain:
            self._unlink_unknown_homonyms(passage)
        self._link_surnames(passage, antecedents)
        if definitions:
            passage.add_links(link_abbreviations(passage, definitions, rules))
        self._link_values(passage)
        if not passage.is_tagged:
            self._pronoun_resolver.resolve(passage)

    def link_tagged_spans(
        self, passage: Passage, spans: list[NameSpan], requires_capitals: bool, counts: Counter[str]
    ) -> None:
        """Revise the links from `link_matches` with a tagger's `spans`, and add to `counts`."""
        self._tagged_name_linker.link_spans(passage, spans, requires_capitals, counts)
        self._link_values(passage)
        self._pronoun_resolver.resolve(passage)

    def link_provided_mentions(self, passage: Passage, mentions: Iterable[Mention]) -> None:
        """Fill `passage.links` from the `mentions` that its document provides."""
        passage.add_links(self._provided_mention_linker.link_mentions(passage, mentions))
        self._link_values(passage)

    def _link_unambiguous_matches(self, passage: Passage, matches: list[Match]) -> list[Match]:
        """Link the matches that have one sense. Return those that need disambiguation."""
        ambiguous = []
        for match in matches:
            start, end, form = match
            if form.demonym_entity is not None:
                sense = classify_demonym_sense(passage, start, end, self.language)
                if sense == "place":
                    passage.links.append(Link(start, end, form.demonym_entity, "demonym", LOCATION))
                if sense != "language" or not form.entities or form.demonym_entity in form.entities:
                    continue
            if len(form.works) == 1 and is_quoted(passage.text, start, end):
                passage.links.append(Link(start, end, form.works[0], "name"))
            elif form.is_common_word and passage.is_sentence_initial(start):
                if passage.text[start:end].lower() not in self.language.function_words:
                    ambiguous.append(match)
            elif len(form.entities) > 1 or form.needs_context:
                ambiguous.append(match)
            else:
                passage.links.append(Link(start, end, form.entities[0], "name"))
        return ambiguous

    def _unlink_unknown_homonyms(self, passage: Passage) -> None:
        text = passage.text
        for link, qualifier in pairwise(sorted(passage.links)):
            if (
                link.end + 2 == qualifier.start
                and text[link.end] == ","
                and " " not in text[link.start : link.end]
                and self._disambiguator.is_unknown_homonym(
                    int(link.entity),
                    int(qualifier.entity),
                    ends_sentence=text.startswith(".", qualifier.end),
                )
            ):
                passage.links.remove(link)
                passage.homonym_starts.add(link.start)
                passage.unresolved_count += 1

    def _link_surnames(self, passage: Passage, antecedents: dict[str, int]) -> None:
        new_links, overridden_starts = [], set()
        for surname, links in self._surname_resolver.find_surname_links(passage, antecedents):
            entity, form = antecedents[surname], self.matcher.get_value(surname)
            if form is None or form.entities in ((), (entity,)):
                new_links += links
            # In a closed-domain KB a name overrides a surname: "Michael Dell founded Dell."
            elif entity in self._lexicon.people and (
                self._lexicon.is_open_domain or entity == passage.topic
            ):
                overridden_starts |= {link.end - len(surname) for link in links}
                # In a text about Jack London, "London" is ambiguous, so it links to neither.
                homonyms = self._disambiguator.prune_candidates(form, frozenset()).entities
                if self._disambiguator.get_dominant_entity(homonyms) in (None, entity):
                    new_links += links
                else:
                    new_links += [link for link in links if link.start not in overridden_starts]
        if overridden_starts:
            passage.links = [link for link in passage.links if link.start not in overridden_starts]
        passage.add_links(new_links)

    def _link_values(self, passage: Passage) -> None:
        if kinds := self._lexicon.gazetteer.value_kinds:
            parser, text = self.language.value_parser, passage.text
            values = parser.find_values(text, kinds)
            if passage.is_tagged and NUMBER not in kinds:  # A year states a date: "born 1950".
                values = (
                    (start, end, kind, value)
                    for start, end, kind, value in parser.find_values(text)
                    if kind == DATE or _YEAR.fullmatch(text, start, end)
                )
            passage.add_links(
                [Link(start, end, value, kind, kind) for start, end, kind, value in values]
            )


def _filter_redefined_symbols(
    text: str, matches: list[Match], definitions: dict[str, int]
) -> list[Match]:
    """Return `matches` without the symbols that the document defines differently from the KB."""
    if not definitions or not any(text[start:end] in definitions for start, end, _ in matches):
        return matches
    long_forms = {form for start, end, form in matches if text[start:end] not in definitions}
    long_form_entities = set().union(*(form.entities for form in long_forms))
    return [
        (start, end, form)
        for start, end, form in matches
        if text[start:end] not in definitions or not long_form_entities.isdisjoint(form.entities)
    ]
