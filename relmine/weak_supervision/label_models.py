"""The label model interface, its registry, and the majority vote."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.errors import RelmineError
from relmine.data.label_matrix import LabelMatrix
from relmine.data.registry import Registry


class LabelModel(Protocol):
    """Combines the votes of a label matrix into probabilities."""

    @classmethod
    def fit(cls, matrix: LabelMatrix, exclusive: bool) -> Self:
        """Fit on the training votes. If `exclusive`, each instance has exactly one relation.

        `train` fits again and no state is saved, so the result must be deterministic.
        """

    def predict_proba(self, matrix: LabelMatrix) -> ArrayLike:
        """Return the (cells,) probabilities, with NaN for an unknown label.

        `matrix` has the fitted `source_names`. It may be empty, or have cells with no vote.
        """


label_models: Registry[type[LabelModel]] = Registry(
    "label_models",
    "label model",
    {
        "vote": "relmine.weak_supervision.label_models:MajorityVote",
        "generative": "relmine.weak_supervision.generative_model:GenerativeLabelModel",
    },
)


def predict_probabilities(label_model: LabelModel, matrix: LabelMatrix) -> FloatArray:
    """Call `predict_proba`, and validate the result, since `label_model` may be a plug-in."""
    probabilities = np.asarray(label_model.predict_proba(matrix), np.float32)
    prefix = f"{type(label_model).__name__}.predict_proba returned"
    if probabilities.shape != (len(matrix),):
        raise RelmineError(
            f"{prefix} shape {probabilities.shape}. Expected ({len(matrix)},): one probability "
            "for each cell of the label matrix."
        )
    if len(invalid := probabilities[(probabilities < 0) | (probabilities > 1)]):
        raise RelmineError(f"{prefix} {invalid[0]:g}. Expected values from 0 to 1, or NaN.")
    return probabilities


@dataclass(frozen=True)
class MajorityVote:
    exclusive: bool

    @classmethod
    def fit(cls, matrix: LabelMatrix, exclusive: bool) -> Self:
        return cls(exclusive)

    def predict_proba(self, matrix: LabelMatrix) -> FloatArray:
        """Return 1 or 0 for each cell, or NaN for a tie or no vote."""
        is_positive = matrix.vote_is_positive
        margin = matrix.count_votes(is_positive) - matrix.count_votes(~is_positive)
        probabilities = np.where(margin == 0, np.nan, margin > 0).astype(np.float32)
        if self.exclusive:
            is_top = (margin == reduce_by_instance(np.maximum, matrix, margin)) & (margin >= 0)
            probabilities[~is_top] = 0
            probabilities[find_ties(matrix, is_top)] = np.nan
        return probabilities


def find_ties(matrix: LabelMatrix, is_top: BoolArray) -> BoolArray:
    """(cells,) whether a cell is one of several with `is_top` in its instance."""
    return is_top & (reduce_by_instance(np.add, matrix, is_top.astype(np.int64)) > 1)


def reduce_by_instance(
    operation: np.ufunc, matrix: LabelMatrix, values: NDArray[np.generic]
) -> np.ndarray:
    """Reduce the (cells,) `values` of each instance, and broadcast the result to its cells."""
    if not len(values):
        return values
    is_first = np.diff(matrix.cell_instance, prepend=-1) > 0
    return np.asarray(operation.reduceat(values, np.flatnonzero(is_first))[np.cumsum(is_first) - 1])
