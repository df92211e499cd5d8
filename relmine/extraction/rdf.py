"""Facts as RDF, with the KB's IRIs, and optionally with their provenance in PROV-O."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, TYPE_CHECKING
from urllib.parse import quote

import pyoxigraph as ox

from relmine.data.records import Entity, Evidence, Fact
from relmine.kb.iris import (
    NEW_ENTITY_NAMESPACE,
    PROVENANCE_NAMESPACE,
    build_literal,
    build_named_node,
)
from relmine.kb.terms import RdfTerms
from relmine.kb.triples import LABEL, RDFS, TYPE, XSD
from relmine.lang.values import NUMBER
from relmine.storage.hashing import hash_text

if TYPE_CHECKING:
    import rdflib

_PROV = "http://www.w3.org/ns/prov#"
_PROV_ENTITY = ox.NamedNode(_PROV + "Entity")
_PREFIXES = {"rdfs": RDFS, "xsd": XSD}
_PROVENANCE_PREFIXES = {"prov": _PROV, "relmine": PROVENANCE_NAMESPACE}
_MAX_LABELED_TERMS = 200_000  # This bounds memory. A repeated label triple is harmless.

type Term = ox.NamedNode | ox.Literal


def write_rdf(
    facts: Iterable[Fact], file: IO[bytes], suffix: str, terms: RdfTerms | None = None
) -> None:
    """Write `facts` in the RDF syntax of `suffix`. Only TriG includes the provenance."""
    syntax = ox.RdfFormat.from_extension(suffix[1:])
    with_provenance = syntax == ox.RdfFormat.TRIG
    prefixes = _PREFIXES | (_PROVENANCE_PREFIXES if with_provenance else {})
    quads = _generate_quads(facts, with_provenance, terms or RdfTerms())
    ox.serialize(quads, file, syntax, prefixes=prefixes)


def build_graph(facts: Iterable[Fact], with_provenance: bool, terms: RdfTerms) -> rdflib.Graph:
    import rdflib

    graph = rdflib.Dataset(default_union=True) if with_provenance else rdflib.Graph()
    data = ox.serialize(_generate_quads(facts, with_provenance, terms), format=ox.RdfFormat.N_QUADS)
    graph.parse(data=data, format="nquads" if with_provenance else "nt")
    return graph


def _generate_quads(
    facts: Iterable[Fact], with_provenance: bool, terms: RdfTerms
) -> Iterator[ox.Quad]:
    labeled_terms: set[Term] = set()
    described_models = set()
    for fact in facts:
        head, tail = _build_entity_iri(fact.head, terms), _build_tail_term(fact, terms)
        relation = terms.get_iri(fact.relation)
        if with_provenance:
            if (model := fact.model or "unknown") not in described_models:
                described_models.add(model)
                yield from _describe_activity(model)
            key = _hash_parts(model, head, relation, tail)
            yield ox.Quad(head, relation, tail, _build_provenance_iri("fact", key))
            yield from _describe_provenance(fact, key, model)
        else:
            yield ox.Quad(head, relation, tail)
        if len(labeled_terms) > _MAX_LABELED_TERMS:
            labeled_terms.clear()
        labels = [(head, fact.head.name), (tail, fact.tail.name)]
        if fact.label != fact.relation:
            labels.append((relation, fact.label))
        for term, label in labels:
            if isinstance(term, ox.NamedNode) and term not in labeled_terms:
                labeled_terms.add(term)
                yield from _describe_subject(term, {LABEL: ox.Literal(label)})


def _describe_activity(model: str) -> Iterator[ox.Quad]:
    model_iri = _build_provenance_iri("model", model)
    yield from _describe_subject(model_iri, {TYPE: _PROV_ENTITY})
    properties = {TYPE: ox.NamedNode(_PROV + "Activity"), _PROV + "used": model_iri}
    yield from _describe_subject(_build_provenance_iri("extraction", model), properties)


def _describe_provenance(fact: Fact, key: str, model: str) -> Iterator[ox.Quad]:
    subject = _build_provenance_iri("fact", key)
    properties: dict[str, Term] = {
        TYPE: _PROV_ENTITY,
        _PROV + "wasGeneratedBy": _build_provenance_iri("extraction", model),
        PROVENANCE_NAMESPACE + "score": _build_score_literal(fact.score),
        PROVENANCE_NAMESPACE + "status": ox.Literal(fact.status),
    }
    for role, entity in (("head", fact.head), ("tail", fact.tail)):
        if entity.type:
            properties[f"{PROVENANCE_NAMESPACE}{role}Type"] = ox.Literal(entity.type)
    yield from _describe_subject(subject, properties)
    evidence_iris = [
        _build_provenance_iri("evidence", _hash_parts(key, evidence)) for evidence in fact.evidence
    ]
    for iri in evidence_iris:
        yield from _describe_subject(subject, {_PROV + "wasDerivedFrom": iri})
    for iri, evidence in zip(evidence_iris, fact.evidence, strict=True):
        yield from _describe_subject(iri, _build_evidence_properties(evidence))
        for role, antecedent in evidence.antecedents.items():
            antecedent_iri = _build_provenance_iri("antecedent", _hash_parts(iri, role))
            yield from _describe_subject(
                iri, {f"{PROVENANCE_NAMESPACE}{role}Antecedent": antecedent_iri}
            )
            names = ("start", "nameStart", "nameEnd")
            offsets = dict(zip(names, (antecedent.start, *antecedent.span), strict=True))
            yield from _describe_subject(
                antecedent_iri, _build_quote_properties(evidence.doc, antecedent.text, offsets)
            )


def _build_evidence_properties(evidence: Evidence) -> dict[str, Term]:
    names = ("start", "headStart", "headEnd", "tailStart", "tailEnd")
    offsets = dict(zip(names, (evidence.start, *evidence.head, *evidence.tail), strict=True))
    score = {PROVENANCE_NAMESPACE + "score": _build_score_literal(evidence.score)}
    return {**_build_quote_properties(evidence.doc, evidence.text, offsets), **score}


def _build_quote_properties(doc: str, text: str, offsets: Mapping[str, int]) -> dict[str, Term]:
    is_url = re.match("https?://", doc)
    document_iri = build_named_node(doc) if is_url else _build_provenance_iri("doc", doc)
    return {
        TYPE: _PROV_ENTITY,
        _PROV + "value": ox.Literal(text),
        _PROV + "wasQuotedFrom": document_iri,
        **{PROVENANCE_NAMESPACE + name: ox.Literal(offset) for name, offset in offsets.items()},
    }


def _describe_subject(subject: ox.NamedNode, properties: Mapping[str, Term]) -> Iterator[ox.Quad]:
    return (ox.Quad(subject, ox.NamedNode(name), value) for name, value in properties.items())


def _build_entity_iri(entity: Entity, terms: RdfTerms) -> ox.NamedNode:
    if entity.id:
        return terms.get_iri(entity.id)
    return ox.NamedNode(NEW_ENTITY_NAMESPACE + quote(entity.name, safe=""))


def _build_tail_term(fact: Fact, terms: RdfTerms) -> Term:
    if fact.tail_kind == "entity":
        return _build_entity_iri(fact.tail, terms)
    return terms.get_literal(fact.relation, fact.tail.id or fact.tail.name, fact.tail_kind)


def _build_provenance_iri(kind: str, key: str) -> ox.NamedNode:
    return ox.NamedNode(f"{PROVENANCE_NAMESPACE}{kind}-{quote(key, safe='')}")


def _build_score_literal(score: float) -> ox.Literal:
    return build_literal(f"{score:.4f}", NUMBER)


def _hash_parts(*parts: object) -> str:
    return hash_text(" ".join(map(str, parts)), 10).hex()
