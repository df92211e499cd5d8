"""Building a shard's instances: the mention pairs, with each one's entity, type and antecedent."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from relmine.data.bags import NIL_ENTITY, NIL_VALUE, SPAN_COLUMNS, BoolArray, to_int_array
from relmine.data.records import Antecedent, Document
from relmine.distant.pairing import MentionColumns, pair_closest_mentions
from relmine.lang.values import DATE, NUMBER
from relmine.linking.scanner import ScanResult
from relmine.models.argument_types import ArgumentTypes

_ANTECEDENT_CONTEXT_LENGTH = 500  # characters on each side of the name; each instance has a copy
_ANTECEDENT_TYPE = pa.struct(
    {"text": pa.string(), "start": pa.int64(), "span": pa.list_(pa.int64())}
)
# An instance has these columns twice, with the prefixes `head_` and `tail_`.
_ARGUMENT_SCHEMA = pa.schema(
    {
        "entity": pa.int64(),
        "typed_entity": pa.int64(),
        "key": pa.string(),
        "kind": pa.string(),
        "type": pa.string(),
        "name": pa.string(),  # empty for an entity of the KB
        "antecedent": _ANTECEDENT_TYPE,
    }
)


class ResolvedEntity(NamedTuple):
    entity: int  # its index in the gazetteer, `NIL_ENTITY` or `NIL_VALUE`
    typed_entity: int  # its key for `ArgumentTypes`, which may encode the mention's type
    key: str  # its identity across documents, which excludes its type
    kind: str  # "entity", "date" or "number"
    type: str | None


@dataclass(frozen=True, repr=False)
class InstanceBuilder:
    argument_types: ArgumentTypes | None
    value_entities: Mapping[str, int]  # the entity index of each date and number of the KB
    window: int

    def resolve_entity(
        self, target: int | str, rule: str, mention_type: str | None
    ) -> ResolvedEntity:
        """Resolve the `entity`, `rule` and `type` of a link."""
        kind = rule if rule in (DATE, NUMBER) else "entity"
        if isinstance(target, int):
            entity = target
        else:
            entity = NIL_ENTITY if kind == "entity" else self.value_entities.get(target, NIL_VALUE)
        typed_entity, entity_type = entity, mention_type if kind == "entity" else kind
        if types := self.argument_types:
            # A provided mention's type is in the provider's scheme: see `match_signatures`.
            mask_type = None if rule == "given" else entity_type
            if entity < 0:
                typed_entity = types.get_nil_key(mask_type, str(target))
            else:
                typed_entity = types.get_entity_key(entity, mask_type)
                entity_type = types.get_type_name(entity) or entity_type
        key = f"{entity} {target}" if entity < 0 else str(entity)
        return ResolvedEntity(entity, typed_entity, key, kind, entity_type)

    def build_instances(self, documents: list[Document], scan: ScanResult) -> pa.Table:
        """Return each pair's `sentence`, spans, arguments and `mask`, and update `scan.counts`.

        `mask` is a bitmap of the relations that the pair's types allow.
        """
        arguments, mentions = self.resolve_mentions(documents, scan)
        pairs, dropped_count = pair_closest_mentions(mentions, self.window)
        scan.counts.update(
            pairs_in_sentences=len(pairs),
            pairs_over_the_cap=dropped_count,
            mentions_outside_the_kb=len(scan.mentions) - scan.mentions["outside"].null_count,
        )
        pairs = pairs.sort_by([(name, "ascending") for name in pairs.column_names])
        identities = zip(*(column.tolist() for column in mentions[:4]), strict=True)
        row_by_identity = {identity: row for row, identity in enumerate(identities)}
        columns = {name: pairs[name] for name in ("sentence", *SPAN_COLUMNS)}
        for role in ("head", "tail"):
            names = ("sentence", f"{role}_start", f"{role}_end", role)
            identities = zip(*(to_int_array(pairs[name]).tolist() for name in names), strict=True)
            rows = arguments.take(np.fromiter(map(row_by_identity.get, identities), np.int64))
            columns |= {f"{role}_{name}": rows[name] for name in rows.column_names}
        instances = pa.table(columns)
        bitmaps = np.packbits(self._get_allowed_relations(instances), axis=1)
        return instances.append_column("mask", pa.array(map(bytes, bitmaps), pa.binary()))

    def resolve_mentions(
        self, documents: list[Document], scan: ScanResult
    ) -> tuple[pa.Table, MentionColumns]:
        """Return the argument of each row of `scan.mentions`, and the input of pairing."""
        texts = scan.sentences["text"].to_pylist()
        names = ("sentence", "start", "stop", "entity", "outside", "rule", "type")
        local_ids: dict[str, int] = {}
        name_by_key: dict[str, str] = {}
        entities: list[ResolvedEntity] = []
        resolve_entity = cache(self.resolve_entity)
        for sentence, start, stop, index, nil_key, rule, mention_type in zip(
            *(scan.mentions[name].to_pylist() for name in names), strict=True
        ):
            entity = resolve_entity(nil_key if index is None else index, rule, mention_type)
            entities.append(entity)
            if entity.key not in local_ids:
                local_ids[entity.key] = len(local_ids)
                name = texts[sentence][start:stop] if rule == "given" else nil_key or ""
                name_by_key[entity.key] = name

        antecedents = _list_antecedents(documents, scan, [entity.key for entity in entities])
        cells: list[list[Any]] = [
            [entity[field] for entity in entities] for field in range(len(ResolvedEntity._fields))
        ]
        cells += [[name_by_key[entity.key] for entity in entities], antecedents]
        positions = [to_int_array(scan.mentions[name]) for name in names[:3]]
        columns = MentionColumns._make(
            [
                *positions,
                np.array([local_ids[entity.key] for entity in entities], np.int64),
                np.array([entity.kind != "entity" for entity in entities], np.int64),
                to_int_array(scan.sentences["cut"])[positions[0]],
            ]
        )
        return pa.table(cells, schema=_ARGUMENT_SCHEMA), columns

    def match_argument_types(self, instances: pa.Table) -> BoolArray:
        """Return whether any relation allows the types of each instance."""
        return np.fromiter(map(any, instances["mask"].to_pylist()), np.bool_)

    def _get_allowed_relations(self, instances: pa.Table) -> BoolArray:
        if not self.argument_types:
            return np.ones((len(instances), 1), np.bool_)
        head, tail = (to_int_array(instances[f"{role}_typed_entity"]) for role in ("head", "tail"))
        return self.argument_types.get_allowed_relations(head, tail)

    def match_signatures(
        self, documents: list[Document], scan: ScanResult, instances: pa.Table
    ) -> BoolArray:
        """Return whether training had each pair of provided types. An untyped mention matches."""
        if not (self.argument_types and (signatures := self.argument_types.signatures)):
            return np.ones(len(instances), np.bool_)
        type_by_position = {
            (index, document.offset + mention.start): mention.type
            for index, document in enumerate(documents)
            for mention in document.mentions or ()
        }
        sentences = scan.sentences.select(["document", "start"]).take(instances["sentence"])
        document_indices, offsets = map(to_int_array, sentences.columns)

        def list_types(role: str) -> list[str | None]:
            starts = offsets + to_int_array(instances[f"{role}_start"])
            return list(map(type_by_position.get, zip(document_indices, starts, strict=True)))

        type_pairs = zip(list_types("head"), list_types("tail"), strict=True)
        return np.fromiter((not all(pair) or pair in signatures for pair in type_pairs), np.bool_)


def _list_antecedents(
    documents: list[Document], scan: ScanResult, keys: list[str]
) -> list[dict[str, Any] | None]:
    """Return each mention's antecedent, or None if its sentence names its entity in `keys`."""
    sentences = scan.sentences.select(["document", "start", "text"]).to_pylist()
    columns = (scan.mentions[name].to_pylist() for name in ("sentence", "antecedent"))
    mentions = list(zip(keys, *columns, strict=True))
    named_entities = {(key, sentence) for key, sentence, offsets in mentions if not offsets}
    antecedents: list[dict[str, Any] | None] = [None] * len(mentions)
    for row, (key, sentence, offsets) in enumerate(mentions):
        if (key, sentence) not in named_entities:
            document_index, start, text = sentences[sentence].values()
            document = documents[document_index]
            if not start <= document.offset + offsets[2] < start + len(text):
                antecedents[row] = vars(build_antecedent(document, offsets))
    return antecedents


def build_antecedent(document: Document, offsets: Sequence[int]) -> Antecedent:
    """`offsets` are the sentence's start and end in `document.text`, then the name's."""
    start, end, name_start, name_end = offsets
    start = max(start, name_start - _ANTECEDENT_CONTEXT_LENGTH)
    text = document.text[start : min(end, name_end + _ANTECEDENT_CONTEXT_LENGTH)].rstrip()
    return Antecedent(text, document.offset + start, (name_start - start, name_end - start))
