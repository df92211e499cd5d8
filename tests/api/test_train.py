import csv
import shutil

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from world import make_world

import relmine
from relmine import RelmineError


def read_weights(run):
    return (run.model / "weights.safetensors").read_bytes()


def test_planted_cues_are_learned(trained):
    assert trained.result.auc > 0.95
    assert trained.result.f1 > 0.9
    assert trained.result.plot.read_bytes().startswith(b"\x89PNG")


def test_cue_is_learned_from_98_percent_na(align, encoder):
    run = align(*make_world(people=400, noise_pairs=16000), relations="born_in")
    assert run.funnel["train_facts"] < 0.02 * run.funnel["train_bags"]
    relmine.train(run, encoder=encoder)
    assert relmine.evaluate(run).f1 > 0.9


def test_seed_determines_the_weights(trained, encoder, tmp_path, progress):
    run = relmine.Run(shutil.copytree(trained.run, tmp_path / "run"))
    relmine.train(run, encoder=encoder, progress=progress)
    assert read_weights(run) == read_weights(trained.run)
    assert any("dev AUC" in detail for detail in progress.details)
    assert not run.evaluation.exists()
    relmine.train(run, encoder=encoder, seed=1)
    assert read_weights(run) != read_weights(trained.run)
    archived = run.models / f"attention-{encoder.name}" / "weights.safetensors"
    assert archived.read_bytes() == read_weights(trained.run)


def test_model_learns_in_fp32(trained, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)
    run = shutil.copytree(trained.run, tmp_path / "run")
    relmine.train(run, encoder=encoder)
    assert relmine.evaluate(run).auc > 0.95


def test_minutes_replace_the_planned_steps(trained, encoder, tmp_path):
    run = shutil.copytree(trained.run, tmp_path / "run")
    assert 0 < relmine.train(run, encoder=encoder, minutes=1e-5).funnel["steps"] < 5
    with pytest.raises(RelmineError, match="--minutes: Input should be greater than 0, not 0"):
        relmine.train(run, encoder=encoder, minutes=0)


def test_predictions_reproduce_the_auc(trained, tmp_path):
    run = shutil.copytree(trained.run, tmp_path / "run")
    result = relmine.evaluate(run, predictions=tmp_path / "p.csv")
    with (tmp_path / "p.csv").open() as file:
        rows = list(csv.DictReader(file))
    gold = [(row["head"], row["relation"], row["tail"]) in trained.facts for row in rows]
    scores = np.array([row["score"] for row in rows], float)
    assert len(rows) == 2 * result.bags
    assert average_precision_score(gold, scores) == pytest.approx(result.auc)
    assert result.auc == trained.result.auc


def test_evaluate_rejects_a_model_that_was_trained_on_other_bags(trained, tmp_path):
    run = shutil.copytree(trained.run, tmp_path / "run")
    relmine.align(kb=trained.kb, text=trained.text, out=run, seed=1)
    with pytest.raises(RelmineError, match="trained on other bags"):
        relmine.evaluate(run)
    assert read_weights(relmine.Run(run)) == read_weights(trained.run)
