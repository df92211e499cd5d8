"""The pages and the terminal output of a run with no KB facts."""

import html
from functools import partial

import pytest
from fastapi.testclient import TestClient
from teacher_answers import MARKUP, train_run_without_facts
from typer.testing import CliRunner
from world import generate_facts, write_jsonl

import relmine
from relmine.cli.app import app
from relmine.data.settings.extract import ExtractSettings
from relmine.models.directory import compute_fingerprint
from relmine.web.served_model import ServedModel
from relmine.web.server import create_app

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return train_run_without_facts(tmp_path_factory.mktemp("no-facts"))


@pytest.fixture
def client(run):
    model = ServedModel(partial(relmine.Extractor.load, run, workers=1))
    server = create_app(
        model, run, TOKEN, is_api_open=True, add_predictions=False, settings=ExtractSettings()
    )
    return TestClient(server, "http://127.0.0.1:8000", headers={"Authorization": f"Bearer {TOKEN}"})


def test_bags_page_and_inspect_omit_the_alignment_outcomes(run, client):
    page = client.get("/bags").text
    assert "<script>[" not in page
    assert MARKUP in html.unescape(page)
    for text in (page, CliRunner().invoke(app, ["inspect", str(run.path)]).stdout):
        assert "no KB facts to align" in text
        assert "aligned" not in text


def test_annotation_puts_the_reviewed_precision_above_the_agreement(run, client, tmp_path):
    relmine.evaluate(run)
    facts = generate_facts(3, compute_fingerprint(run.model))
    relmine.review(run, facts=write_jsonl(tmp_path / "facts.jsonl", facts))
    assert "Reviewed precision:" not in client.get("/report.html").text
    key = client.get("/").text.partition('name="key" value="')[2].partition('"')[0]
    client.post("/verdicts", data={"key": key, "verdict": "accept"})
    page = client.get("/report.html").text
    assert page.index("Reviewed precision: 100") < page.index("Agreement with the teacher")
