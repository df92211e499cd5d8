"""A temporary DuckDB database, for joins that may not fit in memory."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NewType

import duckdb
import pyarrow as pa

from relmine.data.errors import RelmineError
from relmine.storage.staging import create_temp_directory

Database = duckdb.DuckDBPyConnection
# The generated name of a table or view. Only a function that is handed it can query it.
Table = NewType("Table", str)

type Parameters = Sequence[object] | Mapping[str, object]
type Config = dict[str, str | bool | int | float | list[str]]

_MEMORY_MB, _SMALL_MEMORY_MB = 900, 300
# DuckDB cannot spill its per-thread buffers. It documents 125 MB as the minimum for a thread.
_MEMORY_MB_PER_THREAD = 225
_table_numbers = itertools.count()
_CONFIG: Config = {"autoinstall_known_extensions": False, "python_enable_replacements": False}


@contextmanager
def open_temp_database(*, small: bool = False) -> Iterator[Database]:
    """Yield an empty database that spills to a temporary directory and never uses the network."""
    memory_mb = _SMALL_MEMORY_MB if small else _MEMORY_MB
    with create_temp_directory() as spill_directory:
        config = _CONFIG | {
            "memory_limit": f"{memory_mb}MB",
            "temp_directory": str(spill_directory),
        }
        with duckdb.connect(config=config) as db:
            try:
                core_count = db.execute("SELECT current_setting('threads')").fetchall()[0][0]
                thread_count = min(core_count, max(memory_mb // _MEMORY_MB_PER_THREAD, 1))
                db.execute(f"SET threads = {thread_count}; SET enable_progress_bar = false")
                yield db
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                raise RelmineError(_describe_error(error, spill_directory, memory_mb)) from error
            except RuntimeError as error:
                # DuckDB discards the KeyboardInterrupt of a SIGINT and raises this instead.
                if str(error) == "Query interrupted":
                    raise KeyboardInterrupt from None
                raise
            finally:
                db.interrupt()  # Closing the connection blocks until a running query ends.


def _describe_error(error: duckdb.Error, spill_directory: Path, memory_mb: int) -> str:
    """Name the resource that failed: the spill directory, the memory limit or another file."""
    detail = str(error).splitlines()[0].partition("Error: ")[2].rstrip(".")
    # DuckDB also reports a full spill disk as OutOfMemoryException.
    if spill_directory.name in detail or "max_temp_directory_size" in str(error):
        return (
            f"Cannot write temporary files in {spill_directory.parent}: {detail}. Free disk "
            "space, or set TMPDIR to a directory on a larger disk, and run the command again."
        )
    if isinstance(error, duckdb.OutOfMemoryException):
        return (
            f"Out of memory in a database query, which may use {memory_mb} MB: {detail}. "
            "Close other programs, or reduce the input."
        )
    return f"File I/O failed: {detail}."


def count_rows(db: Database, rows: str) -> int:
    """Return the row count of `FROM {rows}`. `rows` is SQL, so it must not hold user input."""
    return int(db.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0])


def create_table(db: Database, label: str, query: str, parameters: Parameters = ()) -> Table:
    """Store the result of `query`. `label` begins the table's name, for error messages."""
    db.execute(f"CREATE TABLE {(table := _generate_name(label))} AS {query}", parameters)
    return table


def create_view(db: Database, label: str, query: str) -> Table:
    db.execute(f"CREATE VIEW {(view := _generate_name(label))} AS {query}")
    return view


def create_empty_table(db: Database, label: str, column_definitions: str) -> Table:
    db.execute(f"CREATE TABLE {(table := _generate_name(label))} ({column_definitions})")
    return table


def register_table(db: Database, label: str, rows: pa.Table) -> Table:
    """Make the Arrow table `rows` queryable, without a copy."""
    db.register(view := _generate_name(label), rows)
    return view


def insert_rows(db: Database, table: Table, rows: Sequence[Sequence[object]]) -> None:
    """Append `rows` to `table`, through Arrow, which is far faster than `executemany`."""
    if rows:
        columns = {f"c{index}": column for index, column in enumerate(zip(*rows, strict=True))}
        db.from_arrow(pa.table(columns)).insert_into(table)


def drop_tables(db: Database, *tables: Table) -> None:
    """Free the memory and spill space of `tables`, none of which may be a view."""
    for table in tables:
        db.execute(f"DROP TABLE {table}")


def _generate_name(label: str) -> Table:
    return Table(f"{label}_{next(_table_numbers)}")
