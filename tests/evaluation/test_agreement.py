"""Agreement with the teacher, with no test facts, a few and many."""

import csv
import html
import json
import re
import shlex
import shutil

import numpy as np
import pytest
from teacher_answers import MARKUP, add_answers, train_run_without_facts, update_description
from typer.testing import CliRunner
from world import make_world, write_facts

import relmine
from relmine import RelmineError
from relmine.cli.app import app
from relmine.evaluation import plot, results
from relmine.evaluation.agreement import Agreement


@pytest.fixture(scope="module")
def original_run(tmp_path_factory):
    return train_run_without_facts(tmp_path_factory.mktemp("no-facts"))


@pytest.fixture
def run(original_run, tmp_path):
    return relmine.Run(shutil.copytree(original_run, tmp_path / "my run"))


@pytest.fixture
def skip_plots(monkeypatch):
    monkeypatch.setattr(plot, "_render_png", lambda *_: b"")


def invoke_cli(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], env={"COLUMNS": "200"})
    assert result.exit_code == 0, result.output
    return result.stdout


def test_scores_are_weighted_and_counts_are_not(run):
    agreement = relmine.evaluate(run).teacher_agreement
    born_in, works_in = agreement.per_relation.values()
    assert (born_in.questions, born_in.teacher_yes, born_in.model_yes) == (37, 15, 14)
    assert (born_in.precision, born_in.recall, born_in.f1) == (12 / 16, 12 / 24, 24 / 40)
    assert (agreement.both_yes, agreement.precision, agreement.recall) == (16, 16 / 20, 16 / 28)
    assert (born_in.too_few_to_judge, works_in.too_few_to_judge) == (False, True)


def test_intervals_cover_the_population_scores_of_an_uneven_sample():
    rng = np.random.default_rng(0)
    scores = rng.beta(0.2, 2, 5000)
    is_yes, is_predicted = rng.random(len(scores)) < scores, scores > 0.4
    rates = (scores * 0.6).clip(min=0.02)
    population = Agreement.from_answers(is_predicted, is_yes, np.ones(len(scores)))
    is_covered, widths = [], []
    for _ in range(40):
        rows = rng.random(len(scores)) < rates
        sample = Agreement.from_answers(is_predicted[rows], is_yes[rows], 1 / rates[rows])
        intervals = sample.intervals.items()
        is_covered.append([a <= getattr(population, name) <= b for name, (a, b) in intervals])
        widths.append([high - low for _, (low, high) in intervals])
    assert np.mean(is_covered, axis=0).min() >= 0.85
    assert np.mean(widths, axis=0).max() < 0.3


def test_held_out_scores_are_null_and_no_baseline_is_trained(run):
    printed = json.loads(invoke_cli("evaluate", run.path, "--json"))
    saved = json.loads((run.evaluation / "metrics.json").read_text())
    assert saved.items() <= printed.items()
    keys = ("auc", "max_f1", "f1", "macro_f1", "precision", "recall", "recall_of_all_heldout")
    assert [printed[key] for key in (*keys, "estimated_precision", "plot")] == [None] * 9
    assert (saved["facts"], saved["too_few_to_judge"]) == (0, True)
    assert saved["teacher_agreement"]["precision"] == 0.8
    assert [path.name for path in run.models.iterdir()] == ["student"]
    files = sorted(run.evaluation.iterdir())
    assert [path.name for path in files] == ["metrics.json", "report.html"]
    assert not any(str(run.path.parent) in path.read_text("utf-8") for path in files)


def test_output_names_the_agreement_and_shows_descriptions_as_text(run):
    output = invoke_cli("evaluate", run.path)
    page = (run.evaluation / "report.html").read_text("utf-8")
    assert "<script" not in page
    for text in (output, html.unescape(page)):
        assert text.count(MARKUP) == 2
        assert "not accuracy" in text
        assert "too few to judge" in text
        assert "AUC" not in text


def test_printed_commands_give_a_reviewed_precision_that_comes_first(
    run, original_run, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(original_run.path.parent / "text.jsonl", "text.jsonl")
    output = invoke_cli("evaluate", "my run").replace("YOUR_TEXT", "text.jsonl")
    commands = re.findall(r"(?m)^  relmine (?!serve)(.*)", output)
    extract, write_sheet, read_sheet, evaluate = map(shlex.split, commands)
    invoke_cli(*extract)
    invoke_cli(*write_sheet, "--size", 20)
    with (sheet_path := tmp_path / "check.csv").open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    write_facts(sheet_path, [header, *(["yes", *row[1:]] for row in rows)])
    invoke_cli(*read_sheet)
    output = invoke_cli(*evaluate)
    assert output.startswith("Reviewed precision on facts.jsonl: 100 ")
    assert "relmine extract" not in output
    page = (run.evaluation / "report.html").read_text("utf-8")
    assert page.index("Reviewed precision: 100") < page.index("Agreement with the teacher")


def test_model_and_precision_options_apply_to_the_scores_and_the_commands(run):
    update_description(run, dev_points=[[0.99, 60, 59]])
    shutil.copy(run.model / "model.json", run.models / "student")
    relmine.train(run, model="mintz", seed=1)
    output = invoke_cli("evaluate", run.path, "--model", "student", "--precision", 0.9)
    assert "precision 0.9: precision 100 [" in output
    assert f"extract '{run.models / 'student'}' --text YOUR_TEXT" in output
    assert output.count("--precision 0.9\n") == 2
    assert "--model student" in output


@pytest.mark.parametrize("option", ["compare", "crossover", "predictions"])
def test_option_that_needs_test_facts_is_refused(run, tmp_path, option):
    value = {"compare": "mintz", "crossover": True, "predictions": tmp_path / "p.csv"}[option]
    with pytest.raises(RelmineError, match=f"no test facts.*Omit --{option}"):
        relmine.evaluate(run, **{option: value})


def test_missing_or_damaged_answers_are_an_error(run):
    answers = json.loads((run.model / "model.json").read_text())["held_out_answers"]
    update_description(run, held_out_answers=answers | {"weight": [1]})
    with pytest.raises(RelmineError, match=r"held_out_answers.* is damaged"):
        relmine.evaluate(run)
    update_description(run, held_out_answers=None)
    with pytest.raises(RelmineError, match=r"(?s)no test fact.*--zero-shot.*review.*--gold"):
        relmine.evaluate(run)


@pytest.mark.usefixtures("skip_plots")
def test_gold_labels_replace_the_agreement(run, write):
    text, relation = "Kaka was born in Lolo.", "born_in"
    head, tail = {"name": "Kaka", "pos": [0, 4]}, {"name": "Lolo", "pos": [17, 21]}
    row = {"text": text, "h": head, "t": tail, "relation": relation}
    result = relmine.evaluate(run, gold=write("gold.jsonl", json.dumps(row)))
    assert (result.correct, result.teacher_agreement) == (1, None)


@pytest.mark.usefixtures("skip_plots")
def test_agreement_is_a_main_result_only_with_few_test_facts(align, monkeypatch):
    run = align(*make_world(people=30, noise_pairs=30))
    relmine.train(run, model="mintz")
    add_answers(run)
    for has_few_facts in (True, False):
        if not has_few_facts:
            monkeypatch.setattr(results, "FEW_FACTS", 1)
        output = invoke_cli("evaluate", run.path)
        page = (run.evaluation / "report.html").read_text("utf-8")
        assert "precision 80 [" in output
        assert "test facts are too few to judge" in output
        assert ("relmine extract" in output) == ("relmine extract" in page) == has_few_facts
        assert (page.index('id="agreement"') < page.index('id="models"')) == has_few_facts
