"""Converting the objects of triples to dates and numbers, by each column's convention."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_empty_table,
    create_table,
    drop_tables,
)
from relmine.kb.cells import (
    ANY_CONVENTION,
    DECIMAL_COMMA,
    DECIMAL_POINT,
    DOTTED_DAY_FIRST,
    NOT_A_VALUE,
    SEASON,
    VALUE_PATTERN,
    Interpretations,
    interpret_cell,
)
from relmine.kb.iris import expand_datatype
from relmine.kb.tables import TripleTables
from relmine.kb.triples import CELL, LITERAL, XSD, BadLines
from relmine.lang.language import get_language
from relmine.lang.values import Value

_MIN_MAJORITY_FRACTION = 0.9  # of a column's unambiguous cells, so that one typo does not decide
_BATCH_SIZE = 100_000
_KEY_COLUMNS = "source, p, o, tag"


class _ValueKey(NamedTuple):
    source: int
    p: int
    text: str
    tag: str


class _ConventionCounter:
    """Counts the unambiguous cells of each convention, by file and by relation within a file."""

    def __init__(self, defaults: list[str]) -> None:
        self._defaults = defaults
        self._counts: defaultdict[tuple[int, int | None], Counter[str]] = defaultdict(Counter)

    def count_cell(self, cell: _ValueKey, convention: str) -> None:
        if convention != ANY_CONVENTION:
            self._counts[cell.source, cell.p][convention] += 1
            self._counts[cell.source, None][convention] += 1

    def select_value(self, cell: _ValueKey, options: Interpretations) -> Value | None:
        """Return None if the counts conflict, or if they are zero and no default applies."""
        for scope in (cell.p, None):
            counts = self._counts[cell.source, scope]
            if total := sum(counts[convention] for convention in options):
                majority = max(options, key=counts.__getitem__)
                is_decisive = counts[majority] >= _MIN_MAJORITY_FRACTION * total
                return options[majority] if is_decisive else None
        return next((options[name] for name in self._defaults if name in options), None)


def resolve_values(
    db: Database, raw: TripleTables, lang: str, bad_lines: BadLines, paths: Sequence[Path | None]
) -> tuple[Table, Table]:
    """Parse dates and numbers, and delete those that are ambiguous or invalid from `raw.triples`.

    Return the values, as (source, p, o, tag, kind, value), and `KbTables.source_literals`.
    `paths` has the file of each `source`. A cell that is also a subject is an id.
    """
    triples, predicates = raw.triples, raw.predicates
    # A column of tail names repeats a value, which does not make the value an entity.
    is_self_label = f"s = o AND p IN (SELECT p FROM {predicates} WHERE role = 'names')"
    candidates = db.sql(
        f"""
        SELECT DISTINCT {_KEY_COLUMNS}, id FROM {triples} JOIN {predicates} USING (p)
        WHERE role = 'relations' AND kind = {LITERAL}
        UNION
        SELECT cells.source, cells.p, cells.o, cells.tag, id
        FROM (FROM {triples} JOIN {predicates} USING (p)
              WHERE role = 'relations' AND kind = {CELL} AND regexp_matches(o, ?)) AS cells
        ANTI JOIN (FROM {triples} WHERE NOT ({is_self_label})) AS subjects ON subjects.s = cells.o
        """,
        params=[VALUE_PATTERN],
    ).to_arrow_table()
    key_definitions = "source INTEGER, p INTEGER, o TEXT, tag TEXT"
    values = create_empty_table(db, "literal_values", f"{key_definitions}, kind TEXT, value TEXT")
    rejected = create_empty_table(db, "rejected_values", f"{key_definitions}, problem TEXT")
    for results in _interpret_candidates(candidates, lang):
        value_rows = [(*key, *value) for key, _, value in results if value and value != NOT_A_VALUE]
        _insert_rows(db, values, value_rows)
        problem_rows = [
            (*key, _describe_problem(options)) for key, options, value in results if not value
        ]
        _insert_rows(db, rejected, problem_rows)
    if count_rows(db, rejected):
        _skip_rejected_values(db, triples, rejected, bad_lines, paths)
    drop_tables(db, rejected)
    source_literals = create_table(
        db,
        "source_literals",
        f"""
        SELECT id AS relation, value, if(triples.kind = {LITERAL}, o, NULL) AS lexical,
               if(triples.kind = {LITERAL}, triples.tag, NULL) AS tag, count(*) AS frequency
        FROM {triples} AS triples JOIN {values} USING ({_KEY_COLUMNS}) JOIN {predicates} USING (p)
        GROUP BY ALL
        """,
    )
    db.execute(f"DELETE FROM {triples} WHERE {is_self_label} AND o IN (SELECT o FROM {values})")
    return values, source_literals


def _interpret_candidates(
    candidates: pa.Table, lang: str
) -> Iterator[list[tuple[_ValueKey, Interpretations, Value | None]]]:
    """Yield batches of cells with their values. Ambiguous cells come last: they need all counts."""
    parser = get_language(lang).value_parser
    separator = DECIMAL_COMMA if parser.decimal_separator == "," else DECIMAL_POINT
    conventions = _ConventionCounter([separator, DOTTED_DAY_FIRST, SEASON])
    ambiguous: list[tuple[_ValueKey, Interpretations]] = []
    for batch in candidates.to_batches(_BATCH_SIZE):
        unambiguous = []
        for *key, relation in _iterate_rows(batch):
            cell = _ValueKey(*key)
            options = interpret_cell(cell.text, _get_datatype(cell.tag), relation, parser)
            if len(options) == 1:
                ((convention, value),) = options.items()
                conventions.count_cell(cell, convention)
                unambiguous.append((cell, options, value))
            elif options:
                ambiguous.append((cell, options))
        yield unambiguous
    yield [(cell, options, conventions.select_value(cell, options)) for cell, options in ambiguous]


def _iterate_rows(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    return zip(*batch.to_pydict().values(), strict=True)


def _get_datatype(tag: str) -> str:
    datatype = expand_datatype(tag)
    return "" if tag.startswith("@") or datatype == XSD + "string" else datatype


def _insert_rows(db: Database, table: Table, rows: Sequence[tuple[object, ...]]) -> None:
    if rows:
        columns = {str(index): column for index, column in enumerate(zip(*rows, strict=True))}
        db.from_arrow(pa.table(columns)).insert_into(table)


def _describe_problem(options: Interpretations) -> str:
    if ANY_CONVENTION in options:
        return "is not a valid date."
    if SEASON in options:
        return "is a month or a season, and its column has both. Write a season as 2011/12."
    choices = " or ".join(value[1] for value in options.values() if value)
    if DECIMAL_POINT not in options:
        unknown, notation = "whether the day or the month comes first", "as year-month-day"
    else:
        unknown, notation = "the decimal separator", "with one decimal separator throughout"
    return f"is {choices}: its column does not determine {unknown}. Write the values {notation}."


def _skip_rejected_values(
    db: Database, triples: Table, rejected: Table, bad_lines: BadLines, paths: Sequence[Path | None]
) -> None:
    """Delete the `triples` that have a `rejected` value, and count each as a bad line."""
    rows = db.sql(f"""
        SELECT source, line, s, o, problem FROM {triples} JOIN {rejected} USING ({_KEY_COLUMNS})
        ORDER BY ALL
    """)
    for batch in rows.to_arrow_reader(_BATCH_SIZE):
        for source, line_number, subject, text, problem in _iterate_rows(batch):
            path = paths[source] or Path("rdflib.Graph")
            bad_lines.add(path, line_number, f'"{text}", a value of {subject}, {problem}')
    db.execute(f"""
        DELETE FROM {triples} WHERE rowid IN (
            SELECT triples.rowid FROM {triples} AS triples
            SEMI JOIN {rejected} USING ({_KEY_COLUMNS}))
    """)
