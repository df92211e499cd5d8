"""Loading the user's test facts, and matching them with the KB's entities and relations."""

from collections.abc import Iterator
from dataclasses import dataclass

from relmine.data.entity_index import EntityIndex
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.relations import match_relations
from relmine.data.settings import Settings
from relmine.distant.run_tables import add_value_entities
from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_empty_table,
    create_table,
    drop_tables,
    insert_rows,
    open_temp_database,
    register_table,
)
from relmine.kb.entailment import Entailment, create_entailment_table
from relmine.kb.id_expressions import build_local_name_sql
from relmine.kb.load import KbSources, KnowledgeBase, load_kb
from relmine.kb.tables import KbTables


@dataclass(frozen=True)
class HeldoutFacts:
    facts: Table  # (head, relation, tail), with the main KB's entity numbers and relation ids
    source_kb: KnowledgeBase | None  # for its files only: its database is closed
    stats: dict[str, int]


def load_heldout(
    db: Database,
    kb: KnowledgeBase,
    sources: KbSources | None,
    settings: Settings,
    progress: Progress,
) -> HeldoutFacts:
    """Read `sources`, and add the dates and numbers that `kb` lacks to its `entities` table.

    The facts are an empty table if `sources` is None.
    """
    facts = create_empty_table(db, "heldout_facts", "head INTEGER, relation TEXT, tail INTEGER")
    if sources is None:
        return HeldoutFacts(facts, None, {})
    settings = settings.model_copy(update={"relations": {}})
    with open_temp_database() as source_db:
        source_kb = load_kb(
            source_db, sources, settings, settings.align.lang, settings.align.strict, progress
        )
        rows = source_db.sql(f"""
            SELECT h.id AS head_id, relation AS source, t.id AS tail_id, t.kind
            FROM {source_kb.tables.facts}
            JOIN {source_kb.tables.entities} h ON h.entity = head
            JOIN {source_kb.tables.entities} t ON t.entity = tail
        """).to_arrow_table()
    source_facts = register_table(db, "heldout_source_facts", rows)
    add_value_entities(
        db,
        kb.tables.entities,
        f"""SELECT DISTINCT tail_id AS id, kind FROM {source_facts}
            WHERE kind <> 'entity' AND tail_id NOT IN (SELECT id FROM {kb.tables.entities})""",
    )
    entity_map = _match_entities(db, kb.tables, source_facts)
    relation_map = create_entailment_table(db, "relation_map", _map_relations(source_kb, kb))
    matches = create_table(
        db,
        "heldout_matches",
        f"""
        SELECT f.*, if(inverse, t.entity, h.entity) AS head, target AS relation,
               if(inverse, h.entity, t.entity) AS tail
        FROM {source_facts} f JOIN {entity_map} h ON h.id = head_id
        JOIN {entity_map} t ON t.id = tail_id LEFT JOIN {relation_map} USING (source)
        """,
    )
    # A fact of an unknown relation cannot be scored, but its pair is still excluded from training.
    db.execute(
        f"INSERT INTO {facts} SELECT DISTINCT head, coalesce(relation, source), tail FROM {matches}"
    )
    unmatched_count = _report_unmatched_facts(db, source_facts, matches, progress)
    drop_tables(db, entity_map, relation_map, matches)
    stats = {"heldout_facts": len(rows), "heldout_facts_not_in_the_kb": unmatched_count}
    return HeldoutFacts(facts, source_kb, stats)


def _match_entities(db: Database, kb_tables: KbTables, source_facts: Table) -> Table:
    """Return the table (id, entity) of the ids in `source_facts` that match exactly one entity."""
    ids_query = f"SELECT DISTINCT unnest([head_id, tail_id]) FROM {source_facts}"

    def fetch_keys(table: Table, key: str) -> Iterator[tuple[int, str]]:
        # The filter keeps the index as small as the held-out set, whatever the size of the KB.
        query = f"SELECT entity, {key} AS key FROM {table} WHERE key IN ({ids_query})"
        yield from db.execute(query).fetchall()

    index = EntityIndex(
        id=fetch_keys(kb_tables.entities, "id"),
        old_id=fetch_keys(kb_tables.old_ids, "id"),
        local_name=fetch_keys(kb_tables.entities, build_local_name_sql("id")),
        name=fetch_keys(kb_tables.entities, "name"),
        alias=fetch_keys(kb_tables.names, "name"),
    )
    matches = ((key, index.find_unique(key)) for (key,) in db.execute(ids_query).fetchall())
    entity_map = create_empty_table(db, "entity_map", "id TEXT, entity INTEGER")
    insert_rows(db, entity_map, [(key, entity) for key, entity in matches if entity is not None])
    return entity_map


def _map_relations(source_kb: KnowledgeBase, kb: KnowledgeBase) -> list[Entailment]:
    """Map each relation of `source_kb` to its match in `kb`, and to those that this entails."""
    entailments = []
    file_stems = {path.name.split(".")[0] for path in source_kb.files}
    for source in source_kb.relations:
        match_ids = [relation.id for relation in match_relations(source, kb.relations.values())]
        if len(kb.relations) == 1 and source in file_stems:
            match_ids = list(kb.relations)  # Two tables of pairs, each named after its file.
        if len(match_ids) != 1:
            continue
        targets = {(e.target, e.inverse) for e in kb.entailments if e.source == match_ids[0]}
        targets.add((match_ids[0], False))
        targets |= {
            (merged_id, inverse)
            for merged_id, parts in kb.configured_relations.items()
            for target, inverse in targets
            if target in (part.id for part in parts)
        }
        entailments += [Entailment(source, *target) for target in targets]
    return entailments


def _report_unmatched_facts(
    db: Database, source_facts: Table, matches: Table, progress: Progress
) -> int:
    """Return the number of `source_facts` without a match. Raise if none has one."""
    columns = "head_id, source, tail_id"
    unmatched = (
        f"{source_facts} ANTI JOIN (FROM {matches} WHERE relation NOT NULL) USING ({columns})"
    )
    fact_count, unmatched_count = count_rows(db, source_facts), count_rows(db, unmatched)
    example = db.execute(f"SELECT {columns} FROM {unmatched} ORDER BY ALL").fetchone()
    problem = (
        f"{unmatched_count:,} of the {fact_count:,} held-out facts have an entity or relation that "
        f"is missing or ambiguous in the knowledge base{f', such as {example}' if example else ''}."
    )
    if unmatched_count == fact_count:
        raise RelmineError(f"{problem} Use the knowledge base's ids or names.")
    if unmatched_count:
        progress.note(problem)
    return unmatched_count
