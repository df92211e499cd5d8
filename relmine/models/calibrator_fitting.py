"""Fitting a calibrator to labels that may be incomplete. docs/model.md#scores has the method.

P(a cell is labelled) = P(the text states it) * coverage.
"""

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from relmine.data.bags import Bags, BoolArray, FloatArray, IntArray
from relmine.models.calibrator import MAX_LOGIT, Calibrator

_COVERAGE_RELATION_STD = 0.7  # of its logit
_SIZE_WEIGHT_STD = 0.3
_EPSILON = 1e-300


@dataclass(frozen=True)
class Prior:
    """A hierarchical Gaussian prior: a rare relation's value stays near the shared one."""

    mean: float
    shared_std: float  # of the offset that all relations share
    relation_std: float  # of each relation's further offset


class CalibrationCells(NamedTuple):
    """Each cell is one bag and one relation. All arrays are (cells,)."""

    features: dict[str, FloatArray]
    relation: IntArray
    is_labeled: BoolArray | FloatArray  # or the probability of that
    label_rate: FloatArray  # multiplies the coverage; lower for a pair with a NIL entity
    log_size: FloatArray  # of the bag. A KB has more of the facts that are stated often.

    @classmethod
    def from_bags(
        cls,
        bags: Bags,
        features: dict[str, FloatArray],
        targets: BoolArray,
        mask: BoolArray,
        label_rates: FloatArray,
    ) -> CalibrationCells:
        """Select the cells in `mask`. `label_rates` is (bags,), the rest (bags, relations)."""
        rows, columns = np.nonzero(mask)
        inputs = {name: values[mask] for name, values in features.items()}
        log_sizes = np.log(bags.sizes[rows]).astype(np.float32)
        return cls(inputs, columns, targets[mask], label_rates[rows], log_sizes)


def fit_calibrator(
    cells: CalibrationCells,
    priors: list[Prior],
    relation_count: int,
    coverage: float = 1,
    coverage_std: float = _COVERAGE_RELATION_STD,
    cell_weights: FloatArray | float = 1,
) -> Calibrator:
    """Return the maximum a posteriori estimate. Without a labelled cell, that is the prior.

    `priors` has one for each feature's weight, then one for the bias. `coverage` is that of a
    typical relation where `cells.log_size` is 0. If it is 1, this is logistic regression.
    """
    constant, relation = np.ones(len(cells.relation)), cells.relation
    score_inputs = np.stack([*cells.features.values(), constant]).clip(-MAX_LOGIT, MAX_LOGIT)
    inputs = np.vstack([score_inputs, constant, cells.log_size])  # The last two give the coverage.
    coverage_priors = Prior(0, 0, coverage_std), Prior(0, _SIZE_WEIGHT_STD, 0)
    prior_table = np.array([astuple(prior) for prior in (*priors, *coverage_priors)])
    mean, shared_std, relation_std = prior_table.T[..., None]

    positive_weights = cell_weights * cells.is_labeled.astype(np.float64)
    negative_weights = cell_weights - positive_weights

    def compute_weights(offsets: np.ndarray) -> np.ndarray:
        """`offsets` are standardised: the shared column, then one for each relation."""
        offsets = offsets.reshape(len(inputs), -1)
        weights = mean + shared_std * offsets[:, :1] + relation_std * offsets[:, 1:]
        weights[-2] -= weights[-2].mean()  # The relations cannot move `coverage` together.
        return np.asarray(weights)

    def compute_loss_and_gradient(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        terms = inputs * compute_weights(offsets)[:, relation]
        stated, unstated = expit(logits := terms[:-2].sum(0)), expit(-logits)
        cell_coverage = expit(logit(coverage) + terms[-2:].sum(0))
        labeled = stated * cell_coverage * cells.label_rate + _EPSILON
        unlabeled = unstated + stated * (1 - cell_coverage * cells.label_rate) + _EPSILON
        residuals = negative_weights * labeled / unlabeled - positive_weights  # by log(`labeled`)
        factors = [residuals * unstated] * len(score_inputs) + [residuals * (1 - cell_coverage)] * 2
        slopes = np.stack([np.bincount(relation, row, relation_count) for row in inputs * factors])
        slopes[-2] -= slopes[-2].mean()
        gradient = np.hstack([shared_std * slopes.sum(1, keepdims=True), relation_std * slopes])
        loss = -positive_weights @ np.log(labeled) - negative_weights @ np.log(unlabeled)
        return float(loss + offsets @ offsets / 2), gradient.ravel() + offsets

    offsets = np.zeros(len(inputs) * (relation_count + 1))
    if cells.is_labeled.any():
        options = {"ftol": 1e-7}
        offsets = minimize(
            compute_loss_and_gradient, offsets, jac=True, method="L-BFGS-B", options=options
        ).x
    *weights, bias, coverage_offsets, _ = compute_weights(offsets).astype(np.float32)
    coverages = expit(logit(coverage) + coverage_offsets).astype(np.float32)
    return Calibrator(dict(zip(cells.features, weights, strict=True)), bias, coverages)
