"""The `align` stage: load and split the KB, link the text, pair the mentions, label the bags."""

import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from relmine.corpus.corpus import Corpus
from relmine.corpus.file_groups import FileGroups
from relmine.corpus.sharding import hash_documents
from relmine.corpus.spacy_pipeline import get_pipeline_version, resolve_pipeline_name
from relmine.data.progress import Progress
from relmine.data.settings import KB_SETTING_NAMES, Settings
from relmine.data.settings.align import AlignSettings
from relmine.distant.bag_labeling import label_bags
from relmine.distant.corpus_sample import fetch_sample
from relmine.distant.dates import match_dates
from relmine.distant.diagnosis import check_text_stats
from relmine.distant.entity_types import SampleTypes, build_typed_tables
from relmine.distant.gazetteer import build_gazetteer, save_unlearned_entities
from relmine.distant.pair_table import (
    cap_bags,
    delete_nil_mentions,
    keep_nil_mentions,
    link_value_mentions,
    pair_mentions,
)
from relmine.distant.relation_selection import RelationSelector
from relmine.distant.run_tables import RunRecord, write_run
from relmine.distant.sample_tagging import (
    SampleTagger,
    TaggedSample,
    TaggerFactories,
    needs_tagging,
)
from relmine.distant.split_kb import KbSourceSet, SplitKb, load_split_kb
from relmine.distant.value_kinds import select_value_kinds
from relmine.execution.database import Database, Table, count_rows, open_temp_database
from relmine.execution.pools import count_cores
from relmine.execution.shard_cache import ShardCache, WorkDirectory
from relmine.execution.shards import WorkerConfig, map_shards
from relmine.linking.corpus_statistics import sample_text
from relmine.linking.gazetteer import GAZETTEER_FILE_NAME
from relmine.linking.mention_tables import MentionTables, load_mention_tables
from relmine.linking.scanner import Scanner, ScanResult, report_long_sentences
from relmine.storage.hashing import describe_file, hash_directory, hash_values
from relmine.storage.paths import PathLike
from relmine.storage.run_directory import WORK_DIRECTORY, Run, lock_output_directory
from relmine.storage.staging import create_temp_directory

# The default worker count keeps all workers' names under this. A million names take a gigabyte.
_MAX_NAMES_IN_MEMORY = 4_000_000


def align_corpus(
    kb_inputs: KbSourceSet,
    corpus: Corpus,
    output_directory: PathLike,
    settings: Settings,
    select_taggers: Callable[[bool], TaggerFactories | None],
    progress: Progress,
) -> Run:
    """`select_taggers` receives whether there is a KB. If it returns None, nothing is tagged."""
    file_groups = FileGroups(corpus)  # Record the file versions before anything reads the text.
    with (
        lock_output_directory(output_directory) as run_directory,
        open_temp_database() as db,
        create_temp_directory() as gazetteer_directory,
    ):
        split_kb = load_split_kb(db, kb_inputs, settings, progress)
        kb_tables = split_kb.kb.tables

        has_names, has_facts = count_rows(db, kb_tables.names) > 0, split_kb.stats["facts"] > 0
        taggers = select_taggers(has_kb := has_names or has_facts)
        selector = RelationSelector(
            split_kb.candidate_ids,
            split_kb.declared_ids,
            settings.align.min_facts,
            has_recognizer=bool(taggers and taggers.recognizer),
        )

        progress.advance("Preparing the names", None)
        name_count = _save_gazetteer(db, split_kb, selector, corpus, settings, gazetteer_directory)
        work = WorkDirectory(settings.align.work or run_directory / WORK_DIRECTORY / "align")
        shards = _scan_corpus(
            file_groups, gazetteer_directory, name_count, work, settings.align, progress
        )
        mention_tables, text_stats = load_mention_tables(db, shards)
        text_stats["skipped_text_files"] = corpus.skipped_file_count
        mentions, sentences = mention_tables.mentions, mention_tables.sentences
        # Beside a KB, a provided mention outside it is no evidence of NA, so it is no candidate.
        text_stats["mentions_outside_the_kb"] = (
            delete_nil_mentions(db, mentions)
            if has_kb
            else keep_nil_mentions(db, mentions, sentences)
        )

        sample = None
        if taggers and (has_names or not has_facts) and needs_tagging(db, mention_tables):
            blocks = fetch_sample(
                db, split_kb, selector, mention_tables, file_groups, work, settings.align, progress
            )
            sample_tagger = SampleTagger(
                db, kb_tables, gazetteer_directory, blocks, work, settings.align, progress
            )
            sample = sample_tagger.relink_sample(mention_tables, taggers)
            del sample_tagger  # It holds a linker.
        if not (sample and sample.recognizer):
            selector = replace(selector, has_recognizer=False)

        progress.advance("Making bags", None)
        link_value_mentions(db, mention_tables.mentions, kb_tables.entities)
        sample_types = sample.types if sample else SampleTypes.create_empty(db)
        typed_tables = build_typed_tables(db, kb_tables, mention_tables.mentions, sample_types)
        if sample:
            nil_count = count_rows(db, f"{typed_tables.entities} WHERE nil")
            text_stats |= sample.stats | {"entities_outside_the_kb": nil_count}
        if not has_kb:  # The first scan found no name.
            text_stats["mentions"] = count_rows(db, mentions)
        pairs, pair_stats = _build_pairs(db, split_kb, mention_tables, settings.align.window)
        text_stats |= pair_stats
        progress.funnel("text", text_stats)
        report_long_sentences(text_stats, settings.align.window, progress)
        check_text_stats(db, kb_tables.names, has_facts, text_stats)
        result = label_bags(
            db, split_kb, selector, mention_tables, typed_tables, pairs, settings.align, progress
        )

        def write_kb_files(directory: Path) -> None:
            shutil.copy(gazetteer_directory / GAZETTEER_FILE_NAME, directory)
            save_unlearned_entities(
                db,
                kb_tables,
                split_kb.facts,
                result.tables.facts,
                mention_tables.document_entities,
                directory,
            )
            split_kb.kb.save_schema(db, result.relation_ids, directory)

        progress.advance("Writing the run", None)
        record = _build_record(split_kb, file_groups, text_stats | result.stats, settings, sample)
        run = write_run(run_directory, db, result.tables, record, write_kb_files)
        if not settings.align.work:
            work.remove_unused()
        return run


