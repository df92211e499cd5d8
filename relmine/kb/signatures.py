"""The domains and ranges of a run's relations, in terms of the types of the KB's entities."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.data.relations import Relation, match_relations
from relmine.data.settings.inputs import RelationSettings
from relmine.execution.database import Database
from relmine.kb.tables import KbTables
from relmine.kb.vocabulary import Vocabulary
from relmine.lang.values import DATE, NUMBER

SIGNATURES_FILENAME = "signatures.json"


@dataclass(frozen=True)
class RoleConstraint:
    """The domain or the range of one relation."""

    relation: str
    role_index: int  # 0 for the head, 1 for the tail
    mention_types: list[str] | None  # None if the classes could not be mapped to any
    # For each class that an argument must have: its subclasses, and the types that exclude it.
    # An entity that has a type of each list belongs to the class.
    member_types: list[list[str]]
    excluded_types: list[list[str]]

    @property
    def allows_values(self) -> bool:
        return not {DATE, NUMBER}.isdisjoint(self.mention_types or ())

    @property
    def allows_entities(self) -> bool:
        return not self.allows_values or bool(set(self.mention_types or ()) - {DATE, NUMBER})


def remove_overridden(
    constraints: list[RoleConstraint],
    relations: Mapping[str, Relation],
    definitions: Mapping[str, RelationSettings],
    vocabulary: Vocabulary,
) -> list[RoleConstraint]:
    """Return the `constraints` of the roles that have no `head_types` or `tail_types`."""
    overridden = {
        (relation.id, role_index)
        for name, definition in definitions.items()
        for relation in match_relations(vocabulary.expand_name(name), relations.values())
        for role_index, type_names in enumerate((definition.head_types, definition.tail_types))
        if type_names
    }
    return [entry for entry in constraints if (entry.relation, entry.role_index) not in overridden]


def save_constraints(constraints: list[RoleConstraint], directory: Path) -> None:
    if constraints:
        content = json.dumps([*map(asdict, constraints)], ensure_ascii=False, separators=(",", ":"))
        (directory / SIGNATURES_FILENAME).write_text(content, "utf-8")


def load_constraints(directory: Path) -> list[RoleConstraint]:
    """Load from a run's `tables` directory. A run without an ontology has none."""
    path = directory / SIGNATURES_FILENAME
    try:
        return [RoleConstraint(**row) for row in json.loads(path.read_bytes())]
    except FileNotFoundError:
        return []
    except (OSError, ValueError, TypeError) as error:
        raise RelmineError(f"{path} is damaged ({error}).") from error


def count_violations(
    db: Database, tables: KbTables, constraints: list[RoleConstraint]
) -> Mapping[str, int]:
    """Return, by relation id, the number of facts that break one of `constraints`."""
    rows = [
        {"relation": entry.relation, "role_index": entry.role_index}
        | {"allows_values": entry.allows_values, "allows_entities": entry.allows_entities}
        | {"member_types": member_types, "excluded_types": excluded_types}
        for entry in constraints
        for member_types, excluded_types in zip(
            entry.member_types or [[]], entry.excluded_types or [[]], strict=True
        )
    ]
    if not rows:
        return {}
    query = f"""
        WITH constraints AS (SELECT unnest(?, max_depth := 2)),
        entity_types AS (SELECT entity, list(type) AS types FROM {tables.types} GROUP BY entity)
        SELECT relation, count(DISTINCT (head, tail)) AS fact_count
        FROM {tables.facts} JOIN constraints USING (relation)
        JOIN {tables.entities} ON entity = if(role_index = 0, head, tail)
        LEFT JOIN entity_types USING (entity)
        WHERE NOT if(kind = 'entity', allows_entities, allows_values)
           OR (list_has_any(types, excluded_types::TEXT[])
               AND NOT list_has_any(types, member_types::TEXT[]))
        GROUP BY relation ORDER BY fact_count DESC, relation
    """
    return dict(db.execute(query, [rows]).fetchall())
