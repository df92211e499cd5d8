"""Label models and the mention HMM, on synthetic votes with known parameters."""

import numpy as np
import pytest

from relmine.data.label_matrix import ALL_RELATIONS, LabelMatrix, SourceVotes, find_duplicates
from relmine.weak_supervision.generative_model import GenerativeLabelModel
from relmine.weak_supervision.label_models import MajorityVote
from relmine.weak_supervision.mention_sources import combine_mentions


def generate_votes(accuracies, class_count=3, row_count=3000, seed=0):
    """Return the true classes, and a source with 60% coverage for each of `accuracies`."""
    rng = np.random.default_rng(seed)
    true_classes, votes = rng.integers(class_count, size=row_count), {}
    for index, accuracy in enumerate(accuracies):
        wrong_classes = (true_classes + rng.integers(1, class_count, row_count)) % class_count
        classes = np.where(rng.random(row_count) < accuracy, true_classes, wrong_classes)
        rows = np.flatnonzero(rng.random(row_count) < 0.6)
        votes[f"s{index}"] = SourceVotes.from_cells(rows, classes[rows], True)
    return true_classes, votes


def fit_predict(model_class, matrix, exclusive):
    return model_class.fit(matrix, exclusive).predict_proba(matrix)


def measure_accuracy(model_class, matrix, true_classes, exclusive=True):
    """Return the accuracy of each instance's top class, with ties broken at random."""
    scores = np.zeros(matrix.shape)
    probabilities = np.nan_to_num(fit_predict(model_class, matrix, exclusive), nan=0.5)
    scores[matrix.cell_instance, matrix.cell_relation] = probabilities
    scores += np.random.default_rng(0).random(scores.shape) / 1e6
    return np.mean(scores.argmax(1) == true_classes)


def test_generative_model_recovers_accuracies_and_outperforms_majority_vote():
    accuracies = [0.95, 0.9, 0.6, 0.5, 0.45, 0.45]
    true_classes, votes = generate_votes(accuracies)
    matrix = LabelMatrix.from_votes(votes, (len(true_classes), 3))
    probabilities = fit_predict(GenerativeLabelModel, matrix, True)[matrix.vote_cell]
    estimates = [np.nanmean(probabilities[matrix.vote_source == index]) for index in range(6)]
    assert estimates == pytest.approx(accuracies, abs=0.13)
    majority_accuracy = measure_accuracy(MajorityVote, matrix, true_classes)
    assert measure_accuracy(GenerativeLabelModel, matrix, true_classes) > majority_accuracy + 0.03


def test_near_duplicates_of_an_inaccurate_source_do_not_outvote_accurate_ones():
    true_classes, votes = generate_votes([0.9, 0.9, 0.85, 0.45])
    original_matrix = LabelMatrix.from_votes(votes, (len(true_classes), 3))
    for index in range(5):
        mask = np.random.default_rng(index).random(len(votes["s3"])) < 0.97
        votes[f"copy{index}"] = votes["s3"].select_votes(mask)
    matrix = LabelMatrix.from_votes(votes, original_matrix.shape)
    assert (
        measure_accuracy(GenerativeLabelModel, matrix, true_classes)
        > measure_accuracy(GenerativeLabelModel, original_matrix, true_classes) - 0.01
        > measure_accuracy(MajorityVote, matrix, true_classes) + 0.1
    )


def test_probabilities_and_duplicates_are_independent_of_source_order():
    _, votes = generate_votes([0.9, 0.7, 0.6], row_count=200)
    first, second = (
        fit_predict(GenerativeLabelModel, LabelMatrix.from_votes(dict(items), (200, 3)), False)
        for items in (votes.items(), reversed(votes.items()))
    )
    assert np.array_equal(first, second)
    all_votes = {"z": votes["s1"], **votes, "empty": SourceVotes.from_rows([])}
    assert find_duplicates(all_votes) == {"z": "s1"}


def test_abstention_na_vote_and_tie_are_distinguished():
    votes = {
        "a": SourceVotes.from_rows([(0, 0, True), (1, 0, True), (4, 0, True)]),
        "b": SourceVotes.from_rows(
            [(1, ALL_RELATIONS, False), (2, ALL_RELATIONS, False), (4, 1, True)]
        ),
    }
    matrix = LabelMatrix.from_votes(votes, (5, 2))
    assert matrix.cell_instance.tolist() == [0, 1, 4, 4]
    assert matrix.has_na_vote.tolist() == [False, True, True, False, False]
    for exclusive, expected in ((False, [1, np.nan, 1, 1]), (True, [1, np.nan, np.nan, np.nan])):
        probabilities = fit_predict(MajorityVote, matrix, exclusive)
        assert np.array_equal(probabilities, expected, equal_nan=True)


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("rows", [[], [(0, 0, False)], [(0, 0, True), (7, 0, True)]])
def test_generative_model_fits_one_source_with_few_or_no_votes(rows, exclusive):
    matrix = LabelMatrix.from_votes({"only": SourceVotes.from_rows(rows)}, (100, 2))
    probabilities = fit_predict(GenerativeLabelModel, matrix, exclusive)
    assert (probabilities > 0.5).tolist() == [is_positive for _, _, is_positive in rows]


def test_generative_model_is_accurate_with_fifty_relations():
    true_classes, votes = generate_votes([0.8] * 8, class_count=50, row_count=20_000)
    matrix = LabelMatrix.from_votes(votes, (len(true_classes), 50))
    for exclusive in (False, True):
        assert measure_accuracy(GenerativeLabelModel, matrix, true_classes, exclusive) > 0.95


def test_hmm_outperforms_each_source_of_mentions():
    rng, texts = np.random.default_rng(0), ["a B C d e F g h"] * 400
    expected = {(index, *span) for index in range(400) for span in ((2, 5), (10, 11))}
    wrong_spans = [(0, 1), (2, 3), (6, 9), (14, 15)]
    sources = {
        str(recall): sorted(
            {span for span in sorted(expected) if rng.random() < recall}
            | {(i, *wrong_spans[rng.integers(4)]) for i in range(400) if rng.random() < noise_rate}
        )
        for recall, noise_rate in ((0.4, 0), (0.85, 0.5), (0.7, 0.2))
    }

    def compute_f1(spans):
        return 2 * len(expected & set(spans)) / (len(expected) + len(spans))

    best_source_f1 = max(map(compute_f1, sources.values()))
    assert compute_f1(combine_mentions(texts, sources, "hmm")) > best_source_f1 + 0.03
