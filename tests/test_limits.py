"""Input over a limit is refused, and corrupt input is either read or raises `RelmineError`."""

import gzip
import json
import lzma
import random
from functools import partial

import pytest
from world import make_world

import relmine
from relmine import RelmineError
from relmine.annotation.sheet import read_sheet
from relmine.corpus.corpus import Corpus
from relmine.corpus.readers.annotated import read_annotated
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import Columns
from relmine.extraction.fact_files import read_facts
from relmine.importers.rows import read_rows

NESTING_DEPTH = 200_000
RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
NESTED_XML_ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(6))
SPAN = {"id": "a", "pos": [0, 3]}
DOCRED = {
    "title": "T",
    "sents": [["Ada", "met", "Ben"]],
    "vertexSet": [[{"sent_id": 0, "pos": [0, 1]}], [{"sent_id": 0, "pos": [2, 3]}]],
    "labels": [{"h": 0, "t": 1, "r": "knows"}],
}
ENTITY = {"id": None, "name": "Ada"}
EVIDENCE = {
    "doc": "d",
    "text": "Ada met Ben",
    "start": 0,
    "head": [0, 3],
    "tail": [8, 11],
    "score": 1,
}
FACT = {"head": ENTITY, "relation": "r", "label": "r", "tail": ENTITY, "score": 1, "status": "new"}
CLAIM = {"mainsnak": {"datavalue": {"type": "wikibase-entityid", "value": {"id": "Q2"}}}}
PUBTATOR = "1|t|Ada met Ben\n1|a|Then.\n1\t0\t3\tAda\tPerson\tA\n1\tknows\tA\tB\n\n"


def read_corpus(path):
    return list(Corpus(path, Columns(), SILENT))


SAMPLES = {
    "a.nt": (
        relmine.kb,
        '<http://x/a> <http://x/p> <http://x/b> .\n_:a <http://x/name> "A\\u00e9"@en .\n',
    ),
    "a.obo": (
        relmine.kb,
        '[Term]\nid: X:1\nname: ada\nsynonym: "a" EXACT []\nrelationship: of X:2 ! b\n',
    ),
    "a.csv": (relmine.kb, 'head,relation,tail\nAda,knows,"Ben, Jr."\nBen,born,1950-03-12\n'),
    "a.json": (relmine.kb, json.dumps({"type": "item", "id": "Q1", "claims": {"P1": [CLAIM]}})),
    "wiki": (read_corpus, '<doc id="1" title="A &amp; B">\nAda met Ben.\n</doc>\n'),
    "a.html": (
        read_corpus,
        "<html><title>T</title><p>Ada <b>met</b> Ben.<![if x]><script>x</script>",
    ),
    "a.jsonl": (read_corpus, '{"id": 1, "text": "Ada met Ben.", "title": "T"}\n'),
    "t.csv": (read_corpus, 'id;text\n1;"Ada met\nBen."\n'),
    "a.pubtator": (lambda path: list(read_annotated(path)), PUBTATOR),
    "d.json": (lambda path: list(read_annotated(path)), json.dumps([DOCRED])),
    "rows.txt": (lambda path: list(read_rows(path)), "a b Ada Ben knows Ada met Ben . ###END###\n"),
    "rows.jsonl": (
        lambda path: list(read_rows(path)),
        json.dumps(
            {
                "text": "Ada met Ben",
                "h": SPAN,
                "t": {"name": "Ben", "pos": [8, 11]},
                "relation": "r",
            }
        ),
    ),
    "facts.jsonl": (
        lambda path: list(read_facts(path)),
        json.dumps(FACT | {"evidence": [EVIDENCE]}),
    ),
    "sheet.csv": (read_sheet, "verdict,head,key\nyes,Ada,f1\n,Ben,f2\n"),
}
FRAGMENTS = [
    b'"',
    b"\\",
    b"\n",
    b"\r",
    b"\t",
    b"[",
    b"{",
    b"<",
    b"\xff",
    b"\xc2\xb2",
    b"-1",
    b"null",
    b"[]",
    b"9" * 30,
]


def mutate_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        offset = rng.randrange(len(data) + 1)
        fragment = rng.choice(
            [b"", rng.choice(FRAGMENTS), data[rng.randrange(len(data) + 1) :][:8]]
        )
        data = data[:offset] + fragment + data[offset + rng.choice([0, 1, 1, 4]) :]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files_are_read_or_refused(write, name, pytestconfig):
    (read, sample), rng, refused_count = SAMPLES[name], random.Random(0), 0
    assert read(write(name, sample))
    round_count = pytestconfig.getoption("fuzz") // (15 if read is relmine.kb else 1)
    for _ in range(round_count):
        try:
            read(write(name, mutate_bytes(sample.encode(), rng)))
        except RelmineError as error:
            refused_count += 1
            assert name in str(error)  # noqa: PT017
    assert refused_count < round_count


