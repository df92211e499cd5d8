"""`label`: apply sources of weak labels to a run, and analyse each source."""

import os
from collections.abc import Iterable

from relmine.api.options import accept_settings
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import Settings
from relmine.storage.paths import PathLike, Paths, to_local_path, to_path_list
from relmine.storage.run_directory import lock_run
from relmine.weak_supervision.active_learning.teacher_labels import TEACHER_SOURCE
from relmine.weak_supervision.labeling import LabelingResult, label_run
from relmine.weak_supervision.rules import Rule
from relmine.weak_supervision.sources import SourceSet


@accept_settings("label")
def label(
    run: PathLike,
    *,
    rules: PathLike | Iterable[PathLike | Rule] | None = None,
    kb: Paths | None = None,
    labels: Paths | None = None,
    model: PathLike | None = None,
    without: Iterable[str] | None = None,
    gold: PathLike | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> LabelingResult:
    """Add sources to `run`. An option or file that is passed again replaces its earlier sources.

    `rules` are Python files, which are executed, or functions decorated with `relmine.rule`.
    `settings` may have pattern rules, and applies to `kb`, which are additional knowledge bases.
    `labels` are tables of annotations, and `model` is a trained model. `without` names sources to
    exclude, and `gold` is a file to measure the sources on. Each `[label]` setting is a keyword.
    A run that has no teacher yet gets the default one, unless `zero_shot` is "none".
    """
    with lock_run(run) as locked_run:
        sources = SourceSet(locked_run, settings, progress)
        if rules is not None:
            sources.add_rules([rules] if isinstance(rules, str | os.PathLike | Rule) else rules)
        sources.add_pattern_rules()
        for path in to_path_list(kb or ()):
            sources.add_kb(path)
        for path in to_path_list(labels or ()):
            sources.add_labels(path)
        if model:
            sources.add_model(to_local_path(model))
        excluded_sources = [without] if isinstance(without, str) else without and list(without)
        if settings.label.zero_shot or TEACHER_SOURCE not in (excluded_sources or ()):
            sources.add_teacher()
        return label_run(sources, excluded_sources, to_local_path(gold) if gold else None)
