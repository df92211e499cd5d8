"""The writer and the reader of the tables that people fill in: sheets and `--labels` files."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from relmine.annotation.records import Annotation, Answer
from relmine.data.errors import build_line_error
from relmine.storage.delimited import BOOLEAN_VALUES, escape_formula, read_records

type TableAnnotation = Annotation[dict[str, str]]

YES_NO_ANSWERS: dict[str, Answer] = {
    word: "accept" if value else "reject" for word, value in BOOLEAN_VALUES.items()
}


@dataclass(frozen=True)
class TableFormat:
    """The columns and answers of one kind of table."""

    column_names: Mapping[str, list[str]]  # the accepted header names of each role
    answer_role: str  # If this column is optional and absent, every row is accepted.
    required_roles: tuple[str, ...]  # An answered row has a value in each of them.
    answers: Mapping[str, Answer]  # by lowercase cell
    row_error: str  # the message for an invalid row, which may contain {answer}
    encoding: str | None = None  # for a file that is not Unicode; default: the `encoding` setting


_LABEL_TABLE_FORMAT = TableFormat(
    column_names={
        "head": ["head", "subject"],
        "tail": ["tail", "object"],
        "relation": ["relation", "predicate"],
        "vote": ["vote", "verdict", "correct", "answer"],
        "reviewer": ["annotator", "worker", "worker id", "user"],
        "text": ["text", "sentence", "evidence"],
    },
    answer_role="vote",
    required_roles=("head", "relation", "tail"),
    answers=YES_NO_ANSWERS,
    row_error="a row needs a head, a relation, a tail, and yes or no.",
)


def read_label_table(path: Path) -> Iterator[TableAnnotation]:
    """Yield the answered rows of a `--labels` file, such as a filled-in `uncertain.csv`."""
    return read_table(path, _LABEL_TABLE_FORMAT, Counter())


def read_table(
    path: Path, table_format: TableFormat, counts: Counter[str]
) -> Iterator[TableAnnotation]:
    """Yield each answered row. Add the number of other rows to `counts["unanswered"]`."""
    roles = table_format.required_roles
    for line, row in read_records(path, table_format.column_names, roles, table_format.encoding):
        cells = {role: cell.removeprefix("'") for role, cell in row.items()}  # `escape_formula`
        if not (word := cells.get(table_format.answer_role, "yes").lower()):
            counts["unanswered"] += 1
            continue
        if word not in table_format.answers or not all(map(cells.get, roles)):
            raise build_line_error(path, line, table_format.row_error.format(answer=word))
        key, reviewer = cells.get("key", "").lower(), cells.get("reviewer", "")
        yield Annotation(line, key, table_format.answers[word], cells, reviewer)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    """Write CSV for a spreadsheet. `rows` omit the first column, which is left for the answer."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(["", *map(escape_formula, row)] for row in rows)
