"""Adding the NIL entities to a run, and giving entities and mentions their types."""

from dataclasses import dataclass

from relmine.data.mention_types import PERSON
from relmine.data.relations import get_last_segment
from relmine.distant.tagged_sentences import collect_tagged_sentences
from relmine.execution.database import (
    Database,
    Table,
    create_empty_table,
    create_table,
    create_view,
    insert_rows,
    register_table,
)
from relmine.kb.tables import KbTables

_MIN_TYPE_MATCHES = 5  # Fewer matches do not show that the recogniser misses a KB type.
_MIN_TYPED_PEERS, _MIN_PEER_AGREEMENT = 3, 0.7


@dataclass(frozen=True)
class TypedTables:
    """The run's tables that have a `type`."""

    entities: Table
    mentions: Table
    tagged_sentences: Table


@dataclass(frozen=True)
class SampleTypes:
    """What the tagged sample shows about types."""

    tagged_sentences: Table  # the rows of `collect_tagged_sentences`
    term_types: Table  # the result of `find_term_types`

    @classmethod
    def create_empty(cls, db: Database) -> SampleTypes:
        view = register_table(db, "scanned_sentences", collect_tagged_sentences([], []))
        return cls(
            create_table(db, "tagged_sentences", f"FROM {view}"),
            create_empty_table(db, "term_types", "entity INTEGER, type TEXT"),
        )


def build_typed_tables(
    db: Database, kb_tables: KbTables, mentions: Table, sample: SampleTypes
) -> TypedTables:
    """Each row of `mentions` that has no entity is linked to the NIL entity of its name."""
    entities = _build_entities(db, kb_tables, mentions, sample.tagged_sentences, sample.term_types)
    # A provided mention's type is in its data set's vocabulary, so its entity's type replaces it.
    mention_query = f"""
        SELECT sentence, start, stop, entity, rule,
               coalesce(t.type, if(rule = 'given', NULL, m.type), e.type) AS type
        FROM {mentions} m JOIN {entities} e USING (entity)
        LEFT JOIN {sample.term_types} t USING (entity)
    """
    return TypedTables(
        entities,
        create_view(db, "run_mentions", mention_query),
        type_tagged_sentences(db, sample, entities),
    )


def select_kb_matches(tagged_sentences: Table) -> str:
    """Return a subquery for the (entity, type) of each KB link. A demonym shows no type."""
    return f"""(
        SELECT entity, type FROM (SELECT unnest(mentions, max_depth := 2) FROM {tagged_sentences})
        WHERE entity NOT NULL AND rule <> 'demonym')"""


def find_term_types(db: Database, kb_tables: KbTables, tagged_sentences: Table) -> Table:
    """Return (entity, type) for the KB's entities that are not names to the recogniser.

    These are terms such as drugs: under half of the matches of their most frequent KB type overlap
    a span. `type` is the label, or else the last segment, of that KB type.
    """
    main_types = create_view(
        db,
        "main_types",
        f"""
        SELECT entity, arg_min(type, (-size, type)) AS kb_type
        FROM (SELECT *, count(*) OVER (PARTITION BY type) AS size FROM {kb_tables.types})
        ANTI JOIN {kb_tables.people} USING (entity) GROUP BY entity
        """,
    )
    rows = db.execute(f"""
        SELECT kb_type, min(name)
        FROM (SELECT kb_type FROM {select_kb_matches(tagged_sentences)}
              JOIN {main_types} USING (entity) GROUP BY kb_type
              HAVING count(*) >= {_MIN_TYPE_MATCHES} AND 2 * count(type) < count(*))
        LEFT JOIN {kb_tables.entities} ON id = kb_type AND name <> id GROUP BY kb_type
    """).fetchall()
    names = create_empty_table(db, "type_names", "kb_type TEXT, type TEXT")
    insert_rows(db, names, [(key, label or get_last_segment(key)) for key, label in rows])
    query = f"SELECT entity, type FROM {main_types} JOIN {names} USING (kb_type)"
    return create_table(db, "term_types", query)


