"""Detecting the format of a KB file from its first bytes, and rejecting unsupported formats."""

import codecs
import re
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.kb.triples import RDF
from relmine.storage.decompression import open_bytes
from relmine.storage.paths import get_format_suffix

WIKIDATA_JSON = "wikidata"  # the reader name of a format that has no distinct suffix

_UTF8_RDF_SUFFIXES = {".nt", ".nq", ".ttl", ".turtle", ".n3", ".trig"}
RDF_SUFFIXES = _UTF8_RDF_SUFFIXES | {".rdf", ".jsonld"}
# These determine the format, and `detect_format` only checks the content.
CHECKED_SUFFIXES = RDF_SUFFIXES | {".obo", ".csv"}
AMBIGUOUS_SUFFIXES = {".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".owl", ".xml", ".rdfs"}

_HEAD_SIZE = 1 << 16  # bytes
_UNKNOWN_JSON = ".json"
# Patterns of the first bytes, by reader name. The first match applies.
_SIGNATURES = {
    ".rdf": rb"\s*<(\?xml|!DOCTYPE|!--|[\w:]+\s[^<>]*xmlns|rdf:RDF)",
    ".ttl": rb"(\s*#.*\n)*\s*(@(prefix|base|version)|(?i:prefix +\S*: *<|base +<|version +\"\d))",
    ".nt": rb"(\s*#.*\n)*\s*(<\S+>|_:\S+)[ \t]+<\S+>[ \t]+.*\.\s*(\n|$)",
    ".obo": rb"\s*(format-version:|\[Term\])",
    WIKIDATA_JSON: rb'(?s)\s*\[?\s*\{(?!.*"@(?:context|graph)").*?'
    rb'(?:"entities"\s*:\s*\{\s*"(?:[QPL]\d+|-1)"|"type"\s*:\s*"(?:item|property)"|"mainsnak"\s*:)',
    ".jsonld": rb'(?s)\s*(\[\s*)?\{.*"@(context|id|graph)"',
    _UNKNOWN_JSON: rb'\s*(\[\s*)?\{\s*"',
}
# Formats that resemble a supported one and share its suffix.
_UNSUPPORTED_SIGNATURES = {
    "OWL/XML": rb"(?s)\s*<(?!.*<rdf:RDF)(?=.*\bOntology\s[^<>]*2002/07/owl#)"
    rb".*?(\bontologyIRI=|[<:](Prefix\s|Declaration>|\w+Assertion>|SubClassOf>))",
    "OWL functional syntax": rb"(\s*#.*\n)*\s*(Prefix\s*\(\s*\S*:\s*=|Ontology\s*\()\s*<",
    "OWL Manchester syntax": rb"(\s*#.*\n)*\s*(Prefix: +\S*:|Ontology:)\s*<",
    "OBO Graphs JSON": rb'\s*\{\s*"graphs"\s*:\s*\[',
}
_HTML_SIGNATURE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)[\s>]", re.IGNORECASE)
_ZIP_SIGNATURE = b"PK\x03\x04"


def detect_format(path: Path) -> str:
    """Return the name of the built-in reader for `path`. The default is the table reader."""
    with open_bytes(path) as stream:
        head = stream.read(_HEAD_SIZE).removeprefix(codecs.BOM_UTF8)
    suffix = get_format_suffix(path)
    _reject_unsupported(path, suffix, head)
    matches = (name for name, signature in _SIGNATURES.items() if re.match(signature, head))
    reader_name = suffix if suffix in CHECKED_SUFFIXES else next(matches, ".csv")
    if reader_name == _UNKNOWN_JSON:
        raise RelmineError(
            f"{path}: this JSON is neither JSON-LD nor a Wikidata dump. "
            "Save the triples as CSV, with the columns head, relation and tail."
        )
    root = re.search(rb"<([A-Za-z][\w:.-]*)[\s>]", head)
    if reader_name == ".rdf" and root and RDF.encode() not in head:
        raise RelmineError(
            f"{path}: this is XML with the root element <{root[1].decode():.50}>, and not RDF/XML. "
            "Export it as RDF, or as CSV with the columns head, relation and tail."
        )
    return reader_name


def _reject_unsupported(path: Path, suffix: str, head: bytes) -> None:
    if _HTML_SIGNATURE.match(head):
        raise RelmineError(
            f"{path}: this is an HTML page, not a knowledge base. Download the raw file."
        )
    if head.startswith(_ZIP_SIGNATURE):
        raise RelmineError(f"{path}: this is a workbook or a zip. Save it as CSV, or extract it.")
    if suffix in _UTF8_RDF_SUFFIXES and b"\0<\0" in head[:4096]:
        raise RelmineError(f"{path}: this is UTF-16, and RDF must be UTF-8. Save it as UTF-8.")
    for format_name, signature in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, head):
            raise RelmineError(
                f"{path}: this is {format_name}, which relmine does not read. Convert it to "
                "RDF/XML or Turtle, with Save As in Protégé or `robot convert -i FILE -o kb.ttl`."
            )
