"""Finding the classes that only describe an ontology's properties, and so are not entities."""

from collections.abc import Collection

from relmine.execution.database import Database, Table, count_rows, create_table, drop_tables
from relmine.kb.classes import ClassHierarchy
from relmine.kb.properties import Property
from relmine.kb.tables import GraphTables
from relmine.kb.vocabulary import Vocabulary

_MAX_CLASSES_PER_PROPERTY = 100  # With more, the classes are a terminology.


def add_ontology_classes(
    db: Database,
    graph: GraphTables,
    facts: Table,
    hierarchy: ClassHierarchy,
    schema_nodes: Table,
    properties: Collection[Property],
    vocabulary: Vocabulary,
) -> None:
    """Add to `schema_nodes` the domains, ranges and their superclasses, and the other classes.

    The other classes remain if they are a terminology: they are very many, one is the tail of an
    instance's fact, or they have more facts than there are `properties`.
    """
    relations = [entry for entry in properties if entry.is_relation and not entry.is_term]
    if not relations:
        return
    signature_ids = {
        key for entry in properties for key in entry.domain.ancestor_ids | entry.range.ancestor_ids
    }
    classes = create_table(
        db,
        "ontology_classes",
        f"""
        SELECT node, id IN $signatures::TEXT[] AS is_in_signature FROM {graph.nodes}
        WHERE (is_in_signature
               OR node IN (SELECT unnest([s, o]) FROM {hierarchy.subclasses})
               OR node IN (SELECT s FROM {graph.links} JOIN {graph.nodes} ON node = o
                           WHERE role = 'types' AND id IN $class_types::TEXT[]))
          AND NOT (cell OR starts_with(id, '_:') OR regexp_matches(id, $terms))
        """,
        {
            "signatures": sorted(signature_ids),
            "class_types": vocabulary.class_types,
            "terms": f"{vocabulary.term_ids}|{vocabulary.item_ids}",
        },
    )
    class_nodes = f"(SELECT node FROM {classes})"
    signature_nodes = f"(SELECT node FROM {classes} WHERE is_in_signature)"
    other_facts = f"{facts} ANTI JOIN {hierarchy.subclass_relations} USING (relation)"
    instance_facts = f"{other_facts} WHERE s NOT IN {class_nodes} AND o IN {class_nodes}"
    class_fact_count = count_rows(
        db,
        f"{other_facts} WHERE s IN {class_nodes} "
        f"AND s NOT IN {signature_nodes} AND o NOT IN {signature_nodes}",
    )
    is_terminology = (
        count_rows(db, classes) > _MAX_CLASSES_PER_PROPERTY * len(relations)
        or class_fact_count > len(relations)
        or count_rows(db, instance_facts) > 0
    )
    db.execute(f"""
        INSERT INTO {schema_nodes}
        {signature_nodes if is_terminology else class_nodes} EXCEPT SELECT o FROM {instance_facts}
    """)
    drop_tables(db, classes)
