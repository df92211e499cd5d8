"""Selecting the cells to ask a teacher about."""

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray
from relmine.weak_supervision.active_learning.cells import CandidateCells

_EXPLORATION_FRACTION = 0.2  # of a round, selected by the heuristic instead of the student
_MIN_SAMPLED_SCORE = 0.01
_MAX_KB_MATCHES = 60  # of one relation
_SENTENCES_PER_FACT = 3


def select_kb_matches(cells: CandidateCells, count: int, rng: np.random.Generator) -> IntArray:
    """Return at most `count` cells: random KB matches of each relation, and its controls."""
    quota, is_match = count // len(cells.relations), cells.is_in_kb & ~cells.is_mirror
    selected = []
    for relation, rows in enumerate(cells.indices_by_relation):
        controls = cells.controls[cells.relation[cells.controls] == relation][: quota // 3]
        match_count = min(quota - len(controls), _MAX_KB_MATCHES)
        # A fact's best answer represents it, so several of its sentences are asked about together.
        matches = rows[is_match[rows]]
        bags = cells.bag[matches]
        matches = matches[np.arange(len(bags)) - np.searchsorted(bags, bags) < _SENTENCES_PER_FACT]
        ranks = rng.random(len(cells.bags))[cells.bag[matches]]
        selected += [controls, matches[np.argsort(ranks, kind="stable")[:match_count]]]
    return np.concatenate(selected)


def select_proposals(
    cells: CandidateCells,
    scores: FloatArray,
    heuristic_scores: FloatArray,
    is_available: BoolArray,
    count: int,
    rng: np.random.Generator,
) -> IntArray:
    """Return about `count` cells: likely and uncertain ones by `scores`, and a few others.

    The relations have equal quotas, since a rare one needs as many examples as a frequent one. One
    that the student knows no fact of relies on `heuristic_scores` alone.
    """
    quota = -(-count // max(len(np.unique(cells.relation[is_available])), 1))
    # Adding Gumbel noise and sorting samples without replacement.
    noise = rng.gumbel(size=len(cells))
    proposal_keys = 4 * np.log(scores * (1 - 0.9 * scores) + 1e-9) + noise
    selected: list[IntArray] = []
    for rows in cells.indices_by_relation:
        available = rows[is_available[rows]]
        proposals = available[scores[available] >= _MIN_SAMPLED_SCORE]
        proposal_count = round(quota * (1 - _EXPLORATION_FRACTION))
        proposals = proposals[np.argsort(-proposal_keys[proposals])[:proposal_count]]
        others = np.setdiff1d(available, proposals)
        others = others[np.argsort(-(heuristic_scores + noise)[others])[: quota - len(proposals)]]
        selected += proposals, others
    return rng.permutation(np.concatenate(selected))[:count]


def sample_held_out(
    cells: CandidateCells, scores: FloatArray, count: int, rng: np.random.Generator
) -> tuple[IntArray, FloatArray]:
    """Return at most `count` cells, and the (cells,) number of cells that each represents.

    Likely facts are sampled more densely. A very unlikely cell is not sampled or represented by
    another, and has the weight 1.
    """
    sizes = np.sqrt(scores) * ((scores >= _MIN_SAMPLED_SCORE) & ~cells.is_mirror)
    # Priority sampling (Duffield et al., 2007) has a fixed size and unbiased weights.
    priorities = sizes / (1 - rng.random(len(cells)))
    order = np.argsort(-priorities)[: np.count_nonzero(sizes)]
    cutoff = priorities[order[count]] if len(order) > count else 0
    sample, weights = order[:count], ((sizes == 0) & ~cells.is_mirror).astype(np.float32)
    weights[sample] = np.maximum(cutoff / sizes[sample], 1)
    return sample, weights
