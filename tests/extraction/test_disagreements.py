"""The review of a run whose teacher has planted answers that contradict the model and the KB."""

import csv
import shutil
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from fastapi.testclient import TestClient
from reviews import add_annotations, annotate_pending, copy_saved_run
from world import generate_facts, write_jsonl

import relmine
from relmine.annotation.queues import fetch_unbiased_decisions, open_current_batch
from relmine.annotation.store import AnnotationStore
from relmine.data.label_matrix import SourceVotes
from relmine.data.progress import SILENT
from relmine.data.settings.extract import ExtractSettings
from relmine.extraction.review_batches import add_prediction_batch
from relmine.models.directory import compute_fingerprint
from relmine.training.human_labels import add_human_labels
from relmine.weak_supervision.active_learning.teacher_labels import (
    TEACHER_SOURCE,
    CellLabels,
    TeacherLabels,
    TeacherSummary,
)
from relmine.weak_supervision.aggregation import build_training_set
from relmine.weak_supervision.vote_store import VOTED_SPLITS, VoteRecord, VoteStore
from relmine.web.served_model import ServedModel
from relmine.web.server import create_app

RELATIONS = ["born_in", "works_in"]
TEACHER_ASSERTS, TEACHER_DENIES = "model: no, teacher: yes", "model: yes, teacher: no, KB: yes"


