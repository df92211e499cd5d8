"""The headline metrics count stated facts only, and are not shown for a tiny sample."""

import csv
import json
import random
import re
from itertools import pairwise

import numpy as np
import pytest
from sklearn.metrics import average_precision_score
from typer.testing import CliRunner
from world import CUES, generate_names, get_rows_with_ids, make_world, write_facts, write_texts

import relmine
from relmine.cli.app import app
from relmine.data.relations import Relation
from relmine.evaluation.curve import EXCLUDED
from relmine.evaluation.metrics import compute_metrics

SCORE_OF_100 = re.compile(r"(?<![\d@.,-])100(?![\d:])")


def train_run(directory, facts, sentences, **options):
    run = relmine.align(
        kb=write_facts(directory / "kb.csv", facts),
        text=write_texts(directory / "text.jsonl", sentences),
        out=directory / "run",
        **options,
    )
    relmine.train(run, model="mintz")
    return run


def invoke_cli(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], env={"COLUMNS": "200"})
    assert result.exit_code == 0, result.output
    return result.stdout


def read_headline_text(report_path):
    """Return the text before the calibration table, which counts predictions and not facts."""
    body = report_path.read_text("utf-8").partition("<body>")[2].partition('id="calibration"')[0]
    return re.sub(r"<[^>]*>", " ", body)


@pytest.fixture(scope="module")
def transitive_run(tmp_path_factory):
    names = generate_names(250, random.Random(0))
    towns, regions, nations = names[:200], names[200:240], names[240:]
    facts = [(region, "within", nations[index % 10]) for index, region in enumerate(regions)]
    facts += [(town, "within", regions[index % 40]) for index, town in enumerate(towns)]
    sentences = [f"{head} lies in {tail}." for head, _, tail in facts]
    sentences += [f"{town} lies in {nations[index % 10]}." for index, town in enumerate(towns)]
    # Some false positives and false negatives keep the metrics away from 100.
    sentences += [f"{a} lies in {b}." for a, b in pairwise(towns[:60])]
    facts += [(a, "within", b) for a, b in zip(towns[100:130], nations * 3, strict=True)]
    sentences += [f"{a} trades with {b}." for a, b in pairwise(towns[60:])]
    settings = relmine.Settings(relations={"within": {"transitive": True}})
    return train_run(tmp_path_factory.mktemp("transitive"), facts, sentences, settings=settings)


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    """A run with 12 test facts of one relation, and 2 of the other."""
    directory = tmp_path_factory.mktemp("small")
    facts, sentences = make_world(people=60, noise_pairs=60)
    heldout_facts = facts[:24:2] + facts[1:4:2]
    heldout_path = write_facts(directory / "heldout.csv", heldout_facts)
    return train_run(directory, facts, sentences, heldout=heldout_path)


def test_excluded_cells_count_as_neither_hits_nor_errors():
    scores = np.array([[EXCLUDED, 0.9], [0.8, EXCLUDED], [0.7, 0.1]] * 34, np.float32)
    targets = np.array([[0, 1], [0, 0], [1, 0]] * 34, bool)
    relations = [Relation(name, name) for name in "ab"]
    result = compute_metrics(scores, targets, relations, np.full(2, 0.5), {}, 0)
    assert (result.facts, result.predicted, result.correct) == (68, 102, 68)
    assert (result.auc, result.top_class) == (pytest.approx((1 + 2 / 3) / 2), 1)
    assert result.p_at == {"100": pytest.approx(0.66), "200": None, "300": None}


def test_implied_facts_are_reported_separately(transitive_run, tmp_path):
    result = relmine.evaluate(transitive_run, predictions=tmp_path / "predictions.csv")
    test_facts = [
        fact for fact in get_rows_with_ids(transitive_run, "facts") if fact["split"] == "test"
    ]
    outcomes = {(fact["head"], fact["tail"]): fact["outcome"] for fact in test_facts}
    with (tmp_path / "predictions.csv").open() as file:
        rows = list(csv.DictReader(file))
    scores = np.array([row["score"] for row in rows], float)
    row_outcomes = np.array([outcomes.get((row["head"], row["tail"]), "") for row in rows])
    stated, implied = row_outcomes == "aligned", row_outcomes == "implied"
    predicted = scores >= result.per_relation["within"].threshold

    assert (predicted & implied).sum() == result.implied.correct > 0
    assert (result.facts, result.implied.facts) == (stated.sum(), implied.sum())
    assert result.heldout_facts == len(test_facts) - implied.sum()
    assert result.predicted == (predicted & ~implied).sum()
    assert result.auc == pytest.approx(average_precision_score(stated[~implied], scores[~implied]))
    assert result.auc < average_precision_score(stated | implied, scores)
    assert result.implied.auc == pytest.approx(
        average_precision_score(implied[~stated], scores[~stated])
    )
    for summary in (result.models["mintz"], result.names["as_written"]):
        assert (summary.facts, summary.auc) == (result.facts, pytest.approx(result.auc))
    assert sum(score_bin.predictions for score_bin in result.calibration) == (~implied).sum()
    assert f"Another {implied.sum()} test facts" in result.report.read_text("utf-8")
    assert f"Of {implied.sum()} implied test facts" in invoke_cli("evaluate", transitive_run.path)


def test_relation_with_two_facts_shows_counts_only(small_run):
    output = invoke_cli("evaluate", small_run.path)
    assert re.search(r"works.in +2 +2 of 2 +- +- +- +-", output)
    assert re.search(r"born.in +12 +12 of 12 +100 +100 +100 +100", output)
    assert "too few to judge" in output
    page = read_headline_text(small_run.evaluation / "report.html")
    assert re.search(r"works.in\s+2\s+2 of 2\s+too few to judge", page)
    metrics = json.loads((small_run.evaluation / "metrics.json").read_text())
    flags = {key: row["too_few_to_judge"] for key, row in metrics["per_relation"].items()}
    assert (metrics["too_few_to_judge"], flags) == (False, {"born_in": False, "works_in": True})


def test_two_test_facts_show_counts_and_no_scores(small_run, write):
    rows = [f"a{n}\tb{n}\tKa\tLo\tborn_in\t{CUES['born_in'].format('Ka', 'Lo')}" for n in (1, 2)]
    gold_path = write("gold.tsv", "\n".join(rows))
    output = invoke_cli("evaluate", small_run.path, "--gold", gold_path)
    page = read_headline_text(small_run.gold / "gold.tsv" / "report.html")
    for text in (output.partition("Report:")[0], page):
        assert "too few to judge" in text
        assert "2 of 2" in text
        assert not SCORE_OF_100.search(text)
    result = json.loads(invoke_cli("evaluate", small_run.path, "--gold", gold_path, "--json"))
    assert (result["too_few_to_judge"], result["facts"], result["f1"]) == (True, 2, 1)
    with pytest.raises(relmine.RelmineError, match="too few to judge"):
        relmine.evaluate(small_run, gold=gold_path, crossover=True)


def test_edited_predictions_are_replaced_only_with_overwrite(small_run, write):
    path = write("predictions.csv", "head,relation,tail,score,comment\n")
    with pytest.raises(relmine.RelmineError, match="--overwrite"):
        relmine.evaluate(small_run, predictions=path)
    relmine.evaluate(small_run, predictions=path, overwrite=True)
    assert path.read_text().splitlines()[0] == "head,relation,tail,score"
