"""Sort and group a stream of Arrow tables: in memory if it is small, and otherwise on disk."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.data.bags import BoolArray, IntArray, to_int_array
from relmine.execution.database import create_table, open_temp_database, register_table

_MAX_IN_MEMORY_BYTES = 32 << 20
_BATCH_ROWS = 8192  # in each output table


def sort_tables(tables: Iterable[pa.Table], columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield the rows sorted by `columns`. A "-" prefix means descending. No two rows may tie."""
    keys = [(name.lstrip("-"), name[0] == "-") for name in columns]
    remaining, buffered, byte_count = filter(len, tables), [], 0
    while byte_count <= _MAX_IN_MEMORY_BYTES and (table := next(remaining, None)):
        buffered.append(table)
        byte_count += table.nbytes
    if byte_count > _MAX_IN_MEMORY_BYTES:
        with open_temp_database(small=True) as db:
            buffer_view = register_table(db, "buffered", pa.concat_tables(buffered))
            unsorted = create_table(db, "unsorted", f"FROM {buffer_view}")
            db.unregister(buffer_view)
            buffered.clear()
            for table in remaining:
                db.from_arrow(table).insert_into(unsorted)
            order = ", ".join(f'"{name}"{" DESC" * descending}' for name, descending in keys)
            for batch in db.sql(f"FROM {unsorted} ORDER BY {order}").to_arrow_reader(_BATCH_ROWS):
                yield pa.Table.from_batches([batch])
    elif buffered:
        rows = pa.concat_tables(buffered).sort_by(
            [(name, "descending" if descending else "ascending") for name, descending in keys]
        )
        yield from (rows.slice(start, _BATCH_ROWS) for start in range(0, len(rows), _BATCH_ROWS))


def rank_within_groups(
    tables: Iterable[pa.Table], group: Sequence[str], order: Sequence[str]
) -> Iterator[tuple[pa.Table, IntArray]]:
    """Yield the rows sorted by `group` and `order`, with each row's rank in its group, from 0."""
    last_key, next_rank = None, 0
    for rows in sort_tables(tables, [*group, *order]):
        columns = [rows[name] for name in group]
        is_group_start = _find_arrow_group_starts(columns)
        ranks = compute_group_offsets(is_group_start)
        if last_key == [column[0] for column in columns]:  # The previous table's group continues.
            ranks[np.cumsum(is_group_start) == 1] += next_rank
        last_key, next_rank = [column[-1] for column in columns], ranks[-1] + 1
        yield rows, ranks


def rebatch_by_group(tables: Iterable[pa.Table], column: str) -> Iterator[pa.Table]:
    """Yield the same rows in tables that end only where the integer in `column` changes."""
    pending: list[pa.Table] = []
    for rows in filter(len, tables):
        group_ids = to_int_array(rows[column])
        if pending and group_ids[-1] != (last_id := pending[-1][column][-1].as_py()):
            boundary = int(np.argmax(group_ids != last_id))
            yield pa.concat_tables([*pending, rows[:boundary]])
            pending = [rows[boundary:]]
        else:
            pending.append(rows)
    if pending:
        yield pa.concat_tables(pending)


def compute_group_offsets(is_group_start: BoolArray) -> IntArray:
    """Return each row's offset from the start of its group.

    >>> compute_group_offsets(np.array([True, False, False, True])).tolist()
    [0, 1, 2, 0]
    """
    rows = np.arange(len(is_group_start))
    return rows - np.maximum.accumulate(rows * is_group_start)


def find_group_starts(*columns: IntArray) -> BoolArray:
    """Return whether each row differs from the one before it."""
    is_group_start = np.ones(len(columns[0]), np.bool_)
    is_group_start[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return is_group_start


def _find_arrow_group_starts(columns: list[pa.ChunkedArray]) -> BoolArray:
    encoded = (pc.dictionary_encode(column.combine_chunks()) for column in columns)
    return find_group_starts(*(to_int_array(column.indices) for column in encoded))