def save_teacher_answers(run, instances, answers):
    """Save `answers` on the first relation of the training `instances`."""
    order = np.argsort(instances)
    answers, store, version = np.float32(answers)[order], VoteStore(run), "0" * 24
    columns = np.zeros(len(order), np.int64)
    cells = CellLabels(instances[order], columns, *[answers] * 3, 0 * answers, 0 * answers + 1)
    no_cells = CellLabels(*(values[:0] for values in vars(cells).values()))
    store.save_votes(version, dict.fromkeys(VOTED_SPLITS, SourceVotes.from_rows([])))
    store.save_teacher_labels(version, TeacherLabels(TeacherSummary("t", 0, []), cells, no_cells))
    store.save_record(VoteRecord({TEACHER_SOURCE: version}, without=["negation"]))


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The teacher confirms the last sentence of an NA bag, and denies every one of a KB fact."""
    run = copy_saved_run(tmp_path_factory.mktemp("disagreements") / "run")
    bags = run.bags("train")
    na_bag = np.flatnonzero(~bags.is_positive & (bags.sizes > 1))[0]
    kb_bag = np.flatnonzero(bags.build_targets(RELATIONS)[:, 0] & (bags.sizes > 1))[0]
    instances = np.flatnonzero(np.isin(bags.bag, [na_bag, kb_bag]))
    confirmed = np.flatnonzero(bags.bag == na_bag)[-1:]
    save_teacher_answers(run, instances, np.where(instances == confirmed, 0.9, 0.1))
    add_prediction_batch(run, None, None, SILENT)
    (confirmed_text,) = bags.get_instance_texts(confirmed)
    return SimpleNamespace(run=run, bags=[na_bag, kb_bag], confirmed_text=confirmed_text)


@pytest.fixture
def run(planted, tmp_path):
    return relmine.Run(shutil.copytree(planted.run.path, tmp_path / "run"))


@pytest.fixture
def view(run):
    return open_current_batch(AnnotationStore(run.path))


@pytest.fixture
def disputed(view):
    """The key and the fact of each disagreement."""
    pending = view.fetch_pending("informative", 1000)
    return {view.fetch_disagreement(key, "informative"): (key, fact) for key, fact in pending}


def read_rows(sheet):
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_disagreements_lead_their_relation(view):
    pending = replace(view, relation="born_in").fetch_pending("informative", 1000)
    descriptions = [view.fetch_disagreement(key, "informative") for key, _ in pending]
    assert {TEACHER_ASSERTS, TEACHER_DENIES, ""} <= set(descriptions)
    assert descriptions == sorted(descriptions, key=lambda description: not description)


def test_fact_that_the_model_rejects_is_not_its_output(planted, run, view, disputed):
    key, fact = disputed[TEACHER_ASSERTS]
    assert (fact.model, fact.evidence[0].text) == (None, planted.confirmed_text)
    assert fact.score < 0.2
    assert view.batch.model == compute_fingerprint(run.model)
    assert key not in dict(view.fetch_pending("sample", 1000))
    add_annotations(view.store, [key], "accept")
    assert view.estimate_precision() is None


def test_annotations_override_the_teachers_bag_and_instance_labels(planted, run, view, disputed):
    before, bags = build_training_set(run, SILENT), np.array(planted.bags)
    assert before.get_targets(RELATIONS, bags)[:, 0] == pytest.approx([0.9, np.nan], nan_ok=True)
    assert set(before.bags.bag[before.instance_labels.row]) == set(bags)
    add_annotations(view.store, [disputed[TEACHER_ASSERTS][0]], "reject")
    after, _ = add_human_labels(run, before, (), SILENT)
    assert set(after.bags.bag[after.instance_labels.row]) == {bags[1]}
    add_annotations(view.store, [disputed[TEACHER_DENIES][0]], "accept")
    after, _ = add_human_labels(run, before, (), SILENT)
    assert after.get_targets(RELATIONS, bags)[:, 0].tolist() == [0, 1]
    assert after.get_label_weights(RELATIONS, bags)[:, 0].tolist() == [2, 2]
    assert not len(after.instance_labels.row)


def test_sheet_with_disagreements_is_imported_and_replaced(run, tmp_path):
    options = {"sheet": tmp_path / "sheet.csv", "queue": "informative", "relation": "born_in"}
    sheet = relmine.review(run, **options).sheet
    assert TEACHER_ASSERTS in [row["disagreement"] for row in read_rows(sheet)]
    header, first, *rows = sheet.read_text("utf-8").splitlines(keepends=True)
    sheet.write_text("".join([header, f"no{first}", *rows]), "utf-8")
    assert relmine.review(run, verdicts=sheet, **options).rejected == 1
    assert first not in sheet.read_text("utf-8")


@pytest.fixture
def file_view(run, disputed, tmp_path):
    """A batch from a file. Its last fact has a cell that the teacher denied."""
    fact = replace(disputed[TEACHER_DENIES][1], status="new", score=0.99)
    other_text = replace(fact.evidence[0], text=f"{fact.evidence[0].text} Indeed.")
    unmatched = replace(fact, head=relmine.Entity(None, "Other"), evidence=(other_text,))
    facts = [*generate_facts(50, relations=["born_in"]), unmatched, fact]
    relmine.review(run, facts=write_jsonl(tmp_path / "facts.jsonl", facts))
    return open_current_batch(AnnotationStore(run.path))


def test_disputed_fact_of_a_file_leads_and_the_sample_hides_its_votes(run, file_view, tmp_path):
    rows = read_rows(relmine.review(run, sheet=tmp_path / "a.csv", queue="informative").sheet)
    assert [row["disagreement"] for row in rows] == ["model: yes, teacher: no"] + [""] * 51
    assert "disagreement" not in read_rows(relmine.review(run, sheet=tmp_path / "a.csv").sheet)[0]
    model = ServedModel(partial(relmine.Extractor.load, run, workers=1))
    app = create_app(
        model, run, "t", is_api_open=True, add_predictions=False, settings=ExtractSettings()
    )
    client = TestClient(app, "http://127.0.0.1:8000", headers={"authorization": "Bearer t"})
    assert "(model: yes, teacher: no)" in client.get("/?queue=informative").text
    assert "teacher: no" not in client.get(f"/?queue=sample&show={rows[0]['key']}").text


def test_only_the_sample_of_a_disputed_batch_is_unbiased(file_view):
    unsampled_key, _ = file_view.fetch_pending("sample", 1000)[-1]
    add_annotations(file_view.store, [unsampled_key], "reject")
    assert fetch_unbiased_decisions(file_view.store) == []
    sampled = annotate_pending(file_view, "sample", 5, lambda _: True)
    assert [decision.fact for decision in fetch_unbiased_decisions(file_view.store)] == sampled


def test_damaged_teacher_labels_do_not_block_a_review(run, tmp_path, progress):
    next(run.votes.glob("*-cells.parquet")).write_bytes(b"damaged")
    facts = write_jsonl(tmp_path / "facts.jsonl", generate_facts(3))
    assert relmine.review(run, facts=facts, sheet=tmp_path / "a.csv", progress=progress).sheet_facts
    assert "ignores the teacher" in progress.notes[0]
