"""Selecting what the linker may use. It receives the facts of the training split only."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relmine.distant.run_tables import EntityTables
from relmine.execution.database import Database, Table, count_rows, create_table, drop_tables
from relmine.kb.tables import KbTables
from relmine.lang.language import get_language
from relmine.linking.corpus_statistics import (
    SAMPLE_LENGTH,
    classify_types,
    compute_word_statistics,
    find_name_occurrences,
    is_open_domain,
)
from relmine.linking.gazetteer import Gazetteer

UNLEARNED_TABLE = "unlearned_entities"

_MIN_ARGUMENT_COUNT = 20  # Fewer arguments do not show which kinds of value are needed.


def build_gazetteer(
    db: Database,
    tables: KbTables | EntityTables,
    split_facts: Table,
    text_sample: str,
    lang: str,
    relation_ids: list[str] | None = None,
    blocked_names: Sequence[str] = (),
) -> Gazetteer:
    """Build the gazetteer for `relation_ids`, or for all relations if that is None.

    `split_facts` has the columns (head, relation, tail, split).
    """

    def fetch_columns(query: str) -> list[list[Any]]:
        return [column.to_pylist() for column in db.sql(query).to_arrow_table().columns]

    arguments = create_table(
        db,
        "training_arguments",
        f"""
        SELECT DISTINCT unnest([head, tail]) AS entity FROM {split_facts}
        WHERE split = 'train' AND ($relations::TEXT[] IS NULL OR relation IN $relations::TEXT[])
        """,
        {"relations": relation_ids},
    )
    # In a typed KB, a common noun is linked only if an entity of its type is an argument.
    # Otherwise "film" and "city" would be paired with every name near them.
    typed_count = count_rows(db, f"(SELECT DISTINCT entity FROM {tables.types})")
    is_typed = 2 * typed_count > count_rows(db, tables.entities)
    names, name_entities = fetch_columns(rf"""
        SELECT n.name, entity FROM {tables.names} n JOIN {tables.entities} e USING (entity)
        WHERE NOT ({is_typed} AND EXISTS (FROM {arguments})
                   AND regexp_matches(e.name, '^\p{{Ll}}[^\p{{Lu}}]*$'))
           OR entity IN (FROM {arguments})
           OR entity IN (SELECT entity FROM {tables.types} WHERE type IN (
                  SELECT type FROM {tables.types} SEMI JOIN {arguments} USING (entity)))
        ORDER BY entity, n.name
    """)
    ids, labels, types = fetch_columns(f"""
        WITH ranked AS (SELECT type, row_number() OVER (ORDER BY count(*) DESC, type) - 1 AS rank
                        FROM {tables.types} GROUP BY type),
        main_types AS (SELECT entity, min(rank) AS rank
                       FROM {tables.types} JOIN ranked USING (type) GROUP BY entity)
        SELECT id, name, coalesce(rank, -1)
        FROM {tables.entities} LEFT JOIN main_types USING (entity) ORDER BY entity
    """)
    heads, tails = fetch_columns(f"""
        SELECT DISTINCT least(head, tail), greatest(head, tail) FROM {split_facts}
        WHERE split = 'train' AND head <> tail ORDER BY ALL
    """)
    (people,) = fetch_columns(f"FROM {tables.people} ORDER BY entity")
    (values,) = fetch_columns(
        f"SELECT entity FROM {tables.entities} WHERE kind <> 'entity' ORDER BY entity"
    )
    (value_kinds,) = fetch_columns(f"""
        SELECT DISTINCT kind FROM {tables.entities} WHERE kind <> 'entity'
        AND (entity IN (FROM {arguments})
             OR (SELECT count(*) FROM {arguments}) < {_MIN_ARGUMENT_COUNT})
        ORDER BY kind
    """)
    drop_tables(db, arguments)
    text = text_sample[: SAMPLE_LENGTH // 2]
    occurrences = find_name_occurrences(text, names, get_language(lang))
    lowercase_types, quoted_types = classify_types(
        text, occurrences, names, [types[entity] for entity in name_entities]
    )
    common_words, proper_words = compute_word_statistics(text_sample)
    gazetteer = Gazetteer(
        lang=lang,
        ids=ids,
        labels=labels,
        names=names,
        name_entities=name_entities,
        any_case=sorted({entity for entity in name_entities if types[entity] in lowercase_types}),
        people=people,
        types=types,
        quoted_types=sorted(quoted_types),
        link_heads=heads,
        link_tails=tails,
        values=values,
        value_kinds=value_kinds,
        blocked=list(blocked_names),
        common_words=common_words,
        proper_words=proper_words,
    )
    return replace(gazetteer, open_domain=is_open_domain(text, occurrences, gazetteer))


def save_unlearned_entities(
    db: Database,
    kb_tables: KbTables,
    split_facts: Table,
    learned_facts: Table,
    document_entities: Table,
    directory: Path,
) -> None:
    """Write the entities that only facts of unlearned relations justify. A model omits them.

    An entity is justified by one of `learned_facts`, by a `--names` file, or by a mention in the
    text if it has the type of an argument of a learned relation. A test fact never removes an
    entity that the text mentions.
    """
    db.sql(f"""
        WITH arguments AS (SELECT unnest([head, tail]) AS entity, split FROM {learned_facts}
                           WHERE outcome <> 'implied'),
        argument_types AS (SELECT type FROM {kb_tables.types} JOIN arguments USING (entity)
                           WHERE split = 'train')
        SELECT entity FROM (SELECT unnest([head, tail]) AS entity, split FROM {split_facts})
        WHERE split <> 'test'
           OR entity NOT IN (SELECT entity FROM {document_entities} WHERE entity NOT NULL)
        EXCEPT SELECT entity FROM arguments
        EXCEPT FROM {kb_tables.listed_entities}
        EXCEPT SELECT entity FROM {kb_tables.types} SEMI JOIN argument_types USING (type)
               SEMI JOIN {document_entities} USING (entity)
        ORDER BY entity
    """).write_parquet(str(directory / f"{UNLEARNED_TABLE}.parquet"))
