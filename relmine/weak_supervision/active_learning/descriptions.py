"""Choosing a description for a relation that has none, by successive halving on the KB's facts."""

import re
from collections import defaultdict
from itertools import compress, permutations

import numpy as np
from scipy.special import expit

from relmine.data.bags import FloatArray, IntArray
from relmine.data.relations import Relation, fill_description, get_last_segment
from relmine.lang.identifiers import normalize_identifier
from relmine.lang.language import Language
from relmine.weak_supervision.active_learning.cells import CandidateCells
from relmine.weak_supervision.active_learning.heuristics import compute_heuristic_scores
from relmine.weak_supervision.active_learning.oracle import Oracle
from relmine.weak_supervision.teachers.base import Question

# In each stage: the number of wordings, and of KB facts. As many other pairs are asked about.
_STAGES = ((8, 3), (3, 8), (2, 14))
_MAX_CONTEXT_WORDINGS, _MAX_MINED_FACTS = 4, 300
# A label states the intended meaning, so another wording has to be better by this, divided by
# the square root of the number of facts. So does a second wording.
_MARGIN = 0.25
_YES_LOG_ODDS = 0.5
_NAMES = ("X", "Y")
_TASK = "Choosing descriptions"


def choose_descriptions(
    cells: CandidateCells, oracle: Oracle, language: Language, budget: int
) -> list[list[str]]:
    """Return each relation's written descriptions, or else one or two generated ones."""
    missing_count = sum(not relation.descriptions for relation in cells.relations)
    if not missing_count:
        return [list(relation.descriptions) for relation in cells.relations]
    closeness = compute_heuristic_scores(cells, [[] for _ in cells.relations], language)
    chooser = _DescriptionChooser(cells, oracle, language, closeness)
    return [
        list(relation.descriptions) or chooser.choose_wordings(index, budget // missing_count)
        for index, relation in enumerate(cells.relations)
    ]


def split_label(relation: Relation) -> str:
    """Return the label as lower-case words.

    >>> [split_label(Relation("", label)) for label in ("bornIn", "HAS_CEO", "/people/birth_place")]
    ['born in', 'has ceo', 'birth place']
    """
    name = normalize_identifier(get_last_segment(relation.label))
    return " ".join(re.sub("[{}]", " ", name).split())


def _reverse_wording(wording: str) -> str:
    return fill_description(wording, "{tail}", "{head}")


class _DescriptionChooser:
    def __init__(
        self, cells: CandidateCells, oracle: Oracle, language: Language, closeness: FloatArray
    ) -> None:
        self._cells, self._oracle, self._language = cells, oracle, language
        self._closeness, self._rng = closeness, np.random.default_rng(0)

    def choose_wordings(self, relation_index: int, budget: int) -> list[str]:
        relation = self._cells.relations[relation_index]
        label_wordings = self._language.list_label_wordings(split_label(relation))
        preferred = [*relation.ontology_descriptions[:1], *label_wordings]
        limit = self._oracle.question_count + budget
        facts, others = self._sample_pairs(self._cells.indices_by_relation[relation_index])
        sources = self._mine_wordings(facts[:_MAX_MINED_FACTS], label_wordings[0], budget // 8)
        reversed_wordings = [] if relation.symmetric else [_reverse_wording(label_wordings[0])]
        wordings = list(dict.fromkeys([*preferred, *reversed_wordings, *sources]))
        chosen = preferred[: 1 + bool(relation.ontology_descriptions)]
        answered_count = 0
        for wording_count, fact_count in _STAGES:
            wordings, count = wordings[:wording_count], min(fact_count, len(facts), len(others))
            cost = 2 * (count - answered_count) * len(wordings)
            if not cost or self._oracle.question_count + cost > limit:
                break
            pairs, answered_count = np.stack([facts[:count], others[:count]]), count
            answers = {wording: self._ask_wording(wording, pairs) for wording in wordings}
            for wording in answers.keys() - preferred:  # A sentence entails its own wording.
                if len(sources.get(wording, ())) == 1:
                    answers[wording][0, pairs[0] == sources[wording][0]] = np.nan
            margin = _MARGIN / np.sqrt(count)
            scores = {
                wording: _score_answers(values) + margin * (wording in preferred)
                for wording, values in answers.items()
            }
            wordings.sort(key=lambda wording: -scores[wording])
            chosen = _add_second_wording(wordings, answers, margin)
        return chosen

    def _sample_pairs(self, indices: IntArray) -> tuple[IntArray, IntArray]:
        """Return cells of distinct KB facts, and other cells that are as likely by proximity."""
        cells = self._cells
        indices = indices[~cells.is_mirror[indices]]
        indices = indices[np.argsort(-self._closeness[indices], kind="stable")]
        facts, others = indices[cells.is_in_kb[indices]], indices[~cells.is_in_kb[indices]]
        facts = self._rng.permutation(facts[np.unique(cells.bag[facts], return_index=True)[1]])
        distances = np.ptp(np.sort(cells.spans[others], axis=1)[:, 1:3], axis=1)
        return facts, self._rng.permutation(others[distances <= np.median([*distances, 0])])

    def _mine_wordings(
        self, facts: IntArray, label_wording: str, count: int
    ) -> dict[str, list[int]]:
        """Return frequent wordings of the sentences of `facts`, with their cells.

        Of the `count` most frequent, only those that follow from the label's or imply it are kept.
        """
        cells, sources = self._cells, defaultdict(list)
        texts = cells.bags.get_instance_texts(cells.instance[facts])
        for cell, text, spans in zip(facts.tolist(), texts, cells.spans[facts], strict=True):
            _, start, end, _ = sorted(spans)
            for wording in self._language.list_context_wordings(text[start:end]):
                sources[wording if spans[0] < spans[2] else _reverse_wording(wording)].append(cell)
        ranked = sorted(sources.items(), key=lambda item: -len(item[1]))
        questions = [
            Question(fill_description(first, *_NAMES), fill_description(second, *_NAMES), [0] * 4)
            for wording, _ in ranked[:count]
            for first, second in permutations((wording, label_wording))
        ]
        log_odds = self._oracle.ask_questions(questions, _TASK, is_typical=False)
        is_related = (log_odds > 0).reshape(-1, 2).any(axis=1)
        return dict([*compress(ranked, is_related)][:_MAX_CONTEXT_WORDINGS])

    def _ask_wording(self, wording: str, pairs: IntArray) -> FloatArray:
        instances = self._cells.instance[pairs.ravel()]
        log_odds = self._oracle.ask(self._cells.bags, instances, [[wording]] * pairs.size, _TASK)
        return log_odds.reshape(pairs.shape)


def _add_second_wording(
    ranked: list[str], answers: dict[str, FloatArray], margin: float
) -> list[str]:
    """Return the first wording, and one that finds the facts which it misses, if there is one."""
    first, *others = ranked
    scores = {other: _score_answers(np.fmax(answers[first], answers[other])) for other in others}
    minimum = _score_answers(answers[first]) + margin
    return [
        first,
        *sorted((w for w in others if scores[w] >= minimum), key=scores.__getitem__)[-1:],
    ]


def _score_answers(log_odds: FloatArray) -> float:
    """`log_odds` is (2, pairs): the facts, then the others. Average a smooth AUC and accuracy."""
    facts, others = (row[~np.isnan(row)] for row in log_odds)
    if not (len(facts) and len(others)):
        return 0
    auc = expit(facts[:, None] - others).mean()
    accuracy = (expit(facts - _YES_LOG_ODDS).mean() + expit(_YES_LOG_ODDS - others).mean()) / 2
    return float(auc + accuracy) / 2
