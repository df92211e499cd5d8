"""The registry of KB readers, and the selection of a reader for a file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa

from relmine.data.errors import RelmineError
from relmine.data.registry import Registry
from relmine.kb.readers.detection import (
    AMBIGUOUS_SUFFIXES,
    CHECKED_SUFFIXES,
    WIKIDATA_JSON,
    detect_format,
)
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.triples import CELL, Triple, batch_triples
from relmine.storage.paths import get_format_suffix

# A reader yields (head, relation, tail) strings, which are interpreted like a table's cells, or
# `Triple`s. A vectorized reader yields only Arrow tables with `TRIPLE_SCHEMA`.
type KbReader = Callable[[KbFile], Iterable[Sequence[str] | Triple] | Iterable[pa.Table]]

kb_readers: Registry[KbReader] = Registry(
    "kb_readers",
    "KB reader",
    {
        ".nt": "relmine.kb.readers.ntriples:read_ntriples",
        ".nq": "relmine.kb.readers.ntriples:read_nquads",
        ".ttl": "relmine.kb.readers.rdf:read_turtle",
        ".turtle": "relmine.kb.readers.rdf:read_turtle",
        ".n3": "relmine.kb.readers.rdf:read_turtle",
        ".trig": "relmine.kb.readers.rdf:read_trig",
        ".rdf": "relmine.kb.readers.rdf:read_rdf_xml",
        ".jsonld": "relmine.kb.readers.rdf:read_jsonld",
        ".obo": "relmine.kb.readers.obo:read_obo",
        ".csv": "relmine.kb.readers.table:read_table",
        WIKIDATA_JSON: "relmine.kb.readers.wikidata:read_wikidata",
    },
)


def list_kb_suffixes() -> set[str]:
    """Return the suffixes of the files that are read from a directory."""
    suffixes = set(kb_readers.names) - {WIKIDATA_JSON}
    for suffix in suffixes:
        if get_format_suffix(Path(f"kb{suffix}")) != suffix:
            raise RelmineError(
                f'The KB reader "{suffix}" matches no file. Register it under one lower-case '
                'suffix with its dot and without a compression suffix, such as ".facts".'
            )
    return suffixes | AMBIGUOUS_SUFFIXES


def select_reader(path: Path) -> str:
    """Return the name in `kb_readers` of the reader for `path`."""
    suffix = get_format_suffix(path)
    # The content checks would reject formats that another reader may support, such as a zip.
    if suffix not in CHECKED_SUFFIXES and suffix in kb_readers:
        return suffix
    return detect_format(path)


def read_triples(file: KbFile, reader_name: str) -> Iterator[pa.Table]:
    """Yield the triples of `file` in batches with `TRIPLE_SCHEMA`."""
    items = iter(kb_readers.get(reader_name)(file))
    for first_item in items:
        if isinstance(first_item, pa.Table):
            yield first_item
        else:
            yield from batch_triples(_convert_rows(file, chain([first_item], items)))


def _convert_rows(file: KbFile, rows: Iterable[object]) -> Iterator[Triple]:
    for row in rows:
        match row:
            case Triple():
                yield row
            case [str(head), str(relation), str(tail)]:
                head, relation, tail = (" ".join(cell.split()) for cell in (head, relation, tail))
                if head and relation and tail:
                    yield Triple(head, relation, tail, CELL)
                else:
                    file.skip_line(0, f"{row!r:.200} has an empty head, relation or tail.")
            case _:
                raise RelmineError(
                    f"{file.path}: its reader yielded {row!r:.200}. "
                    "A KB reader must yield three strings: (head, relation, tail)."
                )
