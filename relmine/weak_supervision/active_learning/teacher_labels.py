"""The result of questioning a teacher, and its file in RUN/votes."""

import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.storage.staging import write_atomically

TEACHER_SOURCE = "zero-shot"
HELD_OUT_SPLITS = ("calibration", "dev")
_METADATA_KEY = b"relmine"


@dataclass(frozen=True)
class CellLabels:
    """Each array is (cells,), in the order of `CandidateCells`."""

    instance: IntArray
    relation: IntArray
    log_odds: FloatArray  # the teacher's reply, or NaN
    answer: FloatArray  # P(stated) by that reply alone, without the teacher's bias, or NaN
    posterior: FloatArray  # P(stated) by the teacher, the KB and the student together
    kb_logit: FloatArray  # as in `Evidence`
    weight: FloatArray  # from `sample_held_out`; 1 for a training cell

    @property
    def is_answered(self) -> BoolArray:
        return ~np.isnan(self.answer)


@dataclass(frozen=True)
class RelationSummary:
    label: str
    descriptions: list[str]
    is_generated: bool  # whether `descriptions` were chosen by the KB's facts, or from the label
    questions: int  # on training cells
    confirmed: int  # of those
    kb_matches: int  # of those
    kb_matches_confirmed: int
    auc: float | None  # of the replies on KB matches against those on random pairs
    threshold: float | None  # the log-odds from which a reply counts as yes; None if it is ignored


@dataclass(frozen=True)
class TeacherSummary:
    name: str
    questions: int
    relations: list[RelationSummary]


@dataclass(frozen=True)
class TeacherLabels:
    summary: TeacherSummary
    train: CellLabels
    held_out: CellLabels  # its instances are those of `Run.bags(*HELD_OUT_SPLITS)`

    @property
    def descriptions(self) -> list[list[str]]:
        return [relation.descriptions for relation in self.summary.relations]

    @property
    def is_trusted(self) -> BoolArray:
        """(relations,) whether the teacher's replies were used."""
        return np.array([relation.threshold is not None for relation in self.summary.relations])

    def save(self, path: Path) -> None:
        table = pa.concat_tables(
            pa.table(vars(labels) | {"is_held_out": np.full(len(labels.instance), is_held_out)})
            for labels, is_held_out in ((self.train, False), (self.held_out, True))
        )
        metadata = {_METADATA_KEY: json.dumps(asdict(self.summary))}
        with write_atomically(path) as staging_path:
            pq.write_table(table.replace_schema_metadata(metadata), staging_path)

    @classmethod
    def load(cls, path: Path) -> Self:
        table = pq.read_table(path)
        values = json.loads(table.schema.metadata[_METADATA_KEY])
        values["relations"] = [RelationSummary(**row) for row in values["relations"]]
        train, held_out = (
            CellLabels(*(part[field.name].to_numpy() for field in fields(CellLabels)))
            for part in map(table.filter, (~pc.field("is_held_out"), pc.field("is_held_out")))
        )
        return cls(TeacherSummary(**values), train, held_out)
