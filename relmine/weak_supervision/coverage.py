"""Estimating a KB's coverage: the fraction of the facts stated in the text that it has.

The highest-scoring held-out pairs are nearly all true, so their label rate is the coverage (Elkan
and Noto, 2008).
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relmine.data.bags import Bags, BoolArray, FloatArray
from relmine.data.progress import SILENT
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models.argument_types import ArgumentTypes
from relmine.models.base import SKIPPED_LOGIT
from relmine.models.calibrator import LOGIT_FEATURE
from relmine.models.calibrator_fitting import CalibrationCells
from relmine.models.mintz import MintzModel
from relmine.storage.run_directory import Run
from relmine.weak_supervision.open_world import estimate_nil_label_rate

_MIN_TOP_RECALL = 1 / 8  # The top cells hold at least this fraction of the labels.
_CONFIDENCE_Z = 1.28  # for a one-sided 90% bound, since the best of many cutoffs is selected
_FOLD_COUNT, _MAX_NA_BAGS = 3, 50_000


class Coverage(NamedTuple):
    value: float
    log_size: float  # the mean of the bags on which `value` was measured


def estimate_coverage(cells: CalibrationCells, scores: FloatArray) -> Coverage:
    """Return a lower bound on the label rate of the top cells by `scores`."""
    order = np.argsort(-scores, kind="stable")
    label_counts = np.cumsum(cells.is_labeled[order])
    sizes, z = np.cumsum(cells.label_rate[order], dtype=np.float64) + 1e-9, _CONFIDENCE_Z
    spread = z * np.sqrt((label_counts * (1 - label_counts / sizes)).clip(min=0) + z**2 / 4)
    bounds = (label_counts + z**2 / 2 - spread) / (sizes + z**2)  # Wilson's interval
    index = np.where(label_counts >= _MIN_TOP_RECALL * label_counts[-1], bounds, -1).argmax()
    return Coverage(float(bounds[index]), float(cells.log_size[order[: index + 1]].mean()))


def cross_validate_coverage(run: Run, argument_types: ArgumentTypes) -> Coverage:
    """Estimate from the training bags, which have eight times as many facts as dev."""
    bags, relation_ids = run.bags("train"), [relation.id for relation in run.relations()]
    is_allowed = argument_types.get_allowed_relations(bags.head, bags.tail)
    na_bags = np.flatnonzero(is_allowed.any(axis=1) & ~bags.is_positive)
    sample = np.random.default_rng(0).permutation(na_bags)[:_MAX_NA_BAGS]
    label_rates = bags.is_positive.astype(np.float32)
    label_rates[sample] = len(na_bags) / max(len(sample), 1)
    is_selected, is_nil = label_rates > 0, np.asarray(run.table("entities")["nil"])
    # NIL pairs have no test split, so train has a larger share of them.
    settings = run.manifest.get("stage_settings", {})
    nil_share = 1 - settings.get("test_fraction", 0) / (1 - settings.get("dev_fraction", 0))
    label_rates[is_nil[bags.head] | is_nil[bags.tail]] *= nil_share * estimate_nil_label_rate(run)
    targets = bags.build_targets(relation_ids)
    cells = CalibrationCells.from_bags(
        bags,
        {LOGIT_FEATURE: _cross_validate(run, bags, is_selected)},
        targets,
        (is_allowed | targets) & is_selected[:, None],
        label_rates,
    )
    return estimate_coverage(cells, cells.features[LOGIT_FEATURE])


def _cross_validate(run: Run, bags: Bags, is_selected: BoolArray) -> FloatArray:
    """Return the lexical model's (bags, relations) held-out logits for the selected bags."""
    relations, training_set = run.relations(), TrainingSet.from_bags(bags)
    folds = bags.sentence[bags.starts] % _FOLD_COUNT  # Both directions of a pair share a fold.
    logits = np.full((len(bags), len(relations)), SKIPPED_LOGIT, np.float32)
    for fold in range(_FOLD_COUNT):
        weights = (is_selected & (folds != fold)).astype(np.float32)
        rows = np.flatnonzero(is_selected & (folds == fold))
        if len(rows) and weights[bags.is_positive].any():
            fold_set, held_out = replace(training_set, weights=weights), bags.select_bags(rows)
            model = MintzModel.fit(fold_set, relations, run.window, TrainSettings(), SILENT)
            logits[rows] = model.aggregate_logits(held_out, model.score_instances(held_out))
    return logits
