"""The files that relmine generates in the directories that it replaces or removes.

Any other file in such a directory is the user's, and is preserved.
"""

import json
from contextlib import suppress
from pathlib import Path

HIDDEN_PREFIX = ".relmine-"  # of relmine's temporary and hidden files

_TABLE_FILES = [
    f"{table}.parquet"
    for table in (
        *("entities", "types", "relations", "facts", "sentences"),
        *("mentions", "bags", "instances", "votes", "unlearned_entities", "tagged_sentences"),
    )
]
_MODEL_FILES = [
    *("model.json", "weights.safetensors", "tokenizer.json", "encoder.onnx", "tagger.safetensors"),
    *("arguments.json", "gazetteer.json", "facts.json", "rejected.json", "rdf_terms.json"),
    *("partner/model.json", "partner/weights.safetensors"),
]
_REPORT_FILES = [
    *("metrics.json", "report.html", "crossover.png"),
    *("precision-recall.png", "precision-recall.csv"),
]
# Glob patterns: a directory, matched from the right, and its files, matched in full.
_GENERATED_FILES = {
    "tables": [*_TABLE_FILES, "gazetteer.json", "rdf_terms.json", "signatures.json"],
    "model": _MODEL_FILES,
    "models/*": _MODEL_FILES,
    "evaluation": _REPORT_FILES,
    "gold": [f"*/{name}" for name in _REPORT_FILES],
    "gold/*": _REPORT_FILES,
    "scores/*": ["[0-9a-f]" * 16 + ".npy"],
    f"{HIDDEN_PREFIX}work/*": ["**"],
}


def is_generated(directory: Path, relative_path: Path) -> bool:
    """Whether relmine writes a file at `relative_path` in `directory`.

    >>> [is_generated(Path("run/tables"), Path(name)) for name in ("bags.parquet", "kb.parquet")]
    [True, False]
    """
    return any(part.startswith(HIDDEN_PREFIX) for part in relative_path.parts) or any(
        relative_path.full_match(pattern)
        for directory_pattern, patterns in _GENERATED_FILES.items()
        if directory.absolute().match(directory_pattern)
        for pattern in patterns
    )


def list_checksummed_files(directory: Path) -> set[Path]:
    """Return the relative paths that have a checksum in the `model.json` of `directory`.

    They include the files of a plug-in model kind, whose names `is_generated` cannot know.
    """
    with suppress(OSError, ValueError, KeyError, TypeError):
        description = json.loads((directory / "model.json").read_bytes())
        if description["format"] == "relmine-model":
            return {Path(name) for name in ("model.json", *description["checksums"])}
    return set()
