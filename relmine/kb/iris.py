"""Converting ids to IRIs and values to RDF literals, and relmine's namespaces."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote

import pyoxigraph as ox

from relmine.data.relations import get_last_segment
from relmine.kb.triples import XSD
from relmine.lang.values import DATE

ID_NAMESPACE = "urn:relmine:"  # wraps a KB id that is not an IRI; readers remove it
NEW_ENTITY_NAMESPACE = "urn:relmine-new:"  # wraps the name of an entity that is not in the KB
PROVENANCE_NAMESPACE = "urn:relmine-prov:"

_FREEBASE_NAMESPACE = "http://rdf.freebase.com/ns/"
_FREEBASE_ID = re.compile(r"/(m|g|en|guid)/\w+|(/[a-z_0-9]+){3,}", re.ASCII)
_IRI_SCHEME = re.compile(r"(urn|doi|info|mailto):|[^/]*://", re.IGNORECASE)
_NTRIPLES_IRI = re.compile(r'[A-Za-z][A-Za-z0-9+.-]*:[^\x00-\x20<>"{}|^`\\]*')
_YEAR_OR_DATE = re.compile(r"(-?\d{1,9})(-\d\d)?(-\d\d)?")
_DATE_DATATYPES = {"day": "date", "month": "gYearMonth"}
_INTEGER_RANGES = {
    "integer": (-(10**99), 10**99),
    "nonNegativeInteger": (0, 10**99),
    "positiveInteger": (1, 10**99),
    "nonPositiveInteger": (-(10**99), 0),
    "negativeInteger": (-(10**99), -1),
    **{
        name: limits
        for stem, bits in {"long": 64, "int": 32, "short": 16, "byte": 8}.items()
        for name, limits in {
            stem: (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1),
            f"unsigned{stem.title()}": (0, 2**bits - 1),
        }.items()
    },
}


def build_named_node(identifier: str) -> ox.NamedNode:
    """Return `identifier` as an IRI, in `ID_NAMESPACE` unless it already is one.

    >>> build_named_node("Ada Voss").value, build_named_node("https://example.org/Ada").value
    ('urn:relmine:Ada%20Voss', 'https://example.org/Ada')
    """
    if _IRI_SCHEME.match(identifier):
        with suppress(ValueError):
            return ox.NamedNode(identifier)
    return ox.NamedNode(ID_NAMESPACE + quote(identifier, safe="/:"))


def build_iri(identifier: str) -> ox.NamedNode:
    """Like `build_named_node`, but a Freebase id gets its Freebase IRI."""
    if _FREEBASE_ID.fullmatch(identifier):
        return ox.NamedNode(_FREEBASE_NAMESPACE + identifier[1:].replace("/", "."))
    return build_named_node(identifier)


def get_namespace(iri: str) -> str:
    return iri.removesuffix(get_last_segment(iri))


def parse_iri(iri: str) -> ox.NamedNode | None:
    """Return `iri` unchanged, or None if N-Triples cannot express it.

    The grammar is less strict than the RFC 3987 of `NamedNode`: it allows a DOI's brackets.
    """
    if not _NTRIPLES_IRI.fullmatch(iri):
        return None
    quads = ox.parse(f"<{iri}> <{iri}> <{iri}> .", ox.RdfFormat.N_TRIPLES, lenient=True)
    term: ox.NamedNode = next(quads).predicate
    return term


def build_literal(value: str, kind: str) -> ox.Literal:
    """Return a date or a number as a literal with the default datatype of its category."""
    name = _DATE_DATATYPES.get(get_value_category(value, kind), "decimal")
    return ox.Literal(value, datatype=ox.NamedNode(XSD + name))


def get_value_category(value: str, kind: str) -> str:
    """Return "day" or "month" for a date, and otherwise `kind`."""
    return kind if kind != DATE else "day" if value.count("-", 1) == 2 else "month"


def expand_datatype(tag: str) -> str:
    """Return the datatype IRI of a literal's tag. A language tag is returned unchanged."""
    return XSD + tag.removeprefix("xsd:") if tag.startswith("xsd:") else tag or XSD + "string"


def has_year_zero(relation: str, datatype: str) -> bool:
    """Return whether the year -0411 is 412 BC, as in Wikidata's RDF, rather than 411 BC."""
    return datatype == XSD + "dateTime" and "//www.wikidata.org/" in relation


def format_value(value: str, kind: str, datatype: str, relation: str) -> str | None:
    """Return the lexical form of `value` in `datatype`, or None if it is not representable.

    >>> [format_value("874", "number", XSD + name, "r") for name in ("gYear", "dateTime", "byte")]
    ['0874', '0874-01-01T00:00:00Z', None]
    """
    name = datatype.removeprefix(XSD)
    if name in ("gYear", "gYearMonth", "date", "dateTime", "dateTimeStamp"):
        if not (parts := _YEAR_OR_DATE.fullmatch(value)):
            return None
        year, month, day = int(parts[1]), parts[2] or "", parts[3] or ""
        year += year < 0 and has_year_zero(relation, datatype)
        prefix = f"{year:0{4 + (year < 0)}d}"
        if name.startswith("dateTime"):
            return f"{prefix}{month or '-01'}{day or '-01'}T00:00:00Z"
        precision = "date" if day else "gYearMonth" if month else "gYear"
        return prefix + month + day if name == precision else None
    if name in _INTEGER_RANGES:
        minimum, maximum = _INTEGER_RANGES[name]
        return value if re.fullmatch(r"-?\d+", value) and minimum <= int(value) <= maximum else None
    return value if kind != DATE or name == "string" else None


def convert_date(value: str, datatype: str) -> str:
    """Truncate a date or a year to the precision of `datatype`, or extend it to its first day.

    >>> [convert_date("1950-03", XSD + name) for name in ("gYear", "date", "integer")]
    ['1950', '1950-03-01', '1950-03']
    """
    field_count = {"gYear": 1, "gYearMonth": 2, "date": 3}.get(datatype.removeprefix(XSD))
    if not field_count or not (parts := _YEAR_OR_DATE.fullmatch(value)):
        return value
    return "".join(parts.groups("-01")[:field_count])


def unwrap_iri(iri: str) -> str:
    return unquote(iri.removeprefix(ID_NAMESPACE)) if iri.startswith(ID_NAMESPACE) else iri
