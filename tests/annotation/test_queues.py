import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from reviews import add_annotations, annotate_pending
from scipy.stats import binomtest, hypergeom
from world import generate_facts

from relmine import Entity, RelmineError
from relmine.annotation.batches import QueueItem, add_batch, list_batches
from relmine.annotation.queues import BatchView
from relmine.annotation.store import AnnotationStore
from relmine.data.relations import Relation
from relmine.evaluation.reviewed_precision import ReviewedPrecision, Stratum


@pytest.fixture
def store(tmp_path):
    return AnnotationStore(tmp_path)


def open_batch(store, facts, digest="a", symmetric=(), **filters):
    relations = [Relation(name, name, symmetric=True) for name in symmetric]
    add_batch(store, digest, digest, (QueueItem(fact, True, True) for fact in facts), relations)
    return BatchView(store, list_batches(store)[0], **filters)


def test_sample_is_deterministic_and_round_robin_over_strata(store, tmp_path):
    facts = list(generate_facts(500))
    first = open_batch(store, facts).fetch_pending("sample", 10)
    assert [int(fact.score * 5) for _, fact in first] == [4, 3, 2, 1, 0] * 2
    (tmp_path / "other").mkdir()
    assert (
        open_batch(AnnotationStore(tmp_path / "other"), facts[::-1]).fetch_pending("sample", 10)
        == first
    )


def test_other_queues_and_filters_do_not_bias_the_precision(store):
    view = open_batch(store, generate_facts(2000))

    def is_correct(fact):
        return fact.relation == "born_in"

    annotate_pending(replace(view, relation="born_in"), "sample", 300, is_correct)
    annotate_pending(replace(view, relation="born_in"), "informative", 300, is_correct)
    annotate_pending(view, "sample", 60, is_correct)
    estimate = view.estimate_precision()
    assert estimate.interval[0] < 0.5 < estimate.interval[1] < 0.7
    assert replace(view, relation="born_in").estimate_precision().precision == 1


@pytest.mark.parametrize("sample_size", [2, 5, 30])
@pytest.mark.parametrize("precision", [0.03, 0.3, 0.5, 0.75, 0.9, 0.98])
def test_interval_coverage_is_at_least_95_percent(sample_size, precision):
    """The coverage is computed exactly, from the hypergeometric distribution of each stratum."""
    correct_count = round(200 * precision)
    sample_sizes = np.bincount(np.arange(sample_size) % 5, minlength=5)
    probabilities = [1.0]
    for size in sample_sizes:
        pmf = hypergeom.pmf(np.arange(size + 1), 200, correct_count, size)
        probabilities = np.convolve(probabilities, pmf)
    coverage = 0
    for total, probability in enumerate(probabilities):
        correct_counts = np.bincount(np.arange(total) % 5, minlength=5)
        strata = [
            Stratum(200, correct, size - correct, 0)
            for correct, size in zip(correct_counts, sample_sizes, strict=True)
        ]
        low, high = ReviewedPrecision.from_strata("", strata, 0).interval
        coverage += probability * (low <= correct_count / 200 <= high)
    assert coverage >= 0.95


def test_interval_is_no_wider_than_clopper_pearson():
    interval = ReviewedPrecision.from_strata("", [Stratum(100_000, 5, 5, 0)] * 5, 0).interval
    assert interval == pytest.approx(binomtest(25, 50).proportion_ci(), abs=0.005)


def test_interval_of_a_fully_annotated_batch_spans_only_the_skips():
    assert ReviewedPrecision.from_strata("", [Stratum(10, 7, 3, 0)], 0).interval == (0.7, 0.7)
    assert ReviewedPrecision.from_strata("", [Stratum(10, 5, 3, 2)], 0).interval == (0.5, 0.7)


def test_annotations_outside_the_sample_bound_the_estimate():
    reviewed = ReviewedPrecision.from_strata("", [Stratum(100, 0, 5, 0, 90, 0)], 0)
    assert reviewed.precision == reviewed.interval[0] == 0.9
    assert reviewed.interval[1] <= 0.95


def test_estimate_includes_annotations_from_an_earlier_batch(store):
    facts = list(generate_facts(64))
    annotate_pending(open_batch(store, facts[:56]), "sample", 56, lambda fact: True)
    add_annotations(
        store, dict(open_batch(store, facts[56:59], "b").fetch_pending("sample", 3)), "skip"
    )
    view = open_batch(store, facts, "c")
    assert view.estimate_precision() is None
    assert len(annotate_pending(view, "sample", 64, lambda fact: False)) == 5
    reviewed = view.estimate_precision()
    assert (reviewed.facts, reviewed.accepted, reviewed.rejected) == (64, 56, 5)
    assert (reviewed.precision, reviewed.interval) == (56 / 64, (56 / 64, 59 / 64))
    assert open_batch(store, facts[:56], "d").estimate_precision().interval == (1, 1)


def test_informative_queue_starts_with_most_uncertain_fact_of_each_relation(store):
    facts = [
        fact for _, fact in open_batch(store, generate_facts(100)).fetch_pending("informative", 4)
    ]
    assert all(abs(fact.score - 0.5) < 0.02 for fact in facts)
    assert {fact.relation for fact in facts[:2]} == {"born_in", "works_in"}


def test_undo_returns_a_fact_to_the_skipped_queue(store):
    view = open_batch(store, generate_facts(3))
    (first, _), (second, _), _ = view.fetch_pending("sample", 3)
    add_annotations(store, [first, second, first], "skip")
    assert [key for key, _ in view.fetch_pending("skipped", 5)] == [second, first]
    add_annotations(store, [second], "accept", "ada")
    with store.open_writer("ada") as writer:
        writer.undo_annotation(writer.fetch_decision(second).number)
    assert store.count_answers() == {"accept": 0, "reject": 0, "skip": 2}
    assert (view.count_pending("sample"), view.count_pending("skipped")) == (1, 2)


def test_earlier_annotations_apply_to_a_new_batch_but_not_to_its_sample(store):
    facts = list(generate_facts(20))
    annotated = annotate_pending(
        open_batch(store, facts, symmetric={"born_in"}), "sample", 10, lambda fact: True
    )
    # The arguments of one relation are swapped, and the heads of the other have joined the KB.
    later_facts = [
        replace(fact, head=fact.tail, tail=fact.head)
        if fact.relation == "born_in"
        else replace(fact, head=Entity(f"urn:relmine-new:{fact.head.name}", fact.head.name))
        for fact in facts
    ]
    view = open_batch(store, later_facts, "b", symmetric={"born_in"})
    pending_scores = {fact.score for _, fact in view.fetch_pending("informative", 20)}
    assert pending_scores == {fact.score for fact in facts if fact not in annotated}
    assert view.estimate_precision() is None
    assert open_batch(store, facts, "a").estimate_precision().accepted == 10


def test_newer_or_foreign_database_raises_an_error(store):
    open_batch(store, generate_facts(1))
    for pragma, message in (("user_version", "Upgrade relmine"), ("application_id", "not written")):
        with sqlite3.connect(store.path) as db:
            db.execute(f"PRAGMA {pragma} = 99")
        with pytest.raises(RelmineError, match=message):
            store.count_answers()
