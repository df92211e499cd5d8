"""Matching extracted evidence with the gold facts of raw text. docs/evaluation.md has the rules."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from relmine.data.records import Fact, Quote
from relmine.evaluation.raw_text_file import GoldDocument, GoldFact, GoldPassage, Span
from relmine.lang.language import Language

_WORD = re.compile(r"\w{2,}")


class Argument(NamedTuple):
    span: Span
    name: str | None  # of the entity; the text of `span` may be a pronoun
    id: str | None = None


type Pair = tuple[Argument, Argument]  # the head and the tail


class Prediction(NamedTuple):
    """One piece of evidence of an extracted fact."""

    document_id: str
    relation: str  # the model's id
    pair: Pair
    score: float  # the highest threshold at which `extract` outputs this evidence
    quote: Quote


@dataclass(frozen=True)
class TextFact:
    """A prediction or a gold fact, with its text."""

    doc: str
    head: str
    relation: str  # as the gold file spells it
    tail: str
    score: float | None  # None for a gold fact that no prediction matches
    quote: Quote


@dataclass
class Matches:
    """The outcomes at every threshold: a fact is predicted if its score reaches the threshold."""

    gold_facts: list[TextFact] = field(default_factory=list)  # each with its best match's score
    wrong_facts: list[TextFact] = field(default_factory=list)


def list_predictions(facts: Iterable[Fact]) -> list[Prediction]:
    """A fact's first evidence is output with the fact. Any other must also reach the threshold."""
    predictions = []
    for fact in facts:
        for index, evidence in enumerate(fact.evidence):
            head, tail = (
                Argument((evidence.start + start, evidence.start + end), entity.name)
                for (start, end), entity in ((evidence.head, fact.head), (evidence.tail, fact.tail))
            )
            score = min(fact.score, evidence.score) if index else fact.score
            quote = Quote(evidence.text, evidence.head, evidence.tail)
            predictions.append(Prediction(evidence.doc, fact.relation, (head, tail), score, quote))
    return predictions


def match_predictions(
    documents: list[GoldDocument],
    predictions: Iterable[Prediction],
    gold_relation_by_id: Mapping[str, str],
    symmetric_relations: Container[str],
    language: Language,
) -> Matches:
    """Judge each passage for its relations that are values of `gold_relation_by_id`."""
    ranked_predictions: dict[tuple[str, str], list[Prediction]] = defaultdict(list)
    for prediction in sorted(predictions, key=lambda prediction: -prediction.score):
        if relation := gold_relation_by_id.get(prediction.relation):
            ranked_predictions[prediction.document_id, relation].append(prediction)
    matches, scored_relations = Matches(), set(gold_relation_by_id.values())
    for document, passages in documents:
        for passage in passages:
            for relation in sorted(scored_relations.intersection(passage.relations)):
                is_symmetric = relation in symmetric_relations
                matcher = _PassageMatcher(
                    document.id, document.text, passage, relation, is_symmetric, language
                )
                matcher.add_matches(ranked_predictions[document.id, relation], matches)
    return matches


