"""Converting triples of strings to a graph whose nodes are integers."""

from dataclasses import astuple

from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_table,
    create_view,
    drop_tables,
)
from relmine.kb.tables import ALIAS_RANK, UNTAGGED_RANK, GraphTables, TripleTables
from relmine.kb.triples import CELL, LITERAL


def build_graph(
    db: Database, raw: TripleTables, literal_values: Table, lang: str
) -> tuple[GraphTables, int]:
    """Return the graph, and the number of relation triples dropped for having a text object."""
    statements = create_view(
        db,
        "statements",
        f"""
        SELECT role, s, p, coalesce(value, o) AS o, literal_values.kind AS value_kind,
               triples.kind = {CELL} AS cell, triples.kind = {LITERAL} AND value IS NULL AS is_text
        FROM {raw.triples} AS triples JOIN {raw.predicates} USING (p)
        LEFT JOIN {literal_values} AS literal_values USING (source, p, o, tag)
        WHERE role NOT IN ('names', 'aliases')
        """,
    )
    nodes = create_table(
        db,
        "nodes",
        f"""
        SELECT (row_number() OVER (ORDER BY id) - 1)::INTEGER AS node, id, kind, cell
        FROM (SELECT id, coalesce(max(kind), 'entity') AS kind, bool_or(cell) AS cell
              FROM (SELECT s AS id, NULL AS kind, kind = {CELL} AS cell FROM {raw.triples}
                    UNION ALL
                    SELECT o, value_kind, cell FROM {statements}
                    WHERE NOT is_text OR role = 'types')
              GROUP BY id)
        """,
    )
    edges = create_table(
        db,
        "edges",
        f"""
        SELECT subjects.node AS s, p, objects.node AS o FROM {statements}
        JOIN {nodes} AS subjects ON subjects.id = s JOIN {nodes} AS objects ON objects.id = o
        WHERE NOT is_text OR role = 'types'
        """,
    )
    links = create_view(
        db, "links", f"SELECT s, p, o, role FROM {edges} JOIN {raw.predicates} USING (p)"
    )
    retired_nodes = create_table(
        db,
        "retired_nodes",
        f"""
        SELECT node FROM {statements} JOIN {nodes} ON id = s WHERE role = 'retired' AND o = 'true'
        """,
    )
    cardinalities = create_table(
        db,
        "cardinalities",
        f"""
        SELECT node, bool_or(role <> 'maximum_counts' AND try_cast(o AS INTEGER) > 0) AS required,
               bool_or(role <> 'minimum_counts' AND try_cast(o AS INTEGER) = 0) AS forbidden
        FROM {statements} JOIN {nodes} ON id = s
        WHERE role IN ('minimum_counts', 'maximum_counts', 'exact_counts') GROUP BY node
        """,
    )
    labels = _create_labels(db, raw, nodes, links, lang)
    text_count = count_rows(db, f"{statements} WHERE is_text AND role = 'relations'")
    db.execute(f"DROP VIEW {statements}")
    graph = GraphTables(nodes, raw.predicates, edges, links, labels, retired_nodes, cardinalities)
    return graph, text_count


def drop_graph(db: Database, graph: GraphTables) -> None:
    db.execute(f"DROP VIEW {graph.links}")
    drop_tables(db, *(table for table in astuple(graph) if table != graph.links))


def delete_facts(db: Database, facts: Table, nodes: Table) -> int:
    """Delete the `facts` that have an argument in `nodes.node`, and return their number."""
    node_query = f"SELECT node FROM {nodes}"
    query = f"DELETE FROM {facts} WHERE s IN ({node_query}) OR o IN ({node_query})"
    return int(db.execute(query).fetchall()[0][0])


def _create_labels(db: Database, raw: TripleTables, nodes: Table, links: Table, lang: str) -> Table:
    labels = create_table(
        db,
        "labels",
        f"""
        SELECT node, trim(o) AS name,
               CASE WHEN role = 'aliases' THEN {ALIAS_RANK} WHEN tag = ? THEN 0
                    WHEN tag = '@mul' THEN 1 WHEN tag LIKE '@%' THEN 2
                    ELSE {UNTAGGED_RANK} END::TINYINT AS rank
        FROM {raw.triples} JOIN {raw.predicates} USING (p) JOIN {nodes} AS nodes ON nodes.id = s
        WHERE role IN ('names', 'aliases') AND trim(o) <> ''
        """,
        ["@" + lang.lower()],
    )
    # SKOS-XL stores each label on a separate node.
    db.execute(f"""
        INSERT INTO {labels}
        SELECT s, name, if(role = 'alias_nodes', {ALIAS_RANK}, rank)
        FROM {links} JOIN {labels} ON node = o WHERE role IN ('name_nodes', 'alias_nodes')
    """)
    return labels
