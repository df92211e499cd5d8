"""Resolving the `head_types` and `tail_types` of the settings' relations."""

import difflib
from collections.abc import Iterable, Mapping

from relmine.data.errors import RelmineError
from relmine.data.mention_types import NAME_TYPES
from relmine.data.relations import get_last_segment
from relmine.data.settings.inputs import RelationSettings
from relmine.execution.database import Database
from relmine.kb.tables import KbTables
from relmine.kb.vocabulary import Vocabulary
from relmine.lang.values import DATE, NUMBER

MENTION_TYPES = (*NAME_TYPES, DATE, NUMBER)
_MAX_LISTED_TYPES = 20

type TypeLabels = Mapping[str, str | None]  # each KB type's label, by id


def match_kb_types(name: str, labels: TypeLabels, vocabulary: Vocabulary) -> list[str]:
    """Return the types whose id, prefixed name, last segment or label is `name`, in any case."""
    key = vocabulary.expand_name(name).casefold()
    return [
        type_id
        for type_id, label in labels.items()
        if key in map(str.casefold, (type_id, get_last_segment(type_id), label or type_id))
    ]


def list_declared_value_kinds(definitions: Iterable[RelationSettings]) -> set[str]:
    return list_value_kinds(name for definition in definitions for name in definition.tail_types)


def list_value_kinds(type_names: Iterable[str]) -> set[str]:
    """Return the kinds of value that the linker must find. A date may be a year: a number."""
    names = set(map(str.casefold, type_names))
    return {DATE, NUMBER} if DATE in names else names & {NUMBER}


def check_declared_types(
    db: Database,
    tables: KbTables,
    definitions: Mapping[str, RelationSettings],
    vocabulary: Vocabulary,
) -> None:
    """Raise `RelmineError` if `definitions` name a type that is not built in or in `tables`."""
    kb_type_names = {
        name: f"relations.{relation_name}.{field}"
        for relation_name, definition in definitions.items()
        for field in ("head_types", "tail_types")
        for name in getattr(definition, field)
        if name.casefold() not in MENTION_TYPES
    }
    if not kb_type_names:
        return
    rows = db.execute(f"""
        SELECT t.type, min(e.name) FROM {tables.types} t
        LEFT JOIN {tables.entities} e ON e.id = t.type
        GROUP BY t.type ORDER BY count(*) DESC, t.type
    """).fetchall()
    for name, setting in kb_type_names.items():
        if not match_kb_types(name, dict(rows), vocabulary):
            raise RelmineError(f"{setting}: {_describe_unknown_type(name, dict(rows))}")


def _describe_unknown_type(name: str, labels: TypeLabels) -> str:
    kb_names = (label or get_last_segment(type_id) for type_id, label in labels.items())
    valid_names = list(dict.fromkeys([*MENTION_TYPES, *kb_names]))
    matches = difflib.get_close_matches(name, valid_names, n=1)
    hint = f' Did you mean "{matches[0]}"?' if matches else ""
    omitted_count = len(valid_names) - _MAX_LISTED_TYPES
    suffix = f", and {omitted_count:,} rarer types of the KB" if omitted_count > 0 else ""
    listed_names = ", ".join(valid_names[:_MAX_LISTED_TYPES])
    return f'there is no type "{name}".{hint} Valid: {listed_names}{suffix}.'
