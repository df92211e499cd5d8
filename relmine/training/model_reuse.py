"""Reusing a saved model, or the settings that it was trained with."""

from pathlib import Path
from typing import Any

from relmine.data.errors import RelmineError
from relmine.data.settings.train import DEFAULT_ENCODER, TrainSettings
from relmine.models.components import model_kinds
from relmine.models.directory import FORMAT, read_description
from relmine.models.model_registry import BASELINE_NAME, is_trained_on_run
from relmine.models.provenance import Provenance, read_provenance
from relmine.storage.run_directory import Run
from relmine.weak_supervision.vote_store import VoteStore

_OPTIONAL_RECORD_KEYS = {"overrides", "device"}
_IGNORED_RECORD_KEYS = {"name", "gold_hashes"}  # The provenance has the gold files' hashes.


def read_saved_settings(run: Run, model_directory: Path, overrides: TrainSettings) -> TrainSettings:
    """Return the settings of a saved model, with the explicit values of `overrides` applied.

    The name and the device are not inherited.
    """
    description, provenance = (
        read_description(model_directory),
        read_provenance(run, model_directory),
    )
    record, explicit = description["training"], overrides.get_explicit_values()
    kind = explicit.get("model", description["kind"])
    if (
        kind == BASELINE_NAME
        and "model" not in explicit
        and explicit.keys() & {"encoder", "aggregator"}
    ):
        kind = "attention"  # The inherited kind would ignore both settings.
    saved = dict(record.get("overrides", {})) if kind == description["kind"] else {}
    saved |= {
        "aggregator": description.get("aggregator"),
        "encoder": provenance.encoder or record.get("encoder"),
        "minutes": record.get("minutes"),
        "nlp": run.pipeline(provenance.nlp),
    }
    if explicit.keys() & {"steps", "epochs", "token_budget"}:  # These would override them.
        saved |= {"minutes": None, "steps": None}
    setting_names = model_kinds.get(kind).setting_names
    # A model stores only a local directory's name, and the Hub may have a model of that name.
    needs_encoder = "encoder" in setting_names and not (provenance.encoder or "encoder" in explicit)
    if needs_encoder and "/" not in (saved["encoder"] or DEFAULT_ENCODER):
        raise RelmineError(
            f'{model_directory} was trained with the encoder "{saved["encoder"]}", but the run has '
            "no record of its location. Pass it to --encoder."
        )
    saved = {name: value for name, value in saved.items() if name in setting_names | {"nlp"}}
    return (
        TrainSettings().override(model=kind, seed=record.get("seed"), **saved).override(**explicit)
    )


def inherit_settings(run: Run, overrides: TrainSettings) -> tuple[TrainSettings, list[Path]]:
    """Return the settings and gold files of RUN/model, or `overrides` if there is no model."""
    if not run.model.exists():
        return overrides.override(nlp=run.pipeline(overrides.nlp)), []
    gold_names = read_description(run.model)["training"].get("gold")
    gold_paths = [*map(Path, read_provenance(run, run.model).gold)]
    if gold_names and not gold_paths:
        raise RelmineError(
            f"{run.model} was trained with --gold {', '.join(gold_names)}, but the run has "
            "no record of the path. Run `relmine train` again, and then distill."
        )
    return read_saved_settings(run, run.model, overrides), gold_paths


def has_matching_model(
    run: Run, settings: TrainSettings, record: dict[str, Any], provenance: Provenance
) -> bool:
    """Return whether training with these arguments would reproduce RUN/model, whatever its name."""
    if not (run.model.exists() and is_trained_on_run(run, run.model)):
        return False
    description, saved_provenance = read_description(run.model), read_provenance(run, run.model)
    expected = record | {"votes": VoteStore(run).fingerprint, "distilled": False}
    keys = (expected.keys() | _OPTIONAL_RECORD_KEYS) - _IGNORED_RECORD_KEYS
    uses_encoder = "encoder" in record
    return (
        description["kind"] == settings.model
        and description.get("aggregator", "attention") == settings.aggregator
        and all((description["training"].get(k) or None) == (expected.get(k) or None) for k in keys)
        and saved_provenance.gold == provenance.gold
        and (not uses_encoder or saved_provenance.encoder in (None, provenance.encoder))
        and description["format_version"] == FORMAT.version  # Earlier ones trained differently.
    )