@dataclass(frozen=True)
class _PassageMatcher:
    """Judges the predictions of one relation in one passage."""

    document_id: str
    text: str  # of the document
    passage: GoldPassage
    relation: str
    is_symmetric: bool
    language: Language

    def add_matches(self, ranked_predictions: list[Prediction], matches: Matches) -> None:
        """Assign each prediction, best first, to the first unassigned gold fact that it matches."""
        groups = self._group_gold_pairs()
        score_by_group: dict[int, float] = {}
        for prediction in ranked_predictions:
            is_inside = [
                self.passage.start <= argument.span[0] < self.passage.end
                for argument in prediction.pair
            ]
            if not any(is_inside):
                continue
            indices = [
                index
                for index, group in enumerate(groups)
                if any(self._is_match(prediction.pair, gold_pair) for gold_pair in group)
            ]
            if unassigned := [index for index in indices if index not in score_by_group]:
                score_by_group[unassigned[0]] = prediction.score
            elif not indices and all(is_inside):
                fact = self._build_fact(prediction.pair, prediction.score, prediction.quote)
                matches.wrong_facts.append(fact)
        for index, group in enumerate(groups):
            if pair := next(filter(self._is_third_person, group), None):
                fact = self._build_fact(pair, score_by_group.get(index), self._build_quote(pair))
                matches.gold_facts.append(fact)

    def _group_gold_pairs(self) -> list[list[Pair]]:
        """Return the annotated pairs of each distinct fact.

        A pronoun without an id stands for any entity, so its pair joins the first group that has
        the other argument.
        """
        pairs = [_get_pair(fact) for fact in self.passage.facts if fact.relation == self.relation]
        keyed_pairs = [(tuple(map(self._get_entity_key, pair)), pair) for pair in pairs]
        groups: dict[tuple[str | None, ...], list[Pair]] = {}
        for keys, pair in sorted(keyed_pairs, key=lambda item: item[0].count(None)):
            compatible_keys = (
                group_keys
                for group_keys in groups
                for head_key, tail_key in self._generate_directions(keys)
                if head_key in (None, group_keys[0]) and tail_key in (None, group_keys[1])
            )
            groups.setdefault(next(compatible_keys, keys), []).append(pair)
        return list(groups.values())

    def _generate_directions[Item](self, pair: tuple[Item, ...]) -> Iterator[tuple[Item, ...]]:
        yield pair
        if self.is_symmetric:
            yield pair[::-1]

    def _get_entity_key(self, argument: Argument) -> str | None:
        text = self._get_text(argument)
        return argument.id or (None if _is_listed(text, self.language.pronouns) else text)

    def _is_third_person(self, pair: Pair) -> bool:
        pronouns = self.language.participant_pronouns
        return not any(_is_listed(self._get_text(argument), pronouns) for argument in pair)

    def _is_match(self, pair: Pair, gold_pair: Pair) -> bool:
        return any(
            self._is_same_entity(head, gold_pair[0]) and self._is_same_entity(tail, gold_pair[1])
            for head, tail in self._generate_directions(pair)
        )

    def _is_same_entity(self, argument: Argument, gold: Argument) -> bool:
        """The spans must overlap, and a pronoun must be resolved to the gold entity."""
        (start, end), (gold_start, gold_end) = argument.span, gold.span
        name, pronouns = argument.name or "", self.language.pronouns
        if max(start, gold_start) >= min(end, gold_end) or _is_listed(name, pronouns):
            return False
        if gold.name and _is_listed(self._get_text(argument), pronouns):
            return bool(self._find_content_words(name) & self._find_content_words(gold.name))
        return True

    def _find_content_words(self, name: str) -> set[str]:
        rules = self.language.name_rules
        ignored = {rules.definite_article, rules.genitive_preposition, self.language.ampersand_word}
        return {word for word in _WORD.findall(name.lower()) if word not in ignored}

    def _get_text(self, argument: Argument) -> str:
        return self.text[slice(*argument.span)]

    def _build_quote(self, pair: Pair) -> Quote:
        offset = self.passage.start
        head, tail = ((start - offset, end - offset) for (start, end), *_ in pair)
        return Quote(self.text[offset : self.passage.end], head, tail)

    def _build_fact(self, pair: Pair, score: float | None, quote: Quote) -> TextFact:
        head, tail = (argument.name or self._get_text(argument) for argument in pair)
        return TextFact(self.document_id, head, self.relation, tail, score, quote)


def _get_pair(fact: GoldFact) -> Pair:
    return (
        Argument(fact.head, fact.head_name, fact.head_id),
        Argument(fact.tail, fact.tail_name, fact.tail_id),
    )


def _is_listed(text: str, pronouns: frozenset[str]) -> bool:
    """Return whether `text` is one of `pronouns`. An acronym, such as "US", is not."""
    return text.lower() in pronouns and not (len(text) > 1 and text.isupper())
