"""The KB's relations: their labels and declared properties, and the definitions in the settings."""

from collections.abc import Mapping
from dataclasses import replace

from relmine.data.relations import Relation, get_last_segment, match_relations
from relmine.data.settings.inputs import RelationSettings
from relmine.execution.database import Database, Table, create_empty_table, drop_tables
from relmine.kb.tables import BEST_LABEL_SQL, GraphTables, KbTables
from relmine.kb.triples import OWL
from relmine.kb.vocabulary import Vocabulary

_DECLARABLE_PROPERTIES = {"symmetric", "transitive", "single_valued"}


def describe_relations(
    db: Database, graph: GraphTables, facts: Table, vocabulary: Vocabulary
) -> dict[str, Relation]:
    """Return each relation of `facts`, by id."""
    object_nodes = f"{graph.links} JOIN {graph.nodes} AS nodes ON nodes.node = o"
    # Wikidata stores a property's label on /entity/P19, and its facts on /prop/direct/P19.
    rows = db.execute(f"""
        WITH used AS (
            SELECT relation, node FROM (SELECT DISTINCT relation FROM {facts})
            LEFT JOIN {graph.nodes} ON id = replace(relation, '/prop/direct/', '/entity/'))
        SELECT relation,
               (SELECT {BEST_LABEL_SQL} FROM {graph.labels} AS labels
                WHERE labels.node = used.node),
               (SELECT coalesce(list(id), []) FROM {object_nodes}
                WHERE role = 'types' AND s = used.node),
               (SELECT min(id) FROM {object_nodes} WHERE role = 'inverses' AND s = used.node)
        FROM used ORDER BY relation
    """).fetchall()
    relations = {}
    for relation_id, label, property_types, inverse_id in rows:
        short_name = get_last_segment(relation_id)
        has_symmetric_name = short_name.lower() in vocabulary.symmetric_relations
        relations[relation_id] = Relation(
            relation_id,
            label or short_name,
            symmetric=OWL + "SymmetricProperty" in property_types or has_symmetric_name or None,
            inverse_of=inverse_id,
            single_valued=OWL + "FunctionalProperty" in property_types or None,
            transitive=OWL + "TransitiveProperty" in property_types or None,
        )
    return relations


def define_relations(
    db: Database,
    tables: KbTables,
    kb_relations: Mapping[str, Relation],
    definitions: Mapping[str, RelationSettings],
    vocabulary: Vocabulary,
) -> tuple[dict[str, Relation], dict[str, list[Relation]]]:
    """Add the facts of `definitions` to `tables.facts`, which an invalid one leaves unchanged.

    Return all relations by id, and for each of `definitions` the KB relations that it merges.
    """

    def find_kb_relation(name: str) -> Relation:
        return vocabulary.find_relation(name, kb_relations.values())

    relations, merged_relations, relation_ids = dict(kb_relations), {}, {}
    # A definition queries the KB's facts only, so new facts are staged until all are known.
    new_facts = create_empty_table(db, "new_facts", "head INTEGER, relation TEXT, tail INTEGER")
    try:
        for name, definition in definitions.items():
            sources = [find_kb_relation(source) for source in definition.sources]
            if definition.path or definition.sparql:
                from relmine.kb.sparql import insert_query_results

                insert_query_results(
                    db, tables, new_facts, name, definition, vocabulary, find_kb_relation
                )
                relation = Relation(name, name)
            elif sources:
                db.execute(
                    f"INSERT INTO {new_facts} "
                    f"SELECT head, ?, tail FROM {tables.facts} WHERE relation IN ?",
                    [name, [source.id for source in sources]],
                )
                relation = Relation(name, name, all(source.symmetric for source in sources) or None)
            elif (definition.allows_no_facts or not kb_relations) and not match_relations(
                vocabulary.expand_name(name), kb_relations.values()
            ):
                relation = Relation(name, name)
            else:
                relation = find_kb_relation(name)
            properties = definition.model_dump(include=_DECLARABLE_PROPERTIES, exclude_none=True)
            descriptions = tuple(definition.descriptions) or relation.descriptions
            relations[relation.id] = replace(relation, descriptions=descriptions, **properties)
            merged_relations[relation.id], relation_ids[name] = sources, relation.id
        for name, relation_id in relation_ids.items():
            if inverse_name := definitions[name].inverse_of:
                inverse_id = relation_ids.get(inverse_name) or find_kb_relation(inverse_name).id
                relations[relation_id] = replace(relations[relation_id], inverse_of=inverse_id)
        db.execute(f"""
            DELETE FROM {tables.facts} WHERE relation IN (SELECT relation FROM {new_facts});
            INSERT INTO {tables.facts} SELECT DISTINCT * FROM {new_facts};
        """)
    finally:
        drop_tables(db, new_facts)
    return relations, merged_relations
