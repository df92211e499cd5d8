"""Annotated formats: offsets are verified, and ids and labels mean what the format defines."""

import json

import pytest
from world import get_rows_with_ids, write_facts

import relmine
from relmine import RelmineError
from relmine.corpus.readers.annotated import read_annotated
from relmine.corpus.readers.pubtator_ids import parse_ids
from relmine.importers import wrench
from relmine.importers.rows import read_rows

TITLE, ABSTRACT = "Zorb3 in mice.", "The A7T allele of Zorb3 causes gout."
ENTITIES = [
    ("Zorb3", "GeneOrGeneProduct", "10090"),
    ("mice", "OrganismTaxon", "10090"),
    ("A7T", "SequenceVariant", "p|SUB|A|7|T"),
    ("gout", "DiseaseOrPhenotypicFeature", "D1"),
]
SENTENCE = "So Ada Voss left York ."


def format_pubtator(document_id, relation_rows, shift=0):
    lines = [f"{document_id}|t|{TITLE}", f"{document_id}|a|{ABSTRACT}"]
    for name, entity_type, key in ENTITIES:
        start = f"{TITLE} {ABSTRACT}".index(name) + shift
        lines.append(f"{document_id}\t{start}\t{start + len(name)}\t{name}\t{entity_type}\t{key}")
    return "\n".join(lines + [f"{document_id}\t{row}" for row in relation_rows]) + "\n\n"


def format_row(head_span=(3, 11), head_name="Ada Voss", **labels):
    head, tail = {"name": head_name, "pos": head_span}, {"name": "York", "pos": [17, 21]}
    return json.dumps({"text": SENTENCE, "h": head, "t": tail} | (labels or {"relation": "left"}))


def format_docred(name, span):
    mention = {"name": name, "sent_id": 1, "pos": span}
    return json.dumps([{"sents": [["Hi", "."], SENTENCE.split()], "vertexSet": [[mention]]}])


@pytest.mark.parametrize(
    ("shift", "message"), [(1, "give 'orb3 ', but the line quotes 'Zorb3'"), (-1, "lie outside")]
)
def test_shifted_pubtator_offsets_are_rejected_with_file_and_line(write, tmp_path, shift, message):
    path = write("a.txt", format_pubtator(1, []) + format_pubtator(2, [], shift))
    with pytest.raises(RelmineError, match=rf"a\.txt:10: offsets .* {message}"):
        list(read_annotated(path))
    kb = write_facts(tmp_path / "kb.csv", [("Zorb3", "causes", "gout")])
    with pytest.raises(RelmineError, match=r"a\.txt:10: offsets"):
        relmine.align(kb=kb, text=path, out=tmp_path / "run", workers=1)


def test_pubtator_quote_may_differ_in_case_spaces_and_quotation_marks(write):
    path = write("a.txt", '1|t|A "cold" Sore\n1|a|spot\n1\t3\t18\tcold  sore spot\tDisease\tD1\n')
    ((document, *_),) = read_annotated(path)
    assert document.mentions == (relmine.Mention(3, 18, "D1", "Disease"),)


@pytest.mark.parametrize("span", [(4, 12), (2, 10), (1, 3), (12, 16), (3, 16)])
def test_opennre_offsets_that_miss_the_name_are_rejected(write, span):
    with pytest.raises(RelmineError, match=r"rows:2: \"h\" has pos .* its name is 'Ada Voss'"):
        list(read_rows(write("rows", f"{format_row()}\n{format_row(span)}")))


@pytest.mark.parametrize("name", ["ada voss", "Ada_Voss", "Dr Ada Voss", "Adelheid Voss"])
def test_opennre_name_may_be_another_form_of_the_mention(write, name):
    ((_, row),) = read_rows(write("rows", format_row(head_name=name)))
    assert row.head == (name, name, 3, 11)


def test_docred_and_wrench_offsets_that_miss_the_name_are_rejected(write):
    ((document, *_),) = read_annotated(write("a.json", format_docred("Ada-Voss", [1, 3])))
    assert document.mentions[0][:2] == (8, 16)
    with pytest.raises(RelmineError, match=r"a\.json: record 1: .* gives 'Voss left'"):
        list(read_annotated(write("a.json", format_docred("Ada Voss", [2, 4]))))
    with pytest.raises(RelmineError, match="outside its sentence"):
        list(read_annotated(write("a.json", format_docred("Hi", [-2, -1]))))
    write("label.json", '{"0": "left"}')
    data = {"text": SENTENCE, "span1": [4, 12], "entity1": "Ada Voss", "span2": [17, 21]}
    with pytest.raises(RelmineError, match=r"row \"7\": \"span1\" .* gives 'da Voss '"):
        list(wrench.read_rows(write("w.json", json.dumps({"7": {"label": 0, "data": data}}))))


