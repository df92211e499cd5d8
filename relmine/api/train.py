"""`train`: a run's bags into a model directory."""

from contextlib import nullcontext

from relmine.api.options import accept_settings
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import Settings
from relmine.storage.paths import PathLike, Paths, to_path_list
from relmine.storage.run_directory import Run, lock_run
from relmine.training.pipeline import TrainingResult, train_and_save
from relmine.training.process_group import ProcessGroup


@accept_settings("train")
def train(
    run: PathLike, *, gold: Paths | None = None, settings: Settings, progress: Progress = SILENT
) -> TrainingResult:
    """Train a model on a run's bags, votes and annotations, and save it as RUN/model.

    `gold` are files of clean labels to train on as well. Each `[train]` setting is a keyword.
    Without `minutes`, the same settings and seed give the same model on a CPU. Under `accelerate
    launch`, the first process saves.
    """
    is_worker = ProcessGroup.from_environment().rank > 0
    with nullcontext(Run(run)) if is_worker else lock_run(run) as run_directory:
        return train_and_save(run_directory, to_path_list(gold or ()), settings.train, progress)
