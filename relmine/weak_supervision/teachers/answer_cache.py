"""The answers of a run's teachers, in a SQLite file that has hashes and no text."""

import math
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.storage.hashing import hash_values
from relmine.weak_supervision.teachers.base import Question

FILE_NAME = "answers.sqlite"

_APPLICATION_ID = int.from_bytes(b"rlma")
_VERSION = 1
_SCHEMA = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, log_odds REAL) WITHOUT ROWID;
    CREATE TABLE IF NOT EXISTS teachers (
        key TEXT PRIMARY KEY, name TEXT NOT NULL, identity TEXT NOT NULL) WITHOUT ROWID;
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {_VERSION};
    COMMIT
"""
_MAX_WHOLE_TEXT_LENGTH = 1000  # characters


def hash_question(identity: str, question: Question) -> str:
    """Return the cache key of `question` for the teacher that has `identity`.

    A teacher uses the spans only to shorten a long text, so a short one's key omits them.
    """
    is_long = len(question.text) > _MAX_WHOLE_TEXT_LENGTH
    spans = [int(offset) for offset in question.spans] if is_long else []
    return hash_values(identity, str(question.text), str(question.claim), spans)


class AnswerCache:
    """Each write is one transaction. The first one creates the file."""

    def __init__(self, run_directory: Path) -> None:
        self.path = run_directory / FILE_NAME

    def read_answers(self, keys: Iterable[str]) -> dict[str, float]:
        """Return the log-odds of those of `keys` that are cached. An unusable reply is NaN."""
        query = "SELECT key, log_odds FROM answers WHERE key = ?"
        with self._open_transaction() as db:
            rows = (row for key in keys for row in db.execute(query, (key,)))
            return {key: math.nan if value is None else float(value) for key, value in rows}

    def write_answers(self, answers: dict[str, float]) -> None:
        with self._open_transaction(write=True) as db:  # SQLite stores NaN as NULL.
            db.executemany("REPLACE INTO answers VALUES (?, ?)", answers.items())

    def delete_answers(self, keys: Iterable[str]) -> None:
        with self._open_transaction(write=True) as db:
            db.executemany("DELETE FROM answers WHERE key = ?", zip(keys))

    def read_teacher(self, choice: str) -> tuple[str, str] | None:
        """Return the name and the identity that were last written for `choice`."""
        query = "SELECT name, identity FROM teachers WHERE key = ?"
        with self._open_transaction() as db:
            row = db.execute(query, (hash_values(choice),)).fetchone()
        return (str(row[0]), str(row[1])) if row else None

    def write_teacher(self, choice: str, name: str, identity: str) -> None:
        with self._open_transaction(write=True) as db:
            row = (hash_values(choice), name, identity)
            db.execute("REPLACE INTO teachers VALUES (?, ?, ?)", row)

    @contextmanager
    def _open_transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        location = self.path.absolute() if write or self.path.exists() else ":memory:"
        try:
            with closing(sqlite3.connect(location, timeout=30)) as db:
                self._check_format(db)
                with db:
                    yield db
        except (sqlite3.Error, ValueError) as error:
            error_name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
            if error_name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
                raise RelmineError(
                    f"{self.path} is damaged ({error}). Delete it to ask the teacher again."
                ) from error
            raise RelmineError(f"{self.path}: {error}.") from error

    def _check_format(self, db: sqlite3.Connection) -> None:
        """Create the tables if `db` is empty, as it is after a kill during its creation."""
        application_id, version, table_count = db.execute("""
            SELECT *, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version
        """).fetchone()
        if not table_count:
            db.executescript(_SCHEMA)
        elif application_id != _APPLICATION_ID:
            raise RelmineError(f"{self.path} was not written by relmine. Move it.")
        elif version > _VERSION:
            raise RelmineError(
                f"{self.path} has format {version}, and this relmine reads up to format "
                f"{_VERSION}. Upgrade relmine, or delete the file to ask the teacher again."
            )
