"""The sources that one call of `label` provides, and computing their votes."""

import difflib
import json
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from relmine.corpus.spacy_pipeline import get_pipeline_version, resolve_pipeline_name
from relmine.data.bags import to_int_array
from relmine.data.errors import RelmineError
from relmine.data.label_matrix import SourceVotes
from relmine.data.progress import Progress
from relmine.data.settings import KB_SETTING_NAMES, Settings
from relmine.data.settings.inputs import RuleSettings
from relmine.evaluation.datasets import LabeledBags
from relmine.execution.shard_cache import ShardCache, WorkDirectory
from relmine.execution.shards import WorkerConfig, map_shards
from relmine.kb.readers import list_kb_suffixes
from relmine.storage.discovery import find_files
from relmine.storage.encoding import get_encoding_setting
from relmine.storage.hashing import hash_bytes, hash_file, hash_values
from relmine.storage.paths import PathLike, to_local_path
from relmine.storage.run_directory import WORK_DIRECTORY, Run
from relmine.storage.staging import remove_generated_files
from relmine.weak_supervision.active_learning.teacher_labels import TEACHER_SOURCE
from relmine.weak_supervision.candidates import (
    CandidateSet,
    CandidateShard,
    EntityInfo,
    load_entities,
    transfer_types,
)
from relmine.weak_supervision.model_sources import ModelSource
from relmine.weak_supervision.pair_sources import PairMatcher, PairVote, read_kb, read_labels
from relmine.weak_supervision.rule_applier import LabelingFunctionApplier
from relmine.weak_supervision.rule_files import disambiguate_rules, load_rules
from relmine.weak_supervision.rule_versions import compute_rule_version
from relmine.weak_supervision.rules import Rule
from relmine.weak_supervision.teacher_source import (
    TEACHER_ORIGIN,
    TeacherSource,
    has_current_teacher,
    open_teacher,
)
from relmine.weak_supervision.teachers.base import TeacherUnavailableError
from relmine.weak_supervision.vote_store import BUILTIN_SOURCES, VOTED_SPLITS, VoteStore

RULES_ORIGIN, SETTINGS_ORIGIN = "--rules", "--settings"


