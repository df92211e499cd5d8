"""Coreference resolution of anaphors, which are pronouns and descriptions, within one document."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import itemgetter

from relmine.lang.rules import Pattern, PronounRules
from relmine.linking.coreference import SurnameResolver
from relmine.linking.discourse import Discourse, Mention
from relmine.linking.lexicon import Lexicon
from relmine.linking.passage import Link, Passage
from relmine.linking.referents import ReferentBuilder
from relmine.linking.salience import Referent

_NON_NAME_RULES = frozenset({"demonym", "date", "number"})
# In an untagged passage: the first sentences that are searched for anaphors in any case, and the
# sentences that are read before one that has an anaphor.
_LEAD_SENTENCE_COUNT, _CONTEXT_SENTENCE_COUNT = 6, 2
_CAPITALIZED = r"[^\W\d_a-z][\w-]*+(?:['’](?!s\b)\w+|(?<!\w{3})\.(?=.))?"
_CAPITALIZED_RUN = re.compile(rf"\b{_CAPITALIZED}(?: (?:(?:van|von|de|da|di) )?{_CAPITALIZED})*+")
_START_KEY = itemgetter(0)


class PronounResolver:
    _rules: PronounRules  # This and `_builder` are unset if the language has no pronoun rules.

    def __init__(self, lexicon: Lexicon, surname_resolver: SurnameResolver) -> None:
        self._lexicon, self._language = lexicon, lexicon.language
        if rules := lexicon.language.pronoun_rules:
            self._rules, self._builder = rules, ReferentBuilder(lexicon, surname_resolver, rules)

    def resolve(self, passage: Passage) -> None:
        """Replace the links of the rule "pronoun" in `passage`, given its other links.

        In an untagged passage, most names have no link, so anaphors link only to the topic.
        """
        if not self._language.pronoun_rules or (passage.topic is None and not passage.is_tagged):
            return
        passage.links = sorted(
            [link for link in passage.links if link.rule != "pronoun"], key=_START_KEY
        )
        names = [link for link in passage.links if link.rule not in _NON_NAME_RULES]
        topic = self._builder.build_topic(passage, names)
        pattern = self._select_pattern(passage, topic)
        bounds = [*passage.sentence_starts, len(passage.text)]
        discourse = Discourse(passage, topic, self._builder, self._rules)
        links: list[Link] = []
        has_people = pattern is not self._rules.impersonal_anaphor
        if pattern is self._rules.personal_pronoun:
            names = [link for link in names if self._builder.may_be_person(link.entity)]
        for index in _select_sentences(passage, bounds, pattern, has_people):
            start, end = bounds[index], bounds[index + 1]
            mentions = [
                Mention(link.start, link.end, "name", link)
                for link in _slice_links(names, start, end)
            ]
            mentions += _find_anaphors(passage, pattern, start, end)
            if has_people:
                for match in self._rules.relative.finditer(passage.text, start, end):
                    mentions.append(Mention(*match.span("noun"), "relative", match))
            if not passage.is_tagged:
                mentions += self._find_unlinked_names(passage, start, end, pattern)
            mentions.sort(key=_START_KEY)
            links += discourse.read_sentence(index, start, end, mentions)
        passage.add_links(_add_antecedents(links, names))

    def _select_pattern(self, passage: Passage, topic: Referent | None) -> Pattern:
        """Return the pattern of the anaphors that can get a link."""
        rules = self._rules
        if passage.is_tagged or not topic or topic.may_be_person == topic.may_be_thing:
            return rules.pronoun
        return rules.personal_pronoun if topic.may_be_person else rules.impersonal_anaphor

    def _find_unlinked_names(
        self, passage: Passage, start: int, end: int, pattern: Pattern
    ) -> Iterator[Mention]:
        """Yield the capitalized runs that can compete for the anaphors of `pattern`."""
        language, is_personal = self._language, pattern is self._rules.personal_pronoun
        for run in _CAPITALIZED_RUN.finditer(passage.text, start, end):
            run_start, run_end = run.span()
            if is_personal and self._rules.non_person_cue.match(passage.text, run_start):
                continue
            first_word = run[0].partition(" ")[0]
            if first_word.lower() in language.function_words or (
                run_start == start and self._lexicon.is_common_opener(first_word, passage)
            ):
                run_start += len(first_word) + 1
            if run_start < run_end and not _overlaps_link(passage.links, run_start, run_end):
                yield Mention(run_start, run_end, "unlinked", run)


def _select_sentences(
    passage: Passage, bounds: list[int], pattern: Pattern, has_people: bool
) -> list[int]:
    """Return the indices of the sentences to read. `bounds` has their starts, then the last end.

    In an untagged passage, these are the first sentence, which defines the topic, and the context
    of each anaphor that is in the lead or can pair with a link in its sentence.
    """
    sentence_count = len(bounds) - 1
    if passage.is_tagged:
        return list(range(sentence_count))
    searched = set(range(min(sentence_count, _LEAD_SENTENCE_COUNT)))
    named: set[int] = set()
    for link in passage.links:
        index = bisect_right(bounds, link.start) - 1
        (named if link.entity == passage.topic else searched).add(index)
    selected: set[int] = set()
    for index in searched:
        # The context starts at the topic's last name. Only a person stays salient without one.
        context = range(index, max(index - _CONTEXT_SENTENCE_COUNT, 0) - 1, -1)
        first = next(filter(named.__contains__, context), None)
        if (first is not None or has_people or index < _LEAD_SENTENCE_COUNT) and pattern.search(
            passage.text, bounds[index], bounds[index + 1]
        ):
            selected.update([0], range(context[-1] if first is None else first, index + 1))
    return sorted(selected)


def _find_anaphors(passage: Passage, pattern: Pattern, start: int, end: int) -> Iterator[Mention]:
    for match in pattern.finditer(passage.text, start, end):
        match_start, match_end = match.span()
        # A capitalized anaphor next to a capitalized word is in a name: "Her Majesty".
        is_in_name = (
            match[0][0].isupper()
            and not passage.is_sentence_initial(match_start)
            and (
                passage.get_next_word(match_end)[0][:1].isupper()
                or passage.get_previous_word(match_start)[0][:1].isupper()
            )
        )
        if not (is_in_name or _overlaps_link(passage.links, match_start, match_end)):
            yield Mention(match_start, match_end, "anaphor", match)


def _add_antecedents(links: list[Link], names: list[Link]) -> list[Link]:
    """Return `links`, each with the span of the nearest earlier link of its entity in `names`."""
    name_spans: dict[int | str, tuple[int, int]] = {}
    result = []
    for link in sorted(names + links, key=_START_KEY) if links else ():
        if link.rule == "pronoun":
            result.append(link._replace(antecedent=name_spans.get(link.entity)))
        else:
            name_spans[link.entity] = link.start, link.end
    return result


def _slice_links(links: list[Link], start: int, end: int) -> list[Link]:
    first = bisect_left(links, start, key=_START_KEY)
    return links[first : bisect_left(links, end, first, key=_START_KEY)]


def _overlaps_link(links: list[Link], start: int, end: int) -> bool:
    index = bisect_left(links, end, key=_START_KEY)
    return index > 0 and links[index - 1].end > start
