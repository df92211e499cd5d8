"""The `train` stage: build the training set, train a model, and save it in the run."""

from dataclasses import dataclass
from pathlib import Path

from relmine.data.progress import Progress
from relmine.data.settings.train import TrainSettings
from relmine.models.argument_types import is_imported
from relmine.models.base import Model
from relmine.models.model_registry import replace_model
from relmine.models.provenance import build_provenance, check_provenance, write_provenance
from relmine.storage.run_directory import Run
from relmine.training.fitting import check_train_settings, report_unused_settings, train_model
from relmine.training.human_labels import add_human_labels
from relmine.training.process_group import ProcessGroup
from relmine.training.saving import build_training_record, check_name_available, save_trained_model
from relmine.weak_supervision.aggregation import build_training_set


@dataclass(frozen=True)
class TrainingResult:
    model: Path
    dev_auc: float | None  # on all of dev; None if dev has no facts
    seconds: float  # of the training loop, including its dev evaluations
    funnel: dict[str, int]
    dev_fact_count: int


def _report_argument_types(model: Model, progress: Progress) -> None:
    """Report the constrained relations, since a wrong type silently excludes facts."""
    assert model.argument_types
    descriptions = [
        f"{relation.label} ({model.argument_types.describe_types(index)})"
        for index, relation in enumerate(model.relations)
        if any(model.argument_types.list_allowed_types(index))
    ]
    if descriptions:
        progress.note(f"Argument types: {'; '.join(descriptions)}.")


def train_and_save(
    run: Run, gold_paths: list[Path], settings: TrainSettings, progress: Progress
) -> TrainingResult:
    check_train_settings(settings)
    check_provenance(run)
    report_unused_settings(settings, progress)
    settings = settings.override(nlp=run.pipeline(settings.nlp))
    training_set, annotation_count = add_human_labels(
        run, build_training_set(run, progress), gold_paths, progress
    )
    record = build_training_record(settings, gold_paths, annotation_count)
    check_name_available(run, settings, record)
    result = train_model(run, training_set, settings, progress)
    if not ProcessGroup.from_environment().rank:
        if result.dev_auc is None and not result.model.held_out_answers:
            progress.note(
                "Dev has no facts, so scores are not calibrated, and every threshold is 0.5."
            )
        if not is_imported(run):
            _report_argument_types(result.model, progress)
        with replace_model(run, progress) as staging_directory:
            save_trained_model(run, result, staging_directory, record)
        write_provenance(run, build_provenance(settings.encoder, settings.nlp, gold_paths))
        progress.funnel("training", result.model.statistics)
    return TrainingResult(
        run.model, result.dev_auc, result.seconds, result.model.statistics, run.funnel["dev_facts"]
    )
