"""Reading OBO ontologies.

Published files deviate from the OBO 1.4 grammar, often in clauses that give no triple. So only the
relevant clauses are parsed, one line at a time, and a bad line affects no other.
"""

import re
from collections.abc import Iterator

from relmine.kb.readers.kb_file import KbFile
from relmine.kb.triples import ALIAS, LABEL, LITERAL, NEGATED, OWL, RDF, RDFS, TYPE, Triple

_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*(EXACT\b)?')
_TRAILER = re.compile(r"\s+(?:\{[^{}]*=[^{}]*\}\s*)?(?:!.*)?$")
_RELATIONSHIP = re.compile(r'([^\s!{]+)\s+([^\s!{]+)\s*(?:\{((?:"(?:[^"\\]|\\.)*"|[^"}])*+)\})?')
_QUALIFIER = re.compile(r'(\w++)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^,\s]*))')
_UNTRIMMED_TAGS = ("synonym", "exact_synonym", "relationship")
_PREDICATES = {"is_a": RDFS + "subClassOf", "instance_of": TYPE, "inverse_of": OWL + "inverseOf"}
_TYPEDEF_PREDICATES = {"is_a": RDFS + "subPropertyOf", "equivalent_to": OWL + "equivalentProperty"}


def read_obo(file: KbFile) -> Iterator[Triple]:
    stanza = term = ""
    for line_number, raw_line in file.read_lines():
        line = raw_line.strip()
        if line.startswith("["):
            stanza, term = line.lower(), ""
        elif stanza and line and line[0] != "!":
            tag, colon, value = line.partition(":")
            value = (value if tag in _UNTRIMMED_TAGS else _TRAILER.sub("", value + " ")).strip()
            if not colon or (tag != "id" and not term):
                file.skip_line(line_number, "expected `tag: value`, and `id` first in its stanza.")
            elif tag == "id":
                term = value
                if stanza == "[typedef]":
                    yield Triple(term, TYPE, RDF + "Property")
            elif stanza == "[typedef]" and tag in _TYPEDEF_PREDICATES:
                yield Triple(term, _TYPEDEF_PREDICATES[tag], value)
            else:
                try:
                    yield from _convert_clause(term, tag, value)
                except ValueError as error:
                    file.skip_line(line_number, str(error))


def _convert_clause(term: str, tag: str, value: str) -> Iterator[Triple]:
    if tag == "name":
        yield Triple(term, LABEL, _unescape_text(value), LITERAL)
    elif tag in ("synonym", "exact_synonym"):
        if not (synonym := _SYNONYM.match(value)):
            raise ValueError("a synonym needs its text in quotes.")
        # A BROAD, NARROW or RELATED synonym denotes another concept. The default scope is RELATED.
        if synonym[2] or tag == "exact_synonym":
            yield Triple(term, ALIAS, _unescape_text(synonym[1]), LITERAL)
    elif tag == "relationship":
        yield _parse_relationship(term, value)
    elif tag in _PREDICATES:
        yield Triple(term, _PREDICATES[tag], value)
    elif tag == "alt_id":
        yield Triple(value, "redirect", term)
    elif (tag, value) == ("is_obsolete", "true"):
        yield Triple(term, OWL + "deprecated", value, LITERAL)
    elif (tag, value) == ("is_symmetric", "true"):
        yield Triple(term, TYPE, OWL + "SymmetricProperty")
    elif (tag, value) == ("is_transitive", "true"):
        yield Triple(term, TYPE, OWL + "TransitiveProperty")


def _parse_relationship(term: str, value: str) -> Triple:
    """Return a fact only if the qualifiers in `value` leave the relationship existential."""
    if not (match := _RELATIONSHIP.match(value)):
        raise ValueError("a relationship needs a relation and a term.")
    relation, target = match[1], match[2]
    qualifiers = {
        key: quoted or unquoted for key, quoted, unquoted in _QUALIFIER.findall(match[3] or "")
    }
    maximum = qualifiers.get("cardinality", qualifiers.get("maxCardinality"))
    if maximum == "0":
        return Triple(term, relation, target, NEGATED)
    is_constraint = maximum or "true" in map(qualifiers.get, ("all_only", "not_necessary"))
    minimum = qualifiers.get("cardinality", qualifiers.get("minCardinality"))
    if minimum == "0" or (is_constraint and not minimum and qualifiers.get("all_some") != "true"):
        return Triple(term, OWL + "allValuesFrom", target)  # Counted as housekeeping.
    return Triple(term, relation, target)


def _unescape_text(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "nWt" else match[1], text)
