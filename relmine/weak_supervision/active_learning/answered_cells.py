"""The cells of one split, with a teacher's answers so far."""

from dataclasses import replace

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.weak_supervision.active_learning.cells import CandidateCells
from relmine.weak_supervision.active_learning.oracle import Oracle
from relmine.weak_supervision.active_learning.reliability import Evidence

_TASK = "Asking the teacher"
_FORWARD_FRACTION = 0.9  # of the questions. The rest check the reverse of the confirmed facts.


class AnsweredCells:
    def __init__(
        self, cells: CandidateCells, descriptions: list[list[str]], evidence: Evidence
    ) -> None:
        self.cells, self.descriptions, self._evidence = cells, descriptions, evidence
        self.log_odds = evidence.log_odds.copy()
        self.is_asked: BoolArray = ~np.isnan(self.log_odds)  # including the unusable replies

    @property
    def evidence(self) -> Evidence:
        """Teachers confuse directions, so an answer is lowered by any lead of its reverse."""
        reverse = np.where(self.cells.reverse >= 0, self.log_odds[self.cells.reverse], np.nan)
        log_odds = np.where(self.cells.is_mirror, reverse, self.log_odds)
        return replace(self._evidence, log_odds=log_odds - np.fmax(reverse - log_odds, 0))

    def set_scores(self, scores: FloatArray) -> None:
        self._evidence = replace(self._evidence, scores=scores)

    def count_affordable_cells(self, question_count: float) -> int:
        """Return the number of cells for which `ask` needs about `question_count` questions."""
        questions_per_cell = np.mean([*map(len, self.descriptions)])
        return int(_FORWARD_FRACTION * max(question_count, 0) / questions_per_cell)

    def ask(self, oracle: Oracle, indices: IntArray) -> None:
        """Ask about the cells at `indices`, then about the reverse of each confirmed one."""
        self._ask_cells(oracle, indices)
        reverses = self.cells.reverse[indices[self.log_odds[indices] > 0]]
        self._ask_cells(oracle, reverses[(reverses >= 0) & ~self.cells.is_mirror[reverses]])

    def ask_until_reserve(self, oracle: Oracle, indices: IntArray, reserved_count: int) -> None:
        """Like `ask`, but stop before the reverses could use the `reserved_count` questions."""
        max_cost = 2 * max(map(len, self.descriptions))
        while len(indices) and (count := (oracle.remaining_count - reserved_count) // max_cost) > 0:
            self.ask(oracle, indices[:count])
            indices = indices[count:]

    def _ask_cells(self, oracle: Oracle, indices: IntArray) -> None:
        cells, indices = self.cells, indices[~self.is_asked[indices]]
        descriptions = [self.descriptions[relation] for relation in cells.relation[indices]]
        self.log_odds[indices] = oracle.ask(
            cells.bags, cells.instance[indices], descriptions, _TASK
        )
        self.is_asked[indices] = True
