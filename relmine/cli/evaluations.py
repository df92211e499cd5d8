"""Rendering the result of `evaluate` for the terminal."""

from bisect import bisect_left
from operator import attrgetter
from typing import TYPE_CHECKING

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from relmine.cli.agreement import render_agreement
from relmine.cli.terminal import escape_text
from relmine.cli.views import View, build_table, highlight_pair, render_reviewed_precision
from relmine.data.relations import build_relation_titles
from relmine.evaluation.formatting import (
    FEW_FACTS,
    MIN_SAMPLE_SIZE,
    TOO_FEW,
    format_difference,
    format_estimate,
    format_percent,
    format_score,
    format_spread,
    get_sample_size,
    is_too_few,
)

if TYPE_CHECKING:
    from relmine.evaluation.results import Evaluation, RawTextDetails

_PLOT_WIDTH, _PLOT_HEIGHT = 60, 10
_LISTED_FACT_COUNT = 5  # of the wrong facts, and of the missed facts


def render_evaluation(result: Evaluation) -> View:
    reviewed = map(render_reviewed_precision, result.reviewed)
    if result.relies_on_agreement:
        yield from reviewed
    if result.facts:
        yield from _render_test_metrics(result)
    else:
        yield escape_text(f"{result.model} has no held-out facts to be tested on.")
    yield from render_agreement(result)
    if not result.relies_on_agreement:
        yield from reviewed
    yield escape_text(f"Report: {result.report}")


def _render_test_metrics(result: Evaluation) -> View:
    if result.raw_text:
        yield from _render_text_errors(result.raw_text)
    yield _build_relation_table(result)
    if result.too_few_to_judge:
        yield escape_text(
            f"{result.model}: {result.facts} test facts are {TOO_FEW}. At the {result.thresholds}, "
            f"{result.correct} of {result.facts} facts are found, and {result.correct} of "
            f"{result.predicted:,} predictions are right. Scores need {MIN_SAMPLE_SIZE} facts.",
            "bold",
        )
    else:
        sample_sizes = (get_sample_size(row, "precision") for row in result.per_relation.values())
        if any(map(is_too_few, sample_sizes)):
            legend = f"-: under {MIN_SAMPLE_SIZE} facts or predictions, {TOO_FEW}.\n"
            yield escape_text(legend, "dim")
        yield _render_curve(result.curve)
        yield from _render_model_comparison(result)
        yield from _render_scores(result)
    if implied := result.implied:
        auc = f"AUC {format_percent(implied.auc, implied.facts)}"
        yield escape_text(
            f"These figures count stated facts only. Of {implied.facts:,} implied test facts, "
            f"{implied.correct:,} are found ({TOO_FEW if implied.too_few_to_judge else auc})."
        )
    if result.raw_text and (unscored := result.raw_text.unscored_relations):
        yield escape_text(f"Not scored, since the model lacks them: {', '.join(unscored)}.")
    if not result.gold:
        yield escape_text(
            "A true fact that the KB lacks is counted wrong, so precision is understated."
        )
    if crossover := result.crossover:
        points = zip(crossover.sizes, crossover.clean, crossover.both, strict=True)
        crossover_rows = (
            (size, *(format_percent(auc, result.facts) for auc in (crossover.weak, clean, both)))
            for size, clean, both in points
        )
        headings = ["clean pairs", "weak alone", "clean alone", "both"]
        yield build_table(headings, crossover_rows, left_aligned_count=0)
        yield escape_text(crossover.verdict)


def _build_relation_table(result: Evaluation) -> Table:
    """With an incomplete KB, the model's estimates replace precision and F1 against the KB."""
    titles = build_relation_titles({key: row.label for key, row in result.per_relation.items()})
    headings = ["right", "AUC", "precision", "recall", "F1"]
    names = ["auc", "precision", "recall", "f1"]
    if result.has_incomplete_kb:
        headings = ["in the KB", "AUC", "recall", "estimated\nprecision", "estimated\ncoverage"]
        names = ["auc", "recall"]
    rows = []
    for key, row in result.per_relation.items():
        cells = [format_score(getattr(row, name), get_sample_size(row, name)) for name in names]
        if result.has_incomplete_kb:
            cells.append(format_score(row.estimated_precision, row.predicted))
            cells.append(format_percent(row.coverage, 0))
        rows.append((titles[key], row.facts, f"{row.correct:,} of {row.predicted:,}", *cells))
    return build_table(["relation", "facts", *headings], rows)


def _render_text_errors(details: RawTextDetails) -> View:
    for title, facts in (("Wrong", details.wrong), ("Missed", details.missed)):
        if listed_facts := facts[:_LISTED_FACT_COUNT]:
            heading = (
                f"{title} facts with the highest scores ({len(listed_facts)} of {len(facts):,})"
            )
            yield escape_text(heading, "bold")
        for fact in listed_facts:
            score = "   -" if fact.score is None else f"{fact.score:.2f}"
            yield escape_text(f"  {score}  {fact.head} | {fact.relation} | {fact.tail}")
            yield Padding(highlight_pair(fact.quote), (0, 0, 0, 8), expand=False)


