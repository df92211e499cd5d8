"""Rendering a model's agreement with its teacher, and the commands for a review."""

from typing import TYPE_CHECKING

from relmine.cli.terminal import escape_text
from relmine.cli.views import View, build_table
from relmine.data.relations import build_relation_titles
from relmine.evaluation.formatting import (
    MIN_SAMPLE_SIZE,
    TOO_FEW,
    format_estimate,
    format_score,
    is_too_few,
)
from relmine.evaluation.review_commands import list_review_steps

if TYPE_CHECKING:
    from relmine.evaluation.agreement import TeacherAgreement
    from relmine.evaluation.results import Evaluation

_SCORE_TITLES = {"precision": "precision", "recall": "recall", "f1": "F1"}


def render_agreement(result: Evaluation) -> View:
    """With many test facts, this is one paragraph. With no teacher, it is empty."""
    if not (agreement := result.teacher_agreement):
        return
    summary = _format_summary(agreement, result.thresholds)
    if not result.relies_on_agreement:
        yield escape_text(summary)
        return
    yield from _render_relations(agreement)
    yield escape_text(summary, "bold")
    yield escape_text(
        "The model learned from this teacher, and a mistake that both make counts as agreement. "
        "Recall is of the teacher's facts among the sampled candidates. Scores are weighted for "
        "the sampling, and in brackets are 95% intervals.\n"
    )
    if not result.reviewed:
        yield escape_text("Measure the true precision by review", "bold")
        for step in list_review_steps(result):
            yield escape_text(f"  # {step.instruction}", "dim")
            yield from (escape_text(f"  {command}") for command in step.commands)
        yield escape_text("")


def _format_summary(agreement: TeacherAgreement, thresholds: str) -> str:
    scores = ", ".join(
        f"{title} "
        + format_estimate(
            getattr(agreement, name), agreement.intervals.get(name), agreement.get_sample_size(name)
        )
        for name, title in _SCORE_TITLES.items()
    )
    if agreement.too_few_to_judge:
        scores = f"its {agreement.teacher_yes} answers of yes are {TOO_FEW}"
    return (
        f"Agreement with the teacher {agreement.teacher} on {agreement.questions:,} held-out "
        f"questions, at the {thresholds}: {scores}. This is not accuracy."
    )


def _render_relations(agreement: TeacherAgreement) -> View:
    relations = agreement.per_relation
    titles = build_relation_titles({key: row.label for key, row in relations.items()})
    yield escape_text("\nThe descriptions that the teacher judged", "bold")
    for key, row in relations.items():
        yield from (escape_text(f"  {titles[key]}: {text}") for text in row.descriptions)
    yield escape_text("\nAgreement with the teacher, by relation", "bold")
    rows = (
        (
            *(titles[key], row.teacher_yes, row.model_yes, row.both_yes),
            *(
                format_score(getattr(row, name), row.get_sample_size(name))
                for name in _SCORE_TITLES
            ),
        )
        for key, row in relations.items()
    )
    headings = [f"{title}\nvs teacher" for title in _SCORE_TITLES.values()]
    yield build_table(["relation", "teacher\nyes", "model\nyes", "both", *headings], rows)
    if any(is_too_few(row.get_sample_size("precision")) for row in relations.values()):
        yield escape_text(f"-: under {MIN_SAMPLE_SIZE} answers of yes, {TOO_FEW}.\n", "dim")
