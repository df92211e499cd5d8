"""Reweighting the KB's positive labels by the network's confidence in them.

Many bags break the at-least-one assumption: a person and their birthplace share a sentence that
says nothing of birth. Such bags teach the network to predict a relation from two names alone.
"""

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.models.calibrator import sigmoid

_MIDPOINT_LOGIT = 1.0  # at which a label has half of the highest weight
_DECAY = 0.98  # of the running sums, in each step
_PRIOR_SUMS = np.array([[0.6], [1.0]])  # one label with a typical confidence


class PositiveReweighter:
    """Each relation's weights have a mean of 1, so that a rare relation is not abandoned."""

    def __init__(self, relation_count: int) -> None:
        self.sums = np.zeros((2, relation_count))  # of the confidences, and of the labels

    def compute_weights(self, logits: FloatArray, is_positive: BoolArray) -> FloatArray:
        """Return (rows, relations) factors, which are 1 outside `is_positive`. Update `sums`."""
        confidences = sigmoid(logits - _MIDPOINT_LOGIT) * is_positive
        self.sums = _DECAY * self.sums + [confidences.sum(axis=0), is_positive.sum(axis=0)]
        confidence_sums, label_counts = self.sums + _PRIOR_SUMS
        weights = np.where(is_positive, confidences * label_counts / confidence_sums, 1)
        return np.asarray(weights, np.float32)
