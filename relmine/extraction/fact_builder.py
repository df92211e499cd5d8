"""Building facts from scored bags, for new text and for a run's bags alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from relmine.data.bags import SPAN_COLUMNS, Bags, FloatArray
from relmine.data.records import Entity, Evidence, Fact
from relmine.data.relations import Relation
from relmine.lang.values import DATE
from relmine.models.known_facts import KnownFacts

MAX_EVIDENCE_COUNT = 5

# The columns of `Bags.sentences` that evidence copies. A run's sentences have no antecedents.
_SENTENCE_COLUMNS = ("doc", "text", "start", "head_antecedent", "tail_antecedent")


def select_fact_rows(
    bags: Bags,
    bag_scores: FloatArray,  # (bags, relations)
    instance_scores: FloatArray,  # (instances, relations): each instance as a bag of one
    thresholds: FloatArray,  # (relations,)
) -> pa.Table:
    """Return a row for each bag and relation whose score reaches the relation's threshold."""
    bag_indices, relation_indices = np.nonzero(bag_scores >= thresholds)
    selections = [
        _select_evidence(bags, bag, instance_scores[:, relation], thresholds[relation])
        for bag, relation in zip(bag_indices.tolist(), relation_indices.tolist(), strict=True)
    ]
    sizes = [len(selection) for selection in selections]
    instances = np.array([index for selection in selections for index in selection], np.int64)
    names = [name for name in _SENTENCE_COLUMNS if name in bags.sentences.column_names]
    sentences = bags.sentences.select(names).take(bags.sentence[instances])
    evidence = pa.StructArray.from_arrays(
        [
            *(column.combine_chunks() for column in sentences.columns),
            *bags.spans[instances].T,
            instance_scores[instances, np.repeat(relation_indices, sizes)],
        ],
        [*sentences.column_names, *SPAN_COLUMNS, "score"],
    )
    columns = {
        "bag_index": bag_indices,
        "head_entity": bags.head[bag_indices],
        "tail_entity": bags.tail[bag_indices],
        "relation": relation_indices,
        "score": bag_scores[bag_indices, relation_indices],
        "evidence": pa.ListArray.from_arrays(np.cumsum([0, *sizes]), evidence),
    }
    return pa.table(columns)


def _select_evidence(bags: Bags, bag: int, scores: FloatArray, threshold: float) -> list[int]:
    """Return the bag's best instance, then the next best whose `scores` reach `threshold`."""
    start, size = int(bags.starts[bag]), int(bags.sizes[bag])
    if size == 1:
        return [start]
    best, *others = (start + np.argsort(-scores[start : start + size], kind="stable")).tolist()
    return [best, *(row for row in others[: MAX_EVIDENCE_COUNT - 1] if scores[row] >= threshold)]


@dataclass(frozen=True, repr=False)
class FactBuilder:
    """Resolves a model's entity and relation indices into `Fact` records."""

    relations: Sequence[Relation]
    entity_ids: Sequence[str]
    entity_labels: Sequence[str | None]
    known_facts: KnownFacts
    model_fingerprint: str

    def build_fact(self, row: dict[str, Any], rank: int = 1) -> Fact:
        """Build the fact of a row of `select_fact_rows`, to which the caller added `tail_kind`.

        A head or tail outside the KB also needs `head_name` or `tail_name`. `head_type` and
        `tail_type` are optional. `rank` is the fact's rank by score, from 1, among those with its
        head and relation.
        """
        head, tail = self.build_argument(row, "head"), self.build_argument(row, "tail")
        relation = self.relations[row["relation"]]
        tail_date = (tail.id or tail.name) if row["tail_kind"] == DATE else None
        return Fact(
            head=head,
            relation=relation.id,
            label=relation.label,
            tail=tail,
            score=row["score"],
            status=self.known_facts.get_status(
                row["head_entity"], relation, row["tail_entity"], rank, tail_date
            ),
            evidence=tuple(map(_build_evidence, row["evidence"])),
            tail_kind=row["tail_kind"],
            model=self.model_fingerprint,
        )

    def build_argument(self, row: dict[str, Any], role: str) -> Entity:
        name, entity_type = row.get(f"{role}_name", ""), row.get(f"{role}_type")
        return self.build_entity(row[f"{role}_entity"], name, entity_type)

    def build_entity(self, index: int, nil_name: str, entity_type: str | None) -> Entity:
        """`nil_name` applies if `index` is negative."""
        if index < 0:
            return Entity(None, nil_name, entity_type)
        identifier = self.entity_ids[index]
        return Entity(identifier, self.entity_labels[index] or identifier, entity_type)


def _build_evidence(row: dict[str, Any]) -> Evidence:
    head_start, head_end, tail_start, tail_end = (row[name] for name in SPAN_COLUMNS)
    fields = {name: value for name, value in row.items() if name not in SPAN_COLUMNS}
    spans = {"head": (head_start, head_end), "tail": (tail_start, tail_end)}
    return Evidence.from_dict(fields | spans)
