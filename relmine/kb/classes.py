"""Using the class hierarchy to find nodes that are not entities: wiki pages and type classes."""

from collections.abc import Sequence
from dataclasses import dataclass

from relmine.execution.database import Database, Table, count_rows, create_table, drop_tables
from relmine.kb.id_expressions import build_is_opaque_sql, build_namespace_sql
from relmine.kb.tables import ALIAS_RANK, GraphTables
from relmine.kb.vocabulary import Vocabulary

# A namespace with more declared classes than this for each instance is a terminology.
_MAX_CLASSES_PER_INSTANCE = 10


@dataclass(frozen=True)
class ClassHierarchy:
    subclass_relations: Table  # (relation)
    subclasses: Table  # (s, o): `s` is a direct subclass of `o`
    used_types: Table  # (node): classes with a direct instance


@dataclass(frozen=True)
class _ClassUsage:
    declared_classes: Table  # (node): instances of owl:Class or rdfs:Class, except terms
    type_classes: Table  # (node)
    instance_relations: Table  # (relation): relations with a head that is not a declared class
    argument_classes: Table  # (node): classes that are arguments of facts


def build_class_hierarchy(
    db: Database, graph: GraphTables, facts: Table, vocabulary: Vocabulary
) -> ClassHierarchy:
    predicates = [row[0] for row in db.execute(f"SELECT id FROM {graph.predicates}").fetchall()]
    subclass_relations = create_table(
        db,
        "subclass_relations",
        "SELECT unnest(?::TEXT[]) AS relation",
        [list(filter(vocabulary.subclass_predicates.match, predicates))],
    )
    subclasses = create_table(
        db,
        "subclasses",
        f"SELECT s, o FROM {facts} SEMI JOIN {subclass_relations} USING (relation)",
    )
    used_types = create_table(
        db, "used_types", f"SELECT DISTINCT o AS node FROM {graph.links} WHERE role = 'types'"
    )
    return ClassHierarchy(subclass_relations, subclasses, used_types)


def add_wiki_pages(
    db: Database,
    graph: GraphTables,
    hierarchy: ClassHierarchy,
    schema_nodes: Table,
    vocabulary: Vocabulary,
) -> int:
    """Add disambiguation pages, categories and lists to `schema_nodes`, and return their number."""
    inserted = db.execute(
        f"""
        INSERT INTO {schema_nodes}
        WITH RECURSIVE classes AS (
            FROM {hierarchy.used_types} UNION SELECT o FROM {hierarchy.subclasses}),
        page_types AS (
            (SELECT node FROM {graph.nodes} SEMI JOIN classes USING (node)
             WHERE regexp_extract(id, '[^/:]*$') IN $ids::TEXT[] OR regexp_matches(id, $names)
             UNION SELECT node FROM {graph.labels} SEMI JOIN classes USING (node)
             WHERE rank < {ALIAS_RANK} AND regexp_matches(name, $names))
            UNION SELECT s FROM {hierarchy.subclasses} JOIN page_types ON node = o)
        SELECT DISTINCT s FROM {graph.links} WHERE role = 'types' AND o IN (FROM page_types)
        """,
        {"ids": vocabulary.page_types, "names": vocabulary.page_type_names},
    )
    return int(inserted.fetchall()[0][0])


def find_type_classes(
    db: Database,
    graph: GraphTables,
    facts: Table,
    hierarchy: ClassHierarchy,
    schema_nodes: Table,
    vocabulary: Vocabulary,
    requested_names: Sequence[str],
) -> Table:
    """Return the type classes except terms. Add those that are not arguments to `schema_nodes`.

    A type class has instances, directly or through a subclass, or is declared in an ontology
    that accompanies instances. Wikidata's items remain entities, since any item can be both.
    If `requested_names` has a subclass relation, all classes remain entities, and
    `hierarchy.subclass_relations` is emptied.
    """
    terms = create_table(
        db,
        "terms",
        f"SELECT node FROM {graph.nodes} WHERE regexp_matches(id, ?)",
        [vocabulary.term_ids],
    )
    usage = _find_class_usage(db, graph, facts, hierarchy, terms, vocabulary)
    if count_rows(db, usage.declared_classes):
        _add_ontology_classes(db, graph, facts, hierarchy, usage, schema_nodes)
    if vocabulary.has_subclass_predicate(requested_names):
        db.execute(f"DELETE FROM {hierarchy.subclass_relations}")
    else:
        db.execute(
            f"""
            INSERT INTO {schema_nodes}
            SELECT node FROM {graph.nodes} SEMI JOIN {usage.type_classes} USING (node)
            ANTI JOIN {usage.argument_classes} USING (node)
            WHERE node IN (FROM {usage.declared_classes}) OR NOT regexp_matches(id, ?)
            """,
            [vocabulary.item_ids],
        )
    db.execute(f"DELETE FROM {usage.type_classes} WHERE node IN (FROM {terms})")
    drop_tables(db, terms, usage.declared_classes, usage.instance_relations, usage.argument_classes)
    return usage.type_classes