class SourceSet:
    """Named sources, each with a version that hashes all inputs of its votes.

    Rules can also vote on a gold file. The other sources vote only on the run.
    """

    def __init__(self, run: Run, settings: Settings, progress: Progress) -> None:
        self.run, self.settings, self.progress, self.store = run, settings, progress, VoteStore(run)
        self.nlp = run.pipeline(settings.label.nlp)
        self.rules: dict[str, Rule | RuleSettings] = {}
        self.versions: dict[str, str] = {}
        self.origins: dict[str, str] = {}
        self.provided_origins: set[str] = set()  # including those that have no source
        self.has_kb = False
        self.teacher_choice: str | None = None  # for the run to record
        self._teacher_source: TeacherSource | None = None
        self._vote_functions: dict[str, Callable[[str], SourceVotes]] = {}  # each takes a split
        self._relations, self._load_bags = run.relations(), cache(run.bags)
        self._pipeline_version = get_pipeline_version(self.nlp)

    def add_rules(self, rules_or_paths: Iterable[PathLike | Rule]) -> None:
        self.provided_origins.add(RULES_ORIGIN)
        rules = []
        for item in rules_or_paths:
            rules += [item] if isinstance(item, Rule) else self._load_rule_file(item)
        for rule in disambiguate_rules(rules):
            version = compute_rule_version(rule)
            self._add_source(rule.name, RULES_ORIGIN, version, self._pipeline_version)
            self.rules[rule.name] = rule

    def add_pattern_rules(self) -> None:
        for name, rule in self.settings.rules.items():
            self._check_types(name, rule)
            self._add_source(name, SETTINGS_ORIGIN, repr(rule), self._pipeline_version)
            self.rules[name] = rule

    def add_kb(self, path: Path) -> None:
        self.has_kb = True
        read = partial(read_kb, path, self._relations, self.run.lang, self.settings, self.progress)
        kb_settings = self.settings.model_dump_json(include=KB_SETTING_NAMES)
        self._add_pair_source(path.name, path, read, kb_settings)

    def add_labels(self, path: Path) -> None:
        self.provided_origins.add(path.name)
        if not (votes_by_annotator := read_labels(path, self._relations)):
            self.progress.note(f"{path} has no row with a vote.")
        for annotator, votes in votes_by_annotator.items():
            self._add_pair_source(f"{path.name} {annotator}".strip(), path, votes.copy)

    def add_model(self, path: Path) -> None:
        source = ModelSource(path, self.nlp, self.run, self.settings.label, self.progress)
        self._add_source("model", "--model", *source.get_version_inputs())
        self._vote_functions["model"] = lambda split: source.compute_votes(
            self._load_bags(split), split
        )

    def add_teacher(self) -> None:
        """Add, replace or remove the teacher, unless the settings leave the run's unchanged."""
        if has_current_teacher(self.run, self.settings):
            return
        if teacher := open_teacher(self.run, self.settings, self.progress):
            self._teacher_source = TeacherSource(self.run, teacher, self.settings, self.progress)
            self._add_source(
                TEACHER_SOURCE, TEACHER_ORIGIN, *self._teacher_source.get_version_inputs()
            )
            self.teacher_choice = teacher.choice
        elif self.settings.label.zero_shot:
            self.provided_origins.add(TEACHER_ORIGIN)
            self.teacher_choice = "none"

    def compute_missing_votes(self) -> int:
        """Compute and save the votes of each version that the run lacks. Return their number."""
        missing_names = [
            name for name, version in self.versions.items() if not self.store.has_votes(version)
        ]
        rule_names = [name for name in missing_names if name in self.rules]
        work_directory, rule_votes = WorkDirectory(self.run.path / WORK_DIRECTORY / "label"), {}
        for split in VOTED_SPLITS if rule_names else ():
            cache_key = hash_values(split, [self.versions[name] for name in rule_names])
            shard_cache = ShardCache(work_directory, cache_key, lambda *tables: tables, _hash_shard)
            candidates = CandidateSet(self._load_bags(split), self._entities)
            rule_votes[split] = self._apply_rules(rule_names, candidates, split, shard_cache)
        for name in sorted(missing_names, key=TEACHER_SOURCE.__eq__):  # The slowest one is last.
            if name == TEACHER_SOURCE and self._teacher_source:
                self._ask_teacher(self._teacher_source)
                continue
            compute_votes = self._vote_functions.get(name)
            votes_by_split = {
                split: compute_votes(split) if compute_votes else rule_votes[split][name]
                for split in VOTED_SPLITS
            }
            self.store.save_votes(self.versions[name], votes_by_split)
        remove_generated_files(work_directory.directory)
        return len(self.versions.keys() & missing_names)

    def apply_rules_to_gold(self, gold: LabeledBags) -> dict[str, SourceVotes]:
        candidates = CandidateSet(gold.bags, transfer_types(self._entities, gold.entities))
        return self._apply_rules(list(self.rules), candidates, "gold", None)

    @cached_property
    def _entities(self) -> list[EntityInfo]:
        return load_entities(self.run)

    def _add_source(self, name: str, origin: str, *version_inputs: object) -> None:
        if name in self.versions or name in BUILTIN_SOURCES:
            raise RelmineError(f'Two sources are named "{name}". Rename one.')
        serialized = json.dumps([self.run.fingerprint, *version_inputs], sort_keys=True)
        self.versions[name] = hash_bytes(serialized.encode())[:24]
        self.origins[name] = origin
        self.provided_origins.add(origin)

    def _ask_teacher(self, source: TeacherSource) -> None:
        """If the default teacher is unavailable, continue with the other sources, if any."""
        try:
            source.save_votes(self.store, self.versions[TEACHER_SOURCE])
        except TeacherUnavailableError as error:
            other_origins = (self.store.recorded_origins | self.provided_origins) - {TEACHER_ORIGIN}
            if not (
                source.teacher.is_default and (other_origins or self.run.funnel["train_facts"])
            ):
                raise
            self.progress.note(f"Continuing without a teacher. {error}")
            del self.versions[TEACHER_SOURCE], self.origins[TEACHER_SOURCE]
            self.provided_origins.remove(TEACHER_ORIGIN)
            self.teacher_choice = None  # A recorded choice would override the environment.

    def _add_pair_source(
        self, name: str, path: Path, read: Callable[[], list[PairVote]], *version_inputs: object
    ) -> None:
        def compute_votes(split: str) -> SourceVotes:
            if split != "train":  # The source may contain the held-out facts.
                return SourceVotes.from_rows([])
            pair_votes, matcher = read(), PairMatcher(self._load_bags(split), self._entities)
            votes, matched_count = matcher.match_votes(pair_votes)
            note = f"{name}: {matched_count:,} of {len(pair_votes):,} are about a training bag."
            if unknown_names := matcher.find_unknown_names(pair_votes):
                note += f' Unknown names: {len(unknown_names):,}, such as "{unknown_names[0]}".'
            self.progress.note(note)
            return votes

        files, _ = find_files(path, list_kb_suffixes())
        hashes = [hash_file(file) for file in files]
        self._add_source(name, path.name, name, hashes, get_encoding_setting(), *version_inputs)
        self._vote_functions[name] = compute_votes

    def _load_rule_file(self, path: PathLike) -> list[Rule]:
        """A file with no rule is an error, unless it may be removing the run's earlier rules."""
        if not (rules := load_rules(to_local_path(path))):
            message = f"{path} has no function marked with @relmine.rule."
            if RULES_ORIGIN not in self.store.recorded_origins:
                raise RelmineError(message)
            self.progress.note(message)
        return rules

    def _check_types(self, name: str, rule: RuleSettings) -> None:
        for required_types in filter(None, (rule.head_types, rule.tail_types)):
            known_types = sorted(frozenset().union(*(types for _, _, types in self._entities)))
            if set(required_types).isdisjoint(known_types):
                matches = difflib.get_close_matches(required_types[0], known_types, n=1)
                hint = f' Did you mean "{matches[0]}"?' if matches else ""
                raise RelmineError(
                    f'rules.{name}: no entity has the type "{required_types[0]}".{hint}'
                )

    def _apply_rules(
        self,
        names: list[str],
        candidates: CandidateSet,
        split: str,
        shard_cache: ShardCache[CandidateShard, Any] | None,
    ) -> dict[str, SourceVotes]:
        rules, nlp = {name: self.rules[name] for name in names}, resolve_pipeline_name(self.nlp)
        prepare = partial(LabelingFunctionApplier, rules, self._relations, nlp, self.run.lang)
        workers = WorkerConfig(self.settings.label.workers, self.settings.label.scheduler)
        shards, results = candidates.iterate_shards(), []
        for tables in map_shards(prepare, shards, workers, shard_cache, progress=self.progress):
            results.append([to_int_array(table["votes"]) for table in tables])
            fraction = len(results) / candidates.shard_count
            self.progress.advance(f"Running rules on {split}", fraction)
        return {
            name: SourceVotes.from_rows(np.concatenate(parts))
            for name, parts in zip(names, zip(*results, strict=True), strict=True)
        }


def _hash_shard(shard: CandidateShard) -> str:
    """The cache key includes the run's fingerprint, which determines the rest of the shard."""
    return hash_values(shard.instances)
