"""The annotation store: one SQLite database in the run directory. See docs/formats.md."""

import os
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from relmine.annotation import schema
from relmine.annotation.records import Annotation, Answer
from relmine.annotation.rejections import Rejections, find_model_directories
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.records import Fact
from relmine.kb.terms import RdfTerms

FILE_NAME, VERSION = "review.sqlite", schema.VERSION
BROWSER_PREFIX = "browser:"  # of the reviewer id of an annotation from the review page


class UnknownKeyError(RelmineError):
    def __init__(self, key: str) -> None:
        super().__init__(f'No fact in the review has the key "{key}".')
        self.key = key


def fetch_fact(db: sqlite3.Connection, key: str, batch_number: int) -> Fact | None:
    """Return the fact from batch `batch_number`, or else from the latest batch that has it."""
    fact_json = _fetch_fact_json(db, key, batch_number)
    return schema.parse_fact(fact_json) if fact_json else None


def fetch_disagreement(db: sqlite3.Connection, key: str, batch_number: int) -> str:
    """Return the votes of the sources that disagree on a fact, or "" if none do."""
    if not schema.has_disagreements_table(db):
        return ""
    query = "SELECT description FROM disagreements WHERE batch = ? AND key = ?"
    return next((description for (description,) in db.execute(query, [batch_number, key])), "")


class AnnotationWriter:
    """Reads annotations and adds those of one reviewer, within one write transaction."""

    def __init__(self, db: sqlite3.Connection, reviewer: str) -> None:
        self._db, self.reviewer = db, reviewer
        self.changed_keys: set[str] = set()

    def fetch_history(self, key: str) -> list[Annotation[Fact]]:
        """Return all reviewers' annotations of `key` that are not undone, oldest first."""
        return _fetch_annotations(self._db, "key = ? AND undone = 0 ORDER BY number", key)

    def fetch_decision(self, key: str) -> Annotation[Fact] | None:
        return _fetch_decision(self._db, key)

    def add_annotation(self, key: str, answer: Answer, batch_number: int = 0) -> None:
        """Add an annotation. `batch_number` is the batch whose evidence was shown, if known."""
        if not (fact_json := _fetch_fact_json(self._db, key, batch_number)):
            raise UnknownKeyError(key)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._db.execute(
            "INSERT INTO verdicts (key, verdict, time, fact, reviewer) VALUES (?, ?, ?, ?, ?)",
            [key, answer, now, fact_json, self.reviewer],
        )
        if answer != "skip":
            schema.insert_aliases(self._db, key, fact_json)
            self.changed_keys.add(key)

    def undo_annotation(self, number: int) -> None:
        """Mark annotation `number` as undone, unless it belongs to another reviewer."""
        query = "UPDATE verdicts SET undone = 1 WHERE number = ? AND reviewer = ? RETURNING key"
        self.changed_keys.update(key for (key,) in self._db.execute(query, [number, self.reviewer]))