def _find_class_usage(
    db: Database,
    graph: GraphTables,
    facts: Table,
    hierarchy: ClassHierarchy,
    terms: Table,
    vocabulary: Vocabulary,
) -> _ClassUsage:
    declared_classes = create_table(
        db,
        "declared_classes",
        f"""
        SELECT s AS node FROM {graph.links}
        WHERE role = 'types' AND o IN (SELECT node FROM {graph.nodes} WHERE id IN ?::TEXT[])
        EXCEPT FROM {terms}
        """,
        [vocabulary.class_types],
    )
    type_classes = create_table(
        db,
        "type_classes",
        f"""
        WITH RECURSIVE ancestors AS (
            FROM {hierarchy.used_types}
            UNION SELECT o FROM {hierarchy.subclasses} JOIN ancestors ON node = s)
        (FROM ancestors EXCEPT FROM {terms}) UNION FROM {hierarchy.used_types}
        """,
    )
    instance_relations = create_table(
        db,
        "instance_relations",
        f"""
        SELECT relation FROM {facts} ANTI JOIN {declared_classes} ON node = s
        EXCEPT FROM {hierarchy.subclass_relations}
        """,
    )
    # A fact of a declared class describes the ontology if its tail is a class too, as in a
    # restriction, or has no name, or if no instance has that relation, as with an annotation.
    # The exception is a main relation: one with more facts than all instances together have.
    argument_classes = create_table(
        db,
        "argument_classes",
        f"""
        WITH classes AS (FROM {type_classes} UNION FROM {declared_classes}),
        class_facts AS (
            SELECT s, relation, o FROM {facts}
            SEMI JOIN {declared_classes} AS declared ON declared.node = s
            ANTI JOIN {hierarchy.subclass_relations} USING (relation)
            JOIN {graph.nodes} AS nodes ON nodes.node = o
            WHERE o IN (SELECT node FROM {graph.labels}) OR NOT {build_is_opaque_sql("id")}),
        instance_facts AS NOT MATERIALIZED (
            FROM {facts} ANTI JOIN {declared_classes} ON node = s
            ANTI JOIN {hierarchy.subclass_relations} USING (relation)),
        main_relations AS (SELECT relation FROM class_facts GROUP BY relation
                           HAVING count(*) > (SELECT count(*) FROM instance_facts))
        FROM classes WHERE node IN (
            SELECT unnest([s, o]) FROM instance_facts UNION ALL
            SELECT unnest([s, o]) FROM class_facts
            WHERE relation IN (FROM main_relations)
               OR (relation IN (FROM {instance_relations}) AND o NOT IN (FROM classes)))
        """,
    )
    return _ClassUsage(declared_classes, type_classes, instance_relations, argument_classes)


def _add_ontology_classes(
    db: Database,
    graph: GraphTables,
    facts: Table,
    hierarchy: ClassHierarchy,
    usage: _ClassUsage,
    schema_nodes: Table,
) -> None:
    """Add to `usage.type_classes` the declared classes that have no instance and no terminology.

    A class belongs to a terminology if its namespace is large or has an argument of a fact, or if
    it is related to another class by a relation that only classes have.
    """
    declared_classes, type_classes = usage.declared_classes, usage.type_classes
    instance_count = count_rows(
        db,
        f"""((SELECT s FROM {facts} UNION SELECT node FROM {graph.labels})
            EXCEPT (FROM {declared_classes} UNION FROM {type_classes} UNION FROM {schema_nodes}
                    UNION SELECT unnest([s, o]) FROM {hierarchy.subclasses}))""",
    )
    db.execute(f"""
        INSERT INTO {type_classes}
        (SELECT node FROM {graph.nodes} SEMI JOIN {declared_classes} USING (node)
         ANTI JOIN {type_classes} USING (node)
         WINDOW namespace AS (PARTITION BY {build_namespace_sql("id")})
         QUALIFY count(*) OVER namespace <= {_MAX_CLASSES_PER_INSTANCE * instance_count}
             AND NOT bool_or(node IN (FROM {usage.argument_classes})) OVER namespace)
        EXCEPT
        SELECT unnest([s, o]) FROM {facts}
        WHERE relation NOT IN (
                FROM {usage.instance_relations} UNION FROM {hierarchy.subclass_relations})
          AND s NOT IN (FROM {type_classes})
          AND o IN (FROM {declared_classes} EXCEPT FROM {type_classes})
    """)
