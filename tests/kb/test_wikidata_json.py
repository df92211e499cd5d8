"""Reading Wikidata's JSON dump and API responses."""

import json

import pytest

import relmine
from relmine import RelmineError
from relmine.kb.readers import read_triples, select_reader
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.triples import LABEL, BadLines

WD, WDT = "http://www.wikidata.org/entity/", "http://www.wikidata.org/prop/direct/"


def build_entity(key, label, birthplace=None):
    data = {"type": "wikibase-entityid", "value": {"id": birthplace}}
    claims = {"P19": [{"mainsnak": {"datavalue": data}}]} if birthplace else []
    labels = {"en": {"language": "en", "value": label}}
    return {"type": "item", "id": key, "labels": labels, "claims": claims}


def build_response(*entities):
    return {"entities": {entity["id"]: entity for entity in entities}, "success": 1}


ENTITIES = [build_entity("Q101", "Ada Voss", "Q102"), build_entity("Q102", "Tromsø")]
RESPONSES = [build_response(entity) for entity in ENTITIES]
LAYOUTS = {
    "response": json.dumps(build_response(*ENTITIES), separators=(",", ":")),
    "indented response": json.dumps(build_response(*ENTITIES), indent=4, sort_keys=True),
    "warnings first": json.dumps({"warnings": {}} | build_response(*ENTITIES), indent="\t"),
    "response per line": "\n".join(map(json.dumps, RESPONSES)),
    "appended responses": "".join(map(json.dumps, RESPONSES)),
    "indented responses": "\n".join(json.dumps(response, indent=2) for response in RESPONSES),
    "array of responses": json.dumps(RESPONSES),
    "one-line array": json.dumps(ENTITIES),
    "indented array": "\ufeff" + json.dumps(ENTITIES, indent=2).replace("\n", "\r\n"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_triples(write, layout):
    path = write("kb.json", LAYOUTS[layout])
    (batch,) = read_triples(KbFile(path, bad_lines=BadLines(strict=True)), select_reader(path))
    assert [(row["s"], row["p"], row["o"]) for row in batch.to_pylist()] == [
        (WD + "Q101", LABEL, "Ada Voss"),
        (WD + "Q101", WDT + "P19", WD + "Q102"),
        (WD + "Q102", LABEL, "Tromsø"),
    ]


@pytest.mark.parametrize("fields", [{"redirects": {"from": "Q100", "to": "Q102"}}, {}])
def test_redirect_resolves_to_its_target(write, read_kb, fields):
    entities = {"Q101": build_entity("Q101", "Ada Voss", "Q100"), "Q100": ENTITIES[1] | fields}
    kb = read_kb(write("kb.json", json.dumps({"entities": entities})))
    assert kb.facts == {(WD + "Q101", WDT + "P19", WD + "Q102")}


def test_missing_and_malformed_entities_are_counted(write):
    invalid_entities = [
        {"id": "Q7", "missing": ""},
        build_entity("Q8", "\ud800"),
        build_entity("Q9", 5),
    ]
    summary = relmine.kb(write("kb.json", json.dumps(build_response(*ENTITIES, *invalid_entities))))
    assert (summary.facts, summary.skipped) == (1, 3)
    assert "Q7 as missing" in summary.bad_lines[0]


def test_truncated_response_is_an_error_with_its_line(write):
    lines = LAYOUTS["indented response"].splitlines()
    with pytest.raises(RelmineError, match=r"kb.json:20: not valid JSON"):
        relmine.kb(write("kb.json", "\n".join(lines[:20])))


def test_truncated_first_line_of_a_dump_is_skipped(write):
    lines = [json.dumps(entity) + "," for entity in ENTITIES]
    summary = relmine.kb(write("kb.json", "\n".join(["[", lines[0][:40], *lines, "]"])))
    assert (summary.facts, summary.skipped) == (1, 1)
