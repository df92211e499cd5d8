"""Applying labelling functions to a shard of candidates."""

from array import array
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from relmine.corpus.spacy_pipeline import import_spacy, load_spacy
from relmine.data.errors import RelmineError
from relmine.data.label_matrix import ALL_RELATIONS
from relmine.data.relations import RUN_RELATIONS_HINT, Relation, find_relation
from relmine.data.settings.inputs import RuleSettings
from relmine.weak_supervision.candidates import Candidate, CandidateShard
from relmine.weak_supervision.patterns import compile_pattern_rule
from relmine.weak_supervision.rule_files import locate_error
from relmine.weak_supervision.rules import Against, Rule


class LabelingFunctionApplier:
    """The shard function of `label`."""

    def __init__(
        self,
        rules: Mapping[str, Rule | RuleSettings],
        relations: list[Relation],
        nlp: str | None,
        lang: str,
    ) -> None:
        @cache
        def get_pipeline() -> Any:
            return load_spacy(nlp) if nlp else import_spacy("A rule's doc").blank(lang[:2])

        self._relations, self._parse_vote_cached = relations, cache(self._parse_vote)
        self._parse_text = lru_cache(1)(lambda text: get_pipeline()(text))
        self._rules = [
            rule if isinstance(rule, Rule) else compile_pattern_rule(name, rule, get_pipeline)
            for name, rule in rules.items()
        ]

    def __call__(self, shard: CandidateShard) -> tuple[pa.Table, ...]:
        """Return a table for each rule, of flattened (instance, relation, is_positive) rows."""
        # The loop runs for each candidate and rule, so attributes are looked up before it.
        entries = [(array("q"), rule.function, rule) for rule in self._rules]
        parse_vote = self._parse_vote_cached
        for instance, candidate in shard.iterate_candidates(self._parse_text):
            for buffer, function, rule in entries:
                try:
                    # The integer 0 is an invalid vote, not an abstention.
                    if (result := function(candidate)) or type(result) is int:
                        for vote in result if isinstance(result, list | tuple | set) else (result,):
                            buffer.extend((instance, *parse_vote(vote)))
                except Exception as error:
                    raise _build_rule_error(rule, candidate, error) from error
        return tuple(
            pa.table({"votes": np.frombuffer(buffer, np.int64)}) for buffer, _, _ in entries
        )

    def _parse_vote(self, vote: str | Against) -> tuple[int, bool]:
        """Return the relation's index, and whether `vote` is positive."""
        name = vote.relation if isinstance(vote, Against) else vote
        if name in (None, "NA"):
            return ALL_RELATIONS, False
        if not isinstance(name, str):
            raise TypeError(f"{vote!r} is not a vote. Return a relation, against(...), NA or None.")
        relation = find_relation(name, self._relations, RUN_RELATIONS_HINT)
        return self._relations.index(relation), isinstance(vote, str)


def _build_rule_error(rule: Rule, candidate: Candidate, error: Exception) -> RelmineError:
    code = getattr(rule.function, "__code__", None)
    location = locate_error(error, code.co_filename) if code else ""
    detail = str(error) if isinstance(error, RelmineError) else repr(error)
    return RelmineError(f'The rule "{rule.name}" failed on {candidate!r}\n{location}: {detail}')
