"""The teacher of `distill`."""

from collections.abc import Iterator
from contextlib import contextmanager

from relmine.data.progress import Progress
from relmine.data.settings import Settings
from relmine.data.settings.label import MIN_BUDGET
from relmine.storage.run_directory import Run
from relmine.training.model_reuse import inherit_settings
from relmine.weak_supervision.active_learning.claims import QuestionBuilder
from relmine.weak_supervision.active_learning.learner import ActiveLearner
from relmine.weak_supervision.active_learning.oracle import Oracle
from relmine.weak_supervision.active_learning.teacher_labels import TEACHER_SOURCE
from relmine.weak_supervision.labeling import label_run
from relmine.weak_supervision.sources import SourceSet
from relmine.weak_supervision.teacher_source import open_teacher
from relmine.weak_supervision.vote_store import VoteStore

_ROUND_FRACTION = 0.5  # of the questions of `label`, which each round may add by default


@contextmanager
def open_learner(run: Run, settings: Settings, progress: Progress) -> Iterator[ActiveLearner]:
    """Continue from the run's teacher labels.

    A teacher that is new to the run labels it first, with half of any `zero_shot_budget`.
    """
    train_settings, store = inherit_settings(run, settings.train)[0], VoteStore(run)
    label_settings = settings.label.override(device=settings.label.device or train_settings.device)
    update = {"train": train_settings, "label": label_settings, "rules": {}}
    settings = settings.model_copy(update=update).with_source(None)  # No other source changes.
    record, labels = store.load_record(), store.load_teacher_labels()
    is_excluded = record and TEACHER_SOURCE in record.without
    teacher = None if is_excluded else open_teacher(run, settings, progress)
    previous, budget = labels and labels.summary.name, settings.label.zero_shot_budget
    if teacher and (previous, store.load_teacher_choice()) != (teacher.name, teacher.choice):
        label_budget = budget and max(budget // 2, MIN_BUDGET)
        settings = settings.override(["label.zero_shot_budget"], {"zero_shot_budget": label_budget})
        sources = SourceSet(run, settings, progress)
        sources.add_teacher()
        label_run(sources, None, None)
        if (labels := store.load_teacher_labels()) and budget:
            budget = max(budget - labels.summary.questions, 0)
    if not (teacher and labels):
        yield ActiveLearner.resume(run, labels, None)
        return
    if budget is None:
        budget = int(_ROUND_FRACTION * labels.summary.questions * settings.distill.rounds)
    with teacher:
        yield ActiveLearner.resume(run, labels, Oracle(teacher, QuestionBuilder(run), budget))
