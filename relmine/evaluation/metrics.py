"""The overall and per-relation metrics of one model. docs/evaluation.md defines them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.relations import Relation
from relmine.evaluation.bootstrap import Interval, compute_intervals
from relmine.evaluation.curve import Curve, compute_f1, compute_precision_at
from relmine.evaluation.formatting import is_too_few

_PRECISION_RANKS = (100, 200, 300)


@dataclass(frozen=True)
class RelationMetrics:
    """A relation with no test facts has counts, and None for each score."""

    label: str
    facts: int
    predicted: int
    correct: int
    threshold: float
    auc: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    intervals: dict[str, Interval]
    too_few_to_judge: bool
    coverage: float | None = None  # the estimated fraction of the stated facts that the KB has
    estimated_precision: float | None = None  # as in `Evaluation`


@dataclass(frozen=True)
class Metrics:
    """Scores are fractions, or None if `facts` is 0.

    `precision`, `recall` and `f1` use the model's thresholds.
    """

    auc: float | None
    max_f1: float | None
    f1: float | None
    macro_f1: float | None
    precision: float | None
    recall: float | None
    recall_of_all_heldout: float | None  # includes the facts whose entities never co-occur
    top_class: float | None  # the fraction of positive bags whose top-scoring relation is a fact
    p_at: dict[str, float | None]  # by rank; None if there are fewer predictions
    facts: int
    heldout_facts: int
    bags: int
    predicted: int
    correct: int
    intervals: dict[str, Interval]  # of auc, precision, recall and f1
    too_few_to_judge: bool  # whether there are too few facts for the scores to be meaningful
    per_relation: dict[str, RelationMetrics]


def compute_metrics(
    scores: FloatArray,
    targets: BoolArray,
    relations: list[Relation],
    thresholds: FloatArray,
    unscored_counts: Mapping[str, int],
    heldout_fact_count: int,
) -> Metrics:
    """`scores` and `targets` are (bags, relations). A cell whose score is EXCLUDED is ignored.

    `unscored_counts` has the number of test facts without a cell, which are misses, by relation
    id. It may have relations that the model lacks.
    """
    per_relation = {
        relation.id: RelationMetrics(
            label=relation.label,
            threshold=threshold,
            **compute_basic_metrics(
                scores[:, column],
                targets[:, column],
                threshold,
                unscored_counts.get(relation.id, 0),
            )[1],
        )
        for column, (relation, threshold) in enumerate(
            zip(relations, thresholds.tolist(), strict=True)
        )
    }
    for relation_id, count in unscored_counts.items():
        if relation_id not in per_relation:
            per_relation[relation_id] = RelationMetrics(
                relation_id, count, 0, 0, 1.0, 0.0, None, 0.0, 0.0, {}, is_too_few(count)
            )
    unscored_count = sum(unscored_counts.values())
    curve, basic_metrics = compute_basic_metrics(scores, targets, thresholds, unscored_count)
    heldout_fact_count = max(heldout_fact_count, curve.facts)
    f1_scores = [row.f1 for row in per_relation.values() if row.f1 is not None]
    correct_count = basic_metrics["correct"]
    return Metrics(
        **basic_metrics,
        max_f1=curve.max_f1 if curve.facts else None,
        macro_f1=float(np.mean(f1_scores)) if curve.facts else None,
        recall_of_all_heldout=correct_count / heldout_fact_count if curve.facts else None,
        top_class=compute_top_class_accuracy(scores, targets),
        p_at={str(k): compute_precision_at(k, scores, targets) for k in _PRECISION_RANKS},
        heldout_facts=heldout_fact_count,
        bags=len(scores),
        per_relation=dict(sorted(per_relation.items(), key=lambda item: -item[1].facts)),
    )


def compute_top_class_accuracy(scores: FloatArray, targets: BoolArray) -> float | None:
    """Return the accuracy of the top-scoring relation in the positive bags. Ties are averaged.

    >>> targets = np.array([[True, False], [True, False]])
    >>> compute_top_class_accuracy(np.array([[0.9, 0.1], [0.5, 0.5]]), targets)
    0.75
    """
    if not (is_positive := targets.any(axis=1)).any():
        return None
    is_top = scores[is_positive] == scores[is_positive].max(axis=1, keepdims=True)
    return float(np.mean((is_top & targets[is_positive]).sum(axis=1) / is_top.sum(axis=1)))


def compute_basic_metrics(
    scores: FloatArray, targets: BoolArray, thresholds: FloatArray | float, unscored_count: int = 0
) -> tuple[Curve, dict[str, Any]]:
    """Return the curve, and the fields that `Metrics` and `RelationMetrics` share.

    `unscored_count` is the number of true facts that have no cell in `targets`.
    """
    fact_count, is_predicted = int(targets.sum()) + unscored_count, scores >= thresholds
    correct, predicted = int((is_predicted & targets).sum()), int(is_predicted.sum())
    curve = Curve.from_scores(scores, targets, fact_count)
    estimates = {
        "auc": curve.auc if fact_count else None,
        "precision": correct / predicted if fact_count and predicted else None,
        "recall": correct / fact_count if fact_count else None,
        "f1": compute_f1(correct, predicted, fact_count) if fact_count else None,
    }
    return curve, {
        **estimates,
        "facts": fact_count,
        "predicted": predicted,
        "correct": correct,
        "too_few_to_judge": is_too_few(fact_count),
        "intervals": compute_intervals(curve, correct, predicted, estimates),
    }
