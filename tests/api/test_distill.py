"""Self-training: inherited settings, gold files, pseudo-labels and the uncertain sheet."""

import csv
import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner
from world import CUES, get_rows_with_ids, make_world, write_facts, write_texts

import relmine
from relmine import RelmineError
from relmine.cli.app import app
from relmine.training import self_training
from relmine.training.round_validation import Validator

FACTS, SENTENCES = make_world(people=60, noise_pairs=40)


class TrainingStartedError(Exception):
    """Its arguments are the training set and the settings."""


def format_rows(facts):
    return "\n".join(
        "\t".join([head, tail, head, tail, relation, CUES[relation].format(head, tail)])
        for head, relation, tail in facts
    )


@pytest.fixture(scope="module")
def aligned_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("distill")
    names = [(entity, "name", entity) for fact in FACTS for entity in fact[::2]]
    kb = write_facts(directory / "kb.csv", FACTS[:100] + names)
    text = write_texts(directory / "text.jsonl", SENTENCES)
    return relmine.align(kb=kb, text=text, out=directory / "run")


@pytest.fixture
def run(aligned_run, tmp_path):
    return relmine.Run(shutil.copytree(aligned_run, tmp_path / "run"))


@pytest.fixture
def capture_training(monkeypatch):
    """Return the training set and settings of the first training that `distill` starts."""

    def raise_arguments(run, training_set, settings, progress):
        raise TrainingStartedError(training_set, settings)

    def capture_training(run, **arguments):
        with pytest.raises(TrainingStartedError) as raised:
            # With these thresholds, the first round always trains.
            relmine.distill(run, positive_threshold=0, negative_threshold=0, **arguments)
        return raised.value.args

    monkeypatch.setattr(self_training, "train_model", raise_arguments)
    return capture_training


def test_rounds_keep_the_gold_files_and_settings_of_train(run, write, progress, capture_training):
    gold_path = write("gold.tsv", format_rows(FACTS[100:]))
    trained = relmine.train(run, model="mintz", gold=gold_path, seed=3)
    training_set, settings = capture_training(run, progress=progress)
    assert any(note.startswith("Starting from") for note in progress.notes)
    assert (settings.model, settings.seed) == ("mintz", 3)
    assert (
        training_set.is_clean.sum() == trained.funnel["positive_bags"] - run.funnel["train_facts"]
    )
    assert capture_training(run, seed=0)[1].seed == 0
    gold_path.unlink()
    with pytest.raises(RelmineError, match=r"gold\.tsv"):
        relmine.distill(run)


def test_rounds_keep_the_local_encoder_of_train(copied, encoder, capture_training):
    assert capture_training(copied, seed=1)[1].encoder == str(encoder.resolve())
    assert str(encoder.parent) not in (copied.model / "model.json").read_text()
    (copied.path / "provenance.json").unlink()
    with pytest.raises(RelmineError, match="Pass it to --encoder"):
        relmine.distill(copied)


def test_selection_on_gold_is_flagged_by_distill_and_evaluate(run, write):
    relmine.train(run, model="mintz")
    gold_path = write("gold.tsv", format_rows(FACTS[:20]))
    command = ["distill", str(run.path), "--gold", str(gold_path), "--rounds", "1"]
    assert "is chosen on gold.tsv" in CliRunner().invoke(app, command).stderr
    assert json.loads((run.model / "model.json").read_text())["kind"] == "mintz"

    result = relmine.evaluate(run, gold=shutil.copy(gold_path, gold_path.with_name("copy.tsv")))
    assert result.test_data_used_for == "model selection"
    assert "copy.tsv was used for model selection" in result.report.read_text("utf-8")
    other_path = write("other.tsv", format_rows(FACTS[100:]))
    assert relmine.evaluate(run, gold=other_path).test_data_used_for is None
    relmine.train(run, model="mintz", gold=other_path)
    assert relmine.evaluate(run, gold=other_path).test_data_used_for == "training"
    assert relmine.evaluate(run, gold=gold_path).test_data_used_for is None


def test_selection_on_the_imported_test_file_is_flagged(write, tmp_path):
    test_path = write("test.tsv", format_rows(FACTS[100:]))
    train_path = write("train.tsv", format_rows(FACTS[:100]))
    run = relmine.import_bags(train=train_path, test=test_path, out=tmp_path / "run")
    relmine.distill(run, model="mintz", gold=test_path, rounds=1)
    assert relmine.evaluate(run).test_data_used_for == "model selection"


