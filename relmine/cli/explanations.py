"""Rendering the result of `explain` for the terminal."""

from collections.abc import Iterator

from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from relmine.cli.terminal import escape_text
from relmine.cli.views import View
from relmine.data.records import Entity
from relmine.data.relations import get_last_segment
from relmine.extraction.explanation import (
    ExplainedMention,
    ExplainedPair,
    ExplainedRelation,
    ExplainedSentence,
    Explanation,
    SentenceReason,
)

_MAX_SENTENCE_LENGTH = 400  # characters
# A sentence shows at most this many relations that gave no fact. Only the best may score lower.
_MAX_DROPPED_COUNT, _MIN_DROPPED_SCORE = 6, 0.05
_SENTENCE_REASONS: dict[SentenceReason, str] = {
    "fewer_than_two_mentions": "No pair: a fact needs a name and a second entity in one sentence.",
    "too_long": "Skipped: the sentence is over the length limit.",
    "pair_cap": "Too many pairs: only those with the closest mentions were scored.",
}

type _Statement = tuple[ExplainedPair, ExplainedRelation | None]


def render_explanation(explanation: Explanation) -> View:
    yield escape_text("Facts" if explanation.facts else "No facts", "bold")
    if explanation.facts:
        yield _build_grid(
            [
                (f"{fact.score:.2f}", _format_triple(fact.head, fact.label, fact.tail), fact.status)
                for fact in explanation.facts
            ]
        )
    for number, sentence in enumerate(explanation.sentences, 1):
        yield Text()
        text = " ".join(sentence.text.split())
        if len(text) > _MAX_SENTENCE_LENGTH:  # `textwrap.shorten` omits a text without spaces.
            text = f"{text[:_MAX_SENTENCE_LENGTH]}…"
        yield escape_text(f"Sentence {number}: ", "bold") + escape_text(text)
        yield from _render_sentence(sentence)


def _render_sentence(sentence: ExplainedSentence) -> View:
    if sentence.mentions:
        rows = list(map(_format_mention, sentence.mentions))
        yield _build_grid(rows, ("mention", "type", "link", "rule"))
    statements = _select_statements(sentence.pairs)
    if statements:
        yield Text()
        rows = [_format_statement(*statement) for statement in statements]
        yield _build_grid(rows, ("score", "threshold", "candidate", "outcome"))
    if hidden_count := len(sentence.pairs) - len({id(pair) for pair, _ in statements}):
        note = f"{hidden_count:,} more pair{'s' * (hidden_count != 1)} gave no fact: see --json."
        yield escape_text(f"  {note}", "dim")
    if sentence.reason:
        yield escape_text(f"  {_SENTENCE_REASONS[sentence.reason]}", "yellow")


def _select_statements(pairs: tuple[ExplainedPair, ...]) -> list[_Statement]:
    """Return those that gave a fact, then the most informative of the others."""
    statements = [(pair, relation) for pair in pairs for relation in pair.relations]
    facts = [item for item in statements if item[1].outcome == "fact"]
    fact_spans = {frozenset((pair.head_span, pair.tail_span)) for pair, _ in facts}
    dropped = [
        (pair, relation)
        for pair, relation in statements
        if relation.outcome != "fact"
        # An excluded relation is no missing fact if the same two mentions gave one.
        and not (relation.excluded_roles and {pair.head_span, pair.tail_span} in fact_spans)
    ]
    dropped.sort(key=lambda item: (bool(item[1].excluded_roles), -item[1].score))
    selected = [
        item
        for rank, item in enumerate(dropped)
        if item[1].score >= min(_MIN_DROPPED_SCORE, item[1].threshold) or not (rank or facts)
    ]
    unscored = [(pair, None) for pair in pairs if not pair.relations]
    return [*facts, *[*selected, *unscored][:_MAX_DROPPED_COUNT]]


def _format_mention(mention: ExplainedMention) -> tuple[str | Text, ...]:
    entity, rule = mention.entity, mention.rule
    identifier = get_last_segment(entity.id) if entity.id else "not in the KB"
    if entity.id == entity.name:
        identifier = "in the KB"
    link = identifier if entity.name == mention.text else f"{entity.name} ({identifier})"
    if mention.antecedent:
        rule += f', from "{mention.antecedent.name}"'
    return mention.text, entity.type or "unknown", link, rule


def _format_statement(
    pair: ExplainedPair, relation: ExplainedRelation | None
) -> tuple[str | Text, ...]:
    if relation is None:
        return "", "", _format_triple(pair.head, "?", pair.tail), "the mentions are too far apart"
    style = "bold green" if relation.outcome == "fact" else ""
    return (
        f"{relation.score:.2f}",
        f"{relation.threshold:.2f}",
        _format_triple(pair.head, relation.label, pair.tail),
        escape_text(_describe_outcome(pair, relation), style),
    )


def _describe_outcome(pair: ExplainedPair, relation: ExplainedRelation) -> str:
    combined_score = relation.combined_score
    differs = combined_score is not None and abs(combined_score - relation.score) >= 0.01
    suffix = f" ({combined_score:.2f} with all evidence)" if differs else ""
    match relation.outcome:
        case "argument_types":
            return "; ".join(_describe_types(pair, relation)) or "no training pair had these types"
        case "hedged":
            return "negated or hedged" + (f': "{pair.hedge_cue}"' if pair.hedge_cue else "")
        case "duplicate":
            return "duplicate of a higher-scoring pair"
        case "below_threshold":
            return f"below the threshold{suffix}"
        case outcome:
            return outcome.replace("_", " ") + suffix


def _describe_types(pair: ExplainedPair, relation: ExplainedRelation) -> Iterator[str]:
    for role in relation.excluded_roles:
        entity = pair.head if role == "head" else pair.tail
        allowed = relation.head_types if role == "head" else relation.tail_types
        if allowed and entity.type not in allowed:
            yield f"the {role} must be {' or '.join(allowed)}, not {entity.type or 'a name'}"
        elif entity.id and entity.type not in ("date", "number"):
            yield f"the {role}'s type in the KB is not allowed"
        else:
            yield f"the {role} cannot be this {entity.type or 'name'}"


def _format_triple(head: Entity, label: str, tail: Entity) -> Text:
    parts = ((head.name, "cyan"), (label, ""), (tail.name, "magenta"))
    return Text(" · ").join(escape_text(" ".join(text.split()), style) for text, style in parts)


def _build_grid(rows: list[tuple[str | Text, ...]], headings: tuple[str, ...] = ()) -> Padding:
    table = Table.grid(padding=(0, 2))
    for _ in rows[0]:
        table.add_column(overflow="fold")
    if headings:
        table.add_row(*headings, style="dim")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else escape_text(cell) for cell in row))
    return Padding(table, (0, 0, 0, 2), expand=False)
