"""The sequence of steps that reduces a graph to the facts between its entities."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from relmine.execution.database import Database, Table, drop_tables
from relmine.kb.classes import add_wiki_pages, build_class_hierarchy, find_type_classes
from relmine.kb.equivalence import merge_equivalent_nodes
from relmine.kb.graph import delete_facts
from relmine.kb.mediators import collapse_mediators
from relmine.kb.ontology_classes import add_ontology_classes
from relmine.kb.properties import Property
from relmine.kb.redirects import apply_redirects, find_redirects
from relmine.kb.schema import create_facts, find_schema_nodes
from relmine.kb.tables import CleanedTables, GraphTables
from relmine.kb.vocabulary import Vocabulary


@dataclass(frozen=True)
class CleaningResult:
    tables: CleanedTables
    subclass_relations: Table  # as in `KbTables`
    negated_count: int
    wiki_page_count: int
    schema_triple_count: int
    unlabeled_triple_count: int


def clean_graph(
    db: Database,
    graph: GraphTables,
    listed_ids: Table,
    vocabulary: Vocabulary,
    requested_names: Sequence[str],
    properties: Collection[Property],
) -> CleaningResult:
    """Resolve redirects, remove the schema and collapse mediators. This modifies `graph`."""
    redirects = find_redirects(db, graph, listed_ids)
    external_ids = merge_equivalent_nodes(db, graph, redirects, vocabulary)
    apply_redirects(db, graph, redirects)

    schema_nodes, empty_types = find_schema_nodes(db, graph, vocabulary)
    facts, negated_count = create_facts(db, graph)
    hierarchy = build_class_hierarchy(db, graph, facts, vocabulary)
    wiki_page_count = add_wiki_pages(db, graph, hierarchy, schema_nodes, vocabulary)
    # Type classes depend on the remaining facts, and extend `schema_nodes` in turn.
    schema_triple_count = delete_facts(db, facts, schema_nodes)
    if not vocabulary.has_subclass_predicate(requested_names):
        add_ontology_classes(db, graph, facts, hierarchy, schema_nodes, properties, vocabulary)
    type_classes = find_type_classes(
        db, graph, facts, hierarchy, schema_nodes, vocabulary, requested_names
    )
    schema_triple_count += delete_facts(db, facts, schema_nodes)
    drop_tables(db, hierarchy.subclasses, hierarchy.used_types)

    hidden_nodes, unlabeled_triple_count = collapse_mediators(db, graph, facts, vocabulary)
    return CleaningResult(
        CleanedTables(
            facts, redirects, external_ids, schema_nodes, hidden_nodes, empty_types, type_classes
        ),
        hierarchy.subclass_relations,
        negated_count,
        wiki_page_count,
        schema_triple_count,
        unlabeled_triple_count,
    )
