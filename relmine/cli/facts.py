"""The terminal input and output of `extract`: standard input, and the table of facts."""

import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.text import Text

from relmine.cli.terminal import escape_text
from relmine.cli.views import View, build_table, highlight_pair
from relmine.data.records import Document, Fact

_MAX_ROWS, _MAX_ROWS_WITH_OUTPUT_FILE = 100, 15
_TABLE_HEADER = ["score", "status", "head", "relation", "tail", "evidence"]


def read_standard_input(settings_path: Path | None) -> Iterator[Document]:
    """Yield the documents on standard input, which is parsed as a file with no suffix."""
    from relmine.corpus.readers import read_documents
    from relmine.data.errors import RelmineError
    from relmine.storage.settings_file import load_settings
    from relmine.storage.staging import create_temp_directory

    with create_temp_directory() as directory:
        path = Path(directory, "stdin")
        with path.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield from read_documents(path, load_settings(settings_path).columns, path.name)
        except RelmineError as error:
            raise RelmineError(str(error).replace(str(path), path.name)) from error


class FactCollector:
    """Counts the streamed facts by status, and retains those to display.

    With an output file, these are the best new facts. With `--json` and no file, they are all.
    """

    def __init__(self, output_path: Path | None, as_json: bool) -> None:
        self._output_path = output_path
        if output_path:
            self._max_fact_count = _MAX_ROWS_WITH_OUTPUT_FILE
        else:
            self._max_fact_count = sys.maxsize if as_json else _MAX_ROWS
        self._status_counts = Counter(new=0, known=0, conflict=0)
        self._displayed_facts: list[Fact] = []

    def __call__(self, fact: Fact) -> None:
        self._status_counts[fact.status] += 1
        is_eligible = fact.status == "new" or not self._output_path
        if is_eligible and len(self._displayed_facts) < self._max_fact_count:
            self._displayed_facts.append(fact)

    def build_summary(self) -> dict[str, Any]:
        counts = self._status_counts
        summary = {"out": self._output_path, "facts": counts.total(), **counts}
        return summary if self._output_path else summary | {"results": self._displayed_facts}

    def render_summary(self, summary: dict[str, Any]) -> View:
        if self._displayed_facts:
            if self._output_path:
                is_truncated = summary["new"] > self._max_fact_count
                yield escape_text("The best new facts" if is_truncated else "New facts", "bold")
            rows = map(_format_table_row, self._displayed_facts)
            yield build_table(_TABLE_HEADER, rows, left_aligned_count=len(_TABLE_HEADER))
        fact_count = summary["facts"]
        total = f"{fact_count:,} fact{'s' * (fact_count != 1)}"
        line = f"Wrote {total} to {self._output_path}" if self._output_path else f"Found {total}"
        if counts := +self._status_counts:
            line += ": " + ", ".join(f"{count:,} {status}" for status, count in counts.items())
        if not self._output_path and fact_count > self._max_fact_count:
            line += ". Give --out a file to get them all"
        yield escape_text(f"{line}.")


def _format_table_row(fact: Fact) -> tuple[object, ...]:
    triple = (fact.head.name, fact.label, fact.tail.name)
    evidence = fact.evidence[0]
    sentences = map(highlight_pair, evidence.quote_antecedents())
    quote = Text("\n").join([*sentences, highlight_pair(evidence)])
    return (f"{fact.score:.2f}", fact.status, *triple, quote)
