"""The model directory: JSON and safetensors, so that loading runs no code. See docs/formats.md."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError

from relmine.data.bags import FloatArray
from relmine.data.errors import RelmineError
from relmine.data.held_out_answers import HeldOutAnswers
from relmine.data.relations import Relation
from relmine.models.argument_types import ArgumentTypes
from relmine.models.base import Model
from relmine.models.calibrator import Calibrator
from relmine.models.checksums import compute_checksums, verify_checksums
from relmine.models.components import model_kinds
from relmine.models.migration import migrate_description
from relmine.storage.formats import DirectoryFormat
from relmine.storage.hashing import hash_bytes

FORMAT = DirectoryFormat("model", "model.json", 4, "`relmine train`")

_SECONDARY_DIRECTORY = "partner"
_TIMESTAMP_KEY = "trained_at"


def save_model(model: Model, directory: Path, training_record: dict[str, Any]) -> None:
    """Write `model` to `directory`. The checksums also cover the files that are already there."""
    description = _save_files(model, directory, training_record)
    provenance = {
        "relmine_version": version("relmine"),
        _TIMESTAMP_KEY: datetime.now(UTC).isoformat(timespec="seconds"),
        "checksums": compute_checksums(directory),
    }
    FORMAT.write(directory, provenance | description)


def _save_files(model: Model, directory: Path, training_record: dict[str, Any]) -> dict[str, Any]:
    """Write every file but model.json, and return the description for that one."""
    relations = zip(model.relations, model.thresholds.tolist(), strict=True)
    description = {
        "kind": model.kind,
        "relations": [asdict(relation) | {"threshold": value} for relation, value in relations],
        "window": model.window,
        "blend": model.calibrator.to_dict(),
        "arguments": bool(model.argument_types),
        "training": training_record,
        "dev_points": model.dev_points,
    }
    if model.held_out_answers:
        description["held_out_answers"] = model.held_out_answers.to_dict()
    if model.argument_types:
        model.argument_types.save(directory)
    if model.secondary_model:
        (subdirectory := directory / _SECONDARY_DIRECTORY).mkdir()
        FORMAT.write(subdirectory, _save_files(model.secondary_model, subdirectory, {}))
    try:
        kind_values = model.save(directory)
    except SafetensorError as error:  # A full disk raises this.
        raise OSError(str(error)) from error
    if reserved_keys := sorted(kind_values.keys() & description.keys()):
        raise RelmineError(f"{type(model).__name__}.save returned reserved keys: {reserved_keys}.")
    return description | kind_values


def read_description(directory: Path) -> dict[str, Any]:
    """Return the content of model.json, migrated to the current format."""
    description = FORMAT.read(directory)
    try:
        return migrate_description(description)
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise RelmineError(f"{directory}: the model is damaged or incomplete ({error}).") from error


def compute_fingerprint(directory: Path) -> str:
    """Return the model's identity: a hash of model.json without the time of training."""
    content = (directory / FORMAT.file_name).read_bytes()
    with suppress(ValueError, LookupError, TypeError):  # Formats 1 and 2 have no timestamp.
        description = json.loads(content)
        del description[_TIMESTAMP_KEY]
        content = json.dumps(description).encode()
    return hash_bytes(content)[:16]


def get_thresholds(description: dict[str, Any]) -> FloatArray:
    return np.array([relation["threshold"] for relation in description["relations"]], np.float32)


def load_model(
    directory: Path, nlp: str | None = None, *, device: str | None = None, int8: bool = True
) -> Model:
    """`nlp` names the spaCy pipeline, for a model that uses dependency paths."""
    description = read_description(directory)
    description["int8"] = int8 and description.get("int8")
    try:
        checksums = dict(description["checksums"]) if description["format_version"] >= 3 else {}
        with ThreadPoolExecutor(1) as executor:  # Hashing overlaps with the slow import.
            verification = executor.submit(verify_checksums, directory, checksums)
            model_kinds.get(description["kind"])
            verification.result()
        model = _load_files(directory, description, nlp, device)
        if model.calibrator.uses_secondary_model:
            subdirectory = directory / _SECONDARY_DIRECTORY
            secondary_description = read_description(subdirectory)
            model.secondary_model = _load_files(subdirectory, secondary_description, None, device)
    except (OSError, LookupError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        raise RelmineError(f"{directory}: the model is damaged or incomplete ({error}).") from error
    return model


def _load_files(
    directory: Path, description: dict[str, Any], nlp: str | None, device: str | None
) -> Model:
    relations = [Relation.from_dict(row) for row in description["relations"]]
    model = model_kinds.get(description["kind"]).load(
        directory, relations, description, nlp, device
    )
    model.kind = description["kind"]
    model.calibrator = Calibrator.from_dict(description["blend"])
    model.thresholds, model.dev_points = get_thresholds(description), description["dev_points"]
    if answers := description.get("held_out_answers"):
        model.held_out_answers = HeldOutAnswers.from_dict(answers)
    if description["arguments"]:
        model.argument_types = ArgumentTypes.load(directory)
    return model
