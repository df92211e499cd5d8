"""Merging the nodes that owl:sameAs declares to be one entity."""

import numpy as np
import pyarrow as pa

from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_empty_table,
    create_table,
    drop_tables,
    register_table,
)
from relmine.kb.id_expressions import build_namespace_sql
from relmine.kb.tables import GraphTables
from relmine.kb.vocabulary import Vocabulary


def merge_equivalent_nodes(
    db: Database, graph: GraphTables, redirects: Table, vocabulary: Vocabulary
) -> Table:
    """Update `redirects` so that each set of equivalent nodes has one target.

    Return the external ids: nodes of other namespaces that occur only in owl:sameAs. They are
    links to other KBs, so no alias is derived from them.
    """
    external_ids = create_empty_table(db, "external_ids", "node INTEGER")
    equivalences = create_table(
        db,
        "equivalences",
        f"""
        SELECT coalesce(subjects.target, s) AS s, coalesce(objects.target, o) AS o
        FROM {graph.links} LEFT JOIN {redirects} AS subjects ON subjects.node = s
        LEFT JOIN {redirects} AS objects ON objects.node = o
        WHERE role = 'equivalents'
        """,
    )
    if count_rows(db, equivalences):
        # Between properties, owl:sameAs means owl:equivalentProperty: see `add_entailed_facts`.
        db.execute(f"""
            WITH properties AS (
                SELECT node FROM {graph.nodes} SEMI JOIN {graph.predicates} USING (id)
                WHERE NOT cell
                UNION SELECT unnest([s, o]) FROM {graph.links}
                      WHERE role IN ('superproperties', 'equivalent_properties'))
            DELETE FROM {equivalences} WHERE s IN (FROM properties) OR o IN (FROM properties);

            INSERT INTO {external_ids}
            SELECT unnest([s, o]) FROM {graph.links} WHERE role = 'equivalents'
            EXCEPT SELECT unnest([s, o]) FROM {graph.links} WHERE role <> 'equivalents'
            EXCEPT SELECT node FROM {graph.labels};
        """)
        merges = _select_targets(db, graph, equivalences, external_ids, vocabulary)
        db.execute(f"""
            UPDATE {redirects} AS redirects SET target = merges.target FROM {merges} AS merges
            WHERE redirects.target = merges.node;
            INSERT INTO {redirects} FROM {merges} WHERE node <> target;
            DELETE FROM {external_ids}
            WHERE node IN (SELECT target FROM {merges} ANTI JOIN {external_ids} USING (node));
            DELETE FROM {external_ids} WHERE node IN (
                SELECT merges.node FROM {merges} AS merges
                JOIN {graph.nodes} AS sources USING (node)
                JOIN {graph.nodes} AS targets ON targets.node = target
                WHERE target NOT IN (FROM {external_ids})
                  AND {build_namespace_sql("sources.id")} = {build_namespace_sql("targets.id")});
        """)
        drop_tables(db, merges)
    drop_tables(db, equivalences)
    return external_ids


def _select_targets(
    db: Database,
    graph: GraphTables,
    equivalences: Table,
    external_ids: Table,
    vocabulary: Vocabulary,
) -> Table:
    """Return (node, target), where `target` has the best label in the node's component.

    The direction breaks a tie: Wikidata writes a redirect as `old owl:sameAs new`, and other KBs
    write `local owl:sameAs foreign`.
    """
    components = register_table(db, "components", _compute_components(db, equivalences))
    merges = create_table(
        db,
        "merges",
        f"""
        WITH candidates AS (
            SELECT *, bool_and(regexp_matches(id, ?)) OVER (PARTITION BY component) AS is_redirect
            FROM {components} JOIN {graph.nodes} USING (node)
            LEFT JOIN (SELECT node, min(rank) AS rank FROM {graph.labels} GROUP BY node)
            USING (node))
        SELECT node, first(node) OVER (
            PARTITION BY component
            ORDER BY starts_with(id, '_:'), rank NULLS LAST,
                     NOT is_redirect AND node IN (FROM {external_ids}),
                     (node IN (SELECT s FROM {equivalences})) = is_redirect, node
        ) AS target
        FROM candidates
        """,
        [vocabulary.item_ids],
    )
    db.unregister(components)
    return merges


def _compute_components(db: Database, equivalences: Table) -> pa.Table:
    """Return each node of `equivalences` with the index of its connected component."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    edges = db.sql(f"FROM {equivalences}").fetchnumpy()
    nodes, indexes = np.unique(np.concatenate([edges["s"], edges["o"]]), return_inverse=True)
    coordinates = tuple(indexes.reshape(2, -1))
    matrix = coo_array((np.ones(len(edges["s"]), np.bool_), coordinates), (len(nodes),) * 2)
    return pa.table({"node": nodes, "component": connected_components(matrix, directed=False)[1]})
