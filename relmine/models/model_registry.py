"""A run's models: the latest in RUN/model, and the others by name in RUN/models."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from relmine.annotation.store import AnnotationStore
from relmine.data.bags import FloatArray
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.settings.train import DEFAULT_ENCODER
from relmine.execution.plugin_versions import hash_plugins
from relmine.models.base import WEIGHTS_FILE
from relmine.models.directory import FORMAT, compute_fingerprint, read_description
from relmine.storage.generated_files import HIDDEN_PREFIX
from relmine.storage.hashing import hash_file, hash_values
from relmine.storage.run_directory import Run
from relmine.storage.staging import remove_generated_files, write_atomically

BASELINE_NAME = "mintz"

type Description = dict[str, Any]  # the content of model.json, or its "kind" and "training"

_MAX_NAMED_OVERRIDES = 2
# The keys of the training record that hold settings, and those that identify label sources.
_SETTING_KEYS = (
    *("encoder", "encoder_hash", "minutes", "device", "overrides"),
    *("gold", "gold_hashes", "distilled", "distill_settings", "validation_hash"),
)
_SOURCE_KEYS = ("votes", "verdicts")
_PIPELINE_KEYS = ("nlp", "nlp_hash")


def get_model_name(description: Description) -> str:
    """Return the name that the user chose, or else the kind and what differs from the defaults.

    >>> get_model_name({"kind": "pcnn", "aggregator": "max", "training": {"encoder": "a/Big one"}})
    'pcnn-max-Big_one'
    >>> get_model_name({"kind": "attention", "training": {"seed": 1, "overrides": {"epochs": 2.5}}})
    'attention-epochs2.5-seed1'
    """
    record = description["training"]
    if name := record.get("name"):
        return str(name)
    encoder, minutes = record.get("encoder", DEFAULT_ENCODER), record.get("minutes")
    aggregator = description.get("aggregator", "attention")
    parts = (
        description["kind"],
        "" if aggregator == "attention" else aggregator,
        "paths" if description.get("paths") else "",
        "votes" if record.get("votes") else "",
        "gold" if record.get("gold") else "",
        "reviewed" if record.get("verdicts") else "",
        "distilled" if record.get("distilled") else "",
        "" if encoder == DEFAULT_ENCODER else encoder.rpartition("/")[2],
        f"{minutes:g}min" if minutes else "",
        record.get("device"),
    )
    overrides = [
        f"{key}{value}".removesuffix(".0") for key, value in record.get("overrides", {}).items()
    ]
    return "-".join(
        [re.sub(r"[^\w-]", "_", part) for part in parts if part]
        + [re.sub(r"[^\w.-]", "_", part) for part in overrides[:_MAX_NAMED_OVERRIDES]]
        + [f"seed{seed}" for seed in [record.get("seed")] if seed]
    )


def get_configuration_key(description: Description) -> tuple[object, ...]:
    """Return a key that is equal for models that differ only in their seed and name."""
    sources = (description["training"].get(key) or None for key in _SOURCE_KEYS)
    return *_get_settings_key(description), *sources


def _get_settings_key(description: Description) -> tuple[object, ...]:
    record = description["training"]
    return (
        description["kind"],
        description.get("aggregator", "attention"),
        tuple(map(record.get, _PIPELINE_KEYS)) if description.get("paths") else None,
        *(json.dumps(_get_setting(record, key), sort_keys=True) for key in _SETTING_KEYS),
    )


def _get_setting(record: dict[str, Any], key: str) -> object:
    value = record.get(key) or None
    if key == "encoder" and value == DEFAULT_ENCODER:
        return None
    return float(value) if key == "minutes" and value else value


def _get_identity(description: Description) -> tuple[object, ...]:
    """One model may replace another only if their identities are equal.

    An unnamed model is retrained after each change to the bags, votes or annotations, and would
    fill RUN/models, so its identity omits their versions. A named model's has all of its inputs.
    """
    record = description["training"]
    seed = record.get("seed") or 0
    if name := record.get("name"):
        inputs = (record.get(key) or None for key in ("run", *_SOURCE_KEYS, *_PIPELINE_KEYS))
        return name, seed, *_get_settings_key(description | {"paths": False}), *inputs
    has_sources = (bool(record.get(key)) for key in _SOURCE_KEYS)
    return seed, description["window"], *_get_settings_key(description), *has_sources


def _read_identity(directory: Path) -> tuple[object, ...] | None:
    """Return None if `directory` has no readable model description."""
    with suppress(RelmineError, LookupError, TypeError):
        return _get_identity(read_description(directory))
    return None


def check_model_name(run: Run, description: Description) -> None:
    """Raise `RelmineError` if the requested name belongs to a model with other settings."""
    if not (name := description["training"].get("name")):
        return
    if name.casefold() == BASELINE_NAME:
        raise RelmineError(f"--name {name} is reserved for the baseline. Choose another name.")
    if _read_identity(directory := run.models / name) not in (None, _get_identity(description)):
        raise RelmineError(
            f"{directory} was trained with other settings, other data or another seed. Choose "
            "another --name, or delete that directory."
        )


def _find_archive_directory(run: Run, description: Description) -> Path:
    """Return the model's directory in RUN/models: one with the same identity, or an unused one."""
    name, identity = get_model_name(description), _get_identity(description)
    for directory in sorted(run.models.glob(f"{name}*")):
        is_candidate = re.fullmatch(rf"{re.escape(name)}(-\d+)?", directory.name)
        if is_candidate and _read_identity(directory) == identity:
            return directory
    candidates = (run.models / (f"{name}-{n}" if n > 1 else name) for n in count(1))
    return next(path for path in candidates if not (path / FORMAT.file_name).exists())


