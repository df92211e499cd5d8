"""Choosing the teacher of a run."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import override

from relmine.data.bags import FloatArray, IntArray
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.settings.label import DEFAULT_TEACHER, LabelSettings, redact_url
from relmine.lang.language import get_language
from relmine.models.argument_types import is_imported
from relmine.storage.hashing import hash_values
from relmine.storage.paths import expand_home, is_url
from relmine.storage.run_directory import Run
from relmine.weak_supervision.teachers.answer_cache import AnswerCache
from relmine.weak_supervision.teachers.base import (
    ALTERNATIVES_HINT,
    Question,
    Teacher,
    TeacherUnavailableError,
)
from relmine.weak_supervision.teachers.cached import CachedTeacher
from relmine.weak_supervision.teachers.local import LocalTeacher

ENVIRONMENT_VARIABLE = "RELMINE_ZERO_SHOT"


def select_teacher(
    run: Run, settings: LabelSettings, previous: str | None, progress: Progress
) -> CachedTeacher | None:
    """Return the teacher of `--zero-shot`, `previous`, the environment or the default, in order.

    `previous` is the run's last `CachedTeacher.choice`, or "none". The run may come from someone
    else, so a URL in it is contacted only if the environment has it too. No model is loaded.
    """
    environment_value = expand_home(os.environ.get(ENVIRONMENT_VARIABLE, "").strip())
    user_value = settings.zero_shot
    if not user_value and (
        _format_choice(environment_value) == previous if previous else not is_imported(run)
    ):
        user_value = environment_value
    value = user_value or previous or _select_default(run, progress)
    if not value or value.lower() == "none":
        return None
    cache, choice = AnswerCache(run.path), _format_choice(value)
    teacher: Teacher
    if user_value and is_url(value):
        teacher = _create_server_teacher(value, settings.zero_shot_model)
    elif is_url(value):
        problem = (
            f"The run's teacher is the server {choice}, and text is sent only to an address that "
            f"you give. Pass it as --zero-shot, or set {ENVIRONMENT_VARIABLE} to it."
        )
        teacher = _CacheOnlyTeacher(choice, cache, problem)
    elif not user_value and Path(value).is_absolute() and not Path(value).is_dir():
        problem = f"The run's teacher {value} is missing. Pass its directory as --zero-shot."
        teacher = _CacheOnlyTeacher(choice, cache, problem)
    else:
        teacher = LocalTeacher(value, settings.device, progress)
    is_default = not user_value and value == DEFAULT_TEACHER
    return CachedTeacher(teacher, cache, progress, choice, is_default)


def _format_choice(value: str) -> str:
    """Return a form of `value` that has no secret, and is valid in any working directory."""
    if is_url(value):
        return redact_url(value)
    return str(Path(value).resolve()) if value and Path(value).is_dir() else value


def _select_default(run: Run, progress: Progress) -> str | None:
    if is_imported(run):
        return None
    if get_language(run.lang).code == "en":
        return DEFAULT_TEACHER
    progress.note(
        f'No teacher is asked: the default one reads only English, and --lang is "{run.lang}". '
        "Pass --zero-shot a multilingual entailment or instruction model, or the URL of an "
        "OpenAI-compatible server. --zero-shot none hides this note."
    )
    return None


def _create_server_teacher(url: str, model_name: str | None) -> Teacher:
    if not url.lower().startswith(("http://", "https://")):
        raise RelmineError(f"--zero-shot {redact_url(url)}: a URL starts with http:// or https://.")
    from relmine.weak_supervision.teachers.server import ServerTeacher

    return ServerTeacher(url, model_name)


class _CacheOnlyTeacher(Teacher):
    """A run's previous teacher that cannot be asked. Its cached answers remain valid."""

    def __init__(self, choice: str, cache: AnswerCache, problem: str) -> None:
        fallback = (choice if is_url(choice) else Path(choice).name, hash_values(choice))
        self.name, self.identity = cache.read_teacher(choice) or fallback
        self._message = f"{problem}\n{ALTERNATIVES_HINT}"

    @override
    def prepare(self, question_count: int) -> None:
        raise TeacherUnavailableError(self._message)

    @override
    def iterate_answers(self, questions: list[Question]) -> Iterator[tuple[IntArray, FloatArray]]:
        raise TeacherUnavailableError(self._message)