def _render_model_comparison(result: Evaluation) -> View:
    get_metrics, headings = attrgetter("auc", "max_f1", "f1"), ["AUC", "best F1", "F1"]
    if len(result.models) > 1:
        model_rows = (
            (name, *(format_percent(value, result.facts) for value in get_metrics(summary)))
            for name, summary in result.models.items()
        )
        yield build_table(["model", *headings], model_rows)
    if result.seed_groups:
        group_rows = (
            (
                ", ".join(group.models),
                len(group.seeds),
                *(format_spread(spread, result.facts) for spread in get_metrics(group)),
            )
            for group in result.seed_groups
        )
        yield build_table(["mean ± SD over seeds", "seeds", *headings], group_rows)
    if comparison := result.comparison:
        difference_rows = (
            (name, *format_difference(difference, result.facts))
            for name, difference in (("AUC", comparison.auc), ("F1", comparison.f1))
        )
        yield escape_text(f"{comparison.model} minus {comparison.reference}, by paired bootstrap:")
        yield build_table(["metric", "difference", "95% interval", "p-value"], difference_rows)
        if comparison.bias_warning:
            yield escape_text(comparison.bias_warning, "yellow")


def _render_scores(result: Evaluation) -> View:
    def format_metric(name: str) -> str:
        sample_size = get_sample_size(result, name)
        return format_estimate(getattr(result, name), result.intervals.get(name), sample_size)

    precisions_at_rank = ", ".join(
        f"P@{rank} {format_percent(precision, result.facts, 'not available')}"
        for rank, precision in result.p_at.items()
    )
    yield escape_text(
        f"{result.model}: AUC {format_metric('auc')}, best F1 {format_metric('max_f1')}, "
        f"{precisions_at_rank}",
        "bold",
    )
    scope = f"At the {result.thresholds}"
    if result.has_incomplete_kb:
        estimate = format_score(result.estimated_precision, result.predicted)
        yield escape_text(
            f"{scope}: estimated true precision {estimate}, the mean score of the "
            f"{result.predicted:,} predictions. The model aims at every fact that the text states, "
            "and the KB has only some of those: the estimated coverage above.",
        )
        scope = "Counting only the KB's facts as right"
    yield escape_text(
        f"{scope}: F1 {format_metric('f1')}, "
        f"macro F1 {format_metric('macro_f1')}, "
        f"precision {format_metric('precision')} ({result.correct:,} of {result.predicted:,}), "
        f"recall {format_metric('recall')} ({result.correct:,} of {result.facts:,}). "
        "In brackets are 95% intervals."
    )
    if (details := result.raw_text) and details.best_threshold is not None:
        yield escape_text(
            f"The best F1 is at a single threshold of {details.best_threshold:.2f}: a loss of "
            f"{format_percent(details.threshold_loss, result.facts)} points for the "
            f"{result.thresholds}."
        )
    if result.heldout_facts > result.facts:
        yield escape_text(
            f"Against all {result.heldout_facts:,} {'gold' if result.gold else 'held-out'} facts, "
            "with those that never meet in the text, recall is "
            f"{format_metric('recall_of_all_heldout')}."
        )
    if result.facts < FEW_FACTS:
        yield escape_text(f"With only {result.facts} test facts, these figures are rough.")
    if result.bags == result.facts:
        accuracy = format_percent(result.top_class, result.facts)
        yield escape_text(f"The top class is right for {accuracy}% of the bags.")


def _render_curve(curve: list[tuple[float, float]]) -> Text:
    """Plot precision over recall in block characters, which have 8 heights in each row."""
    recalls, heights = [recall for recall, _ in curve], []
    for column in range(_PLOT_WIDTH):
        index = bisect_left(recalls, (column + 0.5) / _PLOT_WIDTH)
        heights.append(round(8 * _PLOT_HEIGHT * curve[index][1]) if index < len(curve) else 0)
    text = Text("precision\n")
    for row in reversed(range(_PLOT_HEIGHT)):
        label = f"{(row + 1) / _PLOT_HEIGHT:.0%}" if row % 5 == 4 else ""
        text.append(f"{label:>5} │")
        blocks = (" ▁▂▃▄▅▆▇█"[min(max(height - 8 * row, 0), 8)] for height in heights)
        text.append("".join(blocks), "blue")
        text.append("\n")
    text.append(f"{'':6}└{'─' * _PLOT_WIDTH}\n{'':7}0%{'recall':^{_PLOT_WIDTH - 6}}100%\n")
    return text
