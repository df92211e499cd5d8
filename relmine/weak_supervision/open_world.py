"""The open-world assumption: what the absence of a fact from the KB says about a sentence."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.data.bags import BoolArray, FloatArray, IntArray, to_int_array
from relmine.data.training_set import TrainingSet, UnlabeledCells
from relmine.models.argument_types import fit_argument_types, is_imported
from relmine.storage.run_directory import Run

_MAX_RECIPROCAL_FRACTION = 0.1  # of the facts of a relation whose reverse is taken as false
_PRIOR_COUNT = 2  # pseudo-facts and pseudo-pairs, which keep a small KB's estimates near 1


def mark_unlabeled_cells(run: Run, training_set: TrainingSet) -> TrainingSet:
    """Return `training_set` with the plausibility of each absent fact, from the training facts."""
    if is_imported(run):  # A labelled data set states its NA labels.
        return training_set
    bags, relations = training_set.bags, run.relations()
    relation_ids = [relation.id for relation in relations]
    # The keys of appended bags may be out of range. All of their labels are explicit.
    max_key = len(run.table("entities")) - 1
    heads, tails = bags.head.clip(max=max_key), bags.tail.clip(max=max_key)
    is_allowed = fit_argument_types(run, relation_ids).get_allowed_relations(heads, tails)
    facts = run.table("facts", [("split", "=", "train")])
    columns = to_int_array(pc.index_in(facts["relation"], pa.array(relation_ids)).fill_null(-1))
    fact_pairs = np.stack([to_int_array(facts["head"]), to_int_array(facts["tail"])], axis=1)
    plausibility = np.zeros(is_allowed.shape, np.float16)
    # With no facts at all, the label model has already lowered the weight of unvoted bags.
    for column, relation in enumerate(relations if len(facts) else ()):
        rows = np.flatnonzero(is_allowed[:, column])
        plausibility[rows, column] = estimate_plausibility(
            fact_pairs[columns == column], heads[rows], tails[rows], bool(relation.symmetric)
        )
    plausibility[bags.build_targets(relation_ids)] = 0
    plausibility[training_set.bag_labels.row, training_set.bag_labels.column] = 0
    return replace(training_set, unlabeled=UnlabeledCells(is_allowed, plausibility))


def estimate_plausibility(
    facts: IntArray, heads: IntArray, tails: IntArray, is_symmetric: bool
) -> FloatArray:
    """Return, for each pair, 0 if one relation's (facts, 2) contradict it, and 1 if they cannot.

    Another value of the same head counts against a pair as far as that is rarer among facts than
    among pairs. So a second birthplace is nearly excluded, and a second cast member is not.
    """
    plausibility = np.ones(len(heads), np.float32)
    if not len(facts):
        return plausibility
    is_fact = _contains_pairs(facts, heads, tails)
    has_other_value = np.isin(heads, facts[:, 0]) & ~is_fact
    _, inverse, value_counts = np.unique(facts[:, 0], return_inverse=True, return_counts=True)
    pair_rate = has_other_value.sum() / max(int(np.sum(~is_fact)), 1)
    fact_rate = (np.sum(value_counts[inverse] > 1) + _PRIOR_COUNT * pair_rate) / (
        len(facts) + _PRIOR_COUNT
    )
    plausibility[has_other_value] = min(fact_rate / max(pair_rate, 1e-9), 1)
    is_reciprocal = _contains_pairs(facts, facts[:, 1], facts[:, 0])
    if not is_symmetric and is_reciprocal.mean() <= _MAX_RECIPROCAL_FRACTION:
        plausibility[_contains_pairs(facts, tails, heads)] = 0
    return plausibility


def estimate_nil_label_rate(run: Run) -> float:
    """Return the fraction of aligned training facts without which an argument would be NIL.

    It is near 1 for a short list of facts, whose pairs are a sample of all pairs in the text. It is
    near 0 for a large KB, where a pair with a NIL entity says nothing about the calibration.
    """
    facts = run.table("facts", [("split", "=", "train"), ("outcome", "!=", "implied")])
    pairs = np.stack([to_int_array(facts["head"]), to_int_array(facts["tail"])], axis=1)
    is_aligned = np.asarray(pc.equal(facts["outcome"], "aligned"), np.bool_)
    fact_counts = np.bincount(pairs.ravel())[pairs[is_aligned]]
    return float(np.sum(fact_counts.min(axis=1) == 1) / max(len(fact_counts), 1))


def _contains_pairs(facts: IntArray, heads: IntArray, tails: IntArray) -> BoolArray:
    return np.isin(heads << 32 | tails, facts[:, 0] << 32 | facts[:, 1])