def test_gold_file_is_trained_on_without_its_held_out_pairs(align, write, progress):
    facts, sentences = make_world()
    kb_facts = [fact for fact in facts if fact[1] == "born_in"] + [facts[1]]
    run = align(kb_facts, sentences, relations="born_in,works_in")
    gold_path = write("gold.tsv", format_rows(facts))
    result = relmine.train(run, model="mintz", gold=gold_path, progress=progress)
    bags = get_rows_with_ids(run, "bags")
    held_out_pairs = {(bag["head"], bag["tail"]) for bag in bags if bag["split"] != "train"}
    held_out_count = sum(fact[::2] in held_out_pairs for fact in facts)
    assert any(f"{held_out_count} pairs are in dev or test" in note for note in progress.notes)
    assert result.funnel["positive_bags"] == run.funnel["train_facts"] + len(facts) - held_out_count


def test_rounds_add_pseudo_labels_and_write_a_sheet_that_label_reads(align, monkeypatch):
    facts, sentences = make_world(people=200)
    names = [(entity, "name", entity) for fact in facts for entity in fact[::2]]
    run = align([fact for index, fact in enumerate(facts) if index % 10] + names, sentences)
    f1_scores, trained_bags = iter([[0.5, 0.6], [0.6, 0.4]]), []
    train_model = self_training.train_model

    def record_training(run, training_set, *arguments):
        trained_bags.append(training_set.bags)
        return train_model(run, training_set, *arguments)

    monkeypatch.setattr(Validator, "estimate_f1", lambda *_: next(f1_scores))
    monkeypatch.setattr(self_training, "train_model", record_training)
    thresholds = {"positive_threshold": 0.75, "negative_threshold": 0.02}
    result = relmine.distill(run, model="mintz", uncertain_count=2, **thresholds)
    assert [outcome.kept for outcome in result.rounds] == [True, True, False]
    assert result.rounds[1].funnel["facts_added"] > 0
    assert all(np.array_equal(bags.head, run.bags("train").head) for bags in trained_bags)
    record = json.loads((run.model / "model.json").read_text())["training"]
    assert record["positive_bags"] == result.rounds[1].funnel["positive_bags"]
    assert record["distill_settings"].items() >= thresholds.items()

    with result.uncertain.open(encoding="utf-8-sig") as file:
        header, first_row, _ = csv.reader(file)
    write_facts(result.uncertain, [header, ["no", *first_row[1:]]])
    sources = relmine.label(run, labels=result.uncertain).sources
    assert [source.votes for source in sources if source.name == "uncertain.csv"] == [1]


def test_gold_file_judges_the_rounds_by_auc(run, write, monkeypatch):
    aucs = iter([0.5, 0.6, 0.4])
    monkeypatch.setattr(Validator, "compute_auc", lambda *_: next(aucs))
    monkeypatch.setattr(self_training, "_CHANGE_KEYS", ["positive_bags"])  # Each round trains.
    result = relmine.distill(run, model="mintz", gold=write("gold.tsv", format_rows(FACTS[100:])))
    assert [(outcome.kept, outcome.auc) for outcome in result.rounds] == [
        (True, 0.5),
        (True, 0.6),
        (False, 0.4),
    ]


def test_round_without_pseudo_labels_keeps_the_model(copied, trained, encoder):
    for command, expected in (
        (["distill", "--encoder", encoder], "found nothing"),
        (["label"], "will use"),
    ):
        assert expected in CliRunner().invoke(app, [*map(str, command), str(copied.path)]).stdout
    weights = "model/weights.safetensors"
    assert (copied.path / weights).read_bytes() == (trained.run.path / weights).read_bytes()


def test_name_applies_only_to_the_model_of_a_kept_round(run, progress, monkeypatch):
    monkeypatch.setattr(Validator, "estimate_f1", lambda *_: [0.5, 0.5])
    options = {"model": "mintz", "name": "student", "rounds": 1}
    relmine.distill(run, positive_threshold=1, negative_threshold=1, progress=progress, **options)
    assert "no model was saved under --name student" in progress.notes[-1]
    relmine.distill(run, negative_threshold=0, **options)
    assert {path.name for path in run.models.glob("[!.]*")} == {"mintz", "student"}
    with pytest.raises(RelmineError, match="another --name"):
        relmine.distill(run, negative_threshold=0.1, **options)


def test_thresholds_in_the_wrong_order_raise_an_error(run):
    with pytest.raises(RelmineError, match=r"--negative-threshold: .*0\.2, not 0\.3"):
        relmine.distill(run, positive_threshold=0.2)
