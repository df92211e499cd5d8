"""Asking a teacher: the cache first, with progress, a time estimate and a check of the replies."""

import math
import time
from collections.abc import Callable
from typing import Self

import numpy as np

from relmine.data.bags import FloatArray
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.weak_supervision.teachers.answer_cache import AnswerCache, hash_question
from relmine.weak_supervision.teachers.base import Question, Teacher

_SAMPLE_SIZE = 16  # questions that are timed, and the fewest whose replies are judged
_MAX_UNUSABLE_FRACTION = 0.9


class CachedTeacher:
    """A teacher that is asked each question once. As a context manager, it closes on exit.

    `choice` is the value of `--zero-shot` with no secret, for the run to record.
    """

    def __init__(
        self,
        teacher: Teacher,
        cache: AnswerCache,
        progress: Progress,
        choice: str,
        is_default: bool = False,
    ) -> None:
        self.choice, self.is_default = choice, is_default
        self.asked_count = 0  # questions that reached the teacher
        self._teacher, self._cache, self._progress = teacher, cache, progress
        self._announced_count = self._done_count = 0
        self._is_prepared = self._has_estimate = False
        self._answers: dict[str, float] = {}  # by key, for each question since the last `close`

    @property
    def name(self) -> str:
        return self._teacher.name

    @property
    def identity(self) -> str:
        return self._teacher.identity

    def announce(self, question_count: int) -> None:
        """Declare the most questions that the following calls of `ask` will have in total."""
        self._announced_count, self._done_count = question_count, 0

    def ask(self, questions: list[Question], task: str, is_typical: bool = True) -> FloatArray:
        """Return the log-odds of "yes" for each question, or NaN where the reply is unusable.

        `task` names the progress. The time estimate waits for questions of a typical length.
        Raises `TeacherUnavailableError`.
        """
        keys = [hash_question(self.identity, question) for question in questions]
        self._announced_count = max(self._announced_count, self._done_count + len(keys))
        self._answers |= self._cache.read_answers(keys)
        missing = {
            key: question
            for key, question in zip(keys, questions, strict=True)
            if key not in self._answers
        }
        self._done_count += len(keys) - len(missing)
        if missing:
            self._ask_missing(list(missing.items()), task, is_typical)
        self._check_replies()
        return np.array([self._answers[key] for key in keys], np.float32)

    def close(self) -> None:
        """Free the model, and report the unusable replies. A later `ask` loads it again."""
        if unusable_count := len(self._list_unusable_keys()):
            self._progress.note(
                f"{unusable_count:,} of {len(self._answers):,} replies of {self.name} say neither "
                "yes nor no, and are ignored."
            )
        self._teacher.close()
        self._is_prepared, self._answers = False, {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ask_missing(self, items: list[tuple[str, Question]], task: str, is_typical: bool) -> None:
        def report_progress() -> None:
            self._progress.advance(task, self._done_count / self._announced_count)

        remaining_count = self._announced_count - self._done_count
        if not self._is_prepared:
            self._teacher.prepare(remaining_count)
            self._cache.write_teacher(self.choice, self.name, self.identity)
            self._is_prepared = True
        report_progress()
        if is_typical and not self._has_estimate:
            sample = items[:: math.ceil(len(items) / _SAMPLE_SIZE)]
            start_time = time.monotonic()
            self._ask_teacher(sample, report_progress)
            seconds = (time.monotonic() - start_time) * remaining_count / len(sample)
            self._progress.note(
                f"Asking {self.name} up to {remaining_count:,} questions: "
                f"{format_duration(seconds)} at the measured rate."
            )
            self._has_estimate = True
        if items := [item for item in items if item[0] not in self._answers]:
            self._ask_teacher(items, report_progress)

    def _ask_teacher(
        self, items: list[tuple[str, Question]], report_progress: Callable[[], None]
    ) -> None:
        for indices, log_odds in self._teacher.iterate_answers([question for _, question in items]):
            answers = dict(zip((items[i][0] for i in indices), log_odds.tolist(), strict=True))
            self._cache.write_answers(answers)
            self._answers |= answers
            self.asked_count += len(answers)
            self._done_count += len(answers)
            report_progress()
            if np.isnan(log_odds).any():
                self._check_replies()

    def _check_replies(self) -> None:
        keys, reply_count = self._list_unusable_keys(), len(self._answers)
        if reply_count >= _SAMPLE_SIZE and len(keys) >= _MAX_UNUSABLE_FRACTION * reply_count:
            # The user may correct the server, which does not change its identity.
            self._cache.delete_answers(keys)
            self._answers = {}
            raise RelmineError(
                f"{len(keys):,} of {reply_count:,} replies of {self.name} say neither yes nor no. "
                "Pass an instruction-tuned model as --zero-shot, or --zero-shot none."
            )

    def _list_unusable_keys(self) -> list[str]:
        return [key for key, value in self._answers.items() if math.isnan(value)]


def format_duration(seconds: float) -> str:
    """Return an estimate in words.

    >>> [format_duration(seconds) for seconds in (20, 70, 290, 9000)]
    ['under a minute', 'about 1 minute', 'about 5 minutes', 'about 2.5 hours']
    """
    if seconds < 60:
        return "under a minute"
    if (minutes := round(seconds / 60)) < 120:
        return f"about {minutes} minute{'s' * (minutes > 1)}"
    return f"about {seconds / 3600:.1f} hours"
