"""Writing an evaluation: a self-contained HTML page, metrics.json, and the curves."""

import base64
import csv
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

from relmine.data.progress import select_visible_counts
from relmine.data.relations import build_relation_titles
from relmine.evaluation.curve import Curve, downsample_points
from relmine.evaluation.evaluator import RunScores, compute_evaluation_stats
from relmine.evaluation.examples import Example, select_examples
from relmine.evaluation.formatting import FEW_FACTS, get_sample_size
from relmine.evaluation.raw_text_evaluator import compute_raw_text_stats
from relmine.evaluation.raw_text_matching import TextFact
from relmine.evaluation.results import Evaluation, RawTextDetails
from relmine.evaluation.review_commands import list_review_steps
from relmine.evaluation.templating import create_environment
from relmine.storage.delimited import escape_formula
from relmine.storage.run_directory import Run
from relmine.storage.staging import write_atomically

_UNSAVED_FIELDS = ("model_directory", "plot", "report", "curve")
_FOUND_FACT_COUNT, _ERROR_COUNT = 12, 40  # the lengths of the page's lists for raw text


@dataclass(frozen=True)
class _Content:
    """What a report shows besides the `Evaluation`."""

    curves: dict[str, Curve]  # by model name, the evaluated model first
    examples: dict[str, list[Example]]
    stage_stats: dict[str, Mapping[str, int]]


def write_report(run: Run, run_scores: RunScores, result: Evaluation) -> None:
    targets = run_scores.test_set.targets
    curves = {
        name: Curve.from_scores(model.scores, targets, result.facts)
        for name, model in run_scores.models.items()
    }
    stage_stats: dict[str, Mapping[str, int]] = {
        "Making bags": run.funnel,
        "Training": run_scores.training_stats,
        "Evaluation": compute_evaluation_stats(run_scores, result),
    }
    _write_files(run, result, _Content(curves, _select_report_examples(run_scores), stage_stats))


def write_agreement_report(run: Run, training_stats: Mapping[str, int], result: Evaluation) -> None:
    """For a run with no test facts, which has no curves or examples."""
    bag_stats = {name: count for name, count in run.funnel.items() if count}
    stage_stats = {"Making bags": bag_stats, "Training": training_stats}
    _write_files(run, result, _Content({}, {}, stage_stats))


def write_raw_text_report(
    run: Run, curve: Curve, details: RawTextDetails, result: Evaluation
) -> None:
    def build_examples(facts: list[TextFact]) -> list[Example]:
        return [
            Example(fact.head, fact.relation, fact.tail, fact.score, 1, [fact.quote])
            for fact in facts
        ]

    examples = {
        "true_positives": build_examples(details.found[:_FOUND_FACT_COUNT]),
        "false_positives": build_examples(details.wrong[:_ERROR_COUNT]),
        "false_negatives": build_examples(downsample_points(details.missed, _ERROR_COUNT)),
    }
    stats = compute_raw_text_stats(details)
    _write_files(run, result, _Content({result.model: curve}, examples, {"Evaluation": stats}))


def _write_files(run: Run, result: Evaluation, content: _Content) -> None:
    """Replace the directory of `result.report` atomically."""
    plots = _draw_plots(content.curves, result) if result.plot else {}
    page = _render_page(run, content, result, plots)
    metrics = {key: value for key, value in asdict(result).items() if key not in _UNSAVED_FIELDS}
    with write_atomically(result.report.parent, is_directory=True) as directory:
        (directory / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", "utf-8")
        if result.plot:
            (directory / result.plot.name).write_bytes(plots["curves"])
            _write_curves((directory / result.plot.name).with_suffix(".csv"), content.curves)
        if result.crossover:
            (directory / "crossover.png").write_bytes(plots["crossover"])
        (directory / result.report.name).write_text(page, "utf-8")


def _draw_plots(curves: Mapping[str, Curve], result: Evaluation) -> dict[str, bytes]:
    from relmine.evaluation import plot  # Matplotlib is slow to import.

    plots = {
        "curves": plot.plot_curves(curves, result),
        "reliability": plot.plot_reliability(result.calibration),
    }
    if result.crossover:
        plots["crossover"] = plot.plot_crossover(result.crossover)
    return plots


def _write_curves(path: Path, curves: Mapping[str, Curve]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["model", "score", "recall", "precision"])
        for name, curve in curves.items():
            for point in zip(curve.scores, curve.recall, curve.precision, strict=True):
                writer.writerow([escape_formula(name), *(f"{value:.9g}" for value in point)])


def _render_page(
    run: Run, content: _Content, result: Evaluation, plots: Mapping[str, bytes]
) -> str:
    labels = {key: row.label for key, row in result.per_relation.items()}
    environment = create_environment()
    environment.globals["get_sample_size"] = get_sample_size
    run_name = run.path.resolve().name
    return environment.get_template("report.html").render(
        title=run_name,
        # The page may be shared, so it has no local path.
        review_steps=list_review_steps(result, Path(run_name))
        if result.relies_on_agreement
        else [],
        result=result,
        reviewed=result.reviewed,
        has_few_facts=result.facts < FEW_FACTS,
        relation_titles=build_relation_titles(labels),
        stage_stats={
            stage: select_visible_counts(stats) for stage, stats in content.stage_stats.items()
        },
        examples=content.examples,
        plots={name: base64.b64encode(png).decode() for name, png in plots.items()},
    )


def _select_report_examples(run_scores: RunScores) -> dict[str, list[Example]]:
    test_set, scores = run_scores.test_set, run_scores.scores
    ids, names = (test_set.entities[column].to_pylist() for column in ("id", "name"))
    names = [name or entity_id for entity_id, name in zip(ids, names, strict=True)]
    select_cells = partial(
        select_examples,
        test_set.bags,
        names,
        test_set.relations,
        run_scores.unscaled_scores,
        run_scores.attention,
    )
    is_predicted, targets = scores >= run_scores.thresholds, test_set.targets
    return {
        "true_positives": select_cells(is_predicted & targets),
        "false_positives": select_cells(is_predicted & ~targets),
        "false_negatives": select_cells(~is_predicted & targets, ascending=True),
    }
