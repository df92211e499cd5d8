"""Types and antecedents, from the links of a document to each output format."""

import csv
import json
from dataclasses import replace

import pytest

from relmine import Antecedent, Document, Entity, Fact, Mention, RelmineError
from relmine.cli.facts import FactCollector
from relmine.cli.terminal import print_result
from relmine.execution import sorting
from relmine.extraction.fact_files import read_facts, save_facts
from relmine.kb.iris import PROVENANCE_NAMESPACE

BIOGRAPHY = "Hello. The engineer Ada Voss builds pumps.  She was born in Bergen."
ANTECEDENT = Antecedent("The engineer Ada Voss builds pumps.", 7, (13, 21))


def test_type_mask_applies_outside_the_kb_before_scoring(typed_extractor, progress, monkeypatch):
    model, scored_counts = typed_extractor._model, []
    compute_logits = model.compute_logits

    def count_instances(bags, *args):
        scored_counts.append(len(bags.bag))
        return compute_logits(bags, *args)

    monkeypatch.setattr(model, "compute_logits", count_instances)
    texts = [f"Ada Voss works in {tail}." for tail in ("Bergen", "Ben Ito", "Norva")]
    (fact,) = typed_extractor.extract(texts, progress=progress)
    assert (fact.head.type, fact.tail.name, fact.tail.type) == ("person", "Bergen", "location")
    assert (scored_counts, progress.funnels["extraction"]["pairs_of_other_types"]) == ([1], 5)
    assert typed_extractor.extract(texts[1]) == []


def test_name_with_two_types_gives_one_fact(typed_extractor):
    texts = ["Ada Voss works in Lyon.", "And then Ada Voss works in Lyon."]
    tail_types = [fact.tail.type for (fact,) in typed_extractor.extract_each(texts)]
    assert tail_types == ["location", "other"]
    (fact,) = typed_extractor.extract(texts)
    assert (fact.tail, fact.status) == (Entity(None, "Lyon"), "new")


def test_types_with_equal_masks_share_evidence(typed_extractor):
    mask = typed_extractor._model.argument_types.mention_mask
    mask.allowed[1, mask.type_names.index("other")] = True
    texts = ["Ada Voss works in Lyon.", "And then Ada Voss works in Lyon."]
    (fact,) = typed_extractor.extract(texts)
    assert {evidence.text for evidence in fact.evidence} == set(texts)


def test_provided_type_is_output_and_masks_nothing(typed_extractor):
    mentions = (Mention(0, 5, type="organization"), Mention(18, 24, type="GPE"))
    document = Document("1", "Norva was born in Bergen.", mentions=mentions)
    (fact,) = typed_extractor.extract(document)
    assert (fact.head.type, fact.tail.type) == ("organization", "GPE")


def test_mentions_have_types(typed_extractor):
    mentions = typed_extractor.mentions(BIOGRAPHY)
    assert [mention.type for mention in mentions] == ["person", "person", "location"]


def test_type_does_not_affect_entity_equality():
    assert len({Entity(None, "Lyon", "location"), Entity(None, "Lyon")}) == 1


@pytest.mark.parametrize("offset", [0, 1000])
@pytest.mark.parametrize("spills_to_disk", [False, True])
def test_pronoun_evidence_has_antecedent(typed_extractor, monkeypatch, offset, spills_to_disk):
    if spills_to_disk:
        monkeypatch.setattr(sorting, "_MAX_IN_MEMORY_BYTES", 0)
    (fact,) = typed_extractor.extract(Document("1", BIOGRAPHY, offset=offset))
    (evidence,) = fact.evidence
    assert (fact.head.name, evidence.text[slice(*evidence.head)]) == ("Ada Voss", "She")
    assert evidence.antecedents == {"head": replace(ANTECEDENT, start=7 + offset)}


def test_sentence_that_names_the_entity_has_no_antecedent(typed_extractor):
    (fact,) = typed_extractor.extract("Ada Voss said that she was born in Bergen.")
    (evidence,) = fact.evidence
    assert (evidence.text[slice(*evidence.head)], evidence.antecedents) == ("Ada Voss", {})


def test_long_antecedent_sentence_is_truncated(typed_extractor):
    text = f"Ada Voss builds {'pumps and ' * 300}valves. She was born in Bergen."
    (fact,) = typed_extractor.extract(text)
    antecedent = fact.evidence[0].head_antecedent
    assert (antecedent.name, antecedent.start) == ("Ada Voss", 0)
    assert len(antecedent.text) < 600


def test_pronoun_sentence_is_deduplicated_for_each_entity(typed_extractor):
    texts = [BIOGRAPHY, f"Welcome. {BIOGRAPHY}", BIOGRAPHY.replace("Ada Voss", "Ben Ito")]
    facts = typed_extractor.extract([text.replace("She", "He") for text in texts[2:]] + texts[:2])
    assert {fact.head.name: len(fact.evidence) for fact in facts} == {"Ada Voss": 1, "Ben Ito": 1}


def test_denial_before_a_pronoun_gives_no_fact(typed_extractor, progress):
    text = "Ada Voss denied she was born in Bergen."
    assert typed_extractor.extract(text, progress=progress) == []
    assert progress.funnels["extraction"]["denied_or_hedged_statements"] == 1


def test_every_output_has_types_and_antecedents(typed_extractor, tmp_path, capsys):
    (fact,) = typed_extractor.extract(BIOGRAPHY)
    for name in ("facts.jsonl", "facts.csv"):
        save_facts([fact], tmp_path / name, overwrite=False)
    (parsed,) = read_facts(tmp_path / "facts.jsonl")
    for loaded in (parsed, Fact.from_dict(json.loads(json.dumps(fact.as_dict())))):
        assert (loaded, loaded.head.type) == (fact, "person")
    _, row = csv.reader((tmp_path / "facts.csv").read_text("utf-8-sig").splitlines())
    assert row[10:] == ["She was born in Bergen.", "person", "location", ANTECEDENT.text, ""]
    query = f"""PREFIX r: <{PROVENANCE_NAMESPACE}> SELECT ?type ?text ?start {{
        ?fact r:headType ?type; prov:wasDerivedFrom/r:headAntecedent ?antecedent .
        ?antecedent prov:value ?text; r:nameStart ?start }}"""
    (result,) = typed_extractor.graph(BIOGRAPHY, provenance=True).query(query)
    assert [term.toPython() for term in result] == ["person", ANTECEDENT.text, 13]
    collector = FactCollector(None, as_json=False)
    collector(fact)
    print_result(collector.build_summary(), collector.render_summary, as_json=False)
    assert "engineer" in capsys.readouterr().out


def test_antecedent_span_outside_its_text_raises(typed_extractor, write):
    record = typed_extractor.extract(BIOGRAPHY)[0].as_dict()
    record["evidence"][0]["head_antecedent"]["span"] = [13, 999]
    with pytest.raises(RelmineError, match="spans are in its text"):
        list(read_facts(write("facts.jsonl", json.dumps(record))))


def test_statistics_include_the_counts_of_tagged_names(typed_extractor, progress):
    typed_extractor.extract("Ada Voss works in Lyon. Voss was born in Bergen.", progress=progress)
    expected = {
        "tagged_names": 3,
        "rejected_tagged_spans": 0,
        "untagged_repeats_of_names": 1,
        "matches_inside_tagged_names": 0,
        "rejected_chance_matches": 0,
        "short_forms": 1,
    }
    assert {name: progress.funnels["extraction"][name] for name in expected} == expected
