"""Suggesting rules: phrases that occur mostly in the positive bags of one relation."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from relmine.data.bags import Bags, BoolArray
from relmine.execution.database import open_temp_database, register_table

_MAX_GAP_LENGTH = 45  # characters between the mentions
_MIN_BAG_COUNT, _MIN_PRECISION = 4, 0.3
_PHRASES_PER_RELATION = 3


@dataclass(frozen=True)
class Suggestion:
    relation: str
    phrase: str  # in the syntax of the settings file
    bags: int  # the number of bags with the phrase
    labelled: int  # the number of those that have the relation


def suggest_phrases(bags: Bags, is_covered: BoolArray, is_judged: BoolArray) -> list[Suggestion]:
    """Count the phrases of the bags that `is_judged` selects.

    A phrase is omitted if half of its bags have it in an instance that `is_covered` selects.
    """
    gap_starts, gap_ends = bags.spans[:, 1::2].min(axis=1), bags.spans[:, ::2].max(axis=1)
    is_near = (gap_starts <= gap_ends) & (gap_ends - gap_starts <= _MAX_GAP_LENGTH)
    columns = {
        "bag": bags.bag,
        "sentence": bags.sentence,
        "gap_start": gap_starts,
        "gap_end": gap_ends,
        "is_covered": is_covered,
        "is_head_first": bags.spans[:, 0] < bags.spans[:, 2],
    }
    gap_rows = pa.table(
        {name: column[is_near & is_judged[bags.bag]] for name, column in columns.items()}
    )
    texts = bags.sentences["text"]
    sentence_rows = pa.table({"sentence": np.arange(len(texts)), "text": texts})
    label_rows = pa.table({"bag": np.arange(len(bags)), "labels": bags.labels})
    with open_temp_database() as db:
        gaps = register_table(db, "gaps", gap_rows)
        sentences = register_table(db, "sentences", sentence_rows)
        bag_labels = register_table(db, "bag_labels", label_rows)
        rows = db.execute(rf"""
            WITH occurrences AS (
                SELECT bag, bool_or(is_covered) AS is_covered,
                       if(is_head_first, '{{head}}' || gap || '{{tail}}',
                                         '{{tail}}' || gap || '{{head}}') AS phrase
                FROM (SELECT *, text[gap_start + 1:gap_end] AS gap
                      FROM {gaps} JOIN {sentences} USING (sentence))
                WHERE NOT regexp_matches(gap, '[\p{{Lu}}\p{{Cc}}\d*]') GROUP BY ALL),
            phrases AS (SELECT phrase, count(*) AS bag_count FROM occurrences GROUP BY phrase
                        HAVING bag_count >= {_MIN_BAG_COUNT} AND avg(is_covered::INT) < 0.5)
            SELECT relation, phrase, bag_count, count(*) AS hits
            FROM (SELECT phrase, unnest(labels) AS relation
                  FROM occurrences JOIN {bag_labels} USING (bag))
            JOIN phrases USING (phrase) GROUP BY relation, phrase, bag_count
            HAVING hits >= {_MIN_BAG_COUNT} AND hits >= {_MIN_PRECISION} * bag_count
            QUALIFY row_number() OVER (
                PARTITION BY relation ORDER BY hits * hits / bag_count DESC, phrase
            ) <= {_PHRASES_PER_RELATION}
            ORDER BY hits * hits / bag_count DESC, relation, phrase
        """).fetchall()
    return [Suggestion(*row) for row in rows]
