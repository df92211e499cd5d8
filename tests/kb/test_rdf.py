"""Reading the RDF syntaxes, and rejecting invalid or unsupported files."""

import gzip
import random

import pyoxigraph as ox
import pytest
import rdflib

import relmine
from relmine import RelmineError
from relmine.kb.readers import ntriples
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.readers.rdf import convert_quad
from relmine.kb.triples import XSD

EX = "http://x.org/"
TURTLE = f"""
@prefix : <{EX}> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:a rdfs:label "Ada \\"V\\" Vöss"@en, "Ада"@ru ; a :Person ; :founded :b ; rdfs:comment "x" .
:b rdfs:label "Brightloom" ; <http://www.w3.org/2004/02/skos/core#altLabel> "BL"@en-GB .
:Person rdfs:label "Person" . :founded rdfs:label "founder of" .
"""
VALID_LINES = [f"<{EX}s{index}> <{EX}p> <{EX}o{index}> ." for index in range(1000)]


@pytest.mark.parametrize(
    ("name", "syntax"),
    [
        ("kb.nt", "nt"),
        ("kb.nq", "nt"),
        ("kb.ttl", "turtle"),
        ("kb.trig", "trig"),
        ("kb.owl", "xml"),
        ("kb.jsonld", "json-ld"),
        ("kb.json", "json-ld"),
        ("dump", "nt"),
        ("graph", None),
    ],
)
def test_every_syntax_gives_the_same_kb(write, read_kb, name, syntax):
    graph = rdflib.Graph().parse(data=TURTLE)
    kb = read_kb(write(name, graph.serialize(format=syntax)) if syntax else graph)
    assert kb.facts == {(EX + "a", EX + "founded", EX + "b")}
    assert kb.names == {EX + "a": {'Ada "V" Vöss'}, EX + "b": {"Brightloom", "BL"}}
    assert kb.types == {(EX + "a", EX + "Person")}
    assert kb.relations[EX + "founded"].label == "founder of"


def test_bad_lines_are_counted_and_located(write):
    lines = list(VALID_LINES)
    lines.insert(10, f'<{EX}s> <{EX}p> "never closed .')
    lines.insert(500, "invalid")
    lines.insert(900, f"<{EX}s> <{EX}p> .")
    path = write("kb.nt", "\n".join(lines))
    summary = relmine.kb(path)
    assert (summary.facts, summary.skipped) == (1000, 3)
    assert [line.split(":")[1] for line in summary.bad_lines] == ["11", "501", "901"]
    with pytest.raises(RelmineError, match=r"kb\.nt:11: "):
        relmine.kb(path, strict=True)