class AnnotationStore:
    """An append-only log of annotations, each with a copy of its fact and an `undone` flag.

    A fact's effective annotation is its latest decision (accept or reject), or else its latest
    skip.
    """

    def __init__(self, run_directory: Path) -> None:
        self.path = run_directory / FILE_NAME

    @contextmanager
    def open_transaction(self, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield a connection in one transaction, which is durable when the block ends.

        The file is created or migrated only with `write`.
        """
        try:
            if write and not self.path.exists():
                schema.create_database(self.path)
            with closing(self._open_connection(write)) as db:
                db.execute("PRAGMA synchronous = EXTRA")
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if schema.read_version(db, self.path) < VERSION:
                    schema.migrate_database(db)
                yield db
                db.execute("COMMIT")
        except (sqlite3.Error, PermissionError) as error:
            raise RelmineError(f"{self.path}: {error}.") from error

    def _open_connection(self, write: bool) -> sqlite3.Connection:
        """A reader gets an in-memory database if the file is missing or has an older format."""
        if not self.path.exists():
            schema.create_schema(db := sqlite3.connect(":memory:", isolation_level=None))
            return db
        with ExitStack() as stack:
            db = sqlite3.connect(self.path, timeout=120, isolation_level=None)
            stack.callback(db.close)
            if schema.read_version(db, self.path) < VERSION and not write:
                db.backup(copy := sqlite3.connect(":memory:", isolation_level=None))
                return copy
            stack.pop_all()
            return db

    @contextmanager
    def open_writer(self, reviewer: str) -> Iterator[AnnotationWriter]:
        """Commit all changes or none, then update the rejections of the run's models."""
        with self.open_transaction(write=True) as db:
            yield (writer := AnnotationWriter(db, reviewer))
        if writer.changed_keys:
            self.export_rejections(writer.changed_keys)

    def export_rejections(self, keys: Collection[str] | None = None) -> None:
        """Update `rejected.json` in each of the run's models, for the facts with `keys` or all."""
        if not self.path.exists():
            return
        # The write lock serializes the updates of the files.
        with self.open_transaction(write=True) as db:
            if (rejections := Rejections.from_database(db, keys)).decided_aliases or keys is None:
                for model_directory in find_model_directories(self.path.parent):
                    rejections.update_file(model_directory)

    def refresh_rejections(self, progress: Progress) -> None:
        """Migrate a writable store, and update each `rejected.json` that is out of date."""
        if all(os.access(path, os.W_OK) for path in (self.path, self.path.parent)):
            self.count_answers()  # A damaged store raises here, outside the handler below.
            try:
                self.export_rejections()
            except RelmineError as error:
                progress.note(str(error))

    def fetch_rejections(self) -> Rejections:
        with self.open_transaction() as db:
            return Rejections.from_database(db)

    def fetch_revision(self) -> object:
        """Return a hashable value that changes whenever an annotation is added or undone."""
        with self.open_transaction() as db:
            counts = db.execute("SELECT count(*), total(undone) FROM verdicts").fetchone()
            return counts, self.path.stat().st_mtime_ns

    def fetch_last_annotation(self, reviewer: str) -> Annotation[Fact] | None:
        with self.open_transaction() as db:
            return _fetch_latest(db, "reviewer = ?", reviewer)

    def fetch_decision(self, key: str) -> Annotation[Fact] | None:
        """Return the effective annotation of `key`, unless it is a skip."""
        with self.open_transaction() as db:
            return _fetch_decision(db, key)

    def fetch_effective_annotations(self, *answers: Answer) -> list[Annotation[Fact]]:
        """Return the effective annotations whose answer is in `answers`, oldest first."""
        with self.open_transaction() as db:
            effective = _fetch_annotations(db, "number IN (SELECT number FROM standing) ORDER BY 1")
        return [annotation for annotation in effective if annotation.answer in answers]

    def fetch_accepted_facts(self) -> list[Fact]:
        return [annotation.fact for annotation in self.fetch_effective_annotations("accept")]

    def load_rdf_terms(self) -> RdfTerms:
        """Load the run's RDF terms without its manifest, which an export does not require."""
        return RdfTerms.load(self.path.parent / "tables")

    def count_answers(self) -> dict[str, int]:
        with self.open_transaction() as db:
            counts = db.execute("SELECT verdict, count(*) FROM standing GROUP BY 1").fetchall()
        return {"accept": 0, "reject": 0, "skip": 0} | dict(counts)


def _fetch_fact_json(db: sqlite3.Connection, key: str, batch_number: int) -> str | None:
    query = """
        SELECT fact FROM facts JOIN batches USING (batch) WHERE key = ?
        ORDER BY batch = ? DESC, opened DESC
    """
    return next((fact_json for (fact_json,) in db.execute(query, [key, batch_number])), None)


def _fetch_decision(db: sqlite3.Connection, key: str) -> Annotation[Fact] | None:
    return _fetch_latest(db, "key = ? AND verdict <> 'skip'", key)


def _fetch_latest(db: sqlite3.Connection, condition: str, value: str) -> Annotation[Fact] | None:
    clauses = f"{condition} AND undone = 0 ORDER BY number DESC LIMIT 1"
    return next(iter(_fetch_annotations(db, clauses, value)), None)


def _fetch_annotations(
    db: sqlite3.Connection, clauses: str, *parameters: str
) -> list[Annotation[Fact]]:
    query = f"SELECT number, key, verdict, fact, reviewer FROM verdicts WHERE {clauses}"
    return [
        Annotation(number, key, answer, schema.parse_fact(fact_json), reviewer)
        for number, key, answer, fact_json, reviewer in db.execute(query, parameters)
    ]
