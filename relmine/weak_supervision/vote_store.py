"""RUN/votes: a Parquet file for each source version, and the record of the current sources."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from relmine.data.bags import Bags, to_int_array
from relmine.data.errors import RelmineError
from relmine.data.label_matrix import SourceVotes
from relmine.importers.wrench import group_votes_by_source
from relmine.storage.formats import DirectoryFormat
from relmine.storage.hashing import hash_bytes
from relmine.storage.run_directory import Run
from relmine.storage.staging import write_atomically
from relmine.weak_supervision.active_learning.teacher_labels import TEACHER_SOURCE, TeacherLabels
from relmine.weak_supervision.soft_labels import KB_SOURCE

FORMAT = DirectoryFormat("votes", "sources.json", 1, "`relmine label`")
VOTED_SPLITS = ("train", "dev")
BUILTIN_SOURCES = (KB_SOURCE, "types", "negation")
BEST_ON_DEV = "best"  # as a label model's name: the better built-in one
_CHOICE_FILE, _CELLS_SUFFIX = "teacher.txt", "-cells"
_FILE_PATTERN = re.compile(f"([0-9a-f]{{24}})(?:{_CELLS_SUFFIX})?")


@dataclass(frozen=True)
class VoteRecord:
    """The content of sources.json. An origin is the option or file that provided a source."""

    sources: dict[str, str] = field(default_factory=dict)  # each source's version
    origins: dict[str, str] = field(default_factory=dict)  # each source's origin
    without: list[str] = field(default_factory=list)  # the excluded sources
    label_model: str = BEST_ON_DEV
    settings_file: str | None = None  # the name of the file of the origin "--settings"
    # For each origin, the `[label]` settings of the call that last provided it.
    settings: dict[str, dict[str, Any]] | None = None

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if value is not None}


class VoteStore:
    def __init__(self, run: Run) -> None:
        self._run, self._record_path = run, run.votes / FORMAT.file_name
        self._has_imported_votes = (run.tables / "votes.parquet").exists()

    def load_record(self) -> VoteRecord | None:
        """Return None if the run has no votes. Raise `RelmineError` if they are stale."""
        if not (content := self._read_record()):
            return None
        keys = content.keys() & {record_field.name for record_field in fields(VoteRecord)}
        return VoteRecord(**{key: content[key] for key in keys})

    @property
    def recorded_origins(self) -> set[str]:
        """The origins in the record, even if it is stale."""
        if not self._record_path.exists():
            return set()
        return set(FORMAT.read(self._run.votes)["origins"].values())

    @property
    def fingerprint(self) -> str | None:
        """Identifies the training labels. The sources' versions cover the settings that matter."""
        if not (content := self._read_record()):
            return None
        content.pop("settings", None)
        return hash_bytes(json.dumps(content, sort_keys=True).encode())[:16]

    def save_record(self, record: VoteRecord) -> None:
        """Replace the record, and delete the votes of each version that is not in `record`."""
        if record.sources or record.without or self._has_imported_votes:
            FORMAT.write(self._run.votes, {"run": self._run.fingerprint} | record.to_dict())
        else:  # The KB's labels alone need no label model.
            self._record_path.unlink(missing_ok=True)
        for path in self._run.votes.glob("*.parquet"):
            match = _FILE_PATTERN.fullmatch(path.stem)
            if match and match[1] not in record.sources.values():
                path.unlink()

    def load_teacher_choice(self) -> str | None:
        """Return the last `--zero-shot` of `label`. Unlike the votes, it outlasts an `align`."""
        path = self._run.votes / _CHOICE_FILE
        return path.read_text("utf-8").strip() or None if path.exists() else None

    def save_teacher_choice(self, choice: str | None) -> None:
        if choice is None:
            (self._run.votes / _CHOICE_FILE).unlink(missing_ok=True)
            return
        with write_atomically(self._run.votes / _CHOICE_FILE) as path:
            path.write_text(f"{choice}\n", "utf-8")

    def save_teacher_labels(self, version: str, labels: TeacherLabels) -> None:
        labels.save(self._get_path(version + _CELLS_SUFFIX))

    def load_teacher_labels(self, record: VoteRecord | None = None) -> TeacherLabels | None:
        """Return None unless `record`, or else the saved one, uses a teacher that has them.

        The teacher of relmine 0.2.4 and earlier saved only votes.
        """
        record = record or self.load_record() or VoteRecord()
        if TEACHER_SOURCE not in record.sources.keys() - record.without:
            return None
        if not (path := self._get_path(record.sources[TEACHER_SOURCE] + _CELLS_SUFFIX)).exists():
            return None
        try:
            return TeacherLabels.load(path)
        except (OSError, LookupError, TypeError, ValueError) as error:
            raise RelmineError(
                f"{path} is damaged. Delete {self._run.votes}, and run `relmine label` again."
            ) from error

    def list_imported_sources(self) -> list[str]:
        if not self._has_imported_votes:
            return []
        names: list[str] = self._run.table("votes")["source"].unique().to_pylist()
        return names

    def has_votes(self, version: str) -> bool:
        return self._get_path(version).exists()

    def save_votes(self, version: str, votes_by_split: Mapping[str, SourceVotes]) -> None:
        tables = [
            pa.table(
                [pa.repeat(split, len(votes)), votes.instance, votes.relation, votes.is_positive],
                names=["split", "instance", "relation", "favour"],
            )
            for split, votes in votes_by_split.items()
        ]
        with write_atomically(self._get_path(version)) as path:
            pq.write_table(pa.concat_tables(tables), path)

    def load_votes(
        self, source_versions: Mapping[str, str], split: str, bags: Bags
    ) -> dict[str, SourceVotes]:
        """Return the votes on `split` of `source_versions` and of the imported sources."""
        votes = {
            name: self._read_votes(version, split) for name, version in source_versions.items()
        }
        if self._has_imported_votes and len(bags):
            first_bag = int(self._run.table("bags", [("split", "=", split)])["bag"][0].as_py())
            filters = [("bag", ">=", first_bag), ("bag", "<", first_bag + len(bags))]
            relation_ids = [relation.id for relation in self._run.relations()]
            table = self._run.table("votes", filters)
            votes |= group_votes_by_source(table, bags, first_bag, relation_ids)
        return votes

    def _get_path(self, version: str) -> Path:
        return self._run.votes / f"{version}.parquet"

    def _read_votes(self, version: str, split: str) -> SourceVotes:
        path = self._get_path(version)
        try:
            table = pq.read_table(path, filters=[("split", "=", split)])
        except (OSError, pa.ArrowInvalid) as error:
            raise RelmineError(
                f"{path} is missing or damaged. Delete it, and run `relmine label` again."
            ) from error
        return SourceVotes.from_rows(np.stack([*map(to_int_array, table.columns[1:])], axis=1))

    def _read_record(self) -> dict[str, Any] | None:
        if not self._record_path.exists():  # Imported votes need no record.
            return VoteRecord().to_dict() if self._has_imported_votes else None
        content = FORMAT.read(self._run.votes)
        if content["run"] != self._run.fingerprint:
            raise RelmineError(
                f"{self._run.votes} has votes on earlier bags. Run `relmine label` with its "
                "sources again, or delete that directory to discard them."
            )
        return content
