"""Collapsing mediators: unlabeled nodes that represent one n-ary fact, such as a marriage."""

from relmine.execution.database import Database, Table, create_table, drop_tables
from relmine.kb.graph import delete_facts
from relmine.kb.id_expressions import build_is_opaque_sql, build_is_proper_name_sql
from relmine.kb.tables import GraphTables
from relmine.kb.vocabulary import Vocabulary

_MAX_MEDIATOR_PARENT_COUNT = 4  # An unlabeled node with more parents is an entity.


def collapse_mediators(
    db: Database, graph: GraphTables, facts: Table, vocabulary: Vocabulary
) -> tuple[Table, int]:
    """Replace `A p M` and `M q B` in `facts` with `A p.q B`, for each mediator `M`.

    Delete the labels of DBpedia's intermediate nodes from `graph.labels`. Return the mediators and
    unlabeled blank nodes, and the number of their facts that are deleted without a replacement.
    """
    intermediates = create_table(
        db,
        "intermediates",
        f"SELECT node FROM {graph.nodes} WHERE '__' IN id AND regexp_matches(id, ?)",
        [vocabulary.mediator_ids],
    )
    db.execute(f"DELETE FROM {graph.labels} WHERE node IN (FROM {intermediates})")
    mediators = _find_mediators(db, graph, facts, intermediates, vocabulary)
    hidden_nodes = create_table(
        db,
        "hidden_nodes",
        f"""
        FROM {mediators} UNION FROM {intermediates} UNION
        SELECT node FROM {graph.nodes} ANTI JOIN {graph.labels} USING (node)
        WHERE starts_with(id, '_:')
        """,
    )
    collapsed = create_table(
        db,
        "collapsed",
        f"""
        SELECT incoming.s, incoming.relation || '.' || outgoing.relation AS relation, outgoing.o,
               node
        FROM {facts} AS incoming JOIN {mediators} ON incoming.o = node
        JOIN {facts} AS outgoing ON outgoing.s = node
        WHERE incoming.s <> outgoing.o AND incoming.s NOT IN (FROM {hidden_nodes})
          AND outgoing.o NOT IN (FROM {hidden_nodes})
        """,
    )
    delete_facts(db, facts, collapsed)
    skipped_count = delete_facts(db, facts, hidden_nodes)
    db.execute(f"INSERT INTO {facts} SELECT s, relation, o FROM {collapsed}")
    drop_tables(db, intermediates, mediators, collapsed)
    return hidden_nodes, skipped_count


def _find_mediators(
    db: Database, graph: GraphTables, facts: Table, intermediates: Table, vocabulary: Vocabulary
) -> Table:
    return create_table(
        db,
        "mediators",
        f"""
        WITH labeled AS (
            SELECT node FROM {graph.labels}
            UNION SELECT node FROM {graph.nodes} WHERE kind <> 'entity'),
        unlabeled AS (
            SELECT node, starts_with(id, '_:') OR node IN (FROM {intermediates}) AS is_blank
            FROM {graph.nodes} ANTI JOIN labeled USING (node)
            WHERE NOT regexp_matches(id, ?)
              AND (is_blank OR {build_is_opaque_sql("id")}
                   OR NOT (cell OR {build_is_proper_name_sql("id")})))
        SELECT node FROM unlabeled JOIN {facts} ON o = node
        WHERE node IN (SELECT s FROM {facts} WHERE is_blank OR o IN (FROM labeled))
        GROUP BY node, is_blank
        HAVING is_blank OR (count(DISTINCT s) <= {_MAX_MEDIATOR_PARENT_COUNT}
                            AND bool_and(s IN (FROM labeled)))
        """,
        [vocabulary.item_ids],
    )
