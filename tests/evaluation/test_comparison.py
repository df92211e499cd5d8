"""The spread over seeds and the paired bootstrap, on planted signals and on a run."""

import json
import re
import shutil
from collections import Counter
from dataclasses import asdict, replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score
from typer.testing import CliRunner
from world import CUES, NOISE, make_world, write_facts, write_texts

import relmine
from relmine.cli.app import app
from relmine.evaluation.bootstrap import Difference, compute_paired_differences
from relmine.evaluation.comparison import (
    ScoredModel,
    compare_models,
    group_by_seed,
    select_reference,
)
from relmine.evaluation.curve import EXCLUDED
from relmine.evaluation.datasets import load_test_bags
from relmine.evaluation.results import Summary
from relmine.training import run_scoring

THRESHOLDS = np.full(3, 1.3, np.float32)
NO_DIFFERENCE = Difference(0, (0, 0), 1)


def generate_scores(seed, bag_count, signals):
    """Return the targets, and the scores of one model for each signal strength.

    The models share most of their noise, and the rest is correlated within a bag.
    """
    rng = np.random.default_rng(seed)
    targets = (rng.random((bag_count, 1)) < 0.3) & (rng.random((bag_count, 3)) < 0.7)
    shared_noise = rng.normal(0, 0.8, targets.shape)
    noises = [
        rng.normal(0, 0.3, (bag_count, 1)) + rng.normal(0, 0.2, targets.shape) for _ in signals
    ]
    return targets, *(
        (signal * targets + shared_noise + noise).astype(np.float32)
        for signal, noise in zip(signals, noises, strict=True)
    )


def compare_scores(targets, scores, reference_scores):
    return compute_paired_differences(
        (scores, THRESHOLDS), (reference_scores, THRESHOLDS), targets, targets.sum(axis=1)
    )


def build_model(configuration, seed=0, dev_auc=None):
    return ScoredModel(np.empty((0, 3), np.float32), THRESHOLDS, configuration, seed, dev_auc, None)


def invoke_evaluate(*arguments):
    result = CliRunner().invoke(app, ["evaluate", *map(str, arguments)], env={"COLUMNS": "200"})
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def seeded_run(tmp_path_factory):
    """A run with three seeds of `mintz`. The latest model is "mintz-seed2"."""
    directory = tmp_path_factory.mktemp("seeded")
    facts, sentences = make_world(people=60, noise_pairs=60)
    run = relmine.align(
        kb=write_facts(directory / "kb.csv", facts),
        text=write_texts(directory / "text.jsonl", sentences),
        heldout=write_facts(directory / "heldout.csv", facts[:24]),
        out=directory / "run",
    )
    for seed in range(3):
        relmine.train(run, model="mintz", seed=seed)
    return run


def test_planted_difference_is_significant_although_unpaired_intervals_overlap():
    targets, strong, weak = generate_scores(0, 600, (1.9, 1.65))
    strong_summary, weak_summary = (
        Summary.from_scores(scores, targets, THRESHOLDS) for scores in (strong, weak)
    )
    assert strong_summary.auc_interval[0] < weak_summary.auc_interval[1]
    for name, result in compare_scores(targets, strong, weak).items():
        expected = getattr(strong_summary, name) - getattr(weak_summary, name)
        assert result.difference == pytest.approx(expected)
        assert 0 < result.interval[0] < expected < result.interval[1]
        assert result.p_value < 0.01


def test_intervals_match_naive_bootstrap_over_bags():
    targets, first, second = generate_scores(1, 1000, (1.6, 1.5))
    assert targets.sum() > 500  # so that points of the curve are merged into segments
    draws = {"auc": [], "f1": []}
    for rows in np.random.default_rng(1).integers(1000, size=(200, 1000)):
        labels, samples = targets[rows].ravel(), (first[rows].ravel(), second[rows].ravel())
        draws["auc"].append(np.subtract(*(average_precision_score(labels, s) for s in samples)))
        draws["f1"].append(np.subtract(*(f1_score(labels, s >= THRESHOLDS[0]) for s in samples)))
    for name, result in compare_scores(targets, first, second).items():
        mean, std = np.mean(draws[name]), np.std(draws[name])
        assert result.interval == pytest.approx((mean - 1.96 * std, mean + 1.96 * std), abs=std / 2)