def _save_gazetteer(
    db: Database,
    split_kb: SplitKb,
    selector: RelationSelector,
    corpus: Corpus,
    settings: Settings,
    directory: Path,
) -> int:
    """Return only the number of names, so that the gazetteer is freed before workers load it."""
    gazetteer = build_gazetteer(
        db,
        split_kb.kb.tables,
        split_kb.facts,
        sample_text(corpus, settings.align.lang),
        settings.align.lang,
        split_kb.candidate_ids,
        settings.block_names,
    )
    value_kinds = {*gazetteer.value_kinds, *select_value_kinds(db, split_kb, selector, settings)}
    replace(gazetteer, value_kinds=sorted(value_kinds)).save(directory)
    return len(gazetteer.names)


def _scan_corpus(
    file_groups: FileGroups,
    gazetteer_directory: Path,
    name_count: int,
    work: WorkDirectory,
    settings: AlignSettings,
    progress: Progress,
) -> Iterator[ScanResult]:
    """Link each shard of the corpus, or read its result from the cache in `work`."""
    nlp, window = settings.nlp or None, settings.window
    max_worker_count = max(_MAX_NAMES_IN_MEMORY // max(name_count, 1), 1)
    worker_count = settings.workers or min(count_cores(), max_worker_count)
    gazetteer_hash = hash_directory(gazetteer_directory)
    cache_key = hash_values(gazetteer_hash, get_pipeline_version(nlp), window)
    if settings.scheduler:
        gazetteer_directory = work.share_directory(gazetteer_directory, gazetteer_hash)
    create_scanner = partial(
        Scanner.from_shared_directory, gazetteer_directory, resolve_pipeline_name(nlp), window
    )
    workers = WorkerConfig(worker_count, settings.scheduler)
    cache = ShardCache(work, cache_key, ScanResult, hash_documents)
    for result in map_shards(create_scanner, file_groups, workers, cache, progress=progress):
        progress.advance("Linking names", file_groups.completed_fraction)
        yield result


def _build_pairs(
    db: Database, split_kb: SplitKb, mention_tables: MentionTables, window: int
) -> tuple[Table, dict[str, int]]:
    """Return the instances and their statistics."""
    entities, mentions = split_kb.kb.tables.entities, mention_tables.mentions
    pairs, capped_count = pair_mentions(db, mentions, mention_tables.sentences, window)
    imprecise_count = match_dates(db, pairs, entities, split_kb.facts)
    capped_count += cap_bags(db, pairs)
    stats = {
        "pairs_in_sentences": count_rows(db, pairs),
        "pairs_over_the_cap": capped_count,
    }
    if imprecise_count:
        stats["pairs_with_a_less_precise_date"] = imprecise_count
    return pairs, stats


def _build_record(
    split_kb: SplitKb,
    file_groups: FileGroups,
    stats: dict[str, int],
    settings: Settings,
    sample: TaggedSample | None,
) -> RunRecord:
    kb, heldout_kb = split_kb.kb, split_kb.heldout_kb
    inputs = {
        "kb": [*map(describe_file, kb.files)],
        "heldout": [*map(describe_file, heldout_kb.files if heldout_kb else ())],
        "text": file_groups.file_descriptions,
    }
    for source in filter(None, (kb, heldout_kb)):
        source.check_unchanged()  # The checksums must be those of the bytes that were read.
    fingerprinted_settings = {
        "command": "align",
        "lang": settings.align.lang,
        "seed": settings.align.seed,
        "relations": split_kb.requested_ids,
        "nlp": settings.align.nlp or None,
        "window": settings.align.window,
        "file": settings.model_dump(include=KB_SETTING_NAMES, exclude_defaults=True, by_alias=True),
    }
    if sample:
        fingerprinted_settings |= {
            "ner": sample.recognizer,
            "ner_budget": settings.align.ner_budget,
        }
    stats = split_kb.stats | {"kb_relations": split_kb.stats["relations"]} | stats
    return RunRecord(fingerprinted_settings, settings.align, stats, inputs)
