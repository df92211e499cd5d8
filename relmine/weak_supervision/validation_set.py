"""The labelled bags on which sources and label models are measured."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from relmine.data.bags import Bags, BoolArray, FloatArray
from relmine.data.label_matrix import ALL_RELATIONS, LabelMatrix, SourceVotes
from relmine.weak_supervision.soft_labels import compute_bag_probabilities


@dataclass(frozen=True)
class ValidationSet:
    """Bags with reference labels, and the sources' votes on them."""

    bags: Bags
    targets: BoolArray  # (bags, relations)
    votes: Mapping[str, SourceVotes]

    def measure_accuracy(self, source_name: str) -> tuple[int, float | None]:
        """Return a source's vote count, and the fraction that agrees with `targets`."""
        if not (self.targets.any() and (votes := self.votes.get(source_name))):
            return 0, None
        targets = self.targets[self.bags.bag[votes.instance]]  # (votes, relations)
        is_true = np.where(
            votes.relation == ALL_RELATIONS,
            targets.any(axis=1),
            targets[np.arange(len(votes)), votes.relation],
        )
        return len(votes), float(np.mean(is_true == votes.is_positive))

    def compute_bag_scores(self, matrix: LabelMatrix, probabilities: FloatArray) -> FloatArray:
        """Return the (bags, relations) scores. A tie scores 0.5."""
        scores = compute_bag_probabilities(self.bags, matrix, np.nan_to_num(probabilities, nan=0.5))
        return scores.to_dense(np.arange(len(self.bags)), np.zeros(self.targets.shape, np.float32))
