"""The `label` stage: compute the sources' votes, update the run's record, and analyse them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from relmine.data.bags import BoolArray
from relmine.data.errors import RelmineError
from relmine.data.label_matrix import ALL_RELATIONS
from relmine.evaluation.datasets import LabeledBags, load_gold_bags
from relmine.weak_supervision.active_learning.teacher_labels import TeacherSummary
from relmine.weak_supervision.aggregation import LabelModelComparison, LabelModelScores
from relmine.weak_supervision.analysis import SourceSummary, summarize_sources
from relmine.weak_supervision.label_models import label_models
from relmine.weak_supervision.mention_labels import MentionSourceCounts, label_mentions
from relmine.weak_supervision.sources import RULES_ORIGIN, SETTINGS_ORIGIN, SourceSet
from relmine.weak_supervision.suggestions import Suggestion, suggest_phrases
from relmine.weak_supervision.validation_set import ValidationSet
from relmine.weak_supervision.vote_store import BEST_ON_DEV, BUILTIN_SOURCES, VoteRecord


@dataclass(frozen=True)
class LabelingResult:
    funnel: dict[str, int]
    sources: list[SourceSummary]
    measured_on: str  # "dev", or the gold file's name
    label_models: LabelModelScores  # on dev
    label_models_on_gold: LabelModelScores | None
    suggestions: list[Suggestion]
    mentions: MentionSourceCounts | None
    teacher: TeacherSummary | None


def label_run(
    sources: SourceSet, excluded_sources: Iterable[str] | None, gold_path: Path | None
) -> LabelingResult:
    """Merge `sources` into their run. `excluded_sources=None` keeps the run's exclusions."""
    run, settings, progress = sources.run, sources.settings.label, sources.progress
    if settings.label_model and settings.label_model != BEST_ON_DEV:
        label_models.check(settings.label_model)
    gold = load_gold_bags(run, gold_path, progress) if gold_path else None
    computed_count = sources.compute_missing_votes()
    previous_record = _load_previous_record(sources)
    record = _merge_sources(previous_record, sources)
    if excluded_sources is not None:
        record = replace(record, without=sorted(excluded_sources))
    if gold_path:
        _check_rules_are_loaded(record, sources, gold_path)
    _check_excluded_sources(record, sources)

    comparison = LabelModelComparison.from_record(run, record, progress)
    # This runs the label model, so one that fails is not recorded.
    statistics = comparison.statistics | {"sources_that_ran": computed_count}
    sources.store.save_record(record)
    if sources.teacher_choice:
        sources.store.save_teacher_choice(sources.teacher_choice)
    if removed_names := sorted(previous_record.sources.keys() - record.sources.keys()):
        progress.note(f"Removed these sources and their votes: {', '.join(removed_names)}.")

    validation_set, gold_scores = comparison.dev, None
    if gold:
        validation_set = _build_gold_validation_set(comparison, sources, gold)
        gold_scores = comparison.compare_models(validation_set, comparison.scores.chosen)
    progress.funnel("labels", statistics)
    progress.advance("Analysing the sources", None)
    is_covered, combiner = _find_covered_instances(comparison), settings.mentions
    return LabelingResult(
        funnel=statistics,
        sources=summarize_sources(comparison, validation_set),
        measured_on=gold_path.name if gold_path else "dev",
        label_models=comparison.scores,
        label_models_on_gold=gold_scores,
        suggestions=suggest_phrases(comparison.training_set.bags, is_covered, comparison.is_judged),
        mentions=label_mentions(run, combiner, sources.nlp, progress) if combiner else None,
        teacher=comparison.teacher_labels.summary if comparison.teacher_labels else None,
    )


def _load_previous_record(sources: SourceSet) -> VoteRecord:
    """A stale record is discarded if this call provides sources, and is otherwise an error."""
    try:
        return sources.store.load_record() or VoteRecord()
    except RelmineError:
        if not sources.provided_origins and sources.settings.source is None:
            raise
        origins = ", ".join(sorted(sources.store.recorded_origins))
        sources.progress.note(f"The votes from {origins} were on earlier bags, and are replaced.")
        return VoteRecord()


def _merge_sources(previous: VoteRecord, sources: SourceSet) -> VoteRecord:
    """Replace the sources of each origin that `sources` provides, and retain all others."""
    settings, replaced_origins = sources.settings, set(sources.provided_origins)
    settings_file = previous.settings_file
    # A different settings file with no rules may only describe how to read --kb.
    if settings.rules or (
        settings.source is not None and (not sources.has_kb or settings.source == settings_file)
    ):
        replaced_origins.add(SETTINGS_ORIGIN)
        settings_file = settings.source or None
    retained = {
        name: origin for name, origin in previous.origins.items() if origin not in replaced_origins
    }
    origins = retained | sources.origins
    saved_settings = (previous.settings or {}) | dict.fromkeys(
        sources.origins.values(), settings.label.dump_record()
    )
    return VoteRecord(
        sources={name: previous.sources[name] for name in retained} | sources.versions,
        origins=origins,
        without=[
            name for name in previous.without if name in retained or name not in previous.origins
        ],
        label_model=settings.label.label_model or previous.label_model,
        settings_file=settings_file,
        settings={key: value for key, value in saved_settings.items() if key in origins.values()},
    )


def _check_rules_are_loaded(record: VoteRecord, sources: SourceSet, gold_path: Path) -> None:
    """The run stores votes but not rules, so only this call's rules can vote on `gold_path`."""
    rule_origins = {RULES_ORIGIN, SETTINGS_ORIGIN}.intersection(record.origins.values())
    if any(record.origins[name] in rule_origins for name in record.sources.keys() - sources.rules):
        options = " and ".join(sorted(rule_origins))
        raise RelmineError(f"The rules have to run on {gold_path}. Give {options} again.")


def _check_excluded_sources(record: VoteRecord, sources: SourceSet) -> None:
    valid_names = {*record.sources, *BUILTIN_SOURCES, *sources.store.list_imported_sources()}
    for name in record.without:
        if name not in valid_names:
            raise RelmineError(
                f'--without: there is no source "{name}". Valid: {", ".join(sorted(valid_names))}.'
            )


def _build_gold_validation_set(
    comparison: LabelModelComparison, sources: SourceSet, gold: LabeledBags
) -> ValidationSet:
    """Votes on relations that `gold` lacks are dropped. A WRENCH file includes votes."""
    targets = np.zeros((len(gold.bags), len(comparison.relations)), np.bool_)
    targets[:, gold.columns] = gold.targets
    votes_by_source = {
        name: votes.select_votes(np.isin(votes.relation, [ALL_RELATIONS, *gold.columns]))
        for name, votes in (sources.apply_rules_to_gold(gold) | gold.votes).items()
    }
    all_votes = comparison.add_veto_sources(gold.model_input, votes_by_source)
    return ValidationSet(gold.bags, targets, all_votes)


def _find_covered_instances(comparison: LabelModelComparison) -> BoolArray:
    """(instances,) whether a source that is not built in casts a positive vote."""
    is_covered = np.zeros(len(comparison.bags.bag), np.bool_)
    for name, votes in comparison.votes.items():
        if name not in BUILTIN_SOURCES:
            is_covered[votes.instance[votes.is_positive]] = True
    return is_covered
