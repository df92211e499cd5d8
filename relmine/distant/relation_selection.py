"""Selecting the relations to learn, by their numbers of training facts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

_MAX_FEW_SHOT_RELATIONS = 50  # More would divide a teacher's budget too finely.


@dataclass(frozen=True)
class RelationSelector:
    candidate_ids: list[str]
    declared_ids: list[str]  # the candidates that are learned even if no fact of theirs aligns
    min_facts: int
    has_recognizer: bool  # If so, a teacher has pairs to label that do not depend on the KB.

    def list_required_ids(self, counts: Mapping[str, int]) -> list[str]:
        """Return the declared relations, or all candidates if a teacher must supply the labels."""
        is_few_shot = (
            self.has_recognizer
            and len(self.candidate_ids) <= _MAX_FEW_SHOT_RELATIONS
            and all(counts.get(key, 0) < self.min_facts for key in self.candidate_ids)
        )
        return self.candidate_ids if is_few_shot else self.declared_ids

    def select_relations(self, counts: Mapping[str, int]) -> dict[str, int]:
        """Return the relations to learn, each with its entry of `counts`, or else 0.

        They are the required ones, and those that have `min_facts` or a tenth of the highest count.
        """
        threshold = min(self.min_facts, math.ceil(max(counts.values(), default=0) / 10))
        selected = {key: count for key, count in counts.items() if count >= threshold}
        return selected | {key: counts.get(key, 0) for key in self.list_required_ids(counts)}
