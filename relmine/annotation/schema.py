"""The schema of the review database, its creation and its migration. See docs/formats.md."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import FileLock

from relmine.annotation.keys import build_aliases, normalize_relation
from relmine.data.errors import RelmineError
from relmine.data.records import Fact
from relmine.storage.generated_files import HIDDEN_PREFIX
from relmine.storage.staging import write_atomically

VERSION = 2
UNKNOWN_REVIEWER = "unknown"  # the reviewer id of annotations from format 1

_APPLICATION_ID = int.from_bytes(b"RLMN")
_FORMAT_1 = f"""
    CREATE TABLE verdicts (
        number INTEGER PRIMARY KEY, key TEXT NOT NULL, verdict TEXT NOT NULL, time TEXT NOT NULL,
        undone INTEGER NOT NULL DEFAULT 0, fact TEXT NOT NULL);
    CREATE INDEX by_key ON verdicts (key, undone, number, verdict);
    CREATE TABLE batches (
        batch INTEGER PRIMARY KEY, name TEXT, digest TEXT UNIQUE, model TEXT, opened INTEGER);
    CREATE TABLE facts (
        batch INTEGER, key TEXT, relation TEXT, status TEXT, stratum INTEGER, turn INTEGER,
        place INTEGER, fact TEXT, UNIQUE (key, batch));
    CREATE INDEX by_turn ON facts (batch, stratum, turn, relation, status, key);
    CREATE INDEX by_place ON facts (batch, place, relation, status, key);
    CREATE INDEX in_brief ON facts (key, batch, stratum, turn, relation, status);
    CREATE TABLE sizes (
        batch INTEGER, stratum INTEGER, relation TEXT, label TEXT, status TEXT, size INTEGER);
    PRAGMA application_id = {_APPLICATION_ID}
"""
# With max(), SQLite takes `number` and `verdict` from the row that has the highest priority.
_FORMAT_2 = f"""
    ALTER TABLE verdicts ADD COLUMN reviewer TEXT NOT NULL DEFAULT '{UNKNOWN_REVIEWER}';
    CREATE INDEX by_reviewer ON verdicts (reviewer, undone, number);
    DROP VIEW IF EXISTS standing;
    CREATE VIEW standing AS
        SELECT key, number, verdict, max(number + ((verdict <> 'skip') << 62)) AS priority
        FROM verdicts WHERE undone = 0 GROUP BY key;
    CREATE TABLE aliases (
        key TEXT, alias TEXT, relation TEXT NOT NULL, PRIMARY KEY (key, alias)) WITHOUT ROWID;
    CREATE INDEX by_alias ON aliases (alias);
    CREATE TABLE sheet_facts (path BLOB, key TEXT, PRIMARY KEY (path, key)) WITHOUT ROWID;
    PRAGMA user_version = 2
"""


def create_disagreements_table(db: sqlite3.Connection) -> None:
    """The table is optional in format 2, so a reader that ignores it still opens the review."""
    db.execute("""
        CREATE TABLE IF NOT EXISTS disagreements (
            batch INTEGER, key TEXT, description TEXT NOT NULL, PRIMARY KEY (batch, key))
        WITHOUT ROWID
    """)


def has_disagreements_table(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = 'disagreements'").fetchone())


def read_version(db: sqlite3.Connection, path: Path) -> int:
    """Return the format version of `db`. Raise `RelmineError` unless it is supported."""
    application_id, version, table_count = db.execute("""
        SELECT *, (SELECT count(*) FROM sqlite_master)
        FROM pragma_application_id, pragma_user_version
    """).fetchone()
    if not table_count:
        raise RelmineError(
            f"{path} is empty, so its verdicts are lost. Restore it from a backup, or delete it "
            "to start a new review."
        )
    if application_id != _APPLICATION_ID:
        raise RelmineError(f"{path} was not written by relmine.")
    if version > VERSION:
        raise RelmineError(
            f"{path} has review format {version}, and this relmine reads up to format "
            f"{VERSION}. Upgrade relmine."
        )
    return int(version)


def create_database(path: Path) -> None:
    """Create an empty store atomically, so that a file with no tables always means damage."""
    with FileLock(path.with_name(f"{HIDDEN_PREFIX}busy-review")):
        if not path.exists():
            with (
                write_atomically(path) as staging_path,
                closing(sqlite3.connect(staging_path)) as db,
            ):
                create_schema(db)


def create_schema(db: sqlite3.Connection) -> None:
    db.executescript(f"BEGIN; {_FORMAT_1}; {_FORMAT_2}; COMMIT")


def migrate_database(db: sqlite3.Connection) -> None:
    """Upgrade format 1 to format 2 within the caller's transaction."""
    for statement in _FORMAT_2.split(";"):  # executescript would commit the transaction.
        db.execute(statement)
    for key, fact_json in db.execute("SELECT key, fact FROM verdicts WHERE verdict <> 'skip'"):
        insert_aliases(db, key, fact_json)


def parse_fact(fact_json: str) -> Fact:
    return Fact.from_dict(json.loads(fact_json))


def insert_aliases(db: sqlite3.Connection, key: str, fact_json: str) -> None:
    fact = parse_fact(fact_json)
    relation = normalize_relation(fact.relation)
    db.executemany(
        "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?)",
        ((key, alias, relation) for alias in {key, *build_aliases(fact)}),
    )
