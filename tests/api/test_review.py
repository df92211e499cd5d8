import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient
from reviews import annotate_pending
from world import generate_facts, get_rows_with_ids, make_world, write_jsonl

import relmine
from relmine import Entity, RelmineError
from relmine.annotation.batches import list_batches
from relmine.annotation.queues import open_current_batch
from relmine.annotation.store import AnnotationStore
from relmine.data.progress import SILENT
from relmine.data.settings.extract import ExtractSettings
from relmine.training.human_labels import add_human_labels
from relmine.weak_supervision.aggregation import build_training_set
from relmine.web.served_model import ServedModel
from relmine.web.server import create_app


def fill_in_sheet(sheet, get_answer, encoding="utf-8", separator=","):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    with sheet.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(row | {"verdict": get_answer(row)} for row in rows)
    return rows


def annotate_all(run, facts, is_correct, tmp_path):
    relmine.review(run, facts=write_jsonl(tmp_path / "annotated.jsonl", facts))
    view = open_current_batch(AnnotationStore(run.path))
    annotate_pending(view, "informative", 10_000, is_correct)


def test_sheet_round_trip(copied, tmp_path, read_kb):
    facts = [
        replace(fact, tail=Entity(None, f"=Zoë{fact.tail.name}")) for fact in generate_facts(40)
    ]
    sheet, out = tmp_path / "sheet.csv", tmp_path / "accepted.ttl"
    relmine.review(copied, facts=write_jsonl(tmp_path / "f.jsonl", facts), sheet=sheet, size=40)
    rows = fill_in_sheet(
        sheet, lambda row: "Yes" if row["relation"] == "born_in" else " N", "cp1252", ";"
    )
    assert all(row["tail"].startswith("'=") and "] met {" in row["evidence"] for row in rows)
    for _ in range(2):
        result = relmine.review(copied, verdicts=sheet, out=out)
        assert (result.accepted, result.rejected, result.reviewed.interval) == (20, 20, (0.5, 0.5))
    assert AnnotationStore(copied.path).fetch_last_annotation("sheet:sheet.csv").number == 40
    assert [relation for _, relation, _ in read_kb(out).facts] == ["born_in"] * 20
    with pytest.raises(RelmineError, match="--overwrite"):
        relmine.review(copied, out=tmp_path / "f.jsonl")


@pytest.mark.parametrize(
    ("row", "message"), [("maybe,,,,,,,f1", 'not "maybe"'), ("no,,,,,,,f1", 'the key "f1"')]
)
def test_invalid_sheet_row_reports_its_line_and_rolls_back(copied, tmp_path, row, message):
    sheet = tmp_path / "sheet.csv"
    relmine.review(copied, facts=write_jsonl(tmp_path / "f.jsonl", generate_facts(3)), sheet=sheet)
    fill_in_sheet(sheet, lambda row: "yes")
    sheet.write_text(sheet.read_text() + row)
    with pytest.raises(RelmineError, match=f"sheet.csv:5: .*{message}"):
        relmine.review(copied, verdicts=sheet)
    assert relmine.review(copied).accepted == 0


def test_annotation_stores_the_evidence_of_its_sheet(copied, tmp_path):
    (shown,), sheet = generate_facts(1), tmp_path / "sheet.csv"
    later = replace(shown, evidence=(replace(shown.evidence[0], doc="later"),))
    relmine.review(copied, facts=write_jsonl(tmp_path / "a.jsonl", [shown]), sheet=sheet)
    relmine.review(copied, facts=write_jsonl(tmp_path / "b.jsonl", [later]))
    fill_in_sheet(sheet, lambda row: "no")
    relmine.review(copied, verdicts=sheet)
    assert AnnotationStore(copied.path).fetch_last_annotation("sheet:sheet.csv").fact == shown


def test_rejected_fact_causes_no_conflict_status(copied, extractor, names, tmp_path):
    texts = [f"Zezezeze was born in {town}." for town in names[1:]]
    best, conflicting = extractor.extract(texts)
    annotate_all(copied, [best], lambda _: False, tmp_path)
    assert relmine.extract(copied, documents=texts) == [replace(conflicting, status="new")]


def test_page_keeps_filters_and_skips_predictions_of_a_stale_model(
    copied, extractor, align, tmp_path
):
    app = create_app(
        ServedModel(lambda: extractor),
        copied,
        "t",
        is_api_open=True,
        add_predictions=True,
        settings=ExtractSettings(),
    )
    client = TestClient(app, "http://127.0.0.1:8000", headers={"authorization": "Bearer t"})
    assert "url=/?queue=skipped&" in client.get("/?queue=skipped").text
    relmine.review(copied, facts=write_jsonl(tmp_path / "f.jsonl", generate_facts(3)))
    align(*make_world(seed=1), out=copied.path)
    assert 'id="fact"' in client.get("/").text