def list_trained_models(run: Run, progress: Progress) -> dict[str, Path]:
    """Return the models that were trained on the run's current bags by name, the latest first."""
    archived = [p for p in sorted(run.models.glob("*")) if not p.name.startswith(HIDDEN_PREFIX)]
    paths: dict[str, Path] = {}
    for path in [run.model] * run.model.exists() + archived:
        is_latest = path == run.model
        if (is_latest or (path / FORMAT.file_name).exists()) and is_trained_on_run(run, path):
            directory = _find_archive_directory(run, read_description(path)) if is_latest else path
            paths.setdefault(directory.name, path)
        elif path.is_dir():
            progress.note(f"{path} is excluded: it was not trained on the run's current bags.")
    return paths


def is_trained_on_run(run: Run, model_directory: Path) -> bool:
    return bool(read_description(model_directory)["training"]["run"] == run.fingerprint)


@contextmanager
def replace_model(run: Run, progress: Progress) -> Iterator[Path]:
    """Yield a staging directory, which becomes RUN/model.

    A previous model with another identity moves to RUN/models. A named model is copied there too,
    so that it has a stable path.
    """
    with write_atomically(run.model, is_directory=True) as staging_directory:
        yield staging_directory
        description = read_description(staging_directory)
        if is_named := description["training"].get("name"):
            progress.note(f"The model is also saved as {_archive_model(run, staging_directory)}.")
        if _read_identity(run.model) not in (None, _get_identity(description)):
            progress.note(f"The earlier model is kept as {_archive_model(run, run.model)}.")
        # The reports describe the model that is being replaced.
        remove_generated_files(run.evaluation)
        remove_generated_files(run.gold)
    if not is_named:
        remove_generated_files(_find_archive_directory(run, description))
    AnnotationStore(run.path).export_rejections()  # A fact may have been rejected during the save.


def _archive_model(run: Run, model_directory: Path) -> Path:
    archive_directory = _find_archive_directory(run, read_description(model_directory))
    with write_atomically(archive_directory, is_directory=True) as staging_directory:
        for path in model_directory.iterdir():
            path.copy_into(staging_directory)
    return archive_directory


def get_cached_scores(
    run: Run, name: str, model_directory: Path, compute_scores: Callable[[], FloatArray]
) -> FloatArray:
    """Return a model's scores for the test bags, which are computed once."""
    # The fingerprint of a model before format 3 does not cover its weights.
    weights_hashes = [*map(hash_file, model_directory.glob(WEIGHTS_FILE))]
    key = hash_values(compute_fingerprint(model_directory), hash_plugins(), *weights_hashes)
    path = run.scores / name / f"{key[:16]}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(path, allow_pickle=False), np.float32)
    scores = compute_scores()
    with write_atomically(path.parent, is_directory=True) as staging_directory:
        np.save(staging_directory / path.name, scores)
    return scores
