"""Rendering the results of `label` and `distill` in a terminal."""

from typing import TYPE_CHECKING

from rich.padding import Padding

from relmine.cli.terminal import escape_text
from relmine.cli.views import View, build_table, highlight_pair
from relmine.data.relations import get_last_segment
from relmine.evaluation.formatting import TOO_FEW, format_percent, format_score, is_too_few

if TYPE_CHECKING:
    from relmine.training.self_training import DistillationResult, SelfTrainingRound
    from relmine.weak_supervision.active_learning.teacher_labels import TeacherSummary
    from relmine.weak_supervision.aggregation import LabelModelScores
    from relmine.weak_supervision.analysis import SourceSummary
    from relmine.weak_supervision.labeling import LabelingResult
    from relmine.weak_supervision.suggestions import Suggestion

_MAX_EXAMPLES, _MAX_SUGGESTIONS = 30, 20
_SOURCE_HEADERS = [
    "source",
    "cover\n%",
    "over-\nlap %",
    "con-\nflict %",
    "right %\nmodel",
    "right %\nlabels",
    "labels\nlost",
    "score\nlost",
]


def render_labeling(result: LabelingResult) -> View:
    yield escape_text("\nExamples", "bold")
    for source in result.sources[:_MAX_EXAMPLES]:
        for example in source.examples[:1]:
            yield escape_text(f"  {source.name}: {example.vote}")
            yield Padding(highlight_pair(example, 50), (0, 0, 0, 6), expand=False)
    if result.suggestions:
        yield from _render_suggestions(result.suggestions[:_MAX_SUGGESTIONS])
    if result.teacher:
        yield from _render_teacher(result.teacher)
    yield from _render_sources(result)
    if mentions := result.mentions:
        counts = ", ".join(f"{name} {count:,}" for name, count in mentions.sources.items())
        yield escape_text(
            f"Mentions in {mentions.sentences:,} sentences: {counts}; "
            f"combined {mentions.combined:,}."
        )
    yield from _render_scores(result.label_models, "dev")
    yield from _render_scores(result.label_models_on_gold, result.measured_on)
    yield escape_text(f"`relmine train` will use: {result.label_models.chosen}.", "bold")


def _render_suggestions(suggestions: list[Suggestion]) -> View:
    yield escape_text("\nPhrases that could be rules", "bold")
    rows = (
        (
            get_last_segment(suggestion.relation),
            suggestion.phrase,
            suggestion.bags,
            format_percent(suggestion.labelled / suggestion.bags, 0),
        )
        for suggestion in suggestions
    )
    yield build_table(["relation", "phrase", "bags", "% with it"], rows, left_aligned_count=2)


def _render_teacher(teacher: TeacherSummary) -> View:
    yield escape_text(f"\nThe teacher {teacher.name}, on {teacher.questions:,} questions", "bold")
    rows = (
        (
            relation.label,
            relation.questions,
            relation.confirmed,
            f"{relation.kb_matches_confirmed} of {relation.kb_matches}"
            if relation.kb_matches
            else "-",
            format_percent(relation.auc, 0),
            "ignored" if relation.threshold is None else f"{relation.threshold:+.1f}",
        )
        for relation in teacher.relations
    )
    yield build_table(
        [
            "relation",
            "pairs\nasked",
            "yes",
            "yes on\nKB matches",
            "AUC on\nKB matches",
            "yes from\nlog-odds",
        ],
        rows,
    )
    yield escape_text("")


def _render_sources(result: LabelingResult) -> View:
    has_few_facts = is_too_few((result.label_models_on_gold or result.label_models).fact_count)
    rows = (_format_source(source, has_few_facts) for source in result.sources)
    yield build_table(_SOURCE_HEADERS, rows)
    if any(source.measured is not None for source in result.sources):
        yield escape_text(
            f'"Right % labels" and "score lost" are measured on {result.measured_on}.', "dim"
        )
    for source in result.sources:
        if source.copy_of:
            yield escape_text(
                f"{source.name} votes as {source.copy_of} does, so the two share one vote's weight."
            )
        elif not source.votes:
            yield escape_text(f"{source.name} never votes.")


def _format_source(source: SourceSummary, has_few_facts: bool) -> tuple[str | int, ...]:
    accuracy = format_percent(source.measured, 0)
    if source.measured is not None and is_too_few(source.measured_votes):
        accuracy = f"{round(source.measured * source.measured_votes)} of {source.measured_votes}"
    fractions = (source.overlap, source.conflict, source.estimated)
    return (
        source.name,
        f"{100 * source.coverage:.2f}",
        *(format_percent(fraction, 0) for fraction in fractions),
        accuracy,
        source.labels_lost,
        "-" if source.score_lost is None or has_few_facts else f"{100 * source.score_lost:+.1f}",
    )


def _render_scores(scores: LabelModelScores | None, dataset_name: str) -> View:
    if scores is None or scores.vote is None:
        return
    summary = ", ".join(
        f"{name} {format_percent(score, 100)}" for name, score in scores.by_name.items()
    )
    if is_too_few(scores.fact_count):
        summary = f"{scores.fact_count} facts are {TOO_FEW}"
    yield escape_text(f"Label models, {scores.measure} on {dataset_name}: {summary}.")


def render_distillation(result: DistillationResult) -> View:
    headers = [
        "round",
        "asked",
        "added",
        "dropped",
        f"AUC on {result.measured_on}",
        "estimated\nF1 gain",
        "",
    ]
    rows = (_format_round(training_round, result.fact_count) for training_round in result.rounds)
    yield build_table(headers, rows, left_aligned_count=0)
    yield escape_text(f"The best model is {result.model}.")
    if result.uncertain:
        yield escape_text(
            f"To check: {result.uncertain}. Write yes or no in its first column, and give it to "
            "`relmine label --labels`."
        )


def _format_round(training_round: SelfTrainingRound, fact_count: int) -> tuple[str | int, ...]:
    auc, gain, statistics = training_round.auc, training_round.gain, training_round.funnel
    return (
        training_round.number,
        statistics.get("questions", 0),
        statistics.get("facts_added", 0),
        statistics.get("likely_false_negatives_dropped", 0),
        format_score(auc, fact_count),
        "-" if gain is None or training_round.estimated_f1 is None else f"{100 * gain:+.1f}",
        "kept" if training_round.kept else "found nothing" if gain is None else "rolled back",
    )