@pytest.mark.parametrize(
    ("name", "read", "content"),
    [
        (
            "a.jsonl",
            read_corpus,
            '{"text": "a", "x": ' + "[" * NESTING_DEPTH + "]" * NESTING_DEPTH + "}",
        ),
        (
            "a.jsonld",
            relmine.kb,
            '{"@id": "x:a", "x:p": ' * NESTING_DEPTH + "1" + "}" * NESTING_DEPTH,
        ),
        (
            "a.toml",
            lambda path: relmine.kb([], settings=path),
            "a = " + "[" * NESTING_DEPTH + "]" * NESTING_DEPTH,
        ),
        (
            "a.ttl",
            relmine.kb,
            "<x:a> <x:p> " + "<<( <x:a> <x:p> " * NESTING_DEPTH + "1" + " )>>" * NESTING_DEPTH,
        ),
        (
            "a.nt",
            partial(relmine.kb, strict=True),
            "<x:a> <x:p> " + "<<( <x:a> <x:p> " * NESTING_DEPTH,
        ),
        ("a.rdf", relmine.kb, RDF + "<rdf:Description><rdf:value>" * NESTING_DEPTH),
        (
            "a.rdf",
            relmine.kb,
            f'<!DOCTYPE r [<!ENTITY a0 "ha">{NESTED_XML_ENTITIES}]>{RDF}</rdf:RDF>',
        ),
    ],
    ids=range(7),
)
def test_deep_nesting_is_refused(write, name, read, content):
    with pytest.raises(RelmineError, match=name):
        read(write(name, content))


@pytest.mark.parametrize(("suffix", "compress"), [(".gz", gzip.compress), (".xz", lzma.compress)])
def test_decompression_bomb_is_refused(write, monkeypatch, suffix, compress):
    monkeypatch.setattr("relmine.storage.decompression._UNCHECKED_SIZE", 1000)
    path = write(f"a.txt{suffix}", compress(b"a b c\n" * 500_000))
    for read in (read_corpus, relmine.kb):
        with pytest.raises(RelmineError, match="expands to over"):
            read(path)


@pytest.mark.parametrize(("name", "opening"), [("wiki", "<doc id='1'>"), ("a.html", "<html>")])
def test_document_over_max_length_is_refused(write, monkeypatch, name, opening):
    for module in ("relmine.corpus.readers.detection", "relmine.corpus.readers.plain"):
        monkeypatch.setattr(f"{module}.MAX_DOCUMENT_LENGTH", 100)
    with pytest.raises(RelmineError, match=rf"{name}:\d+: this document has over 100"):
        read_corpus(write(name, opening + "\nAda met Ben." * 20))


def test_bag_size_is_capped_and_dropped_instances_are_counted(
    align, extractor, names, monkeypatch, progress
):
    for module in ("distant.pair_table", "extraction.joining"):
        monkeypatch.setattr(f"relmine.{module}.MAX_BAG_SIZE", 3)
    run = align([("Ada", "knows", "Ben")], [f"Ada met Ben {n} times." for n in range(5)])
    assert (len(run.table("instances")), run.funnel["pairs_over_the_cap"]) == (6, 4)
    assert extractor.extract([f"{names[0]} works in {names[2]}."] * 5, progress=progress)
    assert progress.funnels["extraction"]["pairs_over_the_cap"] in (2, 4)  # in one order, or both


@pytest.mark.parametrize("seed", range(4))
def test_offsets_slice_back_and_splits_never_share_a_pair(align, seed):
    rng, (facts, sentences) = random.Random(seed), make_world(30, 30, seed)
    noise = ["😀 ", "İ ", "e\u0301 ", "\xa0", "\r\n\r\n", "  ", "\t", "«x» ", "李 ", "\u2028"]
    documents = [
        {
            "id": str(n),
            "text": "".join(f"{rng.choice(noise)}{sentence} " for sentence in sentences[n::7]),
        }
        for n in range(7)
    ]
    run = align(facts, documents, seed=seed, window=1 + seed % 2)
    ids, pairs = run.table("entities")["id"].to_pylist(), []
    for bags in map(run.bags, ("train", "dev", "test")):
        pairs.append({frozenset(pair) for pair in zip(bags.head, bags.tail, strict=True)})
        rows = bags.sentences.take(bags.sentence).to_pylist()
        for row, bag, spans in zip(rows, bags.bag, bags.spans, strict=True):
            text = documents[int(row["doc"])]["text"][row["start"] :]
            head, tail = text[slice(*spans[:2])], text[slice(*spans[2:])]
            assert (head, tail) == (ids[bags.head[bag]], ids[bags.tail[bag]])
    assert len(set().union(*pairs)) == sum(map(len, pairs)) >= 60
