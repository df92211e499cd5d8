"""RUN/provenance.json: the local files that each of a run's models was trained and selected on.

A model directory can be shared, so it has their names only. The paths stay with the run.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from relmine.models.directory import read_description
from relmine.storage.formats import DirectoryFormat
from relmine.storage.hashing import hash_file, hash_values
from relmine.storage.run_directory import Run

FORMAT = DirectoryFormat("provenance", "provenance.json", 1, "`relmine train`")

type DataUse = Literal["training", "model selection"]


@dataclass(frozen=True)
class Provenance:
    encoder: str | None = None  # a Hugging Face name or an absolute path
    nlp: str | None = None  # a package name or an absolute path
    gold: dict[str, str] = field(default_factory=dict)  # the SHA-256 of each absolute path
    selection_gold: list[str] = field(default_factory=list)  # SHA-256s; `distill` chose on them


def build_provenance(encoder: str, nlp: str | None, gold_paths: Iterable[Path]) -> Provenance:
    def resolve_name(name: str) -> str:
        return str(Path(name).resolve()) if Path(name).is_dir() else name

    gold = {str(path.resolve()): hash_file(path) for path in gold_paths}
    return Provenance(resolve_name(encoder), nlp and resolve_name(nlp), gold)


def read_provenance(run: Run, model_directory: Path) -> Provenance:
    """All fields are empty for a model that has no record."""
    return _read_records(run).get(_get_key(model_directory), Provenance())


def check_provenance(run: Run) -> None:
    """Raise RelmineError if `write_provenance` would, before any time is spent on training."""
    _read_records(run)


def write_provenance(run: Run, provenance: Provenance) -> None:
    """Record `provenance` for RUN/model."""
    records = _read_records(run) | {_get_key(run.model): provenance}
    FORMAT.write(run.path, {"models": {key: asdict(record) for key, record in records.items()}})


def find_data_use(run: Run, model_directory: Path, gold_path: Path | None) -> DataUse | None:
    """How the model depends on `gold_path` or, for None, on the run's imported test files."""
    provenance = read_provenance(run, model_directory)
    test_files = run.manifest["inputs"].get("test", ())
    hashes = {hash_file(gold_path)} if gold_path else {file["sha256"] for file in test_files}
    if gold_path and (
        hashes & set(provenance.gold.values())
        or gold_path.name in read_description(model_directory)["training"].get("gold", ())
    ):
        return "training"
    return "model selection" if hashes & set(provenance.selection_gold) else None


def _read_records(run: Run) -> dict[str, Provenance]:
    if not (run.path / FORMAT.file_name).exists():
        return {}
    return {key: Provenance(**record) for key, record in FORMAT.read(run.path)["models"].items()}


def _get_key(model_directory: Path) -> str:
    return hash_values(json.dumps(read_description(model_directory)["training"], sort_keys=True))