def test_false_positive_rate_is_about_five_percent():
    results = [compare_scores(*generate_scores(seed, 150, (1.8, 1.8))) for seed in range(200)]
    for name in ("auc", "f1"):
        assert 0.02 <= np.mean([result[name].p_value < 0.05 for result in results]) <= 0.09


def test_identical_models_have_no_difference():
    targets, scores = generate_scores(0, 200, (1.5,))
    assert compare_scores(targets, scores, scores) == {"auc": NO_DIFFERENCE, "f1": NO_DIFFERENCE}


def test_one_discordant_bag_is_not_significant():
    targets, perfect = generate_scores(0, 200, (0,))
    perfect = perfect / 100 + 2 * targets.astype(np.float32)
    flawed = perfect.copy()
    flawed[np.flatnonzero(~targets.any(axis=1))[0]] = 3
    for result in compare_scores(targets, perfect, flawed).values():
        assert result.interval[0] == 0 < result.difference
        assert result.p_value == pytest.approx(2 / np.e, abs=0.1)  # 1/e of the draws omit the bag.


def test_result_is_independent_of_row_order_and_negated_by_swapping_models():
    targets, first, second = generate_scores(0, 300, (1.6, 1.5))
    first, second = first.round(1), second.round(1)
    order = np.random.default_rng(1).permutation(len(targets))
    expected = compare_scores(targets, first, second)
    assert compare_scores(targets[order], first[order], second[order]) == expected
    for name, swapped in compare_scores(targets, second, first).items():
        assert (-swapped.difference, swapped.p_value) == (
            expected[name].difference,
            expected[name].p_value,
        )
        assert (-swapped.interval[1], -swapped.interval[0]) == pytest.approx(
            expected[name].interval
        )


def test_excluded_cells_do_not_affect_differences():
    targets, first, second = generate_scores(0, 200, (1.6, 1.2))
    targets[:, 2], first[:, 2], second[:, 2] = False, EXCLUDED, EXCLUDED
    two_columns = [(scores[:, :2], THRESHOLDS[:2]) for scores in (first, second)]
    expected = compute_paired_differences(*two_columns, targets[:, :2], targets.sum(axis=1))
    assert compare_scores(targets, first, second) == expected


def test_facts_of_unlearned_relations_count_as_misses(seeded_run):
    test_set = load_test_bags(seeded_run)
    test_set = replace(
        test_set,
        relations=[relation for relation in test_set.relations if relation.id == "born_in"],
        unlearned_fact_counts=Counter(works_in=12),
    )
    perfect = replace(
        build_model("a"), scores=2 * test_set.targets.astype(np.float32), thresholds=THRESHOLDS[:1]
    )
    models = {"perfect": perfect, "silent": replace(perfect, scores=0 * perfect.scores)}
    comparison = compare_models(models, "perfect", "silent", test_set)
    assert comparison.f1.difference == pytest.approx(2 * 12 / (12 + 24))
    assert comparison.f1.interval[1] < 1


def test_seed_group_has_mean_and_sample_standard_deviation():
    models = {
        "c": build_model("shared", seed=7),
        "other": build_model("single", seed=1),
        "b": build_model("shared", seed=1),
        "a": build_model("shared", seed=2),
        "copy-of-a": build_model("shared", seed=2),
    }
    aucs = {"a": 0.5, "b": 0.6, "c": 0.7, "copy-of-a": 0.5, "other": 0.1}
    summaries = {
        name: Summary(50, 20, 20, 10, False, auc, (0, 1), auc + 0.1, 0.4)
        for name, auc in aucs.items()
    }
    (group,) = group_by_seed(models, summaries)
    assert (group.models, group.seeds) == (["b", "a", "c"], [1, 2, 7])
    assert asdict(group.auc) == pytest.approx({"mean": 0.6, "std": 0.1})
    assert asdict(group.max_f1) == pytest.approx({"mean": 0.7, "std": 0.1})
    assert asdict(group.f1) == pytest.approx({"mean": 0.4, "std": 0})


