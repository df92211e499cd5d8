"""Evaluating a relation that is defined by a property path or a SPARQL query."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa
import pyoxigraph as ox
from rdflib import URIRef, Variable
from rdflib.paths import NegatedPath, Path
from rdflib.plugins.sparql import prepareQuery
from rdflib.plugins.sparql.parserutils import CompValue

from relmine.data.errors import RelmineError
from relmine.data.relations import Relation
from relmine.data.settings.inputs import RelationSettings
from relmine.execution.database import Database, Table, register_table
from relmine.kb.iris import ID_NAMESPACE, build_literal, build_named_node, unwrap_iri
from relmine.kb.tables import KbTables
from relmine.kb.triples import LABEL, TYPE, WIKIDATA_PROPERTY, XSD
from relmine.kb.vocabulary import Vocabulary

_PATH_STEP = re.compile(r"<([^>]+)>|([^\s/|^*+?()<>]+)")
_TYPE_PREDICATES = {TYPE, WIKIDATA_PROPERTY + "P31"}


def insert_query_results(
    db: Database,
    tables: KbTables,
    output_facts: Table,
    name: str,
    definition: RelationSettings,
    vocabulary: Vocabulary,
    find_relation: Callable[[str], Relation],
) -> None:
    """Insert the pairs that match `definition` into `output_facts`, as facts of relation `name`."""

    def build_error(problem: str) -> RelmineError:
        return RelmineError(f"relations.{name}: {problem}")

    path = _PATH_STEP.sub(
        lambda step: str(build_named_node(find_relation(step[1] or step[2]).id)),
        definition.path or "",
    )
    query = definition.sparql or f"SELECT ?head ?tail WHERE {{ ?head {path} ?tail }}"
    prefixes = vocabulary.prefixes | {"kb": ID_NAMESPACE, "xsd": XSD}
    try:
        algebra = list(_walk_algebra(prepareQuery(query, initNs=prefixes).algebra))
    except Exception as error:  # For an unknown prefix, rdflib raises a plain `Exception`.
        raise build_error(f"not a valid path or query: {error}") from error
    if any(isinstance(node, CompValue) and node.name == "ServiceGraphPattern" for node in algebra):
        raise build_error("SERVICE is not allowed; only the KB is queried.")
    store = ox.Store()
    store.bulk_extend(_fetch_quads(db, tables, algebra))
    try:
        solutions = store.query(query, prefixes=prefixes)
    except SyntaxError as error:
        raise build_error(f"not a valid path or query: {error}") from error
    if not isinstance(solutions, ox.QuerySolutions) or len(solutions.variables) != 2:
        raise build_error("the query must SELECT a head and a tail.")
    rows = [(_get_term_id(solution[0]), _get_term_id(solution[1])) for solution in solutions]
    columns = [pa.array([row[index] for row in rows], pa.string()) for index in range(2)]
    pairs = register_table(db, "query_pairs", pa.table(columns, names=["head_id", "tail_id"]))
    db.execute(
        f"""
        INSERT INTO {output_facts} SELECT heads.entity, ?, tails.entity FROM {pairs}
        JOIN {tables.entities} AS heads ON heads.id = head_id
        JOIN {tables.entities} AS tails ON tails.id = tail_id WHERE head_id <> tail_id
        """,
        [name],
    )
    db.unregister(pairs)


def _walk_algebra(node: Any) -> Iterator[Any]:
    yield node
    if isinstance(node, Path):
        children = list(vars(node).values())
    elif isinstance(node, dict):
        children = list(node.values())
    else:
        children = list(node) if isinstance(node, list | tuple) else []
    for child in children:
        yield from _walk_algebra(child)


def _fetch_quads(db: Database, tables: KbTables, algebra: list[Any]) -> Iterator[ox.Quad]:
    """Yield only the facts, types and names that the query can match, to limit memory use."""
    iris = {str(node) for node in algebra if isinstance(node, URIRef)}
    matches_any_predicate = any(
        isinstance(node, NegatedPath)
        or (isinstance(node, tuple) and len(node) == 3 and isinstance(node[1], Variable))
        for node in algebra
    )
    facts = db.execute(
        f"""
        SELECT heads.id, relation, tails.id, tails.kind FROM {tables.facts}
        JOIN {tables.entities} AS heads ON heads.entity = head
        JOIN {tables.entities} AS tails ON tails.entity = tail WHERE ? OR relation IN ?::TEXT[]
        """,
        [matches_any_predicate, [_get_term_id(ox.NamedNode(iri)) for iri in iris]],
    )
    for head, relation, tail, kind in facts.fetchall():
        value = build_named_node(tail) if kind == "entity" else build_literal(tail, kind)
        yield _build_quad(head, relation, value)
    for predicate in _TYPE_PREDICATES & iris:
        query = f"SELECT id, type FROM {tables.types} JOIN {tables.entities} USING (entity)"
        for entity_id, type_id in db.execute(query).fetchall():
            yield _build_quad(entity_id, predicate, build_named_node(type_id))
    if LABEL in iris:
        query = f"SELECT id, name FROM {tables.entities} WHERE name IS NOT NULL"
        for entity_id, name in db.execute(query).fetchall():
            yield _build_quad(entity_id, LABEL, ox.Literal(name))


def _build_quad(subject: str, predicate: str, value: ox.NamedNode | ox.Literal) -> ox.Quad:
    return ox.Quad(build_named_node(subject), build_named_node(predicate), value)


def _get_term_id(term: object) -> str | None:
    return unwrap_iri(term.value) if isinstance(term, ox.NamedNode | ox.Literal) else None