def test_invalid_utf8_skips_only_its_line(write):
    content = "\n".join(VALID_LINES).encode().replace(b"o500>", b"o\xff>")
    summary = relmine.kb(write("kb.nt", b"\xef\xbb\xbf" + content))
    assert (summary.facts, summary.skipped) == (999, 1)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("kb.nt", b"<!DOCTYPE html>\n<html><body>Not found</body></html>", "HTML page"),
        ("kb.nt.gz", gzip.compress("\n".join(VALID_LINES).encode())[:2000], "cut off"),
        ("kb.json", b'[{"head": "a", "relation": "r", "tail": "b"}]', "neither JSON-LD nor"),
        ("kb.nt", TURTLE.encode(), "most lines cannot be read"),
        ("kb.nt", "\n".join(VALID_LINES).encode("utf-16"), "UTF-16"),
        ("kb.ttl", TURTLE.replace(":founded :b", ":founded").encode(), r"kb\.ttl:3: not valid"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_file_raises_instead_of_loading_partially(write, name, content, message):
    with pytest.raises(RelmineError, match=message):
        relmine.kb(write(name, content))


def test_remote_context_is_not_fetched(write, unvisited_url):
    with pytest.raises(RelmineError, match="never uses the network"):
        relmine.kb(write("kb.jsonld", f'{{"@context": "{unvisited_url}", "a": 1}}'))


def test_schema_org_context_is_resolved_offline(write, read_kb):
    page = """{"@context": "https://schema.org", "@type": "Organization", "name": "Brightloom",
               "founder": {"@type": "Person", "name": "Ada Voss"}}"""
    kb = read_kb(write("kb.jsonld", page))
    ((head, relation, tail),) = kb.facts
    assert (kb.names[head], relation) == ({"Brightloom"}, "https://schema.org/founder")
    assert kb.names[tail] == {"Ada Voss"}
    assert read_kb(write("kb.jsonld", page)).facts == kb.facts


def test_fast_path_matches_the_full_parser(write, monkeypatch):
    monkeypatch.setattr(ntriples, "_BLOCK_SIZE", 3000)
    rng = random.Random(0)
    fragments = [
        "a",
        " ",
        "\\t",
        '\\"',
        "\\\\",
        "\\u00e9",
        "\\U0001F600",
        "é",
        "<",
        ">",
        " .",
        "@",
        "^",
    ]
    tags = ["", "@en", "@de-CH", f"^^<{XSD}date>"]

    def generate_node():
        return rng.choice([f"<{EX}{rng.randrange(9)}>", "_:b1", f"<{EX}\\u00e9#é>"])

    def generate_line():
        literal = f'"{"".join(rng.choices(fragments, k=rng.randrange(6)))}"{rng.choice(tags)}'
        terms = [
            generate_node(),
            f"<{EX}p>",
            rng.choice([generate_node(), literal]),
            *[generate_node()] * rng.randrange(2),
        ]
        return rng.choice([" ", "\t", "  "]).join([*terms, "."]) + rng.choice(["", "\r", " # c"])

    text = "\n".join(generate_line() for _ in range(2000))
    batches = ntriples.read_nquads(KbFile(write("a.nq", text)))
    rows = (row for batch in batches for row in ntriples.unescape_triples(batch).to_pylist())
    actual = sorted((row["s"], row["p"], row["o"], row["kind"], row["tag"].lower()) for row in rows)
    expected = (convert_quad(quad) for quad in ox.parse(text, ox.RdfFormat.N_QUADS))
    assert actual == sorted((*triple[:4], triple.tag.lower()) for triple in expected)


@pytest.mark.parametrize("suffix", ["ttl", "trig", "nt"])
def test_rdf_12_annotations_do_not_add_or_remove_facts(write, read_kb, suffix):
    turtle = f"""VERSION "1.2"
        @prefix : <{EX}> .
        :Ada :founded :Telk ~ :Claim {{| :source :Gazette ; :since 2004 |}} .
        << :Ben :founded :Telk >> :deniedBy :Ada . :Cy :says <<( :Ada :owns :Norva )>> .
    """
    turtle += "".join(f":Ada :knows :Ben {{| :rank {rank} |}} ." for rank in range(5))
    turtle += ":Cy :doubts " + ", ".join(["<<( :Ada :owns :Norva )>>"] * 1500) + " ."
    if suffix == "nt":
        quads = ox.parse(turtle, ox.RdfFormat.TURTLE)
        turtle = 'VERSION "1.2"\n' + ox.serialize(quads, format=ox.RdfFormat.N_TRIPLES).decode()
    kb = read_kb(write(f"kb.{suffix}", turtle), strict=True)
    assert kb.facts == {
        (EX + "Ada", EX + "founded", EX + "Telk"),
        (EX + "Ada", EX + "knows", EX + "Ben"),
    }


def test_schema_org_context_variants_are_resolved(write, read_kb):
    contexts = [
        r'"http:\/\/schema.org"',
        '"http://www.schema.org/"',
        '"http://schema.org/docs/jsonldcontext.json"',
        '[{"@language": "en"}, "http://schema.org"]',
        '{"@import": "http://schema.org"}',
    ]
    lines = [
        f'{{"@context": {context}, "id": "{EX}{index}", "type": "Person", "name": "Ada",'
        f' "schema:worksFor": {{"id": "{EX}telk", "name": "Telk"}}}}'
        for index, context in enumerate(contexts)
    ]
    kb = read_kb(write("kb.jsonl", "\n".join(lines)))
    assert kb.facts == {
        (f"{EX}{index}", "http://schema.org/worksFor", EX + "telk") for index in range(5)
    }
    assert len(kb.types) == 5


OWL_XML = """<Ontology xmlns="http://www.w3.org/2002/07/owl#"
    xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
    <Declaration><Class IRI="#Film"/></Declaration></Ontology>"""


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("kb.owl", '<?xml version="1.0"?>\n' + OWL_XML, "is OWL/XML.*Convert it to RDF/XML"),
        ("kb.owx", OWL_XML, "is OWL/XML"),
        ("kb.owl", f"Prefix(:=<{EX}>)\nOntology(<{EX}>)", "is OWL functional syntax"),
        ("kb.owl", f"Prefix: : <{EX}>\nOntology: <{EX}>", "is OWL Manchester syntax"),
        ("kb.json", '{"graphs": [{"nodes": []}]}', "is OBO Graphs JSON"),
        ("kb.xml", '<?xml version="1.0"?><graphml><graph/></graphml>', "<graphml>, and not RDF"),
        ("kb.jsonld", '{"@id": "x:a", "x:p": ' * 2000 + "1" + "}" * 2000, "nested"),
    ],
    ids=range(7),
)
def test_error_names_the_unsupported_format(write, name, content, expected):
    with pytest.raises(RelmineError, match=expected):
        relmine.kb(write(name, content))
