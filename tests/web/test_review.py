"""The review page over HTTP, with a client for each reviewer."""

import html
import json
import re
import shutil
from functools import partial

import pytest
from fastapi.testclient import TestClient
from reviews import copy_saved_run
from world import generate_facts, write_jsonl

import relmine
from relmine.annotation import leases
from relmine.annotation.store import AnnotationStore
from relmine.data.settings.extract import ExtractSettings
from relmine.extraction import review_batches
from relmine.models.directory import compute_fingerprint
from relmine.web.served_model import ServedModel
from relmine.web.server import create_app

TOKEN, BASE_URL = "0123456789abcdef", "http://127.0.0.1:8000"


class Reviewer:
    def __init__(self, app):
        self.client = TestClient(app, BASE_URL)
        self.open_page(f"/?token={TOKEN}")

    def open_page(self, url):
        self.page = self.client.get(url).text

    @property
    def key(self):
        return re.search(r'name="key" value="(\w*)"', self.page)[1]

    def submit_form(self, path, **fields):
        action, form = re.search(rf'(?s)action="({path}[^"]*)"(.*?)</form>', self.page).groups()
        fields = dict(re.findall(r'name="(\w+)" value="(\w*)"', form)) | fields
        self.page = self.client.post(html.unescape(action), data=fields).text

    def submit_answer(self, answer):
        self.submit_form("/verdicts", verdict=answer)

    def undo_annotation(self):
        self.submit_form("/undo")


@pytest.fixture
def run(tmp_path):
    run = copy_saved_run(tmp_path / "run")
    relmine.review(run, facts=write_jsonl(tmp_path / "facts.jsonl", generate_facts(6)))
    return run


@pytest.fixture
def app(run):
    model = ServedModel(partial(relmine.Extractor.load, run, workers=1))
    return create_app(
        model, run, TOKEN, is_api_open=True, add_predictions=False, settings=ExtractSettings()
    )


def get_answers(run):
    annotations = AnnotationStore(run.path).fetch_effective_annotations("accept", "reject", "skip")
    return {annotation.key: annotation.answer for annotation in annotations}


def test_reviewers_get_different_facts_and_cannot_undo_each_other(app, run):
    ada, ben = Reviewer(app), Reviewer(app)
    expected = {ada.key: "accept"}
    ada.submit_answer("accept")
    ben.open_page("/")
    assert len({*expected, ada.key, ben.key}) == 3
    ben.submit_answer("skip")
    ben.undo_annotation()
    assert re.search('name="number"[^>]* disabled', ben.page)
    ben.submit_form("/undo", key=next(iter(expected)), number="1")
    assert get_answers(run) == expected


def test_last_facts_are_leased_until_the_timeout(app, monkeypatch):
    keys = {Reviewer(app).key for _ in range(5)}
    monkeypatch.setattr(leases, "TIMEOUT_SECONDS", 0)
    assert Reviewer(app).key not in keys
    monkeypatch.undo()
    assert Reviewer(app).key not in {*keys, ""}
    assert "Other reviewers have the remaining facts" in Reviewer(app).page


@pytest.mark.parametrize("answer", ["skip", "reject"])
def test_outdated_page_does_not_replace_another_reviewers_decision(app, run, answer):
    ada, ben = Reviewer(app), Reviewer(app)
    ben.open_page(f"/?show={(key := ada.key)}")
    ada.submit_answer("accept")
    ben.submit_answer(answer)
    assert get_answers(run) == {key: "accept"}
    if answer == "reject":
        assert "Another reviewer already accepted" in ben.page
        ben.submit_answer(answer)
        assert get_answers(run) == {key: "reject"}
    ben.undo_annotation()
    assert get_answers(run) == {key: "accept"}


def test_undo_keeps_the_same_decision_of_another_reviewer(app, run):
    ada, ben = Reviewer(app), Reviewer(app)
    ben.open_page(f"/?show={(key := ada.key)}")
    ada.submit_answer("reject")
    ben.submit_answer("reject")
    ada.undo_annotation()
    assert get_answers(run) == {key: "reject"}


def test_duplicate_post_needs_one_undo(app, run):
    ada = Reviewer(app)
    first_page = ada.page
    for _ in range(2):
        ada.page = first_page
        ada.submit_answer("accept")
    ada.undo_annotation()
    assert get_answers(run) == {}


def test_repeated_skip_advances_the_skipped_queue(app):
    ada, keys = Reviewer(app), []
    for _ in range(2):
        keys.append(ada.key)
        ada.submit_answer("skip")
    ada.open_page("/?queue=skipped")
    for key in keys * 2:
        assert ada.key == key
        ada.submit_answer("skip")


def test_only_the_api_is_open_without_the_token(app, run):
    client = TestClient(app, BASE_URL)
    for path in ("/", "/try", "/report", "/report.html", "/bags", "/accepted.csv", "/extract/../"):
        assert client.get(path).status_code == 401
    form = {"key": Reviewer(app).key, "verdict": "accept", "number": "1", "text": "a"}
    for path in ("/verdicts", "/undo", "/try"):
        assert client.post(path, data=form).status_code == 401
    assert get_answers(run) == {}
    assert client.post("/extract", json={"texts": ["Vosipe works in Kazenu."]}).json()["facts"]
    assert [client.get(path).status_code for path in ("/health", "/openapi.json")] == [200, 200]


def test_server_reloads_a_replaced_model(app, run):
    def get_served_fingerprint():
        response = TestClient(app, BASE_URL).post("/extract", json={"texts": [text]})
        return response.json()["facts"][0]["model"]

    text = "Vosipe works in Kazenu."
    first = get_served_fingerprint()
    shutil.rmtree(run.model)
    assert get_served_fingerprint() == first
    shutil.copytree(run.models / "mintz", run.model)
    assert get_served_fingerprint() == compute_fingerprint(run.model) != first


def test_report_of_another_model_is_not_shown(app, run):
    (run.evaluation / "report.html").write_text("The report")
    client = Reviewer(app).client
    shutil.copytree(run.model, run.models / "other")
    for name, is_shown in (("mintz-votes", True), ("other", False)):
        (run.evaluation / "metrics.json").write_text(json.dumps({"model": name}))
        assert (client.get("/report.html").text == "The report") == is_shown


def test_device_reaches_the_predictions_of_the_page_and_of_a_sheet(run, tmp_path, monkeypatch):
    devices = []

    def record_device(*_, device):
        devices.append(device)
        raise relmine.RelmineError("No predictions.")

    monkeypatch.setattr(review_batches, "predict_queue_items", record_device)
    model = ServedModel(partial(relmine.Extractor.load, run, workers=1))
    settings = ExtractSettings(device="cuda:1")
    app = create_app(model, run, TOKEN, is_api_open=True, add_predictions=True, settings=settings)
    Reviewer(app).open_page("/?prepare=")
    with pytest.raises(relmine.RelmineError, match="No predictions"):
        relmine.review(run, sheet=tmp_path / "sheet.csv", device="mps")
    assert devices == ["cuda:1", "mps"]
