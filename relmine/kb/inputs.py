"""Reading the triples of a KB's files and graphs into the database."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.settings.inputs import Columns
from relmine.execution.database import Database, drop_tables
from relmine.kb.entailment import find_inherited_roles
from relmine.kb.readers import read_triples, select_reader
from relmine.kb.readers.detection import RDF_SUFFIXES
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.names import read_names
from relmine.kb.readers.rdf import read_graph
from relmine.kb.tables import TripleTables
from relmine.kb.triple_buffer import TripleBuffer
from relmine.kb.triples import BadLines, batch_triples
from relmine.kb.vocabulary import Vocabulary

if TYPE_CHECKING:
    import rdflib


@dataclass(frozen=True)
class KbInputs:
    files: list[Path]
    graphs: list[rdflib.Graph]
    name_files: Sequence[Path]
    skipped_file_count: int  # files in directories that have an unknown suffix


def read_inputs(
    db: Database,
    inputs: KbInputs,
    columns: Columns,
    vocabulary: Vocabulary,
    lang: str,
    strict: bool,
    progress: Progress,
) -> tuple[TripleTables, TripleBuffer, BadLines]:
    """Read `inputs` into `db`, and add the predicate roles that they declare to `vocabulary`."""

    def run_pass() -> tuple[TripleTables, TripleBuffer, BadLines]:
        buffer, bad_lines = TripleBuffer(db, vocabulary, lang), BadLines(strict)
        for path in inputs.files:
            _add_file(buffer, KbFile(path, columns, bad_lines), progress)
        for graph in inputs.graphs:
            batches = _report_progress(batch_triples(read_graph(graph)), buffer, progress)
            buffer.add_source(batches, is_rdf=True)
        for path in inputs.name_files:
            buffer.add_name_list(batch_triples(read_names(KbFile(path, columns, bad_lines))))
        return buffer.finish(), buffer, bad_lines

    raw, buffer, bad_lines = run_pass()
    # Text objects are dropped while streaming, so a role that the KB declares needs a second pass.
    roles = find_inherited_roles(db, raw, vocabulary) | buffer.find_label_relations()
    if not vocabulary.declare_roles(roles):
        return raw, buffer, bad_lines
    drop_tables(db, *astuple(raw))
    return run_pass()


def _add_file(buffer: TripleBuffer, file: KbFile, progress: Progress) -> None:
    bad_lines = file.bad_lines
    previous_triple_count, previous_bad_count = buffer.triple_count, bad_lines.count
    reader_name = select_reader(file.path)
    batches = _report_progress(read_triples(file, reader_name), buffer, progress)
    buffer.add_source(batches, file.path, is_rdf=reader_name in RDF_SUFFIXES)
    if bad_lines.count - previous_bad_count > buffer.triple_count - previous_triple_count:
        first_message = "".join(bad_lines.messages[previous_bad_count:][:1])
        raise RelmineError(
            f"{file.path}: most lines cannot be read. Check that the suffix matches the format.\n"
            f"{first_message}"
        )


def _report_progress(
    batches: Iterable[pa.Table], buffer: TripleBuffer, progress: Progress
) -> Iterator[pa.Table]:
    for batch in batches:
        progress.advance("Reading the knowledge base", None, f"{buffer.triple_count:,} triples")
        yield batch