def test_invalid_fact_reports_its_line_and_rolls_back(copied, tmp_path):
    path = write_jsonl(tmp_path / "f.jsonl", generate_facts(2))
    path.write_text(path.read_text() + '{"text": "Ada"}\n')
    with pytest.raises(RelmineError, match=r"f.jsonl:3: not a fact \(head"):
        relmine.review(copied, facts=path)
    assert list_batches(AnnotationStore(copied.path)) == []


def test_report_shows_reviewed_precision_of_the_evaluated_model_only(copied, extractor, tmp_path):
    annotate_all(copied, generate_facts(10, "another"), lambda _: False, tmp_path)
    assert relmine.evaluate(copied).reviewed == []
    facts = list(generate_facts(20, extractor.fingerprint))[10:]
    annotate_all(copied, facts, lambda fact: fact.score > 0.6, tmp_path)
    result = relmine.evaluate(copied)
    assert [estimate.precision for estimate in result.reviewed] == [0.8]
    assert "Reviewed precision: 80" in result.report.read_text("utf-8")


def test_annotations_train_the_model_and_persist_after_realignment(
    copied, trained, encoder, extractor, tmp_path
):
    """Accepted facts whose evidence has "has seen" make that phrase a cue for works_in."""
    towns = sorted({town for _, _, town in trained.facts})
    texts = [
        f"{head} works in {towns[index % 40]}." for index, (head, _, _) in enumerate(trained.facts)
    ]
    new_facts = [fact for fact in extractor.extract(texts) if fact.status == "new"]
    paraphrased_facts = []
    for fact in new_facts[1:]:
        evidence = fact.evidence[0]
        text = evidence.text.replace("works in", "has seen")
        paraphrased_facts.append(replace(fact, evidence=(replace(evidence, text=text),)))
    rejected_fact, probe = new_facts[0], "{0} has seen {2}.".format(*trained.facts[1])
    annotate_all(
        copied, [rejected_fact, *paraphrased_facts], lambda fact: fact != rejected_fact, tmp_path
    )
    assert extractor.extract(rejected_fact.evidence[0].text)
    assert not relmine.extract(copied, documents=[rejected_fact.evidence[0].text, probe])

    relmine.align(kb=trained.kb, text=trained.text, out=copied)
    relmine.train(copied, encoder=encoder)
    assert [fact.relation for fact in relmine.extract(copied, documents=probe)] == ["works_in"]
    assert relmine.evaluate(copied).reviewed == []
    model_copy = shutil.copytree(copied.model, tmp_path / "elsewhere" / "model")
    assert not relmine.extract(model_copy, documents=rejected_fact.evidence[0].text)


def test_annotation_relabels_a_training_bag_but_not_a_test_pair(copied, tmp_path, progress):
    bags = get_rows_with_ids(copied, "bags")
    unlabeled_bags = [
        next(bag for bag in bags if bag["split"] == split and not bag["labels"])
        for split in ("train", "test")
    ]
    facts = [
        replace(fact, head=Entity(bag["head"], bag["head"]), tail=Entity(bag["tail"], bag["tail"]))
        for fact, bag in zip(generate_facts(2), unlabeled_bags, strict=True)
    ]
    annotate_all(copied, facts, lambda _: True, tmp_path)
    before = build_training_set(copied, SILENT)
    training_set, annotation_count = add_human_labels(copied, before, (), progress)
    assert (annotation_count, progress.funnels["review"]["skipped_as_dev_or_test_pairs"]) == (1, 1)
    assert training_set.bags.is_positive.sum() == before.bags.is_positive.sum() + 2


@pytest.mark.parametrize("bag_weight", [0, 0.25, 1])
@pytest.mark.parametrize("spelling", ["id", "name", "namespace"])
def test_annotation_changes_the_weight_of_one_label_only(copied, tmp_path, bag_weight, spelling):
    bag = next(
        row
        for row in get_rows_with_ids(copied, "bags")
        if row["split"] == "train" and not row["labels"]
    )
    create_entity = {
        "id": lambda name: Entity(name, name),
        "name": lambda name: Entity(None, name.upper()),
        "namespace": lambda name: Entity(f"https://example.org/{name}", name),
    }[spelling]
    relation = "https://example.org/worksIn" if spelling == "namespace" else "works_in"
    (fact,) = generate_facts(1)
    head, tail = create_entity(bag["head"]), create_entity(bag["tail"])
    fact = replace(fact, head=head, relation=relation, tail=tail)
    annotate_all(copied, [fact], lambda _: True, tmp_path)
    before = build_training_set(copied, SILENT)
    before.weights[:] = bag_weight
    training_set, _ = add_human_labels(copied, before, (), SILENT)
    weights = training_set.get_label_weights(["born_in", "works_in"], np.arange(len(before.bags)))
    assert weights[training_set.is_clean[:-1]].tolist() == [[bag_weight, 2]]
    assert (weights != bag_weight).sum() == 1
