"""The records that `explain` returns. Every offset and span is in the document's text."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from relmine.data.records import Antecedent, Entity, Fact

Outcome = Literal[
    "fact",
    "below_threshold",
    "argument_types",
    "hedged",
    "too_far_apart",
    "rejected_in_review",
    "duplicate",
]
SentenceReason = Literal["fewer_than_two_mentions", "too_long", "pair_cap"]


@dataclass(frozen=True)
class ExplainedMention:
    text: str
    span: tuple[int, int]
    entity: Entity
    rule: str  # the linking rule
    antecedent: Antecedent | None


@dataclass(frozen=True)
class ExplainedRelation:
    relation: str
    label: str
    outcome: Outcome
    score: float  # of this pair of mentions alone, without the type mask
    combined_score: float | None  # over all the entity pair's evidence; None if it was not joined
    threshold: float
    head_types: tuple[str, ...]  # the allowed mention types; empty allows all
    tail_types: tuple[str, ...]
    excluded_roles: tuple[str, ...]  # "head" and "tail", if the relation excludes their types


@dataclass(frozen=True)
class ExplainedPair:
    head: Entity
    tail: Entity
    head_span: tuple[int, int]
    tail_span: tuple[int, int]
    outcome: Outcome  # that of the first relation, or "too_far_apart"
    hedge_cue: str | None  # the words that negate or hedge the pair, if they are known
    relations: tuple[ExplainedRelation, ...]  # those that reach their thresholds come first


@dataclass(frozen=True)
class ExplainedSentence:
    text: str
    start: int
    mentions: tuple[ExplainedMention, ...]
    pairs: tuple[ExplainedPair, ...]  # those whose second mention is in this sentence
    reason: SentenceReason | None  # why some or all of its pairs are absent


@dataclass(frozen=True)
class Explanation:
    facts: tuple[Fact, ...]  # equal to the result of `extract`
    sentences: tuple[ExplainedSentence, ...]

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
