"""Rendering each command's result for the terminal."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from relmine.cli.terminal import escape_text, render_statistics
from relmine.data.relations import build_relation_titles, get_last_segment
from relmine.evaluation.formatting import (
    TOO_FEW,
    format_percent,
    is_too_few,
)

if TYPE_CHECKING:
    from relmine.annotation.summary import ReviewSummary
    from relmine.data.records import Evidence, Quote
    from relmine.distant.inspection import Inspection
    from relmine.evaluation.reviewed_precision import ReviewedPrecision
    from relmine.kb.summary import KbSummary
    from relmine.storage.run_directory import Run
    from relmine.training.pipeline import TrainingResult
    from relmine.weak_supervision.analysis import VoteExample

type View = Iterator[RenderableType]

_CONTEXT_LENGTH = 110  # characters shown on each side of a pair


def build_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], left_aligned_count: int = 1
) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(
            heading, justify="left" if index < left_aligned_count else "right", overflow="fold"
        )
    for row in rows:
        cells = (f"{cell:,}" if isinstance(cell, int) else cell for cell in row)
        table.add_row(*(cell if isinstance(cell, Text) else escape_text(cell) for cell in cells))
    return table


def highlight_pair(sentence: Evidence | Quote | VoteExample, context_length: int = 20) -> Text:
    """Return the highlighted head and tail, with `context_length` characters on each side."""
    text = escape_text(sentence.text.replace("\n", " "), "dim")
    text.stylize("not dim bold cyan", *sentence.head)
    text.stylize("not dim bold magenta", *sentence.tail)
    start = max(min(sentence.head + sentence.tail) - context_length, 0)
    end = max(sentence.head + sentence.tail) + context_length
    return Text.assemble("…" if start else "", text[start:end], "…" if end < len(text) else "")


def render_kb_summary(summary: KbSummary) -> View:
    titles = build_relation_titles({row.relation: row.label for row in summary.per_relation})
    has_signatures = any(row.domain or row.range for row in summary.per_relation)
    columns = ["domain", "range", "facts"] if has_signatures else ["facts"]
    rows = (
        [titles[row.relation], *(getattr(row, name) for name in columns)]
        for row in summary.per_relation
    )
    yield build_table(["relation", *columns], rows, len(columns))
    names = ("entities", "facts", "relations", "skipped")
    counts = (f"{name}: {getattr(summary, name):,}" for name in names)
    yield escape_text(", ".join(counts).capitalize())


def summarize_run(run: Run) -> dict[str, Any]:
    relations = [relation.id for relation in run.relations()]
    return {"run": str(run.path), "relations": relations, "funnel": run.funnel}


def render_new_run(summary: dict[str, Any]) -> View:
    run = shlex.quote(summary["run"])
    if not (summary["funnel"]["train_facts"] or summary["funnel"].get("votes")):
        next_step = f"`relmine label {run}`, which asks a teacher and takes --rules FILE"
    else:
        next_step = f"`relmine inspect {run}`, or `relmine train {run}`"
    yield escape_text(f"Wrote the run directory {run}. Next: {next_step}.")


def render_inspection(result: Inspection) -> View:
    nonzero_stats = {name: count for name, count in result.funnel.items() if count}
    yield render_statistics("funnel", nonzero_stats)
    has_facts = any(summary.facts for summary in result.losses)
    if has_facts:
        yield from _render_outcomes(result)
    rules = ", ".join(f"{rule} {count:,}" for rule, count in result.mentions_by_rule.items())
    yield escape_text(f"\nMentions in paired sentences, by rule: {rules}")
    if result.busiest_names:
        yield from _render_frequent_names(result)
    if has_facts:
        yield from _render_relation_samples(result)
    else:
        yield escape_text("There are no KB facts to align, so `relmine label` labels the bags.")


def _render_outcomes(result: Inspection) -> View:
    yield escape_text("\nAlignment outcomes", "bold")
    for summary in result.losses:
        yield escape_text(f"{summary.facts:>10,}  {summary.meaning}")
        for example in summary.examples if summary.outcome != "aligned" else ():
            yield escape_text(f"{'':14}{' | '.join(example)}", "dim")


def _render_frequent_names(result: Inspection) -> View:
    yield escape_text(
        "\nMost frequent names (block a wrong one with block_names in --settings)", "bold"
    )
    name_rows = (
        (row.text, row.name or "", get_last_segment(row.entity), row.mentions)
        for row in result.busiest_names
    )
    yield build_table(["written", "linked to", "id", "mentions"], name_rows, left_aligned_count=3)


def _render_relation_samples(result: Inspection) -> View:
    titles = build_relation_titles({sample.relation: sample.label for sample in result.relations})
    rows = ((titles[sample.relation], *sample.outcomes.values()) for sample in result.relations)
    headings = ["no name", "never\nmentioned", "different\ndocuments", "different\nsentences"]
    yield build_table(["relation", *headings, "implied", "aligned"], rows)
    for sample in result.relations:
        if sample.bags:
            yield escape_text(titles[sample.relation] + " (symmetric)" * sample.symmetric, "bold")
        for bag in sample.bags:
            yield escape_text(f"  {bag.head} → {bag.tail}  (sentences: {bag.size:,})")
            for sentence in bag.sentences:
                yield Padding(highlight_pair(sentence, _CONTEXT_LENGTH), (0, 0, 0, 6), expand=False)


def render_training(result: TrainingResult) -> View:
    auc = "" if result.dev_auc is None else f" Dev AUC {100 * result.dev_auc:.1f}."
    if auc and is_too_few(result.dev_fact_count):
        auc = f" Dev's {result.dev_fact_count} facts are {TOO_FEW}."
    seconds = max(result.seconds, 1)
    duration = f"{seconds / 60:.1f} minutes" if seconds >= 60 else f"{seconds:.0f} s"
    yield escape_text(f"Trained for {duration}.{auc} Wrote {result.model}.")


def render_review(result: ReviewSummary) -> View:
    counts = (f"{getattr(result, name):,} {name}" for name in ("accepted", "rejected", "skipped"))
    yield escape_text(f"Facts so far: {', '.join(counts)}.")
    if result.reviewed:
        yield render_reviewed_precision(result.reviewed)
    if result.out:
        yield escape_text(f"Wrote the accepted facts ({result.accepted:,}) to {result.out}.")
    if result.sheet:
        yield escape_text(
            f"Wrote {result.sheet_facts:,} facts to {result.sheet}. Put yes, no or skip in its "
            "first column, from the top down, and give it to `relmine review --verdicts`."
        )


def render_reviewed_precision(reviewed: ReviewedPrecision) -> Text:
    annotated_count = reviewed.accepted + reviewed.rejected
    values = (reviewed.precision, reviewed.interval, reviewed.overall, reviewed.overall_interval)
    precision, interval, overall, overall_interval = (
        format_percent(value, annotated_count) for value in values
    )
    scope, known_clause = "", ""
    if reviewed.known:
        scope = " that the KB lacks"
        known_clause = f"; {overall} [{overall_interval}] with the known ones"
    return escape_text(
        f"Reviewed precision on {reviewed.source}: {precision} [{interval}] of the "
        f"{reviewed.facts:,} facts{scope}, from {annotated_count:,} verdicts{known_clause}.",
        "bold",
    )
