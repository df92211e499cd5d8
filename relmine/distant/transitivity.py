"""Finding the transitive relations: training facts give the candidates, and text confirms them.

A KB stores only the direct steps of "located in", as it does for "father", so its facts cannot
distinguish the two. Text can: it words a two-step chain of the first like a single step.
"""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from relmine.data.relations import Relation
from relmine.distant.splits import build_pair_hash_sql
from relmine.execution.database import Database, Table, count_rows, create_table, drop_tables

_MIN_PAIR_COUNT = 20  # chains, and also steps, that co-occur in the text
# A hierarchy has fewer tails per head than this, and more heads per tail.
_BRANCHING_FACTOR = 1.5
_MIN_CHAIN_SIMILARITY = 0.5  # on a scale from unrelated pairs (0) to single steps (1)
_MAX_SAMPLED_PAIRS = 2000
_MAX_UNRELATED_PAIRS = 10_000
_MAX_SENTENCES_PER_PAIR = 3

type Cues = set[tuple[str, ...]]  # per sentence: the mentions' order and the last words between


@dataclass(frozen=True)
class CueSampler:
    """Samples how the text words the training pairs."""

    db: Database
    entities: Table
    sentences: Table
    pairs: Table  # one row for each pair in each sentence
    cooccurring_pairs: Table  # (head, tail, split)
    seed: int

    def sample_cues(self, pair_query: str, max_count: int, min_count: int = 0) -> list[Cues]:
        """Return the cues of up to `max_count` co-occurring training pairs of `pair_query`.

        The result is empty if there are fewer than `min_count`.
        """
        pair_hash = build_pair_hash_sql(self.seed, "h.id || 'cues'", "t.id || 'cues'")
        sample = create_table(
            self.db,
            "sampled_pairs",
            f"""
            SELECT head, tail FROM ({pair_query})
            SEMI JOIN (FROM {self.cooccurring_pairs} WHERE split = 'train') USING (head, tail)
            JOIN {self.entities} h ON h.entity = head JOIN {self.entities} t ON t.entity = tail
            ORDER BY {pair_hash}, h.id, t.id LIMIT {max_count}
            """,
        )
        query = f"""
            SELECT list((head_start < tail_start,
                         text[least(head_end, tail_end) + 1:greatest(head_start, tail_start)]))
            FROM (FROM {self.pairs} SEMI JOIN {sample} USING (head, tail)
                  QUALIFY row_number() OVER (PARTITION BY head, tail ORDER BY sentence)
                          <= {_MAX_SENTENCES_PER_PAIR})
            JOIN {self.sentences} USING (sentence) GROUP BY head, tail ORDER BY head, tail
        """
        rows = self.db.execute(query).fetchall() if count_rows(self.db, sample) >= min_count else []
        drop_tables(self.db, sample)
        return [{(str(order), *_get_last_words(text)) for order, text in row} for (row,) in rows]


def infer_transitivity(
    db: Database, split_facts: Table, sampler: CueSampler, relations: Mapping[str, Relation]
) -> dict[str, Relation]:
    """Return `relations`, each with `transitive` True or False. A declared value is unchanged."""
    undeclared = [r.id for r in relations.values() if r.transitive is None and not r.single_valued]
    candidates = db.execute(
        f"""
        SELECT relation FROM {split_facts} WHERE split = 'train' AND relation IN ?::TEXT[]
        GROUP BY relation
        HAVING count(*) < {_BRANCHING_FACTOR} * count(DISTINCT head)
           AND count(*) > {_BRANCHING_FACTOR} * count(DISTINCT tail)
        """,
        [undeclared],
    ).fetchall()
    steps_query = (
        f"SELECT head, tail FROM {split_facts} "
        "WHERE split = 'train' AND relation = ? AND head <> tail"
    )
    transitive_ids = set()
    for (relation_id,) in candidates:
        steps = create_table(db, "direct_steps", steps_query, [relation_id])
        if _is_transitive_in_text(sampler, steps):
            transitive_ids.add(relation_id)
        drop_tables(db, steps)
    return {
        key: replace(relation, transitive=bool(relation.transitive) or key in transitive_ids)
        for key, relation in relations.items()
    }


def _is_transitive_in_text(sampler: CueSampler, steps: Table) -> bool:
    chain_query = (
        f"SELECT a.head, b.tail FROM {steps} a JOIN {steps} b ON a.tail = b.head "
        f"EXCEPT FROM {steps}"
    )
    if not (chain_cues := sampler.sample_cues(chain_query, _MAX_SAMPLED_PAIRS, _MIN_PAIR_COUNT)):
        return False
    if not (step_cues := sampler.sample_cues(f"FROM {steps}", _MAX_SAMPLED_PAIRS, _MIN_PAIR_COUNT)):
        return False
    unrelated_cues = sampler.sample_cues(
        f"SELECT head, tail FROM {sampler.cooccurring_pairs} "
        f"EXCEPT FROM {steps} EXCEPT ({chain_query})",
        _MAX_UNRELATED_PAIRS,
    )
    # Half of the steps select the discriminative cues, and the other half measure their rate.
    selection_cues, validation_cues = step_cues[::2], step_cues[1::2]
    step_counts, unrelated_counts = (
        Counter(cue for cues in sample for cue in cues)
        for sample in (selection_cues, unrelated_cues)
    )
    discriminative_cues = {
        cue
        for cue, count in step_counts.items()
        if count > 1
        and count / len(selection_cues) > 2 * unrelated_counts[cue] / (len(unrelated_cues) + 1)
    }
    step_rate, chain_rate, unrelated_rate = (
        np.mean([bool(cues & discriminative_cues) for cues in sample or [set()]])
        for sample in (validation_cues, chain_cues, unrelated_cues)
    )
    return bool(
        step_rate > 2 * unrelated_rate
        and chain_rate - unrelated_rate > _MIN_CHAIN_SIMILARITY * (step_rate - unrelated_rate)
    )


def _get_last_words(text: str) -> list[str]:
    """Skip capitalized words, since a chain's sentence often names the intermediate entity."""
    return [word for word in re.findall(r"\w+", text) if not word[0].isupper()][-2:]
