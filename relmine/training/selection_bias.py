"""Correcting a calibrator for the selection bias of an incomplete KB.

A KB favours famous and plainly stated facts, so a fit to it gives too low scores, however many
facts it has. No held-out fact reveals by how much. docs/model.md#scores says how the constants
were chosen.
"""

from dataclasses import replace

import numpy as np

from relmine.models.calibrator import Calibrator
from relmine.models.calibrator_fitting import CalibrationCells, Prior

# Each correction is interpolated between these values of the coverage.
_LOGIT_SHIFTS = {0.1: 2.0, 0.2: 1.0, 0.6: 0.0}
_PRIOR_WEIGHTS = {0.7: 1.0, 1.0: 0.0}
_TYPICAL_THRESHOLD = 1 / 3


def correct_selection_bias(
    fitted: Calibrator, coverage: float, cells: CalibrationCells, priors: list[Prior] | None
) -> Calibrator:
    """Return the corrected calibrator that predicts the most facts among `cells`.

    One shifts the logits of `fitted`. The other moves `fitted` towards the means of `priors`, which
    rely on a network's own decision boundary.
    """
    candidates = [replace(fitted, bias=fitted.bias + _interpolate(_LOGIT_SHIFTS, coverage))]
    if priors:
        *weights, bias = (
            row + _interpolate(_PRIOR_WEIGHTS, coverage) * (prior.mean - row)
            for row, prior in zip((*fitted.weights.values(), fitted.bias), priors, strict=True)
        )
        weight_by_name = dict(zip(fitted.weights, weights, strict=True))
        candidates.append(replace(fitted, weights=weight_by_name, bias=bias))

    def count_facts(calibrator: Calibrator) -> int:
        scores = calibrator.select_relations(cells.relation)(cells.features)
        return int(np.sum(scores >= _TYPICAL_THRESHOLD))

    return max(candidates, key=count_facts)


def _interpolate(value_by_coverage: dict[float, float], coverage: float) -> float:
    return float(np.interp(coverage, list(value_by_coverage), list(value_by_coverage.values())))
