"""Writing a trained model's directory, with the record of its training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from relmine.annotation.store import AnnotationStore
from relmine.corpus.spacy_pipeline import get_pipeline_version
from relmine.data.settings.train import Hyperparameters, TrainSettings
from relmine.kb.terms import RdfTerms
from relmine.models.components import model_kinds
from relmine.models.directory import save_model
from relmine.models.known_facts import save_known_facts, save_rejections
from relmine.models.model_registry import check_model_name
from relmine.storage.hashing import hash_file, hash_values
from relmine.storage.run_directory import Run
from relmine.training.fitting import FitResult
from relmine.training.model_gazetteer import build_model_gazetteer
from relmine.weak_supervision.vote_store import VoteStore


def build_training_record(
    settings: TrainSettings, gold_paths: Sequence[Path] = (), annotation_count: int = 0
) -> dict[str, Any]:
    """Return what identifies a training in model.json: the settings that affect its model kind.

    A model directory may be shared, so the record has no local path.
    """
    setting_names = model_kinds.get(settings.model).setting_names
    record: dict[str, Any] = {"seed": settings.seed}
    if "encoder" in setting_names:
        record["encoder"] = settings.encoder
        if (directory := Path(settings.encoder)).is_dir():
            # The name alone does not distinguish two directories.
            hashes = map(hash_file, sorted(directory.glob("*.safetensors")))
            record |= {"encoder": directory.resolve().name, "encoder_hash": hash_values(*hashes)}
    if "minutes" in setting_names:
        record["minutes"] = settings.minutes
    if "nlp" in setting_names and settings.nlp:
        record["nlp"] = Path(settings.nlp).name
        record["nlp_hash"] = hash_values(get_pipeline_version(settings.nlp))
    if "device" in setting_names:
        from relmine.models.devices import select_device

        if (device_type := select_device(settings.device).type) != "cpu":
            record["device"] = device_type  # It changes the derived defaults.
    overrides = settings.get_hyperparameter_overrides().items()
    if overrides_in_use := {name: value for name, value in overrides if name in setting_names}:
        record["overrides"] = overrides_in_use
    if settings.name:
        record["name"] = settings.name
    if gold_paths:
        record["gold_hashes"] = [*map(hash_file, gold_paths)]
    return record | {"gold": [path.name for path in gold_paths], "verdicts": annotation_count}


def check_name_available(run: Run, settings: TrainSettings, record: dict[str, Any]) -> None:
    """Raise `RelmineError` before training if `settings.name` belongs to a different model."""
    description = {"kind": settings.model, "training": _get_input_versions(run) | record}
    if "aggregator" in model_kinds.get(settings.model).setting_names:
        description["aggregator"] = settings.aggregator
    check_model_name(run, description)


def _get_input_versions(run: Run) -> dict[str, Any]:
    return {"run": run.fingerprint, "votes": VoteStore(run).fingerprint}


def save_trained_model(
    run: Run, result: FitResult, directory: Path, record: dict[str, Any]
) -> None:
    gazetteer = build_model_gazetteer(run)
    gazetteer.save(directory)
    save_known_facts(run.table("facts", [("outcome", "!=", "implied")]), directory)
    RdfTerms.load(run.tables).select(gazetteer.ids, result.model.relation_ids).save(directory)
    hyperparameters = result.settings.model_dump(
        include=set(Hyperparameters.model_fields) & result.model.setting_names, exclude_none=True
    )
    training_record = (
        _get_input_versions(run)
        | record
        | {"hyperparameters": hyperparameters, "dev_auc": result.dev_auc}
        | result.model.statistics
    )
    # `save_model` records the checksums of the files above. A review rewrites the one below.
    save_model(result.model, directory, training_record)
    save_rejections(AnnotationStore(run.path), directory)
