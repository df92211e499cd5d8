"""The reader and the scorer of raw-text gold files, and `evaluate` on such a file."""

import json

import pytest
from typer.testing import CliRunner
from world import CUES, NOISE

import relmine
from relmine import RelmineError
from relmine.cli.app import app
from relmine.data.records import Entity, Evidence, Fact
from relmine.data.relations import Relation
from relmine.evaluation.raw_text_evaluator import RawTextScores, RawTextTestSet
from relmine.evaluation.raw_text_file import (
    find_symmetric_relations,
    is_raw_text_file,
    read_raw_text_file,
    report_shifted_offsets,
)
from relmine.evaluation.raw_text_matching import list_predictions


def find_span(text, words):
    return text.index(words), text.index(words) + len(words)


def build_record(text, *facts, relations=("employer",), end=None, **fields):
    """A fact is a head's words, a relation, a tail's words and, optionally, further keys."""
    rows = [
        {"relation": relation, "head": find_span(text, head), "tail": find_span(text, tail)}
        | dict(*keys)
        for head, relation, tail, *keys in facts
    ]
    passage = {"start": 0, "end": end or len(text), "relations": relations, "facts": rows}
    return {"text": text, "passages": [passage]} | fields


def build_fact(text, head, tail, score=0.9, head_name=None, relation="employer"):
    evidence = Evidence("1", text, 0, find_span(text, head), find_span(text, tail), score)
    entities = Entity(None, head_name or head), Entity(None, tail)
    return Fact(entities[0], relation, relation, entities[1], score, "new", (evidence,))


@pytest.fixture
def write_records(write):
    return lambda *records: write("gold.jsonl", "".join(json.dumps(row) + "\n" for row in records))


@pytest.fixture
def score_facts(write_records):
    def score_facts(record, *facts, symmetric=False):
        path = write_records(record | {"id": 1})
        relations = [Relation("employer", "employer", symmetric)]
        documents = read_raw_text_file(path)
        test_set = RawTextTestSet(path, documents, relations, {"employer": "employer"}, "en")
        return RawTextScores.from_predictions(test_set, list_predictions(facts))

    return score_facts


def count_outcomes(scores, threshold=0.5):
    metrics = scores.compute_metrics(threshold)
    return metrics.correct, metrics.predicted, metrics.facts


def test_overlapping_spans_match_and_direction_matters(score_facts):
    text = "Dr Mia Roth works for Tolva Inc."
    record = build_record(text, ("Mia Roth", "employer", "Tolva Inc"))
    assert count_outcomes(score_facts(record, build_fact(text, "Dr Mia", "Tolva"))) == (1, 1, 1)
    assert count_outcomes(score_facts(record, build_fact(text, "Dr ", "Tolva"))) == (0, 1, 1)
    reverse = build_fact(text, "Tolva", "Mia Roth")
    assert count_outcomes(score_facts(record, reverse)) == (0, 1, 1)
    assert count_outcomes(score_facts(record, reverse, symmetric=True)) == (1, 1, 1)


@pytest.mark.parametrize(("name", "correct"), [("Roth", 1), ("Eli of Kent", 0), ("She", 0)])
def test_pronoun_must_be_resolved_to_the_gold_name(score_facts, name, correct):
    text = "She works for Tolva."
    record = build_record(text, ("She", "employer", "Tolva", {"head_name": "Mia Roth of Ely"}))
    scores = score_facts(record, build_fact(text, "She", "Tolva", head_name=name))
    assert count_outcomes(scores) == (correct, 1, 1)


def test_mentions_of_one_fact_count_once(score_facts):
    text = "Mia Roth said that she works for Tolva."
    record = build_record(text, ("she", "employer", "Tolva"), ("Mia Roth", "employer", "Tolva"))
    facts = build_fact(text, "Mia Roth", "Tolva"), build_fact(text, "she", "Tolva", 0.8, "Mia Roth")
    assert count_outcomes(score_facts(record, *facts)) == (1, 1, 1)


def test_first_person_facts_are_ignored_but_an_acronym_is_not(score_facts):
    text = "We work for Tolva, and Mia for the US."
    record = build_record(text, ("We", "employer", "Tolva"), ("Mia", "employer", "US"))
    scores = score_facts(record, build_fact(text, "We", "Tolva", head_name="Mia"))
    assert count_outcomes(scores) == (0, 0, 1)


def test_only_annotated_passages_and_relations_are_judged(score_facts):
    text = "Mia works for Tolva. Eli works for Brix."
    record = build_record(text, ("Mia", "employer", "Tolva"), end=20)
    facts = [
        build_fact(text, "Eli", "Brix"),
        build_fact(text, "Mia", "Brix"),
        build_fact(text, "Mia", "Tolva", relation="founder"),
    ]
    assert count_outcomes(score_facts(record, *facts)) == (0, 0, 1)


def test_one_extraction_gives_the_outcomes_at_every_threshold(score_facts):
    text = "Mia and Eli, but not Jo, work for Tolva, as Kit does."
    record = build_record(text, *((name, "employer", "Tolva") for name in ("Mia", "Eli", "Kit")))
    scored_names = (("Mia", 0.9), ("Jo", 0.6), ("Eli", 0.3))
    scores = score_facts(record, *(build_fact(text, name, "Tolva", p) for name, p in scored_names))
    counts = [count_outcomes(scores, threshold) for threshold in (0.8, 0.5, 0.2)]
    assert counts == [(1, 1, 3), (1, 2, 3), (2, 3, 3)]
    assert scores.curve.max_f1 == pytest.approx(2 / 3)


