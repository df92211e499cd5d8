"""The sample of held-out cells."""

import numpy as np
import pytest

from relmine.weak_supervision.active_learning.question_sampling import sample_held_out


class AsymmetricCells:
    def __init__(self, count):
        self.is_mirror = np.zeros(count, np.bool_)

    def __len__(self):
        return len(self.is_mirror)


def test_weighted_sample_estimates_totals_without_bias():
    rng = np.random.default_rng(0)
    scores = rng.beta(0.3, 2, 1000).astype(np.float32)
    is_fact, totals, sampled_scores = rng.random(1000) < scores, [], []
    for _ in range(400):
        sample, weights = sample_held_out(AsymmetricCells(1000), scores, 60, rng)
        assert len(set(sample)) == 60
        totals.append([weights.sum(), weights[is_fact].sum()])
        sampled_scores.append(scores[sample].mean())
    assert np.mean(totals, axis=0) == pytest.approx([1000, is_fact.sum()], rel=0.04)
    assert np.mean(sampled_scores) > 1.5 * scores.mean()


@pytest.mark.parametrize("count", [0, 3])
def test_sample_of_all_cells_has_unit_weights(count):
    scores = np.full(count, 0.5, np.float32)
    sample, weights = sample_held_out(AsymmetricCells(count), scores, 5, np.random.default_rng(0))
    assert (sorted(sample), weights.tolist()) == ([*range(count)], [1] * count)
