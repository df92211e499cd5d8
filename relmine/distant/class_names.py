"""Selecting the classes that the linker may link, from training facts only."""

from relmine.execution.database import Database, Table
from relmine.kb.tables import KbTables


def remove_class_names(
    db: Database, kb_tables: KbTables, split_facts: Table, relation_ids: list[str]
) -> None:
    """Delete from `kb_tables.names` each class that is only a type: "film", but not an occupation.

    A class keeps its names if it, or an entity of its type, is an argument of a training fact of
    `relation_ids`. Subclass facts count only if `relation_ids` has no other relation.
    """
    db.execute(
        f"""
        DELETE FROM {kb_tables.names} WHERE entity IN (
            WITH other_relations AS (SELECT unnest($relations::TEXT[])
                                     EXCEPT FROM {kb_tables.subclass_relations}),
            arguments AS (
                SELECT DISTINCT unnest([head, tail]) AS entity FROM {split_facts}
                WHERE split = 'train' AND relation IN $relations::TEXT[]
                  AND (relation IN (FROM other_relations) OR NOT EXISTS (FROM other_relations)))
            FROM {kb_tables.class_entities}
            EXCEPT FROM {kb_tables.listed_entities}
            EXCEPT FROM arguments
            EXCEPT SELECT entity FROM {kb_tables.types} WHERE type IN (
                SELECT type FROM {kb_tables.types} SEMI JOIN arguments USING (entity)))
        """,
        {"relations": relation_ids},
    )