@pytest.mark.parametrize(
    ("field", "entity_type", "expected"),
    [
        ("c|DEL|14_28|", "SequenceVariant", ["c|DEL|14_28|"]),
        ("|DUP||CA|", "", ["|DUP||CA|"]),
        ("c|INS|14,28|A", "DNAMutation", ["c|INS|14,28|A"]),
        ("rs12,p|SUB|A|7|T;rs13", "SequenceVariant", ["rs12", "p|SUB|A|7|T", "rs13"]),
        ("tmVar:p|SUB|A|7|T;HGVS:p.A7T;VariantGroup:0;RS#:12", "ProteinMutation", ["rs12"]),
        ("tmVar:p|SUB|A|7|T;VariantGroup:0;CorrespondingGene:5", "Mutation", ["p|SUB|A|7|T"]),
        ("tmVar:p|SUB|A|7|T;HGVS:p.A7T;VariantGroup:0", "Mutation", ["HGVS:p.A7T"]),
        ("D1,D2|OMIM:3;-", "Disease", ["D1", "D2", "OMIM:3", None]),
        ("9606,10090", "Species", ["NCBITaxon:9606", "NCBITaxon:10090"]),
        ("9606", "Gene", ["9606"]),
    ],
)
def test_pubtator_id_field_is_parsed_by_entity_type(field, entity_type, expected):
    assert parse_ids(field, entity_type) == expected


def test_undirected_pairs_label_both_directions_and_keep_their_ids(write, tmp_path):
    rows = ["Link\tD1\tp|SUB|A|7|T\tNovel", "Link\t10090\tD1\tNo", "causes\t10090\tD1"]
    files = {
        split: write(f"{split}.txt", format_pubtator(index, rows))
        for index, split in enumerate(("train", "dev", "test"))
    }
    run = relmine.import_bags(**files, out=tmp_path / "run")
    test_bags = [bag for bag in get_rows_with_ids(run, "bags") if bag["split"] == "test"]
    assert {(bag["head"], bag["tail"]): bag["labels"] for bag in test_bags} == {
        ("D1", "p|SUB|A|7|T"): ["Link"],
        ("p|SUB|A|7|T", "D1"): ["Link"],
        ("10090", "D1"): ["Link", "causes"],
        ("D1", "10090"): ["Link"],
    }
    assert run.funnel["skipped_facts_without_a_bag"] == 0
    symmetry = {relation.id: relation.symmetric for relation in run.relations()}
    assert symmetry == {"Link": True, "causes": False}


def test_species_does_not_link_as_the_gene_with_its_number(write, tmp_path):
    facts = [("10090", "causes", "D1"), ("10090", "name", "Zorb3"), ("D1", "name", "gout")]
    kb, text = write_facts(tmp_path / "kb.csv", facts), write("a.txt", format_pubtator(1, []))
    run = relmine.align(kb=kb, text=text, out=tmp_path / "run", window=2, workers=1)
    texts = run.table("sentences")["text"].to_pylist()
    mentions = run.table("mentions").to_pylist()
    assert {texts[m["sentence"]][m["start"] : m["stop"]] for m in mentions} == {"Zorb3", "gout"}


def test_relation_line_may_name_a_species(write):
    content = format_pubtator(1, ["hosts\t10090\tD1"]).replace("Product\t10090", "Product\t7")
    ((_, facts, *_),) = read_annotated(write("a.txt", content))
    assert facts == [("NCBITaxon:10090", "hosts", "D1")]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ({"relation": "born", "anno_relation_list": ["left", "lived"]}, ["left", "lived"]),
        ({"relation": "born", "anno_relation_list": ["NA"]}, []),
        ({"relation": "born", "anno_relation_list": []}, []),
        ({"anno_relation_list": ["left"]}, ["left"]),
    ],
)
def test_manual_labels_replace_the_distant_label(write, tmp_path, labels, expected):
    train = write("train", format_row(head_name="Voss, Ada"))
    dev, test = write("dev", format_row(head_name="A. Voss")), write("test", format_row(**labels))
    run = relmine.import_bags(train=train, dev=dev, test=test, out=tmp_path / "run")
    assert run.bags("test").labels.to_pylist() == [expected]
    assert (run.funnel["rows"], len(run.instances("test"))) == (3, 1)


@pytest.mark.filterwarnings("error")
def test_python_literal_with_an_unknown_escape_gives_no_warning(write):
    line = repr(json.loads(format_row())).replace("York .", r"York \o")
    ((_, row),) = read_rows(write("rows", line))
    assert row.text.endswith(r"York \o")


def test_real_annotations_pass_the_offset_check(data):
    assert sum(1 for _ in read_annotated(data / "re-docred/dev_revised.json.gz")) == 500
    assert sum(1 for _ in read_rows(data / "wiki-bags/dev.jsonl.gz")) == 6641
    assert sum(1 for _ in wrench.read_rows(data / "wrench/chemprot/test.json")) == 1607
    documents = read_annotated(data / "bc5cdr/CDR_TestSet.PubTator.txt.gz")
    assert sum(len(document.facts) for document in documents) == 1066
