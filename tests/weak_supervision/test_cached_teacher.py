"""The answer cache, progress, the time estimate and unusable replies."""

import math
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from relmine import RelmineError
from relmine.weak_supervision.teachers import cached
from relmine.weak_supervision.teachers.answer_cache import AnswerCache
from relmine.weak_supervision.teachers.base import Question, Teacher
from relmine.weak_supervision.teachers.cached import CachedTeacher


class NumberTeacher(Teacher):
    """Answers with the claim's value as a float, in batches of four, the last question first."""

    name = "numbers"

    def __init__(self, identity="version 1", max_questions=math.inf, is_usable=True):
        self.identity, self.max_questions, self.is_usable = identity, max_questions, is_usable
        self.claims, self.prepared_counts = [], []

    def prepare(self, question_count):
        self.prepared_counts.append(question_count)

    def iterate_answers(self, questions):
        for stop in range(len(questions), 0, -4):
            if len(self.claims) >= self.max_questions:
                raise KeyboardInterrupt
            indices = np.arange(max(stop - 4, 0), stop)
            claims = [questions[i].claim for i in indices]
            self.claims += claims
            yield indices, np.array(claims if self.is_usable else ["nan"] * len(claims), np.float32)


def build_questions(values, text="Kalomi was born in Nupera."):
    return [Question(text, str(value), (0, 6, 19, 25)) for value in values]


@pytest.fixture
def open_teacher(tmp_path, progress):
    return lambda teacher: CachedTeacher(teacher, AnswerCache(tmp_path), progress, "choice")


def test_question_is_asked_once_for_each_identity(open_teacher):
    values = [3, *range(40), 3]
    first, second, updated = NumberTeacher(), NumberTeacher(), NumberTeacher("version 2")
    for teacher in first, second, updated:
        assert open_teacher(teacher).ask(build_questions(values), "Asking").tolist() == values
    assert [len(teacher.claims) for teacher in (first, second, updated)] == [40, 0, 40]
    assert second.prepared_counts == []


def test_interrupted_run_resumes_after_its_last_batch(open_teacher):
    interrupted, resumed = NumberTeacher(max_questions=20), NumberTeacher()
    with pytest.raises(KeyboardInterrupt):
        open_teacher(interrupted).ask(build_questions(range(48)), "Asking")
    assert open_teacher(resumed).ask(build_questions(range(48)), "Asking").tolist() == [*range(48)]
    assert (len(interrupted.claims), len(resumed.claims)) == (20, 28)


@pytest.mark.parametrize(("repeat_count", "expected_count"), [(1, 1), (100, 2)])
def test_spans_distinguish_only_questions_about_a_long_text(
    open_teacher, repeat_count, expected_count
):
    (question,) = build_questions([1], "Kalomi was born in Nupera. " * repeat_count)
    teacher = open_teacher(NumberTeacher())
    teacher.ask([question, question._replace(spans=np.array([19, 25, 0, 6]))], "Asking")
    assert teacher.asked_count == expected_count


def test_cache_file_has_no_text(open_teacher, tmp_path):
    assert open_teacher(NumberTeacher()).ask([], "Asking").shape == (0,)
    assert not any(tmp_path.iterdir())
    open_teacher(NumberTeacher()).ask(build_questions([1234.5]), "Asking")
    (path,) = tmp_path.iterdir()
    assert not [word for word in (b"Kalomi", b"1234.5", b"choice") if word in path.read_bytes()]


def test_progress_and_estimate_use_the_announced_count(open_teacher, progress, monkeypatch):
    open_teacher(NumberTeacher()).ask(build_questions(range(100)), "Asking")
    source, fractions, progress.notes = NumberTeacher(), [], []
    monkeypatch.setattr(cached, "time", SimpleNamespace(monotonic=lambda: len(source.claims)))
    monkeypatch.setattr(progress, "advance", lambda task, done: fractions.append(done))
    teacher = open_teacher(source)
    teacher.announce(400)
    teacher.ask(build_questions(range(100)), "Asking")
    assert progress.notes == []
    for start in 100, 150:
        teacher.ask(build_questions(range(start, start + 50)), "Asking")
    assert progress.notes == [
        "Asking numbers up to 300 questions: about 5 minutes at the measured rate."
    ]
    assert source.prepared_counts == [300]
    assert (fractions[0], fractions[-1], fractions) == (0.25, 0.5, sorted(fractions))


def test_unusable_replies_are_cached_and_counted(open_teacher, progress):
    questions = build_questions(["nan", *range(30)])
    for expected_count in 31, 0:
        with open_teacher(NumberTeacher()) as teacher:
            assert np.isnan(teacher.ask(questions, "Asking")).tolist() == [True] + [False] * 30
        assert teacher.asked_count == expected_count
        assert progress.notes.pop().startswith("1 of 31 replies of numbers say neither")


def test_mostly_unusable_replies_stop_early_and_are_asked_again(open_teacher):
    broken, questions = NumberTeacher(is_usable=False), build_questions(range(160))
    with pytest.raises(RelmineError, match="16 of 16 replies of numbers say neither"):
        open_teacher(broken).ask(questions, "Asking")
    assert len(broken.claims) == 16
    assert open_teacher(NumberTeacher()).ask(questions, "Asking").tolist() == [*range(160)]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE answers SET log_odds = 'high'", "is damaged"),
        ("DROP TABLE answers", "is damaged"),
        ("PRAGMA application_id = 1", "was not written by relmine"),
        ("PRAGMA user_version = 2", "has format 2"),
    ],
)
def test_invalid_cache_is_reported(open_teacher, tmp_path, statement, message):
    open_teacher(NumberTeacher()).ask(build_questions([1]), "Asking")
    with closing(sqlite3.connect(tmp_path / "answers.sqlite", autocommit=True)) as db:
        db.execute(statement)
    with pytest.raises(RelmineError, match=f"answers.sqlite {message}"):
        open_teacher(NumberTeacher()).ask(build_questions([1]), "Asking")


def test_truncated_cache_is_reported_unless_it_is_empty(open_teacher, tmp_path):
    open_teacher(NumberTeacher()).ask(build_questions([1]), "Asking")
    path = tmp_path / "answers.sqlite"
    for content in path.read_bytes()[:5000], b"not a database":
        path.write_bytes(content)
        with pytest.raises(RelmineError, match=r"answers\.sqlite is damaged .* Delete it"):
            open_teacher(NumberTeacher()).ask(build_questions([1]), "Asking")
    path.write_bytes(b"")
    assert open_teacher(NumberTeacher()).ask(build_questions([1]), "Asking").tolist() == [1]
