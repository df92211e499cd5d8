"""The loop of `label` and `distill`: a student proposes, a teacher checks, the student retrains."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.lang.language import get_language
from relmine.storage.run_directory import Run
from relmine.weak_supervision.active_learning.answered_cells import AnsweredCells
from relmine.weak_supervision.active_learning.cells import CandidateCells
from relmine.weak_supervision.active_learning.heuristics import compute_heuristic_scores
from relmine.weak_supervision.active_learning.oracle import Oracle
from relmine.weak_supervision.active_learning.question_sampling import select_proposals
from relmine.weak_supervision.active_learning.reliability import Evidence, TeacherReliability
from relmine.weak_supervision.active_learning.teacher_labels import HELD_OUT_SPLITS, TeacherLabels

MAX_HELD_OUT_CELLS = 60_000
_MAX_DISPUTED_CELLS = 200


class Student(Protocol):
    def score_cells(self) -> FloatArray:
        """Return the (cells,) probabilities that the training cells' sentences state them."""

    def retrain(self, posteriors: FloatArray, is_checked: BoolArray) -> bool:
        """Train on (cells,) soft labels. Return whether another round may help."""


@dataclass(frozen=True)
class ActiveLearner:
    """With no oracle, nothing is checked, and the rounds are self-training."""

    train: AnsweredCells
    held_out: AnsweredCells
    oracle: Oracle | None

    @classmethod
    def resume(cls, run: Run, labels: TeacherLabels | None, oracle: Oracle | None) -> Self:
        """Continue from the saved `labels`. Without any, there are no training cells."""
        relations, parts = run.relations(), []
        descriptions = labels.descriptions if labels else [[""] for _ in relations]
        for splits, saved, max_count in (
            (["train"], labels and labels.train, 0),
            (HELD_OUT_SPLITS, labels and labels.held_out, MAX_HELD_OUT_CELLS),
        ):
            if saved:
                bags = run.bags(*splits)
                cells = CandidateCells(run, bags, relations, saved.instance, saved.relation)
                evidence = Evidence(saved.log_odds, saved.kb_logit, saved.posterior)
            else:
                cells = CandidateCells.sample(run, splits, relations, max_count)
                evidence = Evidence.create_unasked(np.zeros(len(cells), np.float32))
            parts.append(AnsweredCells(cells, descriptions, evidence))
        return cls(parts[0], parts[1], oracle)

    def run_rounds(self, student: Student, round_count: int, reserved_count: int) -> None:
        """Spend the oracle's budget, less `reserved_count` questions."""
        answers, cells, rng = self.train, self.train.cells, np.random.default_rng(0)
        language = get_language(cells.run.lang)
        heuristic_scores = compute_heuristic_scores(cells, answers.descriptions, language)
        for remaining_rounds in range(round_count, 0, -1):
            answers.set_scores(scores := student.score_cells())
            if self.oracle:
                budget = (self.oracle.remaining_count - reserved_count) / remaining_rounds
                count = answers.count_affordable_cells(budget)
                is_available = ~(answers.is_asked | cells.is_in_kb | cells.is_mirror)
                is_available &= self.fit_reliability().is_accurate[cells.relation]
                answers.ask_until_reserve(
                    self.oracle,
                    select_proposals(cells, scores, heuristic_scores, is_available, count, rng),
                    reserved_count,
                )
            evidence = answers.evidence
            posteriors = self.fit_reliability().compute_posteriors(cells, evidence)
            if not student.retrain(posteriors, ~np.isnan(evidence.log_odds)):
                break

    def fit_reliability(self) -> TeacherReliability:
        return TeacherReliability.fit(self.train.cells, self.train.evidence)

    def judge_held_out(self, scores: FloatArray, is_disputed: BoolArray) -> FloatArray:
        """Ask about the disputed cells. Return all posteriors, with `scores` for unasked cells."""
        answers = self.held_out
        answers.set_scores(scores)
        if self.oracle:
            disputed = np.flatnonzero(is_disputed & ~answers.is_asked & ~answers.cells.is_mirror)
            sample = np.random.default_rng(0).permutation(disputed)[:_MAX_DISPUTED_CELLS]
            answers.ask(self.oracle, sample)
        return self.fit_reliability().compute_posteriors(answers.cells, answers.evidence)
