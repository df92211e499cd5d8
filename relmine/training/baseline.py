"""Training the lexical baseline that every evaluation reports."""

from pathlib import Path

from relmine.annotation.store import AnnotationStore
from relmine.data.progress import SILENT, Progress
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models.model_registry import BASELINE_NAME
from relmine.storage.run_directory import Run
from relmine.storage.staging import write_atomically
from relmine.training.fitting import train_model
from relmine.training.saving import build_training_record, save_trained_model
from relmine.weak_supervision.aggregation import build_training_set
from relmine.weak_supervision.vote_store import VoteStore


def get_baseline_vote_version(run: Run) -> str | None:
    """Return None if the run has KB labels, since the baseline then ignores the votes."""
    return None if run.funnel["train_facts"] else VoteStore(run).fingerprint


def train_baseline(run: Run, progress: Progress) -> Path:
    """Add the lexical baseline to the run's models, without changing RUN/model."""
    settings, vote_version = TrainSettings(model=BASELINE_NAME), get_baseline_vote_version(run)
    training_set = (
        build_training_set(run, SILENT)
        if vote_version
        else TrainingSet.from_bags(run.bags("train"))
    )
    result = train_model(run, training_set, settings, progress)
    record = build_training_record(settings) | {"votes": vote_version}
    with write_atomically(run.models / BASELINE_NAME, is_directory=True) as staging_directory:
        save_trained_model(run, result, staging_directory, record)
    AnnotationStore(run.path).export_rejections()
    return run.models / BASELINE_NAME
