"""Training a model of any kind: a training set in, a calibrated model out."""

import time
from dataclasses import dataclass

from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models.base import Model
from relmine.models.components import aggregators, model_kinds
from relmine.models.model_registry import BASELINE_NAME
from relmine.storage.run_directory import Run
from relmine.training.calibration import calibrate_on_dev
from relmine.training.process_group import ProcessGroup
from relmine.weak_supervision.vote_store import VoteStore


@dataclass(frozen=True)
class FitResult:
    model: Model
    dev_auc: float | None
    seconds: float
    settings: TrainSettings  # with the derived defaults


def check_train_settings(settings: TrainSettings) -> None:
    """Raise `RelmineError` for an unknown component or device, before any slow work."""
    model_kinds.check(settings.model)
    aggregators.check(settings.aggregator)
    if settings.model == BASELINE_NAME and settings.aggregator != "attention":
        raise RelmineError("--model mintz merges a bag's features, so it takes no --aggregator.")
    if settings.device not in (None, "cpu"):
        from relmine.models.devices import select_device

        select_device(settings.device)


def report_unused_settings(settings: TrainSettings, progress: Progress) -> None:
    """Report each setting that differs from its default and does not affect the model kind."""
    # `run` passes `nlp` and `device` for its other stages too.
    exempt_names = {"name", "model", "seed", "nlp", "device"}
    changed_names = settings.model_dump(exclude_defaults=True, exclude=exempt_names).keys()
    if unused_names := sorted(changed_names - model_kinds.get(settings.model).setting_names):
        progress.note(f"--model {settings.model} does not use {', '.join(unused_names)}.")


def require_single_process(command: str) -> None:
    if ProcessGroup.from_environment().size > 1:
        raise RelmineError(
            f"`{command}` runs in one process. Launch only the training of a neural model."
        )


def train_model(
    run: Run, training_set: TrainingSet, settings: TrainSettings, progress: Progress
) -> FitResult:
    """Train and calibrate a model. In a process group, only rank 0 calibrates."""
    check_train_settings(settings)
    if not training_set.bags.is_positive.any():
        raise RelmineError(
            f"{run.path}: no fact is left for training: none aligned with a training pair, "
            "and no source votes for one. Add text or facts, or run `relmine label`, which asks "
            "a teacher and applies rules. "
            "`relmine inspect` shows where facts were lost."
        )
    progress.advance("Preparing the model", None)
    model: Model
    if model_kinds.get(settings.model).is_neural:
        from relmine.training.neural_training import train_network

        model, settings, seconds = train_network(run, training_set, settings, progress)
    else:
        require_single_process(f"train --model {settings.model}")
        start_time = time.monotonic()
        model = train_uncalibrated(run, training_set, settings, progress)
        seconds = time.monotonic() - start_time
    dev_auc = None
    if not ProcessGroup.from_environment().rank:
        can_ensemble = model.is_neural and "ensemble_below" in model.setting_names
        if can_ensemble and model.statistics["positive_bags"] < settings.ensemble_below:
            baseline_settings = settings.model_copy(update={"model": BASELINE_NAME, "nlp": None})
            model.secondary_model = train_uncalibrated(
                run, training_set, baseline_settings, progress
            )
        # Measured against a large KB, a teacher seems too lenient, so its scores would be too low.
        uses_teacher = training_set.relies_on_teacher or not run.funnel["dev_facts"]
        teacher_labels = VoteStore(run).load_teacher_labels() if uses_teacher else None
        dev_auc = calibrate_on_dev(run, model, progress, teacher_labels)
    return FitResult(model, dev_auc, seconds, settings)


def train_uncalibrated(
    run: Run, training_set: TrainingSet, settings: TrainSettings, progress: Progress
) -> Model:
    """Train a model without any use of dev, and without a tagger or an ensemble."""
    model_class = model_kinds.get(settings.model)
    if model_class.is_neural:
        from relmine.training.neural_training import train_without_dev

        return train_without_dev(run, training_set, settings)
    model = model_class.fit(training_set, run.relations(), run.window, settings, progress)
    model.kind = settings.model
    return model


def fine_tune(model: Model, training_set: TrainingSet, settings: TrainSettings) -> Model | None:
    """Return a briefly trained copy of a neural `model`, or None for another kind."""
    if not model.is_neural:
        return None
    from relmine.models.neural import NeuralModel
    from relmine.training.neural_training import fine_tune_copy

    assert isinstance(model, NeuralModel)
    return fine_tune_copy(model, training_set, settings)
