"""Building the entities of a cleaned graph, with their names, types and facts."""

from relmine.data.relations import get_last_segment
from relmine.execution.database import Database, Table, count_rows, create_table, drop_tables
from relmine.kb.cleaning import CleaningResult
from relmine.kb.id_expressions import (
    build_derived_name_sql,
    build_is_iri_sql,
    build_is_opaque_sql,
    build_is_page_sql,
    build_is_proper_name_sql,
)
from relmine.kb.tables import (
    ALIAS_RANK,
    BEST_LABEL_SQL,
    UNTAGGED_RANK,
    CleanedTables,
    GraphTables,
    KbTables,
    TripleTables,
)
from relmine.kb.vocabulary import Vocabulary

_CAPITALIZED_ID = r"^\p{Lu}\p{Ll}[^\d_:]*$"
_CAMEL_CASE_NAME = r"^(\p{Lu}\p{Ll}+){2,}$"
_CAMEL_CASE_BOUNDARY = r"(\p{Ll})(\p{Lu})"


def create_kb_tables(
    db: Database,
    raw: TripleTables,
    graph: GraphTables,
    cleaning: CleaningResult,
    source_literals: Table,
    vocabulary: Vocabulary,
) -> KbTables:
    """Build the final tables. Derived names and redirects' aliases are added to `graph.labels`."""
    cleaned = cleaning.tables
    entities = _create_entities(db, graph, cleaned)
    names = create_table(
        db,
        "names",
        f"""
        SELECT DISTINCT entity, labels.name FROM {graph.labels} AS labels
        JOIN {entities} USING (node) WHERE kind = 'entity'
        """,
    )
    old_ids = create_table(
        db,
        "old_ids",
        f"""
        SELECT nodes.id, entity FROM {cleaned.redirects} JOIN {graph.nodes} AS nodes USING (node)
        JOIN {entities} AS entities ON entities.node = target
        """,
    )
    class_entities = create_table(
        db,
        "class_entities",
        f"SELECT entity FROM {entities} SEMI JOIN {cleaned.type_classes} USING (node)",
    )
    listed_entities = create_table(
        db,
        "listed_entities",
        f"""
        SELECT entity FROM {entities} SEMI JOIN {raw.listed_ids} USING (id)
        UNION SELECT entity FROM {old_ids} SEMI JOIN {raw.listed_ids} USING (id)
        """,
    )
    facts = create_table(
        db,
        "kb_facts",
        f"""
        SELECT DISTINCT heads.entity AS head, relation, tails.entity AS tail FROM {cleaned.facts}
        JOIN {entities} AS heads ON heads.node = s JOIN {entities} AS tails ON tails.node = o
        """,
    )
    types = create_table(
        db,
        "types",
        f"""
        SELECT DISTINCT entity, nodes.id AS type FROM {graph.links}
        JOIN {entities} AS entities ON entities.node = s
        JOIN {graph.nodes} AS nodes ON nodes.node = o
        WHERE role = 'types'
          AND o NOT IN (FROM {cleaned.empty_types} UNION ALL FROM {cleaned.hidden_nodes})
        """,
    )
    return KbTables(
        entities=entities,
        names=names,
        old_ids=old_ids,
        types=types,
        people=_find_people(db, graph, types, vocabulary),
        listed_entities=listed_entities,
        class_entities=class_entities,
        facts=facts,
        subclass_relations=cleaning.subclass_relations,
        source_iris=raw.source_iris,
        source_literals=source_literals,
    )


def _create_entities(db: Database, graph: GraphTables, cleaned: CleanedTables) -> Table:
    facts, redirects = cleaned.facts, cleaned.redirects
    entity_nodes = create_table(
        db,
        "entity_nodes",
        f"""
        SELECT node FROM (SELECT s AS node FROM {facts} UNION SELECT o FROM {facts}
                          UNION SELECT node FROM {graph.labels} UNION SELECT node FROM {redirects}
                          UNION SELECT target FROM {redirects})
        ANTI JOIN {cleaned.schema_nodes} USING (node) ANTI JOIN {cleaned.external_ids} USING (node)
        """,
    )
    _add_derived_labels(db, graph, entity_nodes, cleaned.schema_nodes)
    db.execute(f"""
        UPDATE {graph.labels} AS labels SET node = target, rank = {ALIAS_RANK}
        FROM {redirects} AS redirects WHERE labels.node = redirects.node;
        DELETE FROM {entity_nodes} WHERE node IN (SELECT node FROM {redirects});
    """)
    entities = create_table(
        db,
        "entities",
        f"""
        SELECT (row_number() OVER (ORDER BY node) - 1)::INTEGER AS entity, node, id, name, kind
        FROM {graph.nodes} SEMI JOIN {entity_nodes} USING (node)
        LEFT JOIN (SELECT node, {BEST_LABEL_SQL} AS name FROM {graph.labels} GROUP BY node)
        USING (node)
        """,
    )
    drop_tables(db, entity_nodes)
    return entities


def _add_derived_labels(
    db: Database, graph: GraphTables, entity_nodes: Table, schema_nodes: Table
) -> None:
    """Derive a name from each readable id that has none. `AdaVoss` gets the alias "Ada Voss"."""
    primary_labels = f"{graph.labels} WHERE rank < {ALIAS_RANK}"
    has_labels = count_rows(db, f"{primary_labels} AND node NOT IN (FROM {schema_nodes})") > 0
    db.execute(
        rf"""
        INSERT INTO {graph.labels}
        WITH derived AS (
            SELECT node, id, if(kind = 'entity', {build_derived_name_sql("id")}, id) AS name
            FROM (FROM {graph.nodes} SEMI JOIN {entity_nodes} USING (node)
                  WHERE node NOT IN (SELECT node FROM {primary_labels}))
            WHERE kind <> 'entity' OR (NOT {build_is_opaque_sql("id")}
                                       AND (cell OR {build_is_proper_name_sql("id")} OR NOT ?)))
        SELECT node, name, {UNTAGGED_RANK} FROM derived WHERE name <> ''
        UNION ALL
        SELECT node, id, {ALIAS_RANK} FROM {graph.nodes} SEMI JOIN {entity_nodes} USING (node)
        WHERE cell AND regexp_matches(id, '{_CAPITALIZED_ID}')
        UNION ALL
        SELECT node, regexp_replace(name, '{_CAMEL_CASE_BOUNDARY}', '\1 \2', 'g'), {ALIAS_RANK}
        FROM derived
        WHERE {build_is_iri_sql("id")} AND NOT {build_is_page_sql("id")}
          AND regexp_matches(name, '{_CAMEL_CASE_NAME}')
        """,
        [has_labels],
    )


def _find_people(db: Database, graph: GraphTables, types: Table, vocabulary: Vocabulary) -> Table:
    type_labels = db.execute(f"""
        SELECT DISTINCT id, coalesce(name, '') FROM {graph.nodes} SEMI JOIN {types} ON type = id
        LEFT JOIN {graph.labels} USING (node)
    """).fetchall()
    person_type_ids = [
        type_id
        for type_id, name in type_labels
        if {get_last_segment(type_id).lower(), name.lower()} & set(vocabulary.person_types)
    ]
    return create_table(
        db,
        "people",
        f"SELECT DISTINCT entity FROM {types} WHERE type IN ?::TEXT[]",
        [person_type_ids],
    )
