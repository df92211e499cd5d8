"""Review in a spreadsheet: exporting a queue as a sheet, and importing the filled-in sheet."""

import os
import re
from collections import Counter
from pathlib import Path

from relmine.annotation.queues import BatchView, QueueName
from relmine.annotation.records import Annotation, Answer
from relmine.annotation.store import (
    BROWSER_PREFIX,
    AnnotationStore,
    UnknownKeyError,
    fetch_disagreement,
    fetch_fact,
)
from relmine.annotation.tables import (
    YES_NO_ANSWERS,
    TableAnnotation,
    TableFormat,
    read_table,
    write_table,
)
from relmine.data.errors import RelmineError, build_line_error
from relmine.data.progress import Progress
from relmine.data.records import Fact
from relmine.evaluation.examples import split_by_role
from relmine.storage.delimited import escape_formula, read_rows
from relmine.storage.output_files import check_overwrite, write_output

_CONTENT_TYPE = "facts to review"
_HEADER = ["verdict", "head", "relation", "tail", "evidence", "status", "doc", "key", "batch"]
_DISAGREEMENT_HEADER = [*_HEADER[:-2], "disagreement", *_HEADER[-2:]]  # if any row has one
_MARKER_FORMATS = {"head": "[{}]", "tail": "{{{}}}", "": "{}"}
_SHEET_FORMAT = TableFormat(
    column_names={"verdict": ["verdict", "vote"], "key": ["key"], "batch": ["batch"]},
    answer_role="verdict",
    required_roles=("verdict", "key"),
    answers=YES_NO_ANSWERS | {"skip": "skip", "?": "skip"},
    row_error='the verdict is yes, no, skip or empty, not "{answer}".',
    encoding="latin-1",  # It decodes any bytes, and answers and keys are ASCII.
)


def check_sheet_name(path: Path) -> None:
    if path.suffix.lower() != ".csv":
        raise RelmineError(f"{path}: a sheet is written as CSV. End the name in .csv.")


def check_sheet_overwrite(path: Path, store: AnnotationStore, overwrite: bool) -> None:
    check_overwrite(path, _CONTENT_TYPE, overwrite or _is_fully_imported(path, store))


def export_sheet(
    path: Path,
    view: BatchView | None,
    queue: QueueName,
    size: int,
    overwrite: bool,
    progress: Progress,
) -> int:
    """Write up to `size` pending facts of `queue` to `path`, and return their number.

    `view` is None if the store has no batch. The sheet omits scores, which would bias the reviewer.
    """
    if not (view and (facts := _select_facts(path, view, queue, size, progress))):
        is_known_sample = view and (queue, view.status) == ("sample", "known")
        missing = "facts that the KB has" if is_known_sample else "fact left"
        raise RelmineError(
            f"The {queue} queue has no {missing}. Try another --queue, or add facts with --facts."
        )
    overwrite = overwrite or _is_fully_imported(path, view.store)
    disagreements = {key: view.fetch_disagreement(key, queue) for key, _ in facts}
    has_column = any(disagreements.values())
    rows = (
        _build_row(key, fact, view.batch.number, disagreements[key] if has_column else None)
        for key, fact in facts
    )
    with write_output(path, _CONTENT_TYPE, overwrite) as staging_path:
        write_table(staging_path, _DISAGREEMENT_HEADER if has_column else _HEADER, rows)
    encoded_path = os.fsencode(path.resolve())
    with view.store.open_transaction(write=True) as db:
        db.execute("DELETE FROM sheet_facts WHERE path = ?", [encoded_path])
        db.executemany(
            "INSERT INTO sheet_facts VALUES (?, ?)", ((encoded_path, key) for key, _ in facts)
        )
    return len(facts)


def _select_facts(
    path: Path, view: BatchView, queue: QueueName, size: int, progress: Progress
) -> list[tuple[str, Fact]]:
    """Return the next `size` facts, without those of other sheets unless none would remain."""
    sheet_by_key = _fetch_assigned_keys(path, view.store)
    pending = view.fetch_pending(queue, size + len(sheet_by_key))
    unassigned = [(key, fact) for key, fact in pending if key not in sheet_by_key]
    other_sheets = {str(sheet_by_key[key]) for key, _ in pending if key in sheet_by_key}
    if names := ", ".join(sorted(other_sheets)):
        progress.note(
            f"The facts that await verdicts in {names} are left out. To release a sheet's facts, "
            "delete it."
            if unassigned
            else f"All remaining facts await verdicts in {names}, so {path} repeats them."
        )
    return (unassigned or pending)[:size]


def _fetch_assigned_keys(path: Path, store: AnnotationStore) -> dict[str, Path]:
    """Map each unannotated key in an existing sheet other than `path` to that sheet."""
    query = """
        SELECT key, path FROM sheet_facts
        WHERE key NOT IN (SELECT key FROM verdicts WHERE undone = 0)
    """
    with store.open_transaction() as db:
        assignments = [(key, Path(os.fsdecode(name))) for key, name in db.execute(query)]
    other_sheets = {sheet for _, sheet in assignments} - {path.resolve()}
    existing_sheets = set(filter(Path.is_file, other_sheets))
    return {key: sheet for key, sheet in assignments if sheet in existing_sheets}


