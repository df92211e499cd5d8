"""Real dumps and the W3C suites, from RELMINE_DATA."""

import tarfile
from pathlib import Path

import pyoxigraph as ox
import pytest
import rdflib

import relmine
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.ntriples import read_nquads, read_ntriples, unescape_triples
from relmine.kb.readers.rdf import read_rdf
from relmine.kb.triples import LITERAL, BadLines, Triple

MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")
SYNTAXES = {".ttl": ox.RdfFormat.TURTLE, ".trig": ox.RdfFormat.TRIG, ".rdf": ox.RdfFormat.RDF_XML}


@pytest.mark.parametrize(
    ("name", "entity_count", "fact_count", "relation"),
    [
        ("wikidata", 65694, 225756, "place of birth"),
        ("freebase", 14541, 305639, "place_of_birth"),
        ("formats/aeo.owl", 249, 366, "part_of"),
        ("formats/dbpedia-01.nt", 6, 4, "deathPlace"),
        ("formats/freebase-dump-obama.gz", 106, 112, "entity_involved"),
        ("formats/freebase-films.nq.gz", 74947, 169849, "actor"),
        ("formats/schemaorg-current-https.jsonld.gz", 440, 0, "worksFor"),
        ("formats/schemaorg-current-https.nt.gz", 440, 0, "worksFor"),
        ("formats/uo.obo", 426, 444, "is_unit_of"),
        ("formats/yso-archaeology.ttl", 130, 214, "broader"),
    ],
)
def test_real_kb_has_the_expected_counts(data, name, entity_count, fact_count, relation):
    summary = relmine.kb(data / name)
    assert (summary.entities, summary.facts, summary.skipped) == (entity_count, fact_count, 0)
    assert relation in {row.label for row in summary.per_relation}


def read_triples(path, base_iri, strict):
    file = KbFile(path, bad_lines=BadLines(strict))
    if path.suffix in SYNTAXES:
        return list(read_rdf(file, SYNTAXES[path.suffix], base_iri))
    batches = read_nquads(file) if path.suffix == ".nq" else read_ntriples(file)
    return [Triple(**row) for batch in batches for row in unescape_triples(batch).to_pylist()]


def canonicalize_graph(triples):
    """Rename blank nodes canonically, so that isomorphic graphs compare equal."""

    def build_node(term):
        return ox.BlankNode(term.encode().hex()) if term[:2] == "_:" else ox.NamedNode(term)

    def build_object(triple):
        return (
            ox.Literal(f"{triple.o} {triple.tag.lower()}")
            if triple.kind == LITERAL
            else build_node(triple.o)
        )

    dataset = ox.Dataset(
        ox.Quad(build_node(triple.s), build_node(triple.p), build_object(triple))
        for triple in triples
    )
    dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
    return set(dataset)


def passes_w3c_test(kind, path, result, base_iri):
    try:
        triples = read_triples(path, base_iri, strict=True)
    except relmine.RelmineError:
        return "Negative" in kind
    actual = canonicalize_graph(triples)
    expected = canonicalize_graph(read_triples(result, base_iri, strict=True)) if result else actual
    return "Negative" not in kind and actual == expected == canonicalize_graph(
        read_triples(path, base_iri, strict=False)
    )


@pytest.mark.parametrize("suite", ["n-triples", "n-quads", "turtle", "trig", "xml"])
def test_w3c_suite_passes(data, tmp_path, suite):
    with tarfile.open(data / "formats" / "w3c-rdf-tests.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    directory = tmp_path / "w3c-rdf-tests" / f"rdf-{suite}"
    base_iri = f"https://w3c.github.io/rdf-tests/rdf/rdf11/rdf-{suite}/"
    manifest = rdflib.Graph().parse(directory / "manifest.ttl", publicID=base_iri)
    tests = list(manifest.items(next(manifest.objects(None, MF.entries))))
    failures = []
    for test in tests:
        action, result = manifest.value(test, MF.action), manifest.value(test, MF.result)
        files = [url and directory / Path(url.removeprefix(base_iri)) for url in (action, result)]
        if not passes_w3c_test(str(manifest.value(test, rdflib.RDF.type)), *files, str(action)):
            failures.append(files[0].name)
    assert len(tests) >= 70
    assert failures == []
