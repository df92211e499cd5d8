"""The source `--zero-shot`: a teacher's answers as votes, with soft labels saved beside them."""

from dataclasses import replace

import numpy as np

from relmine.data.errors import RelmineError
from relmine.data.label_matrix import SourceVotes
from relmine.data.progress import Progress
from relmine.data.relations import Relation, match_relations
from relmine.data.settings import Settings
from relmine.data.settings.label import LabelSettings
from relmine.models.model_registry import BASELINE_NAME
from relmine.storage.run_directory import Run
from relmine.weak_supervision.active_learning.teacher_labels import (
    TEACHER_SOURCE,
    CellLabels,
    TeacherSummary,
)
from relmine.weak_supervision.teachers.cached import CachedTeacher
from relmine.weak_supervision.teachers.selection import select_teacher
from relmine.weak_supervision.vote_store import VoteRecord, VoteStore

TEACHER_ORIGIN = f"--{TEACHER_SOURCE}"
_SETTING_NAMES = {  # the `[label]` settings that affect the source
    *("zero_shot", "zero_shot_model", "zero_shot_budget", "budget"),
    *("negative_threshold", "positive_threshold"),
}
_METHOD_VERSION = 3  # Votes from another version are recomputed.


class TeacherSource:
    def __init__(
        self, run: Run, teacher: CachedTeacher, settings: Settings, progress: Progress
    ) -> None:
        self.teacher, self._run, self._progress = teacher, run, progress
        self._settings, self._relations = settings.label, apply_descriptions(run, settings)
        self._budget = settings.label.zero_shot_budget or settings.label.budget

    def get_version_inputs(self) -> list[object]:
        thresholds = (self._settings.negative_threshold, self._settings.positive_threshold)
        descriptions = [relation.descriptions for relation in self._relations]
        return [self.teacher.identity, _METHOD_VERSION, self._budget, descriptions, *thresholds]

    def save_votes(self, store: VoteStore, version: str) -> None:
        """Ask the teacher. Raises `TeacherUnavailableError`."""
        from relmine.weak_supervision.active_learning.questioning import label_with_teacher

        with self.teacher:
            labels = label_with_teacher(
                self._run, self._relations, self.teacher, self._budget, self._progress
            )
        _report_generated_descriptions(labels.summary, self._progress)
        store.save_teacher_labels(version, labels)
        held_out = _build_votes(labels.held_out, self._settings)
        dev = replace(
            held_out, instance=held_out.instance - len(self._run.instances("calibration"))
        )
        train = _build_votes(labels.train, self._settings)
        store.save_votes(version, {"train": train, "dev": dev.select_votes(dev.instance >= 0)})


def has_current_teacher(run: Run, settings: Settings) -> bool:
    """Return whether the run has a teacher's labels, and `settings` ask for no change to them."""
    if settings.label.get_explicit_values().keys() & _SETTING_NAMES:
        return False
    store = VoteStore(run)
    if not (record := _load_teacher_record(store)):
        return False
    if not (labels := store.load_teacher_labels(record)):
        return True  # The default teacher does not replace the votes of relmine 0.2.4 and earlier.
    pairs = zip(apply_descriptions(run, settings), labels.descriptions, strict=True)
    is_unchanged = all(list(new.descriptions) in ([], old) for new, old in pairs)
    return is_unchanged and bool(store.load_teacher_choice())


def _load_teacher_record(store: VoteStore) -> VoteRecord | None:
    """Return the record, with no source excluded, if it has a teacher's votes on current bags."""
    try:
        record = store.load_record()
    except RelmineError:  # The votes are on earlier bags.
        return None
    return replace(record, without=[]) if record and TEACHER_SOURCE in record.sources else None


def open_teacher(run: Run, settings: Settings, progress: Progress) -> CachedTeacher | None:
    """Return the selected teacher. The baseline needs no download, so it has no default one."""
    teacher = select_teacher(run, settings.label, VoteStore(run).load_teacher_choice(), progress)
    is_optional = bool(run.funnel["train_facts"] or settings.rules)
    if teacher and teacher.is_default and is_optional and settings.train.model == BASELINE_NAME:
        return None
    return teacher


def apply_descriptions(run: Run, settings: Settings) -> list[Relation]:
    """Return the run's relations with their newest written descriptions.

    Those of `settings` precede those of an earlier `label`, which precede those of `align`.
    """
    relations, store = {relation.id: relation for relation in run.relations()}, VoteStore(run)
    record = _load_teacher_record(store) if store.load_teacher_choice() else None
    if labels := record and store.load_teacher_labels(record):
        for key, saved in zip(list(relations), labels.summary.relations, strict=True):
            if not saved.is_generated:
                relations[key] = replace(relations[key], descriptions=(*saved.descriptions,))
    for name, definition in settings.relations.items():
        matches = match_relations(name, relations.values())
        if definition.descriptions and len(matches) == 1:
            relations[matches[0].id] = replace(matches[0], descriptions=(*definition.descriptions,))
    return list(relations.values())


def _report_generated_descriptions(summary: TeacherSummary, progress: Progress) -> None:
    lines = [
        f"\n  {relation.label}: {' | '.join(relation.descriptions)}"
        for relation in summary.relations
        if relation.is_generated
    ]
    if lines:
        progress.note(
            "The teacher was asked with these generated descriptions. To replace one, set "
            f"`description` in [relations.NAME] of a --settings file.{''.join(lines)}"
        )


def _build_votes(labels: CellLabels, settings: LabelSettings) -> SourceVotes:
    is_positive = labels.answer >= settings.positive_threshold
    is_voted = np.asarray(is_positive | (labels.answer <= settings.negative_threshold))
    return SourceVotes(labels.instance, labels.relation, is_positive).select_votes(is_voted)