def _build_row(key: str, fact: Fact, batch_number: int, disagreement: str | None) -> list[str]:
    """Return the cells after the answer. `disagreement` is None if the sheet lacks that column."""
    evidence = fact.evidence[0]
    text = "".join(_MARKER_FORMATS[role].format(part) for part, role in split_by_role(evidence))
    antecedents = sorted(evidence.antecedents.values(), key=lambda antecedent: antecedent.start)
    text = " ... ".join([*dict.fromkeys(antecedent.text for antecedent in antecedents), text])
    triple = (fact.head.name, fact.label, fact.tail.name)
    cells = [*triple, " ".join(text.split()), fact.status, evidence.doc, disagreement]
    return [*(cell for cell in cells if cell is not None), key, str(batch_number)]


def _is_fully_imported(path: Path, store: AnnotationStore) -> bool:
    """Return whether `path` is a sheet whose only edits are answers that `store` has recorded."""
    if not path.is_file():
        return False
    try:
        annotation_by_key, _ = read_sheet(path)
        header, *rows = (cells for _, cells in read_rows(path, _SHEET_FORMAT.encoding)[1])
        has_column = header == _DISAGREEMENT_HEADER
        with store.open_transaction() as db:
            recorded = set(db.execute("SELECT key, verdict FROM verdicts WHERE undone = 0"))
            for _, *cells in rows:
                key, batch_number = cells[-2], int(cells[-1])
                if not (fact := fetch_fact(db, key, batch_number)):
                    return False
                disagreement = fetch_disagreement(db, key, batch_number) if has_column else None
                expected = _build_row(key, fact, batch_number, disagreement)
                if cells != [escape_formula(cell).strip() for cell in expected]:
                    return False
    except RelmineError, ValueError, IndexError, OverflowError:
        return False
    answers = {(key, annotation.answer) for key, annotation in annotation_by_key.items()}
    return (has_column or header == _HEADER) and recorded >= answers


def import_sheet(path: Path, store: AnnotationStore, progress: Progress) -> None:
    """Record the sheet's new and edited answers atomically. Its file name is its reviewer id."""
    annotation_by_key, unanswered_count = read_sheet(path)
    changed_count, conflicts = 0, []
    try:
        with store.open_writer(f"sheet:{path.name.encode(errors='replace').decode()}") as writer:
            for key, annotation in annotation_by_key.items():
                history = writer.fetch_history(key)
                previous = [entry.answer for entry in history if entry.reviewer == writer.reviewer]
                if previous[-1:] == [annotation.answer]:
                    continue
                if not previous and _is_conflict(annotation.answer, history):
                    conflicts.append(annotation)
                else:
                    digits = re.match(r"\d{1,9}", annotation.fact.get("batch", ""))
                    writer.add_annotation(key, annotation.answer, int(digits[0]) if digits else 0)
                    changed_count += 1
    except UnknownKeyError as error:
        problem = f"{error} No verdict of the file was kept."
        raise build_line_error(path, annotation_by_key[error.key].number, problem) from error
    statistics = {
        "verdicts": len(annotation_by_key),
        "new_or_changed": changed_count,
        "skipped_as_conflicting": len(conflicts),
        "empty_verdicts": unanswered_count,
    }
    progress.funnel("sheet", statistics)
    for annotation in conflicts:
        progress.note(
            f"{path}:{annotation.number}: another reviewer gave the opposite verdict, which "
            f"stands. To replace it, open /?show={annotation.key} in `relmine serve`."
        )


def _is_conflict(answer: Answer, history: list[Annotation[Fact]]) -> bool:
    """Return whether `answer` contradicts a decision from the page, or repeats a replaced one.

    The second happens when an outdated sheet is read again under another name.
    """
    decisions = [annotation for annotation in history if annotation.answer != "skip"]
    if answer == "skip" or not decisions or decisions[-1].answer == answer:
        return False
    is_from_page = decisions[-1].reviewer.startswith(BROWSER_PREFIX)
    return is_from_page or any(decision.answer == answer for decision in decisions)


def read_sheet(path: Path) -> tuple[dict[str, TableAnnotation], int]:
    """Return the annotation of each key, and the number of unanswered rows."""
    annotation_by_key: dict[str, TableAnnotation] = {}
    counts: Counter[str] = Counter()
    for annotation in read_table(path, _SHEET_FORMAT, counts):
        first = annotation_by_key.setdefault(annotation.key, annotation)
        if first.answer != annotation.answer:
            problem = f"line {first.number} has another verdict on this fact."
            raise build_line_error(path, annotation.number, problem)
    return annotation_by_key, counts["unanswered"]
