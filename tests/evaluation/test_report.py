"""The report, gold files and target precision, with a trained neural model."""

import csv
import json
import shutil

import numpy as np
import pytest
from world import CUES, NOISE

import relmine
from relmine import RelmineError
from relmine.cli.evaluations import render_evaluation
from relmine.cli.terminal import print_result
from relmine.models.calibrator import Calibrator
from relmine.training import run_scoring


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained.run, tmp_path / "run")


def build_gold_row(text, head, tail, relation):
    spans = ([text.index(name), text.index(name) + len(name)] for name in (head, tail))
    head_json, tail_json = (
        {"name": name, "pos": pos} for name, pos in zip((head, tail), spans, strict=True)
    )
    return json.dumps({"text": text, "h": head_json, "t": tail_json, "relation": relation}) + "\n"


def test_report_is_self_contained_and_includes_baseline(trained):
    result, page = trained.result, trained.result.report.read_text("utf-8")
    assert "understates the truth" in page
    assert 'class="attended"' in page
    assert page.count('src="data:image/png') == page.count("src=") == 2
    with result.plot.with_suffix(".csv").open() as file:
        assert {line["model"] for line in csv.DictReader(file)} == {result.model, "mintz"}
    low, high = result.per_relation["born_in"].intervals["f1"]
    assert low < result.per_relation["born_in"].f1 <= high


def test_coverage_scales_the_ranking_but_not_the_predictions(run, tmp_path, monkeypatch, capsys):
    def evaluate_with_coverage(*coverage):
        values, ones = np.float32(coverage), np.ones(2, np.float32)
        calibrator = Calibrator({}, ones, values, kb_curve=np.stack([ones, np.log(values)]))
        monkeypatch.setattr(run_scoring, "_load_label_calibrator", lambda *_: calibrator)
        result = relmine.evaluate(run, predictions=tmp_path / "p.csv")
        with (tmp_path / "p.csv").open() as file:
            scores = np.array([float(row["score"]) for row in csv.DictReader(file)])
        return result, scores.reshape(-1, 2)

    complete, scores = evaluate_with_coverage(1, 1)
    incomplete, scaled_scores = evaluate_with_coverage(0.25, 0.5)
    scaled_odds = scores / (1 - scores) * [0.25, 0.5]
    assert scaled_scores == pytest.approx(scaled_odds / (1 + scaled_odds), abs=1e-4)
    assert (incomplete.predicted, incomplete.f1) == (complete.predicted, complete.f1)
    rows = [incomplete.per_relation[key] for key in ("born_in", "works_in")]
    assert [row.coverage for row in rows] == [0.25, 0.5]
    predicted_scores = scores[scores >= [row.threshold for row in rows]]
    assert len(predicted_scores) == complete.predicted
    assert incomplete.estimated_precision == pytest.approx(predicted_scores.mean(), abs=1e-5)
    assert complete.estimated_precision is None
    assert "Estimated true precision" in incomplete.report.read_text("utf-8")
    print_result(incomplete, render_evaluation, as_json=False)
    assert "estimated true precision" in capsys.readouterr().out


def test_name_probes_show_reliance_on_context(trained):
    names = trained.result.names
    assert names["masked"].auc > 0.9 > 0.6 > names["alone"].auc


def test_gold_scores_shared_relations_and_escapes_html(run, write, tmp_path, progress):
    rows = [
        build_gold_row(
            CUES["born_in"].format("Kakakaka", "Lolololo"), "Kakakaka", "Lolololo", "Born In"
        ),
        build_gold_row(NOISE[0].format("Mimi", "Nunu") + " <script>", "Mimi", "Nunu", "Born In"),
        build_gold_row(NOISE[1].format("Pepe", "Rara"), "Pepe", "Rara", "wrote"),
    ]
    gold_path, predictions_path = write("gold.jsonl", "".join(rows)), tmp_path / "p.csv"
    result = relmine.evaluate(run, gold=gold_path, predictions=predictions_path, progress=progress)
    assert (result.facts, result.bags, result.correct, result.predicted) == (2, 3, 1, 1)
    assert list(result.per_relation) == ["Born In"]
    assert result.unseen["both_entities"].facts == 2
    assert predictions_path.read_text().splitlines()[1].startswith("Kakakaka,Born In,Lolololo,")
    page = result.report.read_text("utf-8")
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    with pytest.raises(RelmineError, match="none of the model's relations"):
        relmine.evaluate(run, gold=write("other.jsonl", rows[2]))


def test_docred_gold_has_a_bag_for_each_pair_that_shares_a_sentence(run, write, tmp_path):
    def build_entity(name, *positions):
        return [
            {"name": name, "sent_id": sentence, "pos": [token, token + 1], "type": "X"}
            for sentence, token in positions
        ]

    document = {
        "title": "T",
        "sents": [["Kaka", "works", "in", "Lolo", "."], ["Mimi", "."]],
        "vertexSet": [
            build_entity("Kaka", (0, 0)),
            build_entity("Lolo", (0, 3)),
            build_entity("Mimi", (1, 0)),
        ],
        "labels": [{"h": 0, "t": 1, "r": "works_in"}, {"h": 2, "t": 1, "r": "works_in"}],
    }
    predictions_path = tmp_path / "p.csv"
    result = relmine.evaluate(
        run, gold=write("g.json", json.dumps([document])), predictions=predictions_path
    )
    assert (result.bags, result.facts, result.heldout_facts, result.f1) == (2, 1, 2, 1)
    assert predictions_path.read_text().splitlines()[1].startswith("T#0,works_in,T#1,")


def test_target_precision_replaces_thresholds(run):
    path = run / "model" / "model.json"
    points = {"dev_points": [[0.5, 60, 59], [1e-9, 200, 100]]}
    path.write_text(json.dumps(json.loads(path.read_text()) | points))
    lenient, strict = (relmine.evaluate(run, precision=precision) for precision in (0.5, 0.9))
    assert {row.threshold for row in strict.per_relation.values()} == {0.5}
    assert lenient.predicted > strict.predicted
