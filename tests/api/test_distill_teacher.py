"""`distill` with a teacher, and its estimate of each round's F1."""

import json
from dataclasses import replace

import numpy as np
import pytest
from planted_teacher import FACTS, list_facts, load_training_facts, select_split
from typer.testing import CliRunner
from world import CUES, write_facts

import relmine
from relmine import RelmineError
from relmine.cli.app import app
from relmine.training import self_training

pytestmark = pytest.mark.usefixtures("few_rounds")


@pytest.fixture
def training_sets(monkeypatch):
    """The training set of each model that `distill` trains."""
    training_sets, train_model = [], self_training.train_model

    def record_training(run, training_set, *arguments):
        training_sets.append(training_set)
        return train_model(run, training_set, *arguments)

    monkeypatch.setattr(self_training, "train_model", record_training)
    return training_sets


@pytest.mark.parametrize("step", [None, 3])
def test_better_round_is_kept_and_worse_round_is_rolled_back(
    copy_aligned_run, planted_teacher, monkeypatch, step
):
    """The models of rounds 0 and 2 never predict the second relation."""
    train_model, results = self_training.train_model, []

    def train_with_defect(*arguments):
        results.append(result := train_model(*arguments))
        if len(results) != 2:
            bias = result.model.calibrator.bias - np.array([0, 30], np.float32)
            result.model.calibrator = replace(result.model.calibrator, bias=bias)
        return result

    monkeypatch.setattr(self_training, "train_model", train_with_defect)
    run = copy_aligned_run(step)
    relmine.label(run, zero_shot="planted", zero_shot_budget=200)
    question_count = len(planted_teacher.questions)
    _, better, worse = relmine.distill(run, model="mintz", rounds=4, zero_shot_budget=150).rounds
    assert (better.kept, worse.kept) == (True, False)
    assert better.gain > 0.1 > -0.1 > worse.gain
    assert better.estimated_f1 > 0.6
    assert 0 < len(planted_teacher.questions) - question_count <= 150
    saved = json.loads((run.model / "model.json").read_text())
    assert saved["blend"] == results[1].model.calibrator.to_dict()


def test_new_teacher_labels_the_run_within_the_budget(
    copy_aligned_run, planted_teacher, training_sets
):
    run = copy_aligned_run(3)
    options = ["--model=mintz", "--rounds=1", "--zero-shot=planted", "--zero-shot-budget=120"]
    result = CliRunner().invoke(app, ["distill", str(run.path), *options])
    assert "F1 gain" in result.stdout, result.output
    assert 90 < len(planted_teacher.questions) <= 120
    facts = list_facts(run, training_sets[-1])
    assert len(facts & set(FACTS)) > max(0.9 * len(facts), 1.5 * run.funnel["train_facts"])


def test_rounds_keep_the_labels_of_annotators_and_gold_files(
    copy_aligned_run, planted_teacher, training_sets, tmp_path, write
):
    """Annotators accept facts whose sentences the teacher rejects, and a gold file adds bags."""
    run = copy_aligned_run()
    accepted = sorted(select_split(run, FACTS, "train"))[:40]
    texts = {CUES[relation].format(head, tail) for head, relation, tail in accepted}
    answer = planted_teacher.answer
    planted_teacher.answer = lambda question: -5 if question.text in texts else answer(question)
    labels = write_facts(tmp_path / "labels.csv", [("head", "relation", "tail"), *accepted])
    relmine.label(run, labels=labels, zero_shot="planted", zero_shot_budget=40)
    gold = write("gold.tsv", "Ada\tYork\tAda\tYork\tborn_in\tAda was born in York.")
    relmine.train(run, model="mintz", gold=gold)
    initial_facts = load_training_facts(run)
    relmine.distill(run, rounds=1, zero_shot_budget=500)
    (training_set,) = training_sets
    assert len(initial_facts & set(accepted)) > 20
    assert initial_facts & set(accepted) <= list_facts(run, training_set)
    assert (training_set.is_clean.sum(), training_set.bags.is_positive[-1]) == (1, True)


def test_rounds_without_a_teacher_ask_nothing(copy_aligned_run, planted_teacher):
    run = copy_aligned_run()
    with pytest.raises(RelmineError, match="Pass a teacher to --zero-shot"):
        relmine.distill(run, model="mintz", zero_shot="none")
    relmine.label(run, zero_shot_budget=60)
    planted_teacher.answer = None
    result = relmine.distill(run, model="mintz", zero_shot="none", rounds=1, negative_threshold=0)
    assert "questions" not in result.rounds[1].funnel
    assert 0 < result.rounds[1].estimated_f1 <= 1