def test_further_evidence_needs_its_own_score():
    evidence = [Evidence("1", "a b", 10, (0, 1), (2, 3), score) for score in (0.5, 0.9, 0.2)]
    fact = Fact(Entity(None, "a"), "r", "r", Entity(None, "b"), 0.7, "new", tuple(evidence))
    predictions = list_predictions([fact])
    assert [prediction.score for prediction in predictions] == [0.7, 0.7, 0.2]
    assert [argument.span for argument in predictions[0].pair] == [(10, 11), (12, 13)]


def test_relation_is_symmetric_if_the_file_reverses_every_fact(write_records):
    facts = [("Mia", "spouse", "Eli"), ("Eli", "spouse", "Mia"), ("Mia", "child", "Jo")]
    path = write_records(build_record("Mia, Eli, Jo", *facts, relations=["spouse", "child", "x"]))
    assert find_symmetric_relations(read_raw_text_file(path)) == {"spouse"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"id": "b"', '"id": "a"', 'an earlier document has the id "a"'),
        ('"passages"', '"parts"', "passages: Field required"),
        ('"text"', '"body"', 'no "text" string'),
        ('"end": 20', '"end": 21', "end is 21, but the text has 20 characters"),
        ("[14, 19]", "[14, 25]", r"\[14, 25\] is not a span within the passage"),
        ("[14, 19]", '["14", 19]', r"passages\.0\.facts\.0\.tail\.0: .* integer"),
        ('["employer"]', '["spouse"]', '"relations" lacks "employer"'),
        ("}]}]", "}]", "not a line of JSON"),
    ],
)
def test_bad_line_is_reported_with_its_number(write, old, new, message):
    record = build_record("Mia works for Tolva.", ("Mia", "employer", "Tolva"))
    first_line, second_line = (json.dumps(record | {"id": key}) for key in "ab")
    path = write("gold.jsonl", f"{first_line}\n\n{second_line.replace(old, new)}\n")
    with pytest.raises(RelmineError, match=rf"gold\.jsonl:3: .*{message}"):
        read_raw_text_file(path)


def test_offsets_of_an_edited_text_give_a_warning(write_records, progress):
    record = build_record("Seán works for Tolva.", ("Seán", "employer", "Tolva"), id="a")
    path = write_records(record | {"text": "Sea\u0301n works for Tolva."})
    report_shifted_offsets(path, read_raw_text_file(path), progress)
    assert "' Tolv' in document \"a\"" in progress.notes[0]


def test_row_with_the_token_passages_is_not_raw_text(write_records):
    assert not is_raw_text_file(write_records({"token": ["Two", "passages", ":"]}))


@pytest.fixture
def gold_path(trained, write_records):
    """A gold fact that the text states, one that it does not, and an unannotated statement."""
    births = [fact for fact in trained.facts if fact[1] == "born_in"][:3]
    templates = (CUES["born_in"], NOISE[0] + " <script>", CUES["born_in"])
    records = []
    for index, ((head, _, tail), template) in enumerate(zip(births, templates, strict=True)):
        facts = [(head, "Born In", tail)] * (index < 2)
        text = template.format(head, tail)
        records.append(build_record(text, *facts, relations=["Born In", "wrote"]))
    return write_records(*records)


def test_evaluate_extracts_from_raw_text(copied, gold_path, progress):
    result = relmine.evaluate(copied, gold=gold_path, progress=progress)
    details = result.raw_text
    assert (result.facts, result.correct, result.predicted, result.f1) == (2, 1, 2, 0.5)
    assert [[fact.doc for fact in facts] for facts in (details.wrong, details.missed)] == [
        ["gold.jsonl:3"],
        ["gold.jsonl:2"],
    ]
    assert details.unscored_relations == ["wrote"]
    assert any("1 relations that both have" in note for note in progress.notes)
    assert details.threshold_loss == result.max_f1 - 0.5
    saved = json.loads(result.report.with_name("metrics.json").read_text())
    assert saved["raw_text"]["wrong"][0]["head"] == details.wrong[0].head
    page = result.report.read_text("utf-8")
    assert "raw text of 3 documents" in page
    assert "<script" not in page


def test_cli_lists_the_errors(copied, gold_path):
    output = (
        CliRunner().invoke(app, ["evaluate", str(copied.path), "--gold", str(gold_path)]).output
    )
    assert "Wrong facts with the highest scores (1 of 1)" in output
    assert "Not scored, since the model lacks them: wrote." in output


def test_commands_that_need_pairs_reject_raw_text(copied, gold_path, tmp_path):
    with pytest.raises(RelmineError, match="only `relmine evaluate --gold` reads"):
        relmine.train(copied, gold=gold_path, model="mintz")
    with pytest.raises(RelmineError, match="--predictions needs labelled pairs"):
        relmine.evaluate(copied, gold=gold_path, predictions=tmp_path / "scores.csv")
