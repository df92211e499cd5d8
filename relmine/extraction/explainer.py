"""Explaining one document's extraction, from the traces of the scorer and the joiner."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from copy import copy
from itertools import pairwise
from typing import Any, get_args

import numpy as np
import pyarrow as pa

from relmine.data.bags import SPAN_COLUMNS, BoolArray, FloatArray, to_int_array
from relmine.data.records import Document
from relmine.distant.pairing import MentionColumns, pair_closest_mentions
from relmine.extraction.explanation import (
    ExplainedMention,
    ExplainedPair,
    ExplainedRelation,
    ExplainedSentence,
    Explanation,
    Outcome,
    SentenceReason,
)
from relmine.extraction.fact_builder import FactBuilder
from relmine.extraction.instances import build_antecedent
from relmine.extraction.join_trace import JoinTrace
from relmine.extraction.joining import FactJoiner
from relmine.extraction.shard_scorer import ExtractionShard, ShardScorer, build_singleton_bags
from relmine.linking.passage import Link, Passage
from relmine.models.base import is_encoded

_ROLES = ("head", "tail")
# A pair lists at least this many allowed relations, and at most this many excluded ones.
_ALLOWED_RELATION_COUNT, _EXCLUDED_RELATION_COUNT = 3, 2
_OUTCOME_RANKS: dict[Outcome, int] = dict.fromkeys(get_args(Outcome), 1) | {
    "fact": 0,
    "argument_types": 2,
    "below_threshold": 3,
}


class Explainer:
    """Runs the steps of extraction on one document, and reads each outcome from their traces."""

    def __init__(
        self,
        scorer: ShardScorer,
        fact_builder: FactBuilder,
        document: Document,
        thresholds: FloatArray,
    ) -> None:
        self._scorer, self._model, self._fact_builder = scorer, scorer.model, fact_builder
        self._document, self._thresholds = document, thresholds
        self._trace = scorer.trace_shard(ExtractionShard([document], thresholds))
        self._join_trace = JoinTrace()

    def build_explanation(self, joiner: FactJoiner, rejected_keys: set[str]) -> Explanation:
        tables = []
        if (table := self._trace.select_instances().instances) is not None:
            tables.append(table.append_column("group_index", pa.repeat(0, len(table))))
        results = joiner.join_instances(
            tables, self._thresholds, rejected_keys, Counter(), self._join_trace
        )
        facts = tuple(fact for _, fact in results)
        return Explanation(facts, tuple(self._explain_sentences()))

    def _explain_sentences(self) -> Iterator[ExplainedSentence]:
        document = self._document
        (passage,) = self._trace.passages
        mentions: list[list[ExplainedMention]] = [[] for _ in passage.sentence_starts]
        entities: list[set[int | str]] = [set() for _ in passage.sentence_starts]
        pairs: list[list[ExplainedPair]] = [[] for _ in passage.sentence_starts]

        def get_index(offset: int) -> int:
            return max(passage.get_sentence_index(offset), 0)

        for link in passage.links:
            mentions[get_index(link.start)].append(self._explain_mention(passage, link))
            entities[get_index(link.start)].add(link.entity)
        paired_indices: set[int] = set()
        for pair in self._explain_pairs():
            starts = sorted(span[0] - document.offset for span in (pair.head_span, pair.tail_span))
            pairs[get_index(starts[1])].append(pair)
            paired_indices.update(map(get_index, starts))
        window_ends = self._list_window_ends()
        scanned_indices = {get_index(end - 1) for end in window_ends}
        capped_indices = {get_index(window_ends[row] - 1) for row in self._find_capped_windows()}
        has_long_sentence = bool(self._trace.scan.counts["sentences_too_long"])

        for index, (start, end) in enumerate(
            pairwise([*passage.sentence_starts, len(document.text)])
        ):
            reason: SentenceReason | None = "pair_cap" if index in capped_indices else None
            if index not in paired_indices:
                is_unscanned = len(entities[index]) > 1 and index not in scanned_indices
                is_too_long = has_long_sentence and is_unscanned
                reason = "too_long" if is_too_long else "fewer_than_two_mentions"
            yield ExplainedSentence(
                document.text[start:end].rstrip(),
                document.offset + start,
                tuple(mentions[index]),
                tuple(sorted(pairs[index], key=_get_pair_order)),
                reason,
            )

    def _explain_mention(self, passage: Passage, link: Link) -> ExplainedMention:
        document = self._document
        text = document.text[link.start : link.end]
        resolved = self._scorer.instance_builder.resolve_entity(link.entity, link.rule, link.type)
        name = text if link.rule == "given" else str(link.entity)
        antecedent = None
        if span := link.antecedent:
            _, end = passage.get_sentence_span(passage.get_sentence_index(span[1] - 1))
            antecedent = build_antecedent(
                document, (passage.get_sentence_start(span[0]), end, *span)
            )
        return ExplainedMention(
            text,
            (document.offset + link.start, document.offset + link.end),
            self._fact_builder.build_entity(resolved.entity, name, resolved.type),
            link.rule,
            antecedent,
        )

    def _list_window_ends(self) -> list[int]:
        """Return the end, in `document.text`, of each row of the scan's sentences."""
        rows = self._trace.scan.sentences.select(["start", "text"]).to_pylist()
        return [row["start"] - self._document.offset + len(row["text"]) for row in rows]

    def _find_capped_windows(self) -> Iterator[int]:
        """Yield the rows of the scan's sentences that have more pairs than the cap."""
        scan = self._trace.scan
        if not scan.counts["pairs_over_the_cap"]:
            return
        _, mentions = self._scorer.instance_builder.resolve_mentions([self._document], scan)
        boundaries = [bisect_left(mentions.sentence, row) for row in range(len(scan.sentences) + 1)]
        for row, (first, last) in enumerate(pairwise(boundaries)):
            columns = MentionColumns._make(column[first:last] for column in mentions)
            if pair_closest_mentions(columns, self._model.window)[1]:
                yield row

    def _explain_pairs(self) -> Iterator[ExplainedPair]:
        trace = self._trace
        if not len(trace.instances):
            return
        scores, has_outputs = self._score_without_types()
        role_masks = self._build_role_masks()
        is_scored = np.isin(np.arange(len(scores)), trace.scored_rows)
        is_allowed = role_masks.all(axis=0) & is_scored[:, None]
        hedged_rows = set(trace.scored_rows[trace.is_hedged].tolist())
        windows = trace.scan.sentences.select(["start", "text"]).to_pylist()
        for row, instance in enumerate(trace.instances.to_pylist()):
            offset, text = windows[instance["sentence"]].values()
            instance["start"], spans = offset, [instance[name] for name in SPAN_COLUMNS]
            is_hedged, relations = row in hedged_rows, []
            if has_outputs[row]:
                outcomes = self._list_outcomes(instance, scores[row], is_allowed[row], is_hedged)
                relations = [
                    self._explain_relation(
                        instance, index, outcome, scores[row], role_masks[:, row]
                    )
                    for index, outcome in outcomes
                ]
            yield ExplainedPair(
                self._fact_builder.build_argument(instance, "head"),
                self._fact_builder.build_argument(instance, "tail"),
                (offset + spans[0], offset + spans[1]),
                (offset + spans[2], offset + spans[3]),
                relations[0].outcome if relations else "too_far_apart",
                self._scorer.language.find_hedge_cue(text, spans) if is_hedged else None,
                tuple(relations),
            )

    def _score_without_types(self) -> tuple[FloatArray, BoolArray]:
        """Return every instance's scores without the type mask, and whether it was encoded."""
        trace, model = self._trace, copy(self._model)
        model.argument_types = None
        scores = np.zeros((len(trace.instances), len(model.relations)), np.float32)
        has_outputs = np.zeros(len(scores), np.bool_)
        # Dropped instances are scored separately, since a batch's content affects rounding.
        dropped_rows = np.setdiff1d(np.arange(len(scores)), trace.scored_rows)
        for rows, outputs in ((trace.scored_rows, trace.outputs), (dropped_rows, None)):
            if len(rows):
                bags = build_singleton_bags(trace.instances.take(rows), trace.scan.sentences)
                outputs = model.score_instances(bags) if outputs is None else outputs
                scores[rows] = model.score_bags(bags, outputs)
                has_outputs[rows] = is_encoded(outputs)
        return scores, has_outputs

    def _build_role_masks(self) -> BoolArray:
        """Return (2, instances, relations): whether the head's type, and the tail's, is allowed."""
        instances, types = self._trace.instances, self._model.argument_types
        masks = np.ones((2, len(instances), len(self._model.relations)), np.bool_)
        for index, role in enumerate(_ROLES):
            if types:
                keys = to_int_array(instances[f"{role}_typed_entity"])
                masks[index] = types.get_role_mask(index, keys)
        return masks

    def _list_outcomes(
        self, instance: dict[str, Any], scores: FloatArray, is_allowed: BoolArray, is_hedged: bool
    ) -> list[tuple[int, Outcome]]:
        """Return the index and outcome of each relation to list, in the order of listing."""
        allowed: list[tuple[int, Outcome]] = []
        excluded: list[tuple[int, Outcome]] = []
        for index in np.argsort(-scores, kind="stable").tolist():
            reaches_threshold = bool(scores[index] >= self._thresholds[index])
            if not is_allowed[index]:
                if reaches_threshold or not (excluded or is_allowed.any()):
                    excluded.append((index, "argument_types"))
                continue
            outcome: Outcome | None
            if is_hedged:
                outcome = "hedged" if reaches_threshold else None
            else:
                outcome = self._join_trace.get_outcome(instance, index, reaches_threshold)
            if outcome or len(allowed) < _ALLOWED_RELATION_COUNT:
                allowed.append((index, outcome or "below_threshold"))
        outcomes = allowed + excluded[:_EXCLUDED_RELATION_COUNT]
        return sorted(outcomes, key=lambda item: _OUTCOME_RANKS[item[1]])

    def _explain_relation(
        self,
        instance: dict[str, Any],
        index: int,
        outcome: Outcome,
        scores: FloatArray,
        role_masks: BoolArray,  # (2, relations)
    ) -> ExplainedRelation:
        relation, types = self._model.relations[index], self._model.argument_types
        head_types, tail_types = types.list_allowed_types(index) if types else ([], [])
        is_excluded = outcome == "argument_types"
        return ExplainedRelation(
            relation.id,
            relation.label,
            outcome,
            float(scores[index]),
            None if is_excluded else self._join_trace.get_bag_score(instance, index),
            float(self._thresholds[index]),
            tuple(head_types),
            tuple(tail_types),
            tuple(role for role, mask in zip(_ROLES, role_masks, strict=True) if not mask[index]),
        )


def _get_pair_order(pair: ExplainedPair) -> tuple[bool, float]:
    """Sort the pairs that gave a fact first, and then by descending score."""
    return pair.outcome != "fact", -pair.relations[0].score if pair.relations else 0