def test_default_reference_has_other_configuration_and_best_dev_auc():
    models = {
        "main": build_model("main", dev_auc=0.8),
        "main-seed1": build_model("main", seed=1, dev_auc=0.9),
        "pcnn": build_model("pcnn", dev_auc=0.7),
        "baseline": build_model("baseline", dev_auc=0.6),
    }
    assert select_reference(models, "main", "baseline") == "pcnn"
    assert select_reference(models, "baseline", "baseline") == "main-seed1"
    without_dev = {name: replace(model, dev_auc=None) for name, model in models.items()}
    assert select_reference(without_dev, "main", "baseline") == "baseline"
    assert select_reference({"baseline": models["baseline"]}, "baseline", "baseline") is None


def test_comparison_is_in_terminal_json_and_report(seeded_run):
    arguments = (seeded_run.path, "--model", "mintz-seed1", "--compare", "mintz-seed2")
    output = invoke_evaluate(*arguments)
    assert re.search(r"mintz, mintz-seed1, mintz-seed2 +3 +100 ± 0 +100 ± 0", output)
    assert "mintz-seed1 minus mintz-seed2" in output
    assert re.search(r"AUC +0 +0 to 0 +1\.000", output)
    page = (seeded_run.evaluation / "report.html").read_text("utf-8")
    assert "<td>100 ± 0</td>" in page
    assert "mintz-seed1 minus mintz-seed2" in page
    printed = json.loads(invoke_evaluate(*arguments, "--json"))
    saved = json.loads((seeded_run.evaluation / "metrics.json").read_text())
    assert saved == {key: printed[key] for key in saved}
    assert saved["seed_groups"][0]["seeds"] == [0, 1, 2]
    assert saved["comparison"]["auc"] == {"difference": 0, "interval": [0, 0], "p_value": 1}
    assert saved["settings"]["compare"] == saved["comparison"]["reference"] == "mintz-seed2"
    with pytest.raises(relmine.RelmineError, match=r'no model "best"\. It has: mintz-seed2, '):
        relmine.evaluate(seeded_run, compare="best")


def test_too_few_facts_hide_spread_and_differences(seeded_run, write):
    gold_path = write("gold.tsv", f"a\tb\tKa\tLo\tborn_in\t{CUES['born_in'].format('Ka', 'Lo')}")
    output = invoke_evaluate(seeded_run.path, "--gold", gold_path)
    assert "±" not in output
    assert "p-value" not in output
    directory = seeded_run.gold / "gold.tsv"
    page = (directory / "report.html").read_text("utf-8")
    section = page.partition('id="seeds"')[2].partition('id="relations"')[0]
    assert section.count("too few to judge") == 3
    saved = json.loads((directory / "metrics.json").read_text())
    assert saved["comparison"]["too_few_to_judge"]
    assert saved["seed_groups"][0]["too_few_to_judge"]


def test_reference_trained_on_gold_is_flagged_and_every_model_gets_device(
    seeded_run, tmp_path, write, monkeypatch
):
    run = shutil.copytree(seeded_run.path, tmp_path / "run")
    rows = [f"a\tb\tKa\tLo\tborn_in\t{CUES['born_in'].format('Ka', 'Lo')}"]
    rows.append(f"c\td\tMi\tNu\tNA\t{NOISE[0].format('Mi', 'Nu')}")
    gold_path = write("gold.tsv", "\n".join(rows))
    relmine.train(run, model="mintz", gold=gold_path)
    devices, load_model = [], run_scoring.load_model

    def record_device(directory, **options):
        devices.append(options["device"])
        return load_model(directory, **options)

    monkeypatch.setattr(run_scoring, "load_model", record_device)
    result = relmine.evaluate(
        run, gold=gold_path, model="mintz", compare="mintz-gold", device="cpu"
    )
    assert (result.test_data_used_for, result.comparison.test_data_used_for) == (None, "training")
    assert "mintz-gold used the test labels for training" in result.report.read_text("utf-8")
    with pytest.raises(relmine.RelmineError, match="cuda:99"):
        relmine.evaluate(run, device="cuda:99")
    assert devices == ["cpu"] * len(result.models) == ["cpu"] * 4
