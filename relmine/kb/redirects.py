"""Merging redirects, and spelling variants of an id, into their target nodes."""

from relmine.execution.database import Database, Table, count_rows, create_table
from relmine.kb.tables import GraphTables

_MAX_REDIRECT_CHAIN_LENGTH = 2**12
_UPPERCASE_ID = r"^\p{Lu}[^\p{Ll}\d]*$"


def find_redirects(db: Database, graph: GraphTables, listed_ids: Table) -> Table:
    """Return (node, target). The target is the end of a chain, or the lowest node of a cycle."""
    redirects = create_table(
        db,
        "redirects",
        f"""
        SELECT s AS node, min(o) AS target, min(o) AS lowest FROM {graph.links}
        WHERE role = 'redirects' AND s <> o GROUP BY s
        """,
    )
    _add_spelling_variants(db, graph, listed_ids, redirects)
    two_hops = f"{redirects} AS hop LEFT JOIN {redirects} AS next_hop ON hop.target = next_hop.node"
    # Pointer jumping: each iteration doubles the resolved chain length.
    for _ in range(_MAX_REDIRECT_CHAIN_LENGTH.bit_length()):
        if not count_rows(db, f"{redirects} WHERE target IN (SELECT node FROM {redirects})"):
            break
        db.execute(f"""
            CREATE OR REPLACE TABLE {redirects} AS
            SELECT hop.node, coalesce(next_hop.target, hop.target) AS target,
                   least(hop.lowest, next_hop.lowest) AS lowest
            FROM {two_hops}
        """)
    db.execute(f"""
        CREATE OR REPLACE TABLE {redirects} AS
        SELECT hop.node, coalesce(next_hop.lowest, hop.target) AS target FROM {two_hops}
        WHERE hop.node <> coalesce(next_hop.lowest, hop.target)
    """)
    return redirects


def apply_redirects(db: Database, graph: GraphTables, redirects: Table) -> None:
    """Replace each redirected node in `graph.edges` with its target."""
    db.execute(f"""
        UPDATE {graph.edges} SET s = target FROM {redirects} WHERE s = node;
        UPDATE {graph.edges} SET o = target FROM {redirects} WHERE o = node;
    """)


def _add_spelling_variants(
    db: Database, graph: GraphTables, listed_ids: Table, redirects: Table
) -> None:
    """Add to `redirects` the ids in tables that differ only in letter case or word separator.

    "ada voss", "Ada_Voss" and "Ada-Voss" redirect to "Ada Voss". If no variant has a space, case
    may be significant: WAS and Was, or the titles Red_Dwarf and Red_dwarf. It is not significant
    in an uppercase row: in a row with "ADA VOSS", "NORVA" is "Norva".
    """
    db.execute(f"""
        INSERT INTO {redirects}
        WITH uppercase AS (
            SELECT node, id FROM {graph.nodes}
            WHERE cell AND regexp_matches(id, '{_UPPERCASE_ID}')),
        caseless AS (
            SELECT unnest([lower(subjects.id), lower(objects.id)]) AS spelling FROM {graph.edges}
            JOIN uppercase AS subjects ON subjects.node = s
            JOIN uppercase AS objects ON objects.node = o
            WHERE ' ' IN subjects.id OR ' ' IN objects.id)
        SELECT node, target, target
        FROM (SELECT node, first(node) OVER (spellings ORDER BY id = upper(id), id) AS target
              FROM (SELECT *, ' ' IN id OR lower(id) IN (FROM caseless) AS is_caseless
                    FROM {graph.nodes})
              WHERE (cell OR id IN (FROM {listed_ids})) AND (is_caseless OR '_' IN id OR '-' IN id)
              WINDOW spellings AS (PARTITION BY lower(translate(nfc_normalize(id), '_-', '  ')))
              QUALIFY bool_or(is_caseless) OVER spellings)
        WHERE node <> target AND node NOT IN (SELECT node FROM {redirects})
    """)
