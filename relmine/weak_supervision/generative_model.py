"""A generative label model, fitted by expectation maximisation without gold labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import expit, logit

from relmine.data.bags import FloatArray, IntArray
from relmine.data.label_matrix import LabelMatrix
from relmine.weak_supervision.label_models import find_ties, reduce_by_instance

type DoubleArray = NDArray[np.float64]

_EM_ITERATIONS = 30
_PRIOR_ACCURACY = 0.75
_PRIOR_NEGATIVE_WEIGHT = -2.0  # the change in the logit from one negative vote
# A source's prior has the weight of this many votes, plus this fraction of its vote count.
_PRIOR_VOTES, _PRIOR_FRACTION = 5, 0.3
_MAX_RECALL = 0.8  # so that an abstention is never conclusive
_MIN_ABSTAIN_ODDS_RATIO = 0.5  # unless `exclusive`, since a KB may lack any fact
# The overlaps from which two sources count as fewer than two, and as one.
_INDEPENDENT_OVERLAP, _DUPLICATE_OVERLAP = 0.6, 0.9


@dataclass(frozen=True)
class GenerativeLabelModel:
    """Each source has a true and a false positive rate for each relation.

    This detects a broad source that often votes for a rare relation, and makes the abstention of
    a high-recall source weak negative evidence. Correlated sources share one vote's weight.
    """

    exclusive: bool
    bias: DoubleArray  # (relations,) the logit if all sources abstain
    abstain_weights: DoubleArray  # (sources, relations) each source's term of `bias`
    weights: DoubleArray  # (2, sources, relations) of a negative vote, and of a positive one
    similarity: DoubleArray  # (sources, sources) from 0 to 1

    @classmethod
    def fit(cls, matrix: LabelMatrix, exclusive: bool) -> Self:
        """The time is linear in the number of votes."""
        instance_count, relation_count = max(matrix.shape[0], 1), matrix.shape[1]
        source_count = len(matrix.source_names)
        excess_overlap = compute_overlaps(matrix) - _INDEPENDENT_OVERLAP
        similarity = np.clip(excess_overlap / (_DUPLICATE_OVERLAP - _INDEPENDENT_OVERLAP), 0, 1)
        np.fill_diagonal(similarity, 1)
        vote_weights = _compute_vote_weights(matrix, similarity)
        bins = (matrix.vote_is_positive * source_count + matrix.vote_source) * relation_count
        bins += matrix.cell_relation[matrix.vote_cell]
        is_counted = matrix.has_positive_vote[matrix.vote_cell]

        def sum_by_source(values: NDArray[np.generic]) -> DoubleArray:
            """(votes,) -> (2, sources, relations), over the cells with a positive vote."""
            sums = np.bincount(bins, values * is_counted, 2 * source_count * relation_count)
            return sums.reshape(2, source_count, relation_count).astype(np.float64)

        vote_counts = sum_by_source(np.ones(len(bins)))
        prior_counts = _PRIOR_VOTES + _PRIOR_FRACTION * vote_counts
        total_counts = vote_counts + prior_counts
        cell_counts = np.bincount(matrix.cell_relation, matrix.has_positive_vote, relation_count)
        coverage = (vote_counts[1] / instance_count).clip(1e-12, 0.999)
        uniform_prior = np.full(relation_count, 1 / relation_count)
        class_prior = uniform_prior if exclusive else cell_counts / instance_count
        accuracy = np.full(coverage.shape, _PRIOR_ACCURACY)
        negative_weights = np.full(coverage.shape, _PRIOR_NEGATIVE_WEIGHT)
        min_odds_ratio = 0 if exclusive else _MIN_ABSTAIN_ODDS_RATIO
        for _ in range(_EM_ITERATIONS):
            class_prior = class_prior.clip(1e-7, 0.9)
            recall = np.minimum(accuracy * coverage / class_prior, _MAX_RECALL)
            false_rate = ((coverage - recall * class_prior) / (1 - class_prior)).clip(max=0.999)
            # A source that votes more often where the relation is false is ignored, not inverted.
            false_rate = np.minimum(false_rate, recall)
            abstain_weights = np.log(np.maximum((1 - recall) / (1 - false_rate), min_odds_ratio))
            abstain_weights /= similarity.sum(axis=1, keepdims=True)
            prior_logits = np.log(class_prior) if exclusive else logit(class_prior)
            bias = prior_logits + abstain_weights.sum(axis=0)
            weights = np.stack([negative_weights, np.log(recall / false_rate)])
            model = cls(exclusive, bias, abstain_weights, weights, similarity)

            # The expected numbers of true cells: under each kind of vote, and for each relation.
            probabilities = model._compute_probabilities(matrix, vote_weights)
            true_counts = sum_by_source(probabilities[matrix.vote_cell])
            class_counts = np.bincount(matrix.cell_relation, probabilities, relation_count)

            accuracy = (true_counts[1] + prior_counts[1] * _PRIOR_ACCURACY) / total_counts[1]
            base_logits = logit((class_counts + 0.5) / (cell_counts + 1))
            prior_error_rate = expit(base_logits + _PRIOR_NEGATIVE_WEIGHT)
            error_rate = (true_counts[0] + prior_counts[0] * prior_error_rate) / total_counts[0]
            negative_weights = np.minimum(logit(error_rate) - base_logits, 0)
            if exclusive:
                class_prior = (class_counts / max(class_counts.sum(), 1) + uniform_prior) / 2
            else:
                unvoted_counts = (instance_count - cell_counts) * expit(bias)
                class_prior = (class_counts + unvoted_counts) / instance_count
        return model

    def predict_proba(self, matrix: LabelMatrix) -> FloatArray:
        """Return the probability of each cell, or NaN for a tie or no vote."""
        vote_weights = _compute_vote_weights(matrix, self.similarity)
        probabilities = self._compute_probabilities(matrix, vote_weights)
        is_unknown = np.bincount(matrix.vote_cell, minlength=len(matrix)) == 0
        if self.exclusive:
            maxima = reduce_by_instance(np.maximum, matrix, probabilities)
            is_unknown |= find_ties(matrix, np.isclose(probabilities, maxima) & (probabilities > 0))
        return np.where(is_unknown, np.nan, probabilities).astype(np.float32)

    def ignore_abstention(
        self, source_index: int, probabilities: FloatArray, relations: IntArray
    ) -> FloatArray:
        """Correct the `probabilities` of cells of `relations` on which a source cannot vote."""
        logits = logit(probabilities) - self.abstain_weights[source_index, relations]
        return np.asarray(expit(logits), np.float32)

    def _compute_probabilities(self, matrix: LabelMatrix, vote_weights: DoubleArray) -> DoubleArray:
        """A cell with no positive vote has probability 0."""
        indices = (matrix.vote_source, matrix.cell_relation[matrix.vote_cell])
        positive_terms = matrix.vote_is_positive * (
            vote_weights * self.weights[1][indices] - self.abstain_weights[indices]
        )
        negative_terms = ~matrix.vote_is_positive * vote_weights * self.weights[0][indices]
        penalties = np.bincount(matrix.vote_cell, negative_terms, len(matrix))
        logits = self.bias[matrix.cell_relation]
        logits += np.bincount(matrix.vote_cell, positive_terms, len(matrix))
        if not self.exclusive:
            return np.asarray(expit(logits + penalties) * matrix.has_positive_vote)
        odds = np.exp(logits - reduce_by_instance(np.maximum, matrix, logits))
        odds *= matrix.has_positive_vote
        totals = reduce_by_instance(np.add, matrix, odds).clip(min=1e-300)
        discounts = np.where(penalties < 0, expit(logit(_PRIOR_ACCURACY) + penalties), 1)
        return np.asarray(discounts * odds / totals)


def compute_overlaps(matrix: LabelMatrix) -> DoubleArray:
    """(sources, sources) the Jaccard similarity of each two sources' votes."""
    indicators = _build_indicator_matrix(matrix)
    intersections = (indicators.T @ indicators).toarray()
    sizes = intersections.diagonal()
    return np.asarray(intersections / np.maximum(sizes + sizes[:, None] - intersections, 1))


def _get_indicator_indices(matrix: LabelMatrix) -> tuple[np.ndarray, np.ndarray]:
    """Each vote's row and column. A cell has a row of negative votes, then one of positive."""
    return 2 * matrix.vote_cell + matrix.vote_is_positive, matrix.vote_source


def _build_indicator_matrix(matrix: LabelMatrix) -> sparse.csr_matrix:
    shape = (2 * len(matrix), len(matrix.source_names))
    ones = np.ones(len(matrix.vote_cell))
    return sparse.csr_matrix((ones, _get_indicator_indices(matrix)), shape)


def _compute_vote_weights(matrix: LabelMatrix, similarity: DoubleArray) -> DoubleArray:
    """(votes,) the reciprocal of the number of similar sources that cast the same vote."""
    if not len(matrix.vote_cell):
        return np.empty(0)
    similar_counts = _build_indicator_matrix(matrix) @ sparse.csr_matrix(similarity)
    return np.reciprocal(np.ravel(similar_counts[_get_indicator_indices(matrix)]))
