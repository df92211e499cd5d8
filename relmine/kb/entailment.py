"""The facts that rdfs:subPropertyOf and owl:equivalentProperty entail.

An entailed fact has the same two entities as its premise, so both are in the same split.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from relmine.data.relations import Relation, get_last_segment, match_relations
from relmine.execution.database import Database, Table, create_table, drop_tables
from relmine.kb.iris import get_namespace
from relmine.kb.tables import BEST_LABEL_SQL, GraphTables, KbTables, TripleTables
from relmine.kb.vocabulary import Vocabulary


class Entailment(NamedTuple):
    """`source(a, b)` entails `target(a, b)`, or `target(b, a)` if `inverse`."""

    source: str
    target: str
    inverse: bool


def create_entailment_table(db: Database, label: str, entailments: Sequence[Entailment]) -> Table:
    """Return a table with the columns (source, target, inverse)."""
    return create_table(
        db,
        label,
        "SELECT unnest(?::TEXT[]) AS source, unnest(?::TEXT[]) AS target, "
        "unnest(?::BOOL[]) AS inverse",
        [[entailment[index] for entailment in entailments] for index in range(3)],
    )


def find_inherited_roles(db: Database, raw: TripleTables, vocabulary: Vocabulary) -> dict[str, str]:
    """Return the role of each subproperty of a predicate for names, aliases or types."""
    roles = dict(db.execute(f"SELECT id, role FROM {raw.predicates}").fetchall())
    if not {"superproperties", "equivalent_properties"} & set(roles.values()):
        return {}
    rows = db.execute(f"""
        SELECT role, s, o FROM {raw.triples} JOIN {raw.predicates} USING (p)
        WHERE role IN ('superproperties', 'equivalent_properties') ORDER BY ALL
    """).fetchall()
    axioms = _index_axioms(
        (role, vocabulary.expand_name(s), vocabulary.expand_name(o)) for role, s, o in rows
    )
    return {
        source: role
        for source in axioms
        if roles.get(source) == "relations"
        for _, target, _ in _find_entailments(source, axioms)
        if (role := vocabulary.get_role(target)) in ("names", "aliases", "types")
    }


def add_entailed_facts(
    db: Database,
    tables: KbTables,
    graph: GraphTables,
    schema_nodes: Table,
    vocabulary: Vocabulary,
    requested_names: Sequence[str],
) -> list[Entailment]:
    """Add the entailed facts to `tables.facts`, and return the entailments that were applied.

    Ontologies map their properties to upper ontologies and to other vocabularies. So a property
    with no stated facts gets entailed ones only from the same namespace, or if it is requested.
    """
    axioms, labels = _fetch_axioms(db, graph, schema_nodes)
    if not axioms:
        return []
    rows = db.execute(f"SELECT DISTINCT relation FROM {tables.facts}").fetchall()
    stated_ids = {relation_id for (relation_id,) in rows}
    candidates = [
        entailment
        for source in sorted(stated_ids)
        for entailment in _find_entailments(source, axioms)
        if not entailment.target.startswith("_:")
        and vocabulary.get_role(entailment.target) == "relations"
    ]

    def match_ids(name: str, ids: set[str]) -> set[str]:
        relations = (Relation(key, labels.get(key) or get_last_segment(key)) for key in ids)
        return {
            relation.id for relation in match_relations(vocabulary.expand_name(name), relations)
        }

    targets = stated_ids | {
        target for source, target, _ in candidates if get_namespace(source) == get_namespace(target)
    }
    for name in requested_names:
        if not match_ids(name, targets):
            targets |= match_ids(name, {candidate.target for candidate in candidates})
    entailments = [candidate for candidate in candidates if candidate.target in targets]
    rules = create_entailment_table(db, "entailments", entailments)
    db.execute(f"""
        INSERT INTO {tables.facts}
        SELECT if(inverse, tail, head), target, if(inverse, head, tail)
        FROM {tables.facts} JOIN {rules} ON source = relation
        JOIN {tables.entities} ON entity = tail
        WHERE kind = 'entity' OR NOT inverse
        EXCEPT FROM {tables.facts}
    """)
    drop_tables(db, rules)
    return entailments


def _fetch_axioms(
    db: Database, graph: GraphTables, schema_nodes: Table
) -> tuple[dict[str, list[Entailment]], dict[str, str | None]]:
    """Return the direct entailments of each property, and the properties' labels."""
    rows = db.execute(f"""
        WITH properties AS (
            SELECT node, id, {BEST_LABEL_SQL} AS label
            FROM {graph.nodes} SEMI JOIN {schema_nodes} USING (node)
            LEFT JOIN {graph.labels} USING (node) GROUP BY node, id),
        axioms AS (FROM {graph.links} WHERE s <> o AND role IN
                   ('superproperties', 'equivalent_properties', 'equivalents', 'inverses'))
        SELECT role, subjects.id, objects.id, subjects.label, objects.label FROM axioms
        JOIN properties AS subjects ON subjects.node = s
        JOIN properties AS objects ON objects.node = o
    """).fetchall()
    labels = {row[index]: row[index + 2] for row in rows for index in (1, 2)}
    return _index_axioms(row[:3] for row in rows), labels


def _index_axioms(rows: Iterable[tuple[str, str, str]]) -> dict[str, list[Entailment]]:
    """Group (role, subject, object) rows by source. Only a subproperty axiom is one-directional."""
    axioms = defaultdict(list)
    for role, source, target in rows:
        axioms[source].append(Entailment(source, target, role == "inverses"))
        if role != "superproperties":
            axioms[target].append(Entailment(target, source, role == "inverses"))
    return axioms


def _find_entailments(
    source: str, axioms: Mapping[str, Sequence[Entailment]]
) -> Iterator[Entailment]:
    """Yield the transitive closure of `axioms` from the property `source`.

    A path that ends in owl:inverseOf between two named properties is omitted: `align` reverses
    the facts of such properties itself.
    """
    visited, stack = {(source, False)}, [(source, False)]
    while stack:
        current, is_reversed = stack.pop()
        for _, target, inverse in axioms.get(current, ()):
            state = (target, is_reversed != inverse)
            if (not inverse or current.startswith("_:")) and target != source:
                yield Entailment(source, *state)
            if state not in visited:
                visited.add(state)
                stack.append(state)
