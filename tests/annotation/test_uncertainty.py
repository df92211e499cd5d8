import numpy as np

from relmine.annotation.uncertainty import UncertaintySampler


def test_score_range_is_half_open_and_ties_keep_input_order():
    scores = np.array([0.75, 0.625, 0.25, 0.375, 0.5, 0.125])
    assert UncertaintySampler((0.25, 0.75)).select_indices(scores).tolist() == [4, 1, 3, 2]
    assert UncertaintySampler((0.8, 0.9)).select_indices(scores).tolist() == []


def test_groups_alternate_before_the_limit_applies():
    scores, groups = np.array([0.5, 0.51, 0.52, 0.9, 0.99]), ["a", "a", "a", "b", "b"]
    assert UncertaintySampler(limit=4).select_indices(scores, groups).tolist() == [0, 3, 1, 4]
