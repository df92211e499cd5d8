"""The input of a labelling function: one ordered pair of mentions in one sentence."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from relmine.data.bags import Bags, BoolArray, IntArray
from relmine.data.entity_index import EntityIndex
from relmine.data.relations import get_last_segment
from relmine.models.argument_types import fit_argument_types, is_imported

if TYPE_CHECKING:
    from relmine.storage.run_directory import Run

HEAD_MARKER, TAIL_MARKER = "\ue000", "\ue001"  # replace the mentions in `Candidate.marked`

type EntityInfo = tuple[str, str | None, frozenset[str]]  # id ("" for NIL), name and types

_SHARD_SIZE = 50_000  # candidates


class Argument(NamedTuple):
    text: str  # the mention in the sentence
    start: int
    end: int
    id: str  # empty for an entity outside the KB
    name: str | None  # in the KB or, outside it, the full name in the text
    types: frozenset[str]  # the mention type, and each KB type's id, last segment and name


class Candidate:
    """An ordered pair of mentions in a sentence. The reverse order is a separate candidate."""

    def __init__(
        self,
        text: str,
        spans: list[int],
        entities: tuple[EntityInfo, EntityInfo],
        parse: Callable[[str], Any],
    ) -> None:
        """`spans` are the head's start and end offsets in `text`, then the tail's."""
        self.text, self._spans, self._entities, self._parse = text, spans, entities, parse
        self.head_first = spans[0] <= spans[2]
        self._sorted_spans = spans if self.head_first else spans[2:] + spans[:2]

    def __repr__(self) -> str:
        return f'"{self.head.text}" and "{self.tail.text}" in "{self.text}"'

    @property
    def head(self) -> Argument:
        return self._get_argument(0)

    @property
    def tail(self) -> Argument:
        return self._get_argument(1)

    @property
    def before(self) -> str:
        return self.text[: self._sorted_spans[0]].strip()

    @property
    def between(self) -> str:
        return self.text[self._sorted_spans[1] : self._sorted_spans[2]].strip()

    @property
    def after(self) -> str:
        return self.text[self._sorted_spans[3] :].strip()

    @property
    def doc(self) -> Any:
        """The sentence as a spaCy `Doc`, parsed on first access."""
        return self._parse(self.text)

    @cached_property
    def marked(self) -> str:
        """The sentence with each mention replaced by its marker."""
        (first_start, first_end, second_start, second_end), text = self._sorted_spans, self.text
        first = HEAD_MARKER if self.head_first else TAIL_MARKER
        second = TAIL_MARKER if self.head_first else HEAD_MARKER
        between = text[first_end:second_start]
        return f"{text[:first_start]}{first}{between}{second}{text[second_end:]}"

    def _get_argument(self, index: int) -> Argument:
        start, end = self._spans[2 * index : 2 * index + 2]
        return Argument(self.text[start:end], start, end, *self._entities[index])


class CandidateShard(NamedTuple):
    """Instances sorted by sentence, so that each sentence is parsed once."""

    instances: IntArray  # (instances,) indices into the split's instances
    texts: pa.ChunkedArray  # the distinct sentences
    sentence: IntArray  # (instances,) indices into `texts`
    spans: IntArray  # (instances, 4)
    pairs: IntArray  # (instances, 2) keys of `entities`
    entities: Mapping[int, EntityInfo]

    def iterate_candidates(self, parse: Callable[[str], Any]) -> Iterator[tuple[int, Candidate]]:
        entities, texts = self.entities, self.texts.to_pylist()
        arrays = (self.instances, self.sentence, self.spans, self.pairs)
        rows = zip(*(array.tolist() for array in arrays), strict=True)
        for instance, sentence, spans, (head, tail) in rows:
            arguments = (entities[head], entities[tail])
            yield instance, Candidate(texts[sentence], spans, arguments, parse)


@dataclass
class CandidateSet:
    bags: Bags
    entities: list[EntityInfo]  # by entity key

    @property
    def shard_count(self) -> int:
        return len(self.bags.bag) // _SHARD_SIZE + 1

    def iterate_shards(self) -> Iterator[CandidateShard]:
        bags = self.bags
        order = np.argsort(bags.sentence, kind="stable")
        for instances in np.array_split(order, self.shard_count):
            bag_indices = bags.bag[instances]
            pairs = np.stack([bags.head[bag_indices], bags.tail[bag_indices]], axis=1)
            entities = {key: self.entities[key] for key in np.unique(pairs).tolist()}
            text_indices, sentence = np.unique(bags.sentence[instances], return_inverse=True)
            texts = bags.sentences["text"].take(text_indices)
            yield CandidateShard(instances, texts, sentence, bags.spans[instances], pairs, entities)


def load_entities(run: Run) -> list[EntityInfo]:
    """Return the run's entities by key. A NIL entity has an empty id."""
    table = run.table("entities").to_pydict()
    ids = ["" if is_nil else key for key, is_nil in zip(table["id"], table["nil"], strict=True)]
    names = dict(zip(ids, table["name"], strict=True))
    types: list[set[str]] = [
        {kind, mention_type} - {"entity", None}
        for kind, mention_type in zip(table["kind"], table["type"], strict=True)
    ]
    for entity, type_id in zip(*run.table("types").to_pydict().values(), strict=True):
        types[entity] |= {type_id, get_last_segment(type_id), names.get(type_id) or type_id}
    return list(zip(ids, table["name"], map(frozenset, types), strict=True))


def find_nil_bags(run: Run, bags: Bags) -> BoolArray:
    """Return whether each of `bags`, which are of `run`, has an entity outside the KB."""
    is_nil = np.asarray(run.table("entities")["nil"], np.bool_)
    return is_nil[bags.head] | is_nil[bags.tail]


def find_allowed_cells(run: Run, bags: Bags) -> BoolArray:
    """Return the (bags, relations) cells that may be queried: all of them in an imported run."""
    relation_ids = [relation.id for relation in run.relations()]
    if is_imported(run):
        return np.ones((len(bags), len(relation_ids)), np.bool_)
    return fit_argument_types(run, relation_ids).get_allowed_relations(bags.head, bags.tail)


def transfer_types(run_entities: list[EntityInfo], gold_entities: pa.Table) -> list[EntityInfo]:
    """Give each gold entity the types of the run's entity that matches its id, or else its name."""
    index = EntityIndex(
        id=enumerate(entity_id or None for entity_id, _, _ in run_entities),
        name=enumerate(name if entity_id and name else None for entity_id, name, _ in run_entities),
        nil_name=enumerate(None if entity_id else name for entity_id, name, _ in run_entities),
    )

    def find_types(key: str | None) -> frozenset[str]:
        matches = index.find_all(key)
        return run_entities[matches[-1]][2] if matches else frozenset()

    ids, names = (gold_entities[column].to_pylist() for column in ("id", "name"))
    return [
        (entity_id, name, find_types(entity_id) or find_types(name))
        for entity_id, name in zip(ids, names, strict=True)
    ]
