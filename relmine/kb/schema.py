"""Separating a graph's schema from its facts."""

from relmine.execution.database import Database, Table, count_rows, create_table, drop_tables
from relmine.kb.tables import GraphTables
from relmine.kb.vocabulary import Vocabulary


def find_schema_nodes(
    db: Database, graph: GraphTables, vocabulary: Vocabulary
) -> tuple[Table, Table]:
    """Return the schema nodes and the uninformative types, each as a table (node).

    Schema nodes are properties, statements, label nodes, pages and deprecated terms.
    """
    nodes, links = graph.nodes, graph.links
    types = db.execute(
        f"SELECT node, id FROM {nodes} SEMI JOIN {links} ON role = 'types' AND o = node"
    ).fetchall()
    schema_nodes = create_table(
        db,
        "schema_nodes",
        f"""
        SELECT node FROM {nodes}
        WHERE regexp_matches(id, $schema) AND NOT regexp_matches(id, $entity)
              AND (NOT cell OR node NOT IN (
                  SELECT s FROM {links} WHERE role = 'relations'
                  UNION ALL SELECT o FROM {links} WHERE role = 'relations'))
        UNION SELECT node FROM {nodes} SEMI JOIN {graph.predicates} USING (id)
              WHERE NOT cell OR '/' IN id
        UNION SELECT node FROM {graph.retired_nodes}
        UNION SELECT s FROM {links} WHERE role = 'types' AND o IN (SELECT unnest($types::INTEGER[]))
        UNION SELECT s FROM {links} JOIN {nodes} ON node = o
              WHERE role = 'pages' AND regexp_matches(id, $item)
        UNION SELECT s FROM {links} WHERE role = 'metadata'
        UNION SELECT o FROM {links} WHERE role IN ('name_nodes', 'alias_nodes')
        UNION SELECT unnest([s, o]) FROM {links}
              WHERE role IN ('superproperties', 'equivalent_properties', 'inverses')
        """,
        {
            "schema": vocabulary.schema_ids,
            "entity": vocabulary.entity_ids,
            "item": vocabulary.item_ids,
            "types": [node for node, type_id in types if vocabulary.schema_types.match(type_id)],
        },
    )
    empty_types = create_table(
        db,
        "empty_types",
        "SELECT unnest(?::INTEGER[]) AS node",
        [[node for node, type_id in types if vocabulary.empty_types.match(type_id)]],
    )
    return schema_nodes, empty_types


def create_facts(db: Database, graph: GraphTables) -> tuple[Table, int]:
    """Return (s, relation, o) for the relation edges and the existential OWL restrictions.

    Also return the number of OWL statements that negate a fact.
    """
    nodes, links = graph.nodes, graph.links
    restrictions = create_table(
        db,
        "restrictions",
        f"""
        SELECT on_property.s AS node, coalesce(inverted.id, property.id) AS relation,
               on_value.o AS filler, inverted.id IS NOT NULL AS inverse
        FROM {links} AS on_property JOIN {links} AS on_value USING (s)
        JOIN {nodes} AS property ON property.node = on_property.o
        LEFT JOIN (SELECT s, id FROM {links} JOIN {nodes} ON node = o WHERE role = 'inverses')
            AS inverted ON inverted.s = on_property.o AND starts_with(property.id, '_:')
        LEFT JOIN {graph.cardinalities} AS cardinalities ON cardinalities.node = on_property.s
        WHERE on_property.role = 'restricted_properties' AND forbidden IS NOT TRUE
          AND (on_value.role = 'restricted_values'
               OR (on_value.role = 'counted_values' AND required))
        """,
    )
    facts = create_table(
        db,
        "node_facts",
        f"""
        SELECT s, id AS relation, o FROM {graph.edges} JOIN {graph.predicates} USING (p)
        WHERE role = 'relations' AND o NOT IN (SELECT node FROM {restrictions})
        UNION ALL
        SELECT if(inverse, filler, s), relation, if(inverse, s, filler)
        FROM {links} JOIN {restrictions} ON node = o WHERE role IN ('relations', 'types')
        """,
    )
    negated_count = count_rows(db, f"{graph.cardinalities} WHERE forbidden") + count_rows(
        db,
        f"{links} WHERE role = 'negative_assertions' "
        f"OR (role = 'complements' AND o IN (SELECT node FROM {restrictions}))",
    )
    drop_tables(db, restrictions)
    return facts, negated_count
