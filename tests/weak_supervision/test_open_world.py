"""An absent fact is unlabelled, unless the KB contradicts it."""

import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from world import CUES, make_world, write_facts, write_texts

import relmine
from relmine.data.bags import Bags
from relmine.data.training_set import TrainingSet, UnlabeledCells
from relmine.training.positive_reweighting import PositiveReweighter
from relmine.training.sampling import compute_sampling_weights
from relmine.training.score_offset import estimate_score_offset
from relmine.weak_supervision.open_world import estimate_plausibility


def get_plausibility(facts, pair, is_symmetric=False):
    """The other pairs have a head with a fact, as do most pairs of a large KB."""
    pairs = np.array([pair, *((head, 999) for head, _ in facts)])
    return estimate_plausibility(np.array(facts), *pairs.T, is_symmetric)[0]


def test_another_value_contradicts_a_pair_only_if_heads_have_one_value():
    single_valued = [(head, 100 + head) for head in range(50)]
    multi_valued = single_valued + [(head, 200 + head) for head in range(50)]
    assert get_plausibility(single_valued, (3, 120)) < 0.05
    assert get_plausibility(multi_valued, (3, 120)) == 1
    assert get_plausibility(single_valued, (77, 120)) == 1


def test_reverse_of_a_fact_is_false_unless_the_relation_is_symmetric():
    facts = [(head, 100 + head) for head in range(50)]
    assert get_plausibility(facts, (103, 3)) == 0
    assert get_plausibility(facts, (103, 3), is_symmetric=True) == 1


def test_rare_relation_gets_more_positives_and_negatives_of_its_types():
    labels = [["common"]] * 100 + [["rare"]] * 4 + [[]] * 1020
    indices = np.arange(len(labels))
    bags = Bags(indices, indices, pa.array(labels), pa.table({}), indices, indices, indices)
    is_allowed = np.zeros((len(labels), 2), np.bool_)
    is_allowed[104:1104, 0] = is_allowed[1104:1114, 1] = True
    training_set = replace(TrainingSet.from_bags(bags), unlabeled=UnlabeledCells(is_allowed, None))
    weights = compute_sampling_weights(training_set, ["common", "rare"], 0.5)
    assert weights[:100].sum() / weights[100:104].sum() == pytest.approx((100 / 4) ** 0.5)
    assert weights[1104] > 10 * weights[104] > 10 * weights[1114] > 0
    assert compute_sampling_weights(training_set, ["common", "rare"], 0) is None


def test_reweighting_moves_weight_to_confident_positives_within_each_relation():
    logits, is_positive = np.float32([[4, -1], [-2, -3], [4, 4]]), np.ones((3, 2), np.bool_)
    is_positive[2] = False
    reweighter = PositiveReweighter(2)
    for _ in range(300):
        weights = reweighter.compute_weights(logits, is_positive)
    assert (weights[0] > 5 * weights[1]).all()
    assert weights[:2].mean(axis=0) == pytest.approx([1, 1], abs=0.1)
    assert weights[2].tolist() == [1, 1]


@pytest.fixture(scope="module")
def incomplete(tmp_path_factory, encoder):
    """A run whose KB has a third of the stated facts, and every name."""
    directory = tmp_path_factory.mktemp("incomplete")
    facts, sentences = make_world(people=300, noise_pairs=300)
    kb_facts = random.Random(0).sample(facts, len(facts) // 3)
    kb_facts += [(head, "mentioned_with", "Nowhere") for head, _, _ in facts]
    run = relmine.align(
        kb=write_facts(directory / "kb.csv", kb_facts),
        text=write_texts(directory / "text.jsonl", sentences),
        out=directory / "run",
        relations=list(CUES),
    )
    relmine.train(run, encoder=encoder, steps=120, reweighting_fraction=0.2)
    return run, set(facts), sentences


def test_rejections_lower_the_scores_of_the_next_model(incomplete, tmp_path):
    source, _, sentences = incomplete
    run, sheet = relmine.Run(shutil.copytree(source.path, tmp_path / "run")), tmp_path / "sheet.csv"
    assert estimate_score_offset(run) == 0
    text = write_texts(tmp_path / "new.jsonl", sentences[:40])
    relmine.extract(run.model, text=text, out=tmp_path / "facts.jsonl")
    relmine.review(run, facts=tmp_path / "facts.jsonl", sheet=sheet)
    header, *rows = sheet.read_text("utf-8").splitlines(keepends=True)
    sheet.write_text(header + "".join(f"no{row}" for row in rows), "utf-8")
    relmine.review(run, verdicts=sheet)
    relmine.train(run, model="mintz")
    assert json.loads((run.model / "model.json").read_text())["blend"]["offset"] < -1


def test_default_output_has_the_stated_facts_that_the_kb_lacks(incomplete):
    run, facts, sentences = incomplete
    extracted = relmine.Extractor.load(run).extract(sentences)
    triples = {(fact.head.name, fact.relation, fact.tail.name) for fact in extracted}
    assert len(triples & facts) > 0.95 * max(len(facts), len(triples))
    assert np.median([fact.score for fact in extracted]) > 0.75
    coverage = json.loads((run.model / "model.json").read_text())["blend"]["coverage"]
    assert coverage == pytest.approx([1 / 3] * 2, abs=0.15)
