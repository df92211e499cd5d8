"""Every format version that has been released opens, from a small example in tests/saved."""

import json
import shutil
from pathlib import Path

import pytest
from saved.make import CURRENT

import relmine

SAVED_DIRECTORY = Path(__file__).parent.parent / "saved"


@pytest.fixture(params=sorted(path.name for path in SAVED_DIRECTORY.glob("run-*")))
def saved_run(request, tmp_path):
    return relmine.Run(shutil.copytree(SAVED_DIRECTORY / request.param, tmp_path / "run"))


def test_current_format_versions_have_a_saved_example():
    assert (SAVED_DIRECTORY / CURRENT).is_dir()


def test_saved_run_is_inspected_evaluated_and_trained(saved_run, encoder):
    recorded = json.loads((saved_run.evaluation / "metrics.json").read_text())
    assert relmine.inspect(saved_run).losses[-1].facts == saved_run.funnel["matched_facts"]
    result = relmine.evaluate(saved_run)
    assert (result.facts, result.bags) == (recorded["facts"], recorded["bags"])
    assert result.auc == pytest.approx(recorded["auc"], abs=0.02)
    assert relmine.train(saved_run, encoder=encoder, minutes=0.001).funnel["steps"] > 0


def test_saved_model_extracts_its_recorded_facts(saved_run):
    recorded = [
        json.loads(line) for line in (saved_run.path / "facts.jsonl").read_text().splitlines()
    ]
    facts = relmine.extract(saved_run.model, text=saved_run.path / "new.txt")
    scores = {(f.head.id, f.relation, f.tail.id, f.status): f.score for f in facts}
    expected = {
        (f["head"]["id"], f["relation"], f["tail"]["id"], f["status"]): f["score"] for f in recorded
    }
    assert expected
    assert scores == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("name", sorted(path.name for path in SAVED_DIRECTORY.glob("*-review-*")))
def test_saved_votes_and_annotations_load_completely(name, tmp_path):
    run = shutil.copytree(SAVED_DIRECTORY / name, tmp_path / "run")
    assert {source.name for source in relmine.label(run).sources if source.votes} >= {"birth", "kb"}
    result = relmine.review(run, out=tmp_path / "accepted.jsonl")
    assert (result.accepted, result.rejected, result.reviewed.accepted) == (1, 1, 1)
    assert json.loads((tmp_path / "accepted.jsonl").read_text())["relation"] == "works_in"


@pytest.mark.parametrize("file_name", ["manifest.json", "model/model.json"])
def test_newer_format_version_is_rejected(saved_run, file_name):
    path = saved_run.path / file_name
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(relmine.RelmineError, match=r"format 99.*Upgrade relmine"):
        relmine.evaluate(saved_run)