def _build_entities(
    db: Database, kb_tables: KbTables, mentions: Table, tagged_sentences: Table, term_types: Table
) -> Table:
    """Return the KB's entities and the values, then the NIL entities, with `type` and `nil`."""
    entities = create_table(
        db,
        "run_entities",
        f"""
        WITH sampled AS ({_select_majority_types(select_kb_matches(tagged_sentences), "entity")}),
        peer_votes AS (
            SELECT k.type AS kb_type, s.type, count(*) AS vote_count,
                   sum(vote_count) OVER (PARTITION BY kb_type) AS peer_count
            FROM sampled s JOIN {kb_tables.types} k USING (entity) GROUP BY kb_type, s.type),
        inferred AS (
            SELECT entity, arg_min(p.type, (-vote_count / peer_count, -vote_count, p.type)) AS type
            FROM {kb_tables.types} k JOIN peer_votes p ON k.type = kb_type
            WHERE peer_count >= {_MIN_TYPED_PEERS}
              AND vote_count / peer_count >= {_MIN_PEER_AGREEMENT} GROUP BY entity)
        SELECT entity::INTEGER AS entity, id, name, kind::TEXT AS kind,
               CASE WHEN kind <> 'entity' THEN kind::TEXT
                    WHEN entity IN (FROM {kb_tables.people}) THEN '{PERSON}'
                    ELSE coalesce(t.type, s.type, i.type) END AS type, false AS nil
        FROM {kb_tables.entities} LEFT JOIN {term_types} t USING (entity)
        LEFT JOIN sampled s USING (entity) LEFT JOIN inferred i USING (entity)
        """,
    )
    nil_mentions = f"(FROM {mentions} WHERE entity IS NULL)"
    db.execute(f"""
        INSERT INTO {entities}
        SELECT (SELECT count(*) FROM {entities}) + row_number() OVER (ORDER BY outside) - 1,
               outside, outside, 'entity', type, true
        FROM (SELECT DISTINCT outside FROM {nil_mentions})
        LEFT JOIN ({_select_majority_types(nil_mentions, "outside")}) USING (outside);
        UPDATE {mentions} m SET entity = e.entity FROM {entities} e
        WHERE m.entity IS NULL AND nil AND outside = id;
    """)
    return entities


def _select_majority_types(mentions: str, key_column: str) -> str:
    """Return a query for each key's most frequent type. A tie goes to the first in sort order."""
    return f"""
        SELECT {key_column}, arg_min(type, (-vote_count, type)) AS type
        FROM (SELECT {key_column}, type, count(*) AS vote_count FROM {mentions}
              WHERE type NOT NULL GROUP BY ALL) GROUP BY {key_column}"""


def type_tagged_sentences(db: Database, sample: SampleTypes, entity_types: Table) -> Table:
    """Return the distinct tagged sentences of `sample`, as a run stores them.

    A name that has no type takes that of its entity in `entity_types`.
    """
    tagged_sentences, term_types = sample.tagged_sentences, sample.term_types
    query = f"""
        WITH names AS (
            SELECT row_id, start, stop, coalesce(t.type, m.type, e.type) AS type
            FROM (SELECT rowid AS row_id, unnest(mentions, max_depth := 2)
                  FROM {tagged_sentences}) m
            LEFT JOIN {term_types} t USING (entity) LEFT JOIN {entity_types} e USING (entity))
        SELECT DISTINCT text, coalesce(spans, []) AS mentions FROM {tagged_sentences} s
        LEFT JOIN (SELECT row_id, list_sort(list(struct_pack(start, stop, type))) AS spans
                   FROM names GROUP BY row_id) ON row_id = s.rowid
        WHERE is_tagged
    """
    return create_table(db, "run_tagged_sentences", query)
