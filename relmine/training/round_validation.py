"""Deciding whether a round of `distill` improved on the model before it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.evaluation.curve import Curve
from relmine.evaluation.datasets import load_gold_bags
from relmine.models.argument_types import is_imported
from relmine.models.base import Model
from relmine.storage.run_directory import Run
from relmine.weak_supervision.active_learning.learner import ActiveLearner


class Candidate(NamedTuple):
    model: Model
    dev_auc: float | None


class Validator:
    """Compares models by AUC on complete labels, or else by their estimated F1 against the truth.

    The labels of an aligned run's dev are incomplete: they count each new true fact as an error.
    """

    def __init__(self, run: Run, gold_path: Path | None, progress: Progress) -> None:
        self.path, self.name = gold_path, gold_path.name if gold_path else "dev"
        self._gold = load_gold_bags(run, gold_path, progress) if gold_path else None
        self.fact_count = int(self._gold.targets.sum()) if self._gold else run.funnel["dev_facts"]
        self.estimates_f1, self._progress = not (gold_path or is_imported(run)), progress

    def check_labels(self, has_teacher: bool) -> None:
        if not (self.fact_count or (has_teacher and self.estimates_f1)):
            raise RelmineError(
                "Dev has no facts to judge the rounds by. Pass a teacher to --zero-shot, or a file "
                "of labels to --gold."
            )

    def compute_auc(self, candidate: Candidate) -> float | None:
        if not (gold := self._gold):
            return candidate.dev_auc
        scores = candidate.model.score(gold.model_input).bags[:, gold.columns]
        return Curve.from_scores(scores, gold.targets).auc

    def estimate_f1(self, learner: ActiveLearner, models: list[Model]) -> list[float]:
        """Return the F1 of each model at its thresholds, against one estimate of the truth.

        That estimate is the teacher's answer and the KB's label where there are any, and the mean
        score of `models` elsewhere. The teacher is asked wherever the models disagree.
        """
        cells = learner.held_out.cells
        singletons, rows = cells.distinct_instances
        scores = np.stack(
            [
                model.score(singletons, self._progress, "Judging the round").bags[
                    rows, cells.relation
                ]
                for model in models
            ]
        )
        predictions = scores >= np.stack([model.thresholds[cells.relation] for model in models])
        coverage = np.mean([model.calibrator.coverage for model in models], axis=0)
        mean_scores, rates = scores.mean(axis=0), coverage[cells.relation] * cells.label_rates
        if_absent = mean_scores * (1 - rates) / (1 - mean_scores * rates + 1e-9)
        is_disputed = predictions.any(axis=0) & ~predictions.all(axis=0)
        truth = learner.judge_held_out(if_absent.astype(np.float32), is_disputed)
        return [_compute_soft_f1(row, truth) for row in predictions]


def _compute_soft_f1(is_predicted: BoolArray, truth: FloatArray) -> float:
    return float(2 * truth[is_predicted].sum() / max(is_predicted.sum() + truth.sum(), 1e-9))
