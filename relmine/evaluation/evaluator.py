"""Building an `Evaluation` from the scores of a run's models."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from relmine.data.bags import FloatArray
from relmine.data.settings.evaluate import EvaluateSettings
from relmine.evaluation.agreement import TeacherAgreement
from relmine.evaluation.calibration import compute_reliability_bins
from relmine.evaluation.comparison import ScoredModel, compare_models, group_by_seed
from relmine.evaluation.curve import EXCLUDED, Curve, downsample_points
from relmine.evaluation.datasets import LabeledBags, count_stated_test_facts, find_unseen_bags
from relmine.evaluation.metrics import Metrics, compute_metrics
from relmine.evaluation.results import Crossover, Evaluation, Summary
from relmine.evaluation.reviewed_precision import ReviewedPrecision
from relmine.storage.run_directory import Run

_MAX_CURVE_POINTS = 200


@dataclass(frozen=True)
class RunScores:
    """The outputs of a run's models. The fields after `model_name` describe that model alone.

    Scores and thresholds are mapped, by an increasing function, to the probability of the
    test label. That changes the ranking across relations, but no prediction.
    """

    test_set: LabeledBags
    models: dict[str, ScoredModel]  # `model_name` first
    reference_name: str | None  # the model to compare with
    model_name: str
    model_directory: Path
    raw_scores: FloatArray  # (bags, relations), with no cell EXCLUDED
    attention: FloatArray  # (instances, relations)
    thresholds: FloatArray  # (relations,), with the `precision` setting applied
    unscaled_scores: FloatArray  # like `scores`, but the probability that the text states the fact
    unscaled_thresholds: FloatArray
    coverage: FloatArray  # (relations,): the model's estimate for the KB, or ones for gold labels
    skipped_count: int  # instances whose mentions are too far apart to encode
    training_stats: dict[str, int]
    name_probes: dict[str, Summary]
    crossover: Crossover | None
    teacher_agreement: TeacherAgreement | None

    @property
    def scores(self) -> FloatArray:
        """(bags, relations), with the implied facts EXCLUDED."""
        return self.models[self.model_name].scores


def build_evaluation(
    run: Run, run_scores: RunScores, reviewed: list[ReviewedPrecision], settings: EvaluateSettings
) -> Evaluation:
    test_set, models, model_name = run_scores.test_set, run_scores.models, run_scores.model_name
    scores, thresholds, targets = run_scores.scores, run_scores.thresholds, test_set.targets
    unlearned_counts, gold_path = test_set.unlearned_fact_counts, test_set.gold
    metrics = compute_metrics(
        scores,
        targets,
        test_set.relations,
        thresholds,
        unlearned_counts,
        test_set.stated_fact_count,
    )
    summaries = {
        name: Summary.from_scores(model.scores, targets, model.thresholds, unlearned_counts.total())
        for name, model in models.items()
    }
    # Groups use every model's saved thresholds, since `precision` applies to one model only.
    seed_groups = group_by_seed(models, summaries)
    if settings.precision:
        summaries[model_name] = Summary.from_scores(
            scores, targets, thresholds, unlearned_counts.total()
        )
    comparison = implied = None
    if run_scores.reference_name:
        comparison = compare_models(models, model_name, run_scores.reference_name, test_set)
    if test_set.implied.any():
        unstated_scores = np.where(targets, EXCLUDED, run_scores.raw_scores)
        implied = Summary.from_scores(unstated_scores, test_set.implied, thresholds)
    estimated_precision = None
    unscaled_rows = {
        relation.id: replace(metrics.per_relation[relation.id], threshold=float(threshold))
        for relation, threshold in zip(
            test_set.relations, run_scores.unscaled_thresholds, strict=True
        )
    }
    metrics = replace(metrics, per_relation=metrics.per_relation | unscaled_rows)
    if (run_scores.coverage < 1).any():
        metrics, estimated_precision = _add_precision_estimates(metrics, run_scores)
    curve = Curve.from_scores(scores, targets, metrics.facts)
    return Evaluation(
        **vars(metrics),
        **build_common_fields(run, gold_path, curve, settings),
        model=model_name,
        model_directory=run_scores.model_directory,
        estimated_precision=estimated_precision,
        test_data_used_for=models[model_name].test_data_used_for,
        implied=implied,
        models=summaries,
        seed_groups=seed_groups,
        comparison=comparison,
        unseen={
            key: Summary.from_scores(scores[mask], targets[mask], thresholds)
            for key, mask in find_unseen_bags(run, test_set).items()
        },
        names=run_scores.name_probes,
        calibration=compute_reliability_bins(scores, targets),
        crossover=run_scores.crossover,
        reviewed=reviewed,
        teacher_agreement=run_scores.teacher_agreement,
    )


def build_agreement_evaluation(
    run: Run,
    model_name: str,
    model_directory: Path,
    thresholds: FloatArray,
    agreement: TeacherAgreement,
    reviewed: list[ReviewedPrecision],
    settings: EvaluateSettings,
) -> Evaluation:
    """For a run with no test facts. The held-out metrics are those of an empty test set."""
    relations = run.relations()
    scores = np.zeros((0, len(relations)), np.float32)
    targets = scores.astype(np.bool_)
    metrics = compute_metrics(
        scores, targets, relations, thresholds, {}, count_stated_test_facts(run)
    )
    return Evaluation(
        **vars(metrics),
        **build_common_fields(run, None, Curve.from_scores(scores, targets), settings),
        model=model_name,
        model_directory=model_directory,
        test_data_used_for=None,
        models={model_name: Summary.from_scores(scores, targets, thresholds)},
        calibration=[],
        reviewed=reviewed,
        teacher_agreement=agreement,
    )


def _add_precision_estimates(
    metrics: Metrics, run_scores: RunScores
) -> tuple[Metrics, float | None]:
    """Return `metrics` with each relation's coverage and estimate, and the overall estimate.

    An unscaled score is the probability that the text states the fact, so the mean over the
    predictions estimates their true precision.
    """
    scores, coverage = run_scores.scores, run_scores.coverage
    score_sums = run_scores.unscaled_scores.sum(axis=0, where=scores >= run_scores.thresholds)
    per_relation = dict(metrics.per_relation)
    for column, relation in enumerate(run_scores.test_set.relations):
        row = per_relation[relation.id]
        per_relation[relation.id] = replace(
            row,
            coverage=float(coverage[column]),
            estimated_precision=float(score_sums[column]) / row.predicted
            if row.predicted
            else None,
        )
    overall = float(score_sums.sum()) / metrics.predicted if metrics.predicted else None
    return replace(metrics, per_relation=per_relation), overall


def build_common_fields(
    run: Run, gold_path: Path | None, curve: Curve, settings: EvaluateSettings
) -> dict[str, Any]:
    """Return the fields of `Evaluation` that every kind of test set computes alike."""
    points = list(zip(curve.recall.tolist(), curve.precision.tolist(), strict=True))
    report_directory = run.gold / gold_path.name.lstrip(".") if gold_path else run.evaluation
    precision = settings.precision
    return {
        "thresholds": f"threshold for precision {precision:g}"
        if precision
        else "default thresholds",
        "gold": gold_path.name if gold_path else None,
        "settings": settings.dump_record(),
        "report": report_directory / "report.html",
        "plot": report_directory / "precision-recall.png" if curve.facts else None,
        "curve": downsample_points(points, _MAX_CURVE_POINTS),
    }


def compute_evaluation_stats(run_scores: RunScores, result: Evaluation) -> dict[str, int]:
    """Return the stage statistics of `evaluate`."""
    test_set = run_scores.test_set
    return {
        "gold_facts" if test_set.gold else "heldout_facts": result.heldout_facts,
        "facts_with_a_bag": result.facts,
        "implied_facts": int(test_set.implied.sum()),
        "facts_of_unlearned_relations": test_set.unlearned_fact_counts.total(),
        "bags": len(test_set.bags),
        "pairs_in_sentences": len(test_set.bags.bag),
        "pairs_too_far_apart": run_scores.skipped_count,
    }
