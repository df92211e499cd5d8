"""Asking a teacher about instances, within a budget of questions."""

import numpy as np

from relmine.data.bags import Bags, FloatArray, IntArray
from relmine.weak_supervision.active_learning.claims import QuestionBuilder
from relmine.weak_supervision.teachers.base import Question
from relmine.weak_supervision.teachers.cached import CachedTeacher

_MAX_LOG_ODDS = 8  # An instruction model's are often far larger, and no more reliable.


class Oracle:
    """Counts distinct questions, cached or not, so that the cache never changes a result."""

    def __init__(self, teacher: CachedTeacher, builder: QuestionBuilder, budget: int) -> None:
        self.teacher, self.builder, self.budget = teacher, builder, budget
        self._questions: set[tuple[str, str]] = set()
        teacher.announce(budget)

    @property
    def question_count(self) -> int:
        return len(self._questions)

    @property
    def remaining_count(self) -> int:
        return self.budget - self.question_count

    def ask(
        self, bags: Bags, instances: IntArray, descriptions: list[list[str]], task: str
    ) -> FloatArray:
        """Return each instance's highest log-odds among its `descriptions`.

        It is NaN if the replies are unusable, or if the budget ends before the instance.
        """
        rows = np.repeat(np.arange(len(instances)), [*map(len, descriptions)]).astype(np.int64)
        flattened = [description for entry in descriptions for description in entry]
        questions = self.builder.build_questions(bags, instances[rows], flattened)
        log_odds = np.full(len(instances), np.nan, np.float32)
        np.fmax.at(log_odds, rows, self.ask_questions(questions, task))
        return log_odds

    def ask_questions(
        self, questions: list[Question], task: str, is_typical: bool = True
    ) -> FloatArray:
        log_odds, count = np.full(len(questions), np.nan, np.float32), 0
        for question in questions:
            if question[:2] not in self._questions and not self.remaining_count:
                break
            self._questions.add(question[:2])
            count += 1
        if count:
            log_odds[:count] = self.teacher.ask(questions[:count], task, is_typical)
        return log_odds.clip(-_MAX_LOG_ODDS, _MAX_LOG_ODDS)
