"""A student that retrains in seconds: logistic regression on the baseline's lexical features."""

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

from relmine.data.bags import FloatArray, IntArray
from relmine.data.progress import Progress
from relmine.models.mintz import hash_features
from relmine.weak_supervision.active_learning.cells import CandidateCells

_ROW_NORM, _L2_PENALTY = 2, 0.2
_UNTRAINED_LOGIT = -8.0  # of a relation with no positive label
_FOLD_COUNT = 3


class LexicalStudent:
    """It is fitted on the training cells, and scores those and the held-out cells."""

    def __init__(self, train: CandidateCells, held_out: CandidateCells, progress: Progress) -> None:
        self._splits = (train, held_out)
        features = [_extract_features(cells, progress) for cells in self._splits]
        self._inputs = []  # for each relation, a matrix for each split
        for all_indices in zip(
            train.indices_by_relation, held_out.indices_by_relation, strict=True
        ):
            matrices = [
                matrix[rows[indices]]
                for (matrix, rows), indices in zip(features, all_indices, strict=True)
            ]
            columns, counts = np.unique(matrices[0].indices, return_counts=True)
            self._inputs.append([matrix[:, columns[counts > 1]] for matrix in matrices])

    def compute_logits(self, targets: FloatArray, weights: FloatArray) -> list[FloatArray]:
        """Fit on soft `targets`. Return the logits of the training and of the held-out cells."""
        logits = [np.full(len(cells), _UNTRAINED_LOGIT, np.float32) for cells in self._splits]
        for relation, matrices in enumerate(self._inputs):
            indices = self._splits[0].indices_by_relation[relation]
            coefficients = _fit_coefficients(matrices[0], targets[indices], weights[indices])
            for output, cells, matrix in zip(logits, self._splits, matrices, strict=True):
                if coefficients is not None:
                    values = matrix @ coefficients[:-1] + coefficients[-1]
                    output[cells.indices_by_relation[relation]] = values
        return logits

    def cross_validate(self, targets: FloatArray) -> list[FloatArray]:
        """Like `compute_logits`, but no training cell's logit depends on its sentence's labels."""
        train = self._splits[0]
        folds = train.bags.sentence[train.bags.starts[train.bag]] % _FOLD_COUNT
        logits = [np.zeros(len(cells), np.float32) for cells in self._splits]
        for fold in range(_FOLD_COUNT):
            first, second = self.compute_logits(targets, (folds != fold).astype(np.float32))
            logits[0][folds == fold] = first[folds == fold]
            logits[1] += second / _FOLD_COUNT
        return logits


def _extract_features(
    cells: CandidateCells, progress: Progress
) -> tuple[sparse.csr_matrix, IntArray]:
    """Return a row for each distinct instance, and each cell's row."""
    bags, rows = cells.distinct_instances
    features = hash_features(bags, None, progress, "Extracting the student's features")
    return _ROW_NORM * normalize(features) if len(cells) else features, rows


def _fit_coefficients(
    inputs: sparse.csr_matrix, targets: FloatArray, weights: FloatArray
) -> FloatArray | None:
    """Return the coefficients and then the intercept, or None if a class has no weight."""
    class_weights = np.stack([1 - targets, targets]) * weights
    labels, rows = np.nonzero(class_weights)
    if not (inputs.shape[1] and labels.any() and not labels.all()):
        return None
    classifier = LogisticRegression(alpha=_L2_PENALTY, solver="newton-cg", tol=1e-5)
    classifier.fit(inputs[rows].astype(np.float64), labels, class_weights[labels, rows])
    return np.append(classifier.coef_[0], classifier.intercept_).astype(np.float32)
