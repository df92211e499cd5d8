"""The triple record that readers yield, its Arrow batches, and the count of bad lines."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from relmine.data.errors import RelmineError, build_line_error
from relmine.data.progress import Progress

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
XSD = "http://www.w3.org/2001/XMLSchema#"
WIKIDATA_ENTITY = "http://www.wikidata.org/entity/"
WIKIDATA_PROPERTY = "http://www.wikidata.org/prop/direct/"
LABEL, TYPE = RDFS + "label", RDF + "type"
ALIAS = "http://www.w3.org/2004/02/skos/core#altLabel"

# Values of `Triple.kind`. A CELL is untyped: its predicate and the other rows determine whether it
# is an id, a name or a value.
NODE, LITERAL, CELL = 0, 1, 2
NEGATED = 3  # The source asserts that the triple is false. It is counted and dropped.


class Triple(NamedTuple):
    """A subject, predicate and object. IRIs have no angle brackets; blank nodes start with `_:`."""

    s: str
    p: str
    o: str
    kind: int = NODE  # of the object
    tag: str = ""  # a language tag such as "@en", a datatype IRI, or empty
    escaped: bool = False  # whether the three terms still contain N-Triples escapes
    line: int = 0  # the line number, for a later error about the value; 0 if unknown


TRIPLE_SCHEMA = pa.schema(
    zip(
        Triple._fields,
        [*[pa.string()] * 3, pa.int8(), pa.string(), pa.bool_(), pa.uint32()],
        strict=True,
    )
)
_BATCH_SIZE = 50_000
_MAX_MESSAGE_COUNT = 20


def batch_triples(triples: Iterable[Triple]) -> Iterator[pa.Table]:
    stream = iter(triples)
    while rows := list(islice(stream, _BATCH_SIZE)):
        yield pa.table(list(zip(*rows, strict=True)), schema=TRIPLE_SCHEMA)


@dataclass
class BadLines:
    """Counts skipped lines, and stores the error messages of the first few."""

    strict: bool = False
    count: int = 0
    messages: list[str] = field(default_factory=list)

    def add(self, path: Path, line_number: int, problem: str) -> None:
        """Count a bad line, or raise `RelmineError` if `strict`. `line_number` is 0 if unknown."""
        if line_number:
            error = build_line_error(path, line_number, problem)
        else:
            error = RelmineError(f"{path}: {problem}")
        if self.strict:
            raise error
        self.count += 1
        if len(self.messages) < _MAX_MESSAGE_COUNT:
            self.messages.append(str(error))

    def report(self, progress: Progress) -> None:
        for message in self.messages:
            progress.note(f"Skipped {message}")
        if remaining_count := self.count - len(self.messages):
            progress.note(f"Skipped {remaining_count:,} more bad lines.")
