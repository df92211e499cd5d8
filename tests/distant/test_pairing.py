"""Vectorized mention pairing, compared with a naive implementation."""

import random
from itertools import combinations

import numpy as np
import pytest

from relmine.data.bags import DOCUMENT_WINDOW
from relmine.distant.pairing import MentionColumns, pair_closest_mentions


def pair_rows(rows, window=1, **options):
    columns = np.array(rows, np.int64).reshape(-1, 6).T
    table, capped_count = pair_closest_mentions(MentionColumns(*columns), window, **options)
    return sorted(tuple(row.values()) for row in table.to_pylist()), capped_count


def generate_mentions(rng):
    """Return rows of `MentionColumns`. Entities 10 and 11 are values."""
    rows = []
    for sentence in range(20):
        cut = rng.choice([0, 0, 50])
        for start in rng.sample(range(100), rng.randint(0, 25)):
            entity = rng.randrange(12)
            rows.append((sentence, start, start + rng.randint(1, 4), entity, entity >= 10, cut))
    rng.shuffle(rows)
    return rows


def pair_naively(rows, is_document, cap):
    candidates = [
        (b[1] - a[2], a, b)
        for a, b in combinations(sorted(rows), 2)
        if a[0] == b[0] and a[2] <= b[1] and a[3] != b[3] and not (a[4] and b[4])
        if not a[5] or a[1] < a[5] <= b[1]
    ]
    closest = {}
    for _, a, b in sorted(candidates):
        for key in [(a, b[3]), (b, a[3])] if is_document else [(a[0], frozenset((a[3], b[3])))]:
            closest.setdefault(key, (a, b))
    ordered = sorted({*closest.values()}, key=lambda p: (p[1][1] - p[0][2], p[0][1], p[1][3]))
    selected = [
        p for sentence in range(20) for p in [q for q in ordered if q[0][0] == sentence][:cap]
    ]
    directed = [(h, t) for pair in selected for h, t in (pair, pair[::-1]) if not h[4]]
    return sorted((h[0], h[3], t[3], *h[1:3], *t[1:3]) for h, t in directed)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("batch_size", [7, 1 << 20])
@pytest.mark.parametrize("window", [1, DOCUMENT_WINDOW])
def test_pairs_equal_those_of_the_naive_implementation(monkeypatch, seed, batch_size, window):
    monkeypatch.setattr("relmine.distant.pairing._CANDIDATE_BATCH_SIZE", batch_size)
    monkeypatch.setattr("relmine.distant.pairing.MAX_PAIRS_PER_SENTENCE", 40)
    rows, is_document = generate_mentions(random.Random(seed)), window == DOCUMENT_WINDOW
    pairs, capped_count = pair_rows(rows, window)
    assert pairs == pair_naively(rows, is_document, None if is_document else 20)
    assert (capped_count == 0) == is_document


def test_document_window_pairs_each_mention_with_its_closest_partner():
    entities_by_start = {0: 1, 2: 2, 10: 2, 20: 1, 23: 2}
    rows = [(0, start, start + 1, entity, 0, 0) for start, entity in entities_by_start.items()]
    pairs, _ = pair_rows(rows, DOCUMENT_WINDOW)
    assert [(row[3], row[5]) for row in pairs if row[1] == 1] == [(0, 2), (0, 10), (20, 23)]


def test_overlapping_mentions_are_paired_only_with_every_pair():
    rows = [(0, 0, 8, 1, 0, 0), (0, 4, 8, 2, 0, 0)]
    assert pair_rows(rows) == pair_rows([]) == ([], 0)
    assert pair_rows(rows, every_pair=True)[0] == [(0, 1, 2, 0, 8, 4, 8), (0, 2, 1, 4, 8, 0, 8)]
