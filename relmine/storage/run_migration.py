"""Supplying the columns and tables that a run of an older format lacks. No file is rewritten."""

import pyarrow as pa
import pyarrow.compute as pc

FIRST_TYPED_FORMAT = 4
FIRST_DESCRIBED_FORMAT = 5

_TYPED_SPAN = pa.struct({"start": pa.int32(), "stop": pa.int32(), "type": pa.string()})
TAGGED_SENTENCE_SCHEMA = pa.schema({"text": pa.string(), "mentions": pa.list_(_TYPED_SPAN)})

# The column that is "date" or "number" for a value, in each table that gains a `type`.
VALUE_KIND_COLUMNS = {"entities": "kind", "mentions": "rule"}


def add_description_columns(relations: pa.Table) -> pa.Table:
    """Convert `relations` from before `FIRST_DESCRIBED_FORMAT`."""
    empty_lists = pa.array([[]] * len(relations), pa.list_(pa.string()))
    relations = relations.append_column("descriptions", empty_lists)
    return relations.append_column("ontology_descriptions", empty_lists)


def add_type_columns(name: str, table: pa.Table) -> pa.Table:
    """Convert `table` from before `FIRST_TYPED_FORMAT`, where only a value has a known type."""
    kinds = table[VALUE_KIND_COLUMNS[name]]
    is_value = pc.is_in(kinds, pa.array(["date", "number"]))
    table = table.append_column("type", pc.if_else(is_value, kinds, None))
    return table.append_column("nil", pa.repeat(False, len(table))) if name == "entities" else table
