"""Deciding for each relation whether a teacher is accurate enough to add to the KB's labels."""

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.weak_supervision.active_learning.cells import CandidateCells

_MIN_AUC = 0.64
_PRIOR_AUC, _PRIOR_COUNT = 0.85, 6


def measure_accuracy(
    cells: CandidateCells, log_odds: FloatArray, kb_logits: FloatArray, matches: IntArray
) -> tuple[FloatArray, BoolArray]:
    """Return the AUC of `log_odds` on `matches` against the controls, and whether it suffices.

    It has to exceed chance, and to approach the AUC of `kb_logits`, which are from a model of the
    KB's own labels. A model of few facts has a low recall that its AUC does not show, so the
    teacher may trail it by the reciprocal square root of their number.
    """
    controls = cells.controls[~np.isnan(log_odds[cells.controls])]
    relation_count = len(cells.relations)
    aucs, kb_aucs = np.full((2, relation_count), np.nan, np.float32)
    counts = np.zeros(relation_count)
    for relation in np.intersect1d(cells.relation[matches], cells.relation[controls]):
        first, second = (rows[cells.relation[rows] == relation] for rows in (matches, controls))
        aucs[relation] = _compute_auc(log_odds[first], log_odds[second])
        kb_aucs[relation] = _compute_auc(kb_logits[first], kb_logits[second])
        counts[relation] = min(len(first), len(second))
    sums = np.nan_to_num(aucs) * counts
    pooled = (sums.sum() + _PRIOR_AUC * _PRIOR_COUNT) / (counts.sum() + _PRIOR_COUNT)
    shrunk_aucs = (sums + pooled * _PRIOR_COUNT) / (counts + _PRIOR_COUNT)
    min_aucs = np.fmax(kb_aucs - 1 / np.sqrt(cells.fact_counts.clip(min=1)), _MIN_AUC)
    return aucs, shrunk_aucs >= min_aucs


def _compute_auc(positives: FloatArray, negatives: FloatArray) -> float:
    return float(np.sign(positives[:, None] - negatives).mean() + 1) / 2
