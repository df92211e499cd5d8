"""Labelling a run with a teacher: choose descriptions, run the loop, and ask on held-out pairs."""

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.progress import Progress
from relmine.data.relations import Relation
from relmine.lang.language import get_language
from relmine.models.calibrator import sigmoid
from relmine.storage.run_directory import Run
from relmine.weak_supervision.active_learning.answered_cells import AnsweredCells
from relmine.weak_supervision.active_learning.cells import CandidateCells
from relmine.weak_supervision.active_learning.claims import QuestionBuilder
from relmine.weak_supervision.active_learning.descriptions import choose_descriptions
from relmine.weak_supervision.active_learning.learner import MAX_HELD_OUT_CELLS, ActiveLearner
from relmine.weak_supervision.active_learning.lexical_student import LexicalStudent
from relmine.weak_supervision.active_learning.oracle import Oracle
from relmine.weak_supervision.active_learning.question_sampling import (
    sample_held_out,
    select_kb_matches,
)
from relmine.weak_supervision.active_learning.reliability import Evidence, TeacherReliability
from relmine.weak_supervision.active_learning.teacher_labels import (
    HELD_OUT_SPLITS,
    CellLabels,
    RelationSummary,
    TeacherLabels,
    TeacherSummary,
)
from relmine.weak_supervision.teachers.cached import CachedTeacher

_MAX_TRAINING_CELLS = 400_000
_QUESTIONS_PER_RELATION, _MIN_BUDGET, _MAX_BUDGET = 500, 2000, 7500
# The largest parts of the budget for these purposes. The rounds get the rest.
_DESCRIPTION_FRACTION, _KB_FRACTION, _HELD_OUT_FRACTION = 0.25, 0.15, 0.12
_ROUND_COUNT = 7
# The cells with no answer and no KB label are negatives. Together they have this weight, relative
# to the other cells of their relation.
_UNCHECKED_WEIGHT = 0.4


def label_with_teacher(
    run: Run,
    relations: list[Relation],
    teacher: CachedTeacher,
    budget: int | None,
    progress: Progress,
) -> TeacherLabels:
    """The default of `budget` follows the numbers of relations and of candidates."""
    progress.advance("Listing the candidates", None)
    train = CandidateCells.sample(run, ["train"], relations, _MAX_TRAINING_CELLS)
    held_out = CandidateCells.sample(run, HELD_OUT_SPLITS, relations, MAX_HELD_OUT_CELLS)
    budget = budget or derive_budget(len(relations), len(train))
    oracle, language = Oracle(teacher, QuestionBuilder(run), budget), get_language(run.lang)
    descriptions = choose_descriptions(train, oracle, language, int(_DESCRIPTION_FRACTION * budget))

    rng = np.random.default_rng(0)
    model = LexicalStudent(train, held_out, progress)
    kb_logits = model.cross_validate(train.is_in_kb.astype(np.float32))
    answers, held_out_answers = (
        AnsweredCells(cells, descriptions, Evidence.create_unasked(logits))
        for cells, logits in zip((train, held_out), kb_logits, strict=True)
    )
    kb_count = answers.count_affordable_cells(_KB_FRACTION * budget)
    answers.ask(oracle, select_kb_matches(train, kb_count, rng))
    student = _QuickStudent(model, train)
    held_out_count = min(int(_HELD_OUT_FRACTION * budget), len(held_out))
    learner = ActiveLearner(answers, held_out_answers, oracle)
    learner.run_rounds(student, _ROUND_COUNT, held_out_count)

    answers.set_scores(student.scores[0])
    held_out_answers.set_scores(student.scores[1])
    count = held_out_answers.count_affordable_cells(oracle.remaining_count)
    reliability = learner.fit_reliability()
    scores = student.scores[1] * reliability.is_trusted[held_out.relation]
    sample, weights = sample_held_out(held_out, scores, count, rng)
    held_out_answers.ask(oracle, sample)

    labels = _build_labels(answers, reliability, np.ones(len(train), np.float32))
    summaries = _summarize_relations(train, labels, descriptions, reliability)
    return TeacherLabels(
        TeacherSummary(teacher.name, oracle.question_count, summaries),
        labels,
        _build_labels(held_out_answers, reliability, weights),
    )


def derive_budget(relation_count: int, cell_count: int) -> int:
    """Return the default number of questions.

    >>> derive_budget(1, 10**6), derive_budget(10, 10**6), derive_budget(10, 900)
    (2000, 5000, 450)
    """
    budget = min(max(_QUESTIONS_PER_RELATION * relation_count, _MIN_BUDGET), _MAX_BUDGET)
    return min(budget, max(cell_count // 2, min(cell_count, 200)))


class _QuickStudent:
    """A `Student` that starts from the KB's labels."""

    def __init__(self, model: LexicalStudent, cells: CandidateCells) -> None:
        self._model, self._cells = model, cells
        self.retrain(cells.is_in_kb.astype(np.float32), cells.is_in_kb)

    def score_cells(self) -> FloatArray:
        return self.scores[0]

    def retrain(self, posteriors: FloatArray, is_checked: BoolArray) -> bool:
        is_labeled, relations = is_checked | self._cells.is_in_kb, self._cells.relation
        fractions = np.bincount(relations, is_labeled) / np.bincount(relations).clip(min=1)
        weights = np.where(is_labeled, 1, _UNCHECKED_WEIGHT * fractions[relations]).astype(
            np.float32
        )
        logits = self._model.compute_logits(posteriors * is_labeled, weights)
        self.scores = [*map(sigmoid, logits)]
        return True


def _build_labels(
    answers: AnsweredCells, reliability: TeacherReliability, weights: FloatArray
) -> CellLabels:
    cells, evidence = answers.cells, answers.evidence
    return CellLabels(
        instance=cells.instance,
        relation=cells.relation,
        log_odds=answers.log_odds,
        answer=reliability.correct_answers(cells, evidence),
        posterior=reliability.compute_posteriors(cells, evidence),
        kb_logit=evidence.kb_logits,
        weight=weights,
    )


def _summarize_relations(
    cells: CandidateCells,
    labels: CellLabels,
    descriptions: list[list[str]],
    reliability: TeacherReliability,
) -> list[RelationSummary]:
    is_asked, is_yes = ~np.isnan(labels.log_odds), labels.answer >= 0.5
    is_match, summaries = is_asked & cells.is_in_kb, []
    for index, (relation, rows) in enumerate(
        zip(cells.relations, cells.indices_by_relation, strict=True)
    ):
        summary = RelationSummary(
            label=relation.label,
            descriptions=descriptions[index],
            is_generated=not relation.descriptions,
            questions=int(is_asked[rows].sum()),
            confirmed=int((is_asked & is_yes)[rows].sum()),
            kb_matches=int(is_match[rows].sum()),
            kb_matches_confirmed=int((is_match & is_yes)[rows].sum()),
            auc=None if np.isnan(auc := float(reliability.aucs[index])) else auc,
            threshold=reliability.get_threshold(index),
        )
        summaries.append(summary)
    return summaries
