"""Handles of the database tables of a knowledge base, at each step of loading it.

In every table, `s`, `p` and `o` are a triple's subject, predicate and object.
"""

from dataclasses import dataclass

from relmine.execution.database import Table

# An aggregate over `GraphTables.labels`: the name of the lowest rank, the first of a tie.
BEST_LABEL_SQL = "min(rank::TEXT || name)[2:]"
# `GraphTables.labels.rank` is 0 for the exact language tag, 1 for `mul`, 2 for a regional variant
# of the language, and otherwise one of these.
UNTAGGED_RANK, ALIAS_RANK = 3, 4


@dataclass(frozen=True)
class TripleTables:
    """The triples that pass the streaming filters. Subjects and objects are strings."""

    triples: Table  # (s, p, o, kind, tag, source, line); `source` is the index of the file
    predicates: Table  # (p, id, role); `role` is a key of [predicates] in vocabulary.toml
    listed_ids: Table  # (id): the entities of the `--names` files
    source_iris: Table  # as in `KbTables`
    axioms: Table  # (s, kind, o); `kind` is a key of [axioms] in vocabulary.toml


@dataclass(frozen=True)
class GraphTables:
    """The triples as a graph whose nodes are integers."""

    nodes: Table  # (node, id, kind, cell); `cell` is true if the id occurs in a table
    predicates: Table  # as in `TripleTables`
    edges: Table  # (s, p, o)
    links: Table  # (s, p, o, role): a view of `edges` with each predicate's role
    labels: Table  # (node, name, rank)
    retired_nodes: Table  # (node): deprecated terms
    cardinalities: Table  # (node, required, forbidden): OWL cardinality restrictions


@dataclass(frozen=True)
class CleanedTables:
    """The facts between nodes, and the nodes that are not entities or not types."""

    facts: Table  # (s, relation, o), without schema nodes and mediators
    redirects: Table  # (node, target)
    external_ids: Table  # (node): ids of other KBs that occur only in owl:sameAs
    schema_nodes: Table  # (node)
    hidden_nodes: Table  # (node): mediators and unlabeled blank nodes
    empty_types: Table  # (node): uninformative types such as owl:Thing
    type_classes: Table  # (node): classes that serve as types, except terms of OBO and MeSH


@dataclass(frozen=True)
class KbTables:
    """The loaded KB. `entity`, `head` and `tail` are entity indexes, consecutive from 0."""

    entities: Table  # (entity, node, id, name, kind); `kind` is 'entity', 'date' or 'number'
    names: Table  # (entity, name): names and aliases
    old_ids: Table  # (id, entity): ids that redirect to an entity
    types: Table  # (entity, type)
    people: Table  # (entity): entities with a person type
    listed_entities: Table  # (entity): the entities of the `--names` files
    class_entities: Table  # (entity): entities that are also types
    facts: Table  # (head, relation, tail)
    subclass_relations: Table  # (relation); empty if the user requested a subclass relation
    source_iris: Table  # (id, iri): original IRIs that may not be derivable from the id
    source_literals: Table  # (relation, value, lexical, tag, frequency): original literals
