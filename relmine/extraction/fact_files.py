"""Writing facts as JSON Lines, CSV or RDF, and reading them from JSON Lines."""

import codecs
import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from pydantic import TypeAdapter, ValidationError

from relmine.data.errors import RelmineError, build_line_error
from relmine.data.records import Evidence, Fact
from relmine.kb.terms import RdfTerms
from relmine.storage.delimited import escape_formula
from relmine.storage.files import read_lines
from relmine.storage.output_files import check_overwrite, write_output

_CSV_HEADER = (
    "head,relation,tail,head_name,label,tail_name,score,status,doc,offset,evidence,"
    "head_type,tail_type,head_antecedent,tail_antecedent"
)
_RDF_HEADER = b"# Facts extracted by relmine\n"
_SUFFIXES = (".jsonl", ".csv", ".nt", ".ttl", ".trig")
_CONTENT_TYPE = "extracted facts"


def check_output(path: Path, overwrite: bool = False) -> None:
    """Raise if the suffix of `path` is unsupported, or if its content may not be replaced."""
    if path.suffix.lower() not in _SUFFIXES:
        raise RelmineError(f"{path}: unsupported suffix. Use one of {', '.join(_SUFFIXES)}.")
    check_overwrite(path, _CONTENT_TYPE, overwrite)


def save_facts(
    facts: Iterable[Fact],
    path: Path,
    overwrite: bool,
    terms: RdfTerms | None = None,
    metadata: Mapping[str, Any] | None = None,
) -> None:
    """Write `facts` atomically in the format of the suffix, and `metadata` to the sidecar file."""
    with (
        write_output(path, _CONTENT_TYPE, overwrite, metadata) as staging_path,
        staging_path.open("wb") as file,
    ):
        write_facts(facts, file, path.suffix.lower(), terms)


def write_facts(
    facts: Iterable[Fact], file: IO[bytes], suffix: str, terms: RdfTerms | None = None
) -> None:
    """`terms` has the KB's IRIs and datatypes, for the RDF formats."""
    if suffix == ".jsonl":
        lines = (json.dumps(fact.as_dict(), ensure_ascii=False) for fact in facts)
        file.writelines(f"{line}\n".encode() for line in lines)
    elif suffix == ".csv":
        # Without the byte order mark, Excel does not read UTF-8.
        writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
        writer.writerow(_CSV_HEADER.split(","))
        writer.writerows(map(escape_formula, _format_csv_row(fact)) for fact in facts)
    else:
        from relmine.extraction.rdf import write_rdf

        file.write(_RDF_HEADER)
        write_rdf(facts, file, suffix, terms)


def read_facts(path: Path) -> Iterator[Fact]:
    """Yield the validated facts of a JSON Lines file."""
    adapter = TypeAdapter(Fact)
    for line_number, line in read_lines(path):
        if not line.strip():
            continue
        try:
            fact = adapter.validate_json(line)
        except ValidationError as error:
            problem = error.errors()[0]
            reason = f"{'.'.join(map(str, problem['loc']))} {problem['msg']}".strip()
            message = f"not a fact ({reason}). Pass the .jsonl file that `relmine extract` writes."
            raise build_line_error(path, line_number, message) from error
        has_valid_spans = all(
            0 <= start < end <= len(text)
            for evidence in fact.evidence
            for text, (start, end) in _list_spans(evidence)
        )
        if not (fact.evidence and has_valid_spans and 0 <= fact.score <= 1):
            message = "a fact needs a score from 0 to 1, and evidence whose spans are in its text."
            raise build_line_error(path, line_number, message)
        yield fact


def _list_spans(evidence: Evidence) -> list[tuple[str, tuple[int, int]]]:
    """Return each span of `evidence` with the text that it indexes."""
    antecedent_spans = [(item.text, item.span) for item in evidence.antecedents.values()]
    return [(evidence.text, evidence.head), (evidence.text, evidence.tail), *antecedent_spans]


def _format_csv_row(fact: Fact) -> list[str]:
    head, tail, evidence = fact.head, fact.tail, fact.evidence[0]
    return [
        *(head.id or head.name, fact.relation, tail.id or tail.name),
        *(head.name, fact.label, tail.name),
        *(f"{fact.score:.4f}", fact.status, evidence.doc, str(evidence.start), evidence.text),
        *(head.type or "", tail.type or ""),
        *(
            item.text if item else ""
            for item in (evidence.head_antecedent, evidence.tail_antecedent)
        ),
    ]
