"""Reading the RDF syntaxes that need a full parser, and rdflib graphs."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from typing import IO, TYPE_CHECKING, Any
from xml.etree.ElementTree import ParseError, canonicalize

import pyoxigraph as ox

from relmine.data.errors import RelmineError, build_line_error
from relmine.kb.readers.jsonld import load_jsonld
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.nesting import CheckedTurtleStream, CheckedXmlStream
from relmine.kb.triples import LITERAL, RDF, XSD, Triple

if TYPE_CHECKING:
    import rdflib

# The same for every file, so that ids do not depend on the file's location.
BASE_IRI = "file:///"
# An RDF 1.2 triple term asserts nothing. As a blank node with no label, it is in no fact.
_TRIPLE_TERM_NODE = "_:#term"
_GENERATED_ID = re.compile(r"[0-9a-f]{24,32}")


def read_rdf(file: KbFile, syntax: ox.RdfFormat, base_iri: str = BASE_IRI) -> Iterator[Triple]:
    """Yield the triples of `file`. Any error is fatal, because a statement can span lines."""
    path = file.path
    stable_ids: dict[str, str] = {}

    def get_stable_id(node: str) -> str:
        """Replace the parser's random blank node ids, so that a run is reproducible."""
        if node.startswith("_:") and _GENERATED_ID.fullmatch(node, 2):
            return stable_ids.setdefault(node, f"_:#{len(stable_ids)}")
        return node

    with file.open_bytes() as raw_stream:
        stream: Any
        if syntax == ox.RdfFormat.JSON_LD:
            stream = io.BytesIO(load_jsonld(path))
        else:
            skip_byte_order_mark(raw_stream)
            is_xml = syntax == ox.RdfFormat.RDF_XML
            stream = (CheckedXmlStream if is_xml else CheckedTurtleStream)(raw_stream, path)
        try:
            quads = ox.parse(stream, syntax, base_iri=base_iri, lenient=not file.bad_lines.strict)
            for quad in quads:
                triple = convert_quad(quad)
                if syntax == ox.RdfFormat.RDF_XML and triple.tag == RDF + "XMLLiteral":
                    triple = triple._replace(o=_canonicalize_xml(triple.o))
                if triple.s[:2] == "_:" or (triple.o[:2] == "_:" and triple.kind != LITERAL):
                    if triple.o == _TRIPLE_TERM_NODE:
                        stream.term_count = 0
                    object_term = triple.o if triple.kind == LITERAL else get_stable_id(triple.o)
                    triple = triple._replace(s=get_stable_id(triple.s), o=object_term)
                yield triple
        except MemoryError as error:
            raise RelmineError(f"{path}: a term is too long to parse ({error}).") from error
        except SyntaxError as error:
            problem = format_syntax_error(syntax, error)
            # The line numbers of JSON-LD refer to the output of `load_jsonld`, not to the file.
            if error.lineno and syntax != ox.RdfFormat.JSON_LD:
                raise build_line_error(path, error.lineno, problem) from error
            raise RelmineError(f"{path}: {problem}") from error


read_turtle = partial(read_rdf, syntax=ox.RdfFormat.TURTLE)
read_trig = partial(read_rdf, syntax=ox.RdfFormat.TRIG)
read_rdf_xml = partial(read_rdf, syntax=ox.RdfFormat.RDF_XML)
read_jsonld = partial(read_rdf, syntax=ox.RdfFormat.JSON_LD)


def _canonicalize_xml(markup: str) -> str:
    """Canonicalize an XML literal as RDF/XML requires. The parser keeps unused namespaces."""
    try:
        return canonicalize(f"<x>{markup}</x>", with_comments=True)[3:-4]
    except ParseError:
        return markup


def skip_byte_order_mark(stream: IO[bytes]) -> None:
    if stream.peek(3).startswith(codecs.BOM_UTF8):  # type: ignore[attr-defined]
        stream.read(3)


def format_syntax_error(syntax: ox.RdfFormat, error: SyntaxError) -> str:
    """Return the parser's message without its position."""
    message = re.sub(r"^Parser error [^:]*: ", "", str(error.msg))[:200].rstrip(".")
    return f"not valid {syntax.name}: {message}."


def convert_quad(quad: ox.Quad) -> Triple:
    subject, predicate, term = quad.subject, quad.predicate.value, quad.object
    subject_id = subject.value if isinstance(subject, ox.NamedNode) else str(subject)
    if isinstance(term, ox.Triple):
        return Triple(subject_id, predicate, _TRIPLE_TERM_NODE)
    if isinstance(term, ox.Literal):
        tag = _build_tag(term.language, term.datatype.value)
        return Triple(subject_id, predicate, term.value, LITERAL, tag)
    return Triple(
        subject_id, predicate, term.value if isinstance(term, ox.NamedNode) else str(term)
    )


def read_graph(graph: rdflib.Graph) -> Iterator[Triple]:
    import rdflib

    def get_node_id(node: object) -> str:
        return f"_:{node}" if isinstance(node, rdflib.BNode) else str(node)

    for subgraph in list(graph.graphs()) if isinstance(graph, rdflib.Dataset) else [graph]:
        for subject, predicate, term in subgraph.triples((None, None, None)):
            if isinstance(term, rdflib.Literal):
                tag = _build_tag(term.language, str(term.datatype or ""))
                yield Triple(get_node_id(subject), str(predicate), str(term), LITERAL, tag)
            else:
                yield Triple(get_node_id(subject), str(predicate), get_node_id(term))


def _build_tag(language: str | None, datatype: str) -> str:
    if language:
        return "@" + language.lower()
    return "" if datatype == XSD + "string" else datatype
