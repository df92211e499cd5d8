"""Building the table of instances, which are ordered pairs of entities in one sentence."""

import pyarrow as pa

from relmine.data.bags import MAX_BAG_SIZE, to_int_array
from relmine.distant.pairing import PAIR_SCHEMA, MentionColumns, pair_closest_mentions
from relmine.distant.run_tables import add_value_entities
from relmine.execution.database import Database, Table, count_rows, create_empty_table
from relmine.execution.sorting import rebatch_by_group

_IS_VALUE = "(rule IN ('date', 'number'))"
_MENTION_BATCH_SIZE = 1 << 17


def delete_nil_mentions(db: Database, mentions: Table) -> int:
    """Delete the `mentions` of entities that the KB lacks. Return their number."""
    initial_count = count_rows(db, mentions)
    db.execute(f"DELETE FROM {mentions} WHERE entity IS NULL AND NOT {_IS_VALUE}")
    return initial_count - count_rows(db, mentions)


def keep_nil_mentions(db: Database, mentions: Table, sentences: Table) -> int:
    """Prepare the first scan of a run that has no KB. Return the number of provided `mentions`.

    They lose their types, which are in their data set's vocabulary. `sentences` that have only
    dates and numbers are deleted.
    """
    named_sentences = f"(SELECT sentence FROM {mentions} WHERE NOT {_IS_VALUE})"
    db.execute(f"""
        UPDATE {mentions} SET type = NULL WHERE rule = 'given';
        DELETE FROM {sentences} WHERE sentence NOT IN {named_sentences};
        DELETE FROM {mentions} WHERE sentence NOT IN {named_sentences};
    """)
    return count_rows(db, f"{mentions} WHERE rule = 'given'")


def link_value_mentions(db: Database, mentions: Table, entities: Table) -> None:
    """Link the `mentions` of dates and numbers to `entities`, which gains those that it lacks."""
    if count_rows(db, f"{mentions} WHERE entity IS NULL"):
        # The conditions on `kind` distinguish the number 7 from the entity whose id is 7.
        new_values = f"""
            FROM (SELECT DISTINCT outside AS id, rule AS kind FROM {mentions}
                  WHERE entity IS NULL AND {_IS_VALUE}) v
            ANTI JOIN {entities} e ON e.id = v.id AND e.kind <> 'entity'
        """
        add_value_entities(db, entities, new_values)
        db.execute(f"""
            UPDATE {mentions} SET entity = e.entity FROM {entities} e
            WHERE outside = id AND kind <> 'entity' AND {_IS_VALUE}
        """)


def pair_mentions(
    db: Database, mentions: Table, sentences: Table, window: int, *, every_pair: bool = False
) -> tuple[Table, int]:
    """Return the two results of `pair_closest_mentions`, with the pairs in a database table."""
    cut_join = f"JOIN (SELECT sentence, cut FROM {sentences}) USING (sentence)" * (window > 1)
    # The streamed query needs a separate cursor, since `db` inserts while it is open.
    sorted_mentions = db.cursor().sql(f"""
        SELECT sentence, start, stop, entity, {_IS_VALUE}, {"cut" if cut_join else 0}
        FROM {mentions} {cut_join} ORDER BY sentence
    """)
    column_definitions = ", ".join(f"{field.name} {field.type}" for field in PAIR_SCHEMA)
    pairs = create_empty_table(db, "mention_pairs", column_definitions)
    capped_count = 0
    batches = map(pa.table, sorted_mentions.to_arrow_reader(_MENTION_BATCH_SIZE))
    for batch in rebatch_by_group(batches, "sentence"):
        columns = MentionColumns(*map(to_int_array, batch.columns))
        rows, batch_capped_count = pair_closest_mentions(columns, window, every_pair=every_pair)
        db.from_arrow(rows).insert_into(pairs)
        capped_count += batch_capped_count
    return pairs, capped_count


def cap_bags(db: Database, pairs: Table) -> int:
    """Delete from `pairs` all but a bag's first `MAX_BAG_SIZE` rows. Return the number deleted."""
    initial_count = count_rows(db, pairs)
    if initial_count > MAX_BAG_SIZE:
        db.execute(f"""
            DELETE FROM {pairs} WHERE rowid IN (
                SELECT p.rowid FROM {pairs} p
                SEMI JOIN (SELECT head, tail FROM {pairs} GROUP BY ALL
                           HAVING count(*) > {MAX_BAG_SIZE}) USING (head, tail)
                QUALIFY row_number() OVER (PARTITION BY head, tail ORDER BY sentence)
                        > {MAX_BAG_SIZE})
        """)
    return initial_count - count_rows(db, pairs)
