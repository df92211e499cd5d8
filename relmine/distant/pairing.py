"""Selecting the mention pairs of a sentence. Alignment, import and extraction all use this."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from relmine.data.bags import DOCUMENT_WINDOW, SPAN_COLUMNS, BoolArray, IntArray, concatenate_ranges
from relmine.execution.sorting import compute_group_offsets, find_group_starts

MAX_PAIRS_PER_SENTENCE = 240  # ordered pairs, which is all those of 16 entities
PAIR_SCHEMA = pa.schema(
    {"sentence": pa.int64()} | dict.fromkeys(("head", "tail", *SPAN_COLUMNS), pa.int32())
)

_MAX_MENTION_DISTANCE = 64  # in mentions; the bound avoids quadratic time on a very long list
_CANDIDATE_BATCH_SIZE = 1 << 20


class MentionColumns(NamedTuple):
    """All the mentions of some sentences."""

    sentence: IntArray
    start: IntArray
    stop: IntArray
    entity: IntArray
    is_value: IntArray  # 1 for a date or a number, which is never a head
    cut: IntArray  # the window's offset that a pair must straddle, or 0 for no constraint


def pair_closest_mentions(
    mentions: MentionColumns, window: int, *, every_pair: bool = False
) -> tuple[pa.Table, int]:
    """Return a row for each sentence and ordered entity pair, with its two closest mentions.

    With `DOCUMENT_WINDOW`, each mention has a row with the closest mention of each other entity.
    The second result is the number of pairs over `MAX_PAIRS_PER_SENTENCE`. `every_pair` disables
    that cap, and pairs overlapping mentions too.
    """
    order = np.lexsort(mentions[3::-1])
    order = order[find_group_starts(*(column[order] for column in mentions[:4]))]
    mentions = MentionColumns(*(column[order] for column in mentions))
    pairer = _MentionPairer(mentions, window, every_pair)
    left, right, capped_sentences = pairer.select_pairs()
    head, tail = np.append(left, right), np.append(right, left)
    head, tail = (side[mentions.is_value[head] == 0] for side in (head, tail))
    columns = [mentions.sentence[head], mentions.entity[head], mentions.entity[tail]]
    columns += [edge[side] for side in (head, tail) for edge in (mentions.start, mentions.stop)]
    capped_count = 0
    if len(capped_sentences):
        selected_count = int(np.isin(columns[0], capped_sentences).sum())
        capped_count = pairer.count_uncapped_pairs(capped_sentences) - selected_count
    return pa.table(columns, schema=PAIR_SCHEMA), capped_count


class _MentionPairer:
    """A candidate is two indexes into the sorted mentions: `left`, and a greater one `right`."""

    def __init__(self, mentions: MentionColumns, window: int, every_pair: bool) -> None:
        self._mentions = mentions
        self._is_document = window == DOCUMENT_WINDOW
        self._allows_overlap = every_pair
        self._is_capped = not (self._is_document or every_pair)
        self._starts_sentence = find_group_starts(mentions.sentence)
        self._sentence_index = np.cumsum(self._starts_sentence) - 1
        # One span may name several entities.
        self._span_index = np.cumsum(find_group_starts(*mentions[:3]))
        # A cluster is the mentions of one entity in one sentence.
        _, self._first_in_cluster, self._cluster_index = np.unique(
            self._sentence_index << 32 | mentions.entity, return_index=True, return_inverse=True
        )

    def select_pairs(self) -> tuple[IntArray, IntArray, IntArray]:
        """Return `left`, `right`, and the sentences that have more pairs than the cap."""
        distance = _MAX_MENTION_DISTANCE * (1 if self._is_capped else 8)
        position = compute_group_offsets(self._starts_sentence) + 1
        mention_count = np.bincount(self._sentence_index)[self._sentence_index]
        last_position = np.minimum(mention_count, (position // distance + 2) * distance - 1)
        partner_counts = last_position - position
        boundaries = np.flatnonzero(np.diff(np.cumsum(partner_counts) // _CANDIDATE_BATCH_SIZE)) + 1
        batches = [
            self._select_closest(*self._generate_candidates(rows, partner_counts[rows]))
            for rows in np.split(np.arange(len(position)), boundaries)
        ]
        left, right, is_over_cap = (
            self._select_closest(*np.hstack([batch[:2] for batch in batches]))
            if boundaries.size
            else batches[0]
        )
        return left[~is_over_cap], right[~is_over_cap], self._mentions.sentence[left[is_over_cap]]

    def count_uncapped_pairs(self, sentences: IntArray) -> int:
        """Return the number of ordered pairs that `sentences` would have without the cap."""
        rows = self._first_in_cluster
        rows = rows[np.isin(self._mentions.sentence[rows], sentences)]
        sentence = self._sentence_index[rows]
        partner_counts = np.bincount(sentence)[sentence] - 1
        return int(partner_counts[self._mentions.is_value[rows] == 0].sum())

    def _generate_candidates(
        self, rows: IntArray, partner_counts: IntArray
    ) -> tuple[IntArray, IntArray]:
        _, start, stop, entity, is_value, cut = self._mentions
        left, right = np.repeat(rows, partner_counts), concatenate_ranges(rows + 1, partner_counts)
        is_valid = (entity[left] != entity[right]) & (is_value[left] & is_value[right] == 0)
        is_valid &= (cut[left] == 0) | ((start[left] < cut[left]) & (start[right] >= cut[left]))
        is_valid &= self._allows_overlap | (stop[left] <= start[right])
        return left[is_valid], right[is_valid]

    def _select_closest(
        self, left: IntArray, right: IntArray
    ) -> tuple[IntArray, IntArray, BoolArray]:
        """Return the closest candidates in input order, with the first over each cap flagged."""
        _, start, stop, entity, _, _ = self._mentions
        left_cluster, right_cluster = self._cluster_index[left], self._cluster_index[right]
        gap = start[right] - stop[left]
        if self._is_document:
            groupings = [left << 32 | right_cluster, right << 32 | left_cluster]
        else:
            groupings = [
                np.minimum(left_cluster, right_cluster) << 32
                | np.maximum(left_cluster, right_cluster)
            ]
        keys = (np.arange(len(left)), self._span_index[left] << 32 | self._span_index[right], gap)
        group = np.concatenate(groupings)
        order = np.lexsort((*(np.tile(key, len(groupings)) for key in keys), group))
        closest = np.unique(order[find_group_starts(group[order])] % max(len(left), 1))
        left, right, gap = left[closest], right[closest], gap[closest]
        sentence, rank = self._sentence_index[left], np.zeros_like(left)
        cap = MAX_PAIRS_PER_SENTENCE // 2
        if self._is_capped:
            rows = np.flatnonzero(np.bincount(sentence)[sentence] > cap)
            lefts, rights = left[rows], right[rows]
            order = np.lexsort(
                (entity[rights], entity[lefts], start[lefts], gap[rows], sentence[rows])
            )
            rank[rows[order]] = compute_group_offsets(find_group_starts(sentence[rows]))
        is_selected = rank <= cap
        return left[is_selected], right[is_selected], rank[is_selected] == cap
