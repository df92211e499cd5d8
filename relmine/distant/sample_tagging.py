"""Linking the sample again with a tagger, through the call that extraction uses."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from relmine.corpus.sharding import split_into_shards
from relmine.data.bags import to_int_array
from relmine.data.errors import RelmineError
from relmine.data.mention_types import TaggedSpan, TagTexts
from relmine.data.progress import Progress
from relmine.data.settings.align import AlignSettings
from relmine.distant.blocks import BLOCK_LENGTH, Excerpt, merge_adjacent_blocks
from relmine.distant.diagnosis import build_no_recognizer_error
from relmine.distant.entity_types import (
    SampleTypes,
    find_term_types,
    select_kb_matches,
    type_tagged_sentences,
)
from relmine.distant.span_cache import CachedTagger, resolve_overlaps
from relmine.distant.tagged_sentences import collect_tagged_sentences
from relmine.execution.database import (
    Database,
    Table,
    count_rows,
    create_empty_table,
    create_table,
    insert_rows,
    register_table,
)
from relmine.execution.shard_cache import WorkDirectory
from relmine.kb.tables import KbTables
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.mention_tables import (
    MentionTables,
    filter_sentences,
    load_mention_tables,
    replace_sentences,
)
from relmine.linking.scanner import NilTagger, Scanner, ScanResult
from relmine.storage.hashing import hash_directory, hash_values

_SHARD_LENGTH = 50_000  # characters, without context; a killed job loses one shard's tags
_COMPARED_LENGTH = 200  # characters that identify a sentence where document ids repeat
_MIN_DOMAIN_MATCHES = 50  # Fewer cannot train a tagger.


@dataclass(frozen=True)
class TaggerFactories:
    """The taggers of the sample. They need torch, so each is created only at a cache miss."""

    recognizer: str | None  # its name or directory; None if the language has no default
    is_recognizer_required: bool  # whether a failure to load it is an error
    load_recognizer: Callable[[str], TagTexts]
    train_domain_tagger: Callable[[list[str], list[TaggedSpan]], TagTexts]
    domain_tagger_identity: str  # the settings that its training reads


@dataclass(frozen=True)
class TaggedSample:
    recognizer: str | None
    types: SampleTypes
    stats: dict[str, int]


@dataclass(frozen=True)
class _SampleScan:
    shards: list[ScanResult]
    tagged_sentences: Table  # the rows of `collect_tagged_sentences`


class _TaggerUnavailableError(Exception):
    """An optional tagger could not be created."""


def needs_tagging(db: Database, tables: MentionTables) -> bool:
    """Return False if the documents provide all their names."""
    rules = {rule for (rule,) in db.sql(f"SELECT DISTINCT rule FROM {tables.mentions}").fetchall()}
    return rules - {"date", "number"} != {"given"}


def _create_optional_tagger(create_tagger: Callable[[], TagTexts]) -> TagTexts:
    try:
        return create_tagger()
    except RelmineError as error:
        raise _TaggerUnavailableError(error) from error


class SampleTagger:
    def __init__(
        self,
        db: Database,
        kb_tables: KbTables,
        gazetteer_directory: Path,
        blocks: list[Excerpt],
        work: WorkDirectory,
        settings: AlignSettings,
        progress: Progress,
    ) -> None:
        self._db, self._kb_tables, self._work, self._progress = db, kb_tables, work, progress
        self._blocks, self._excerpts, self._seed = (
            blocks,
            merge_adjacent_blocks(blocks),
            settings.seed,
        )
        gazetteer = Gazetteer.load(gazetteer_directory)
        self._scanner = Scanner(gazetteer, settings.nlp or None, settings.window)

    def relink_sample(self, tables: MentionTables, taggers: TaggerFactories) -> TaggedSample | None:
        """Replace the sample's rows in `tables`. Return None if no tagger is available."""
        db, scan, recognizer = self._db, None, None
        if not self._blocks:
            return None
        try:
            if taggers.recognizer:
                recognizer = self._create_recognizer(taggers.recognizer, taggers)
                scan = self._scan_excerpts("Tagging the sample", recognizer, True)
        except _TaggerUnavailableError as error:
            if not count_rows(db, self._kb_tables.names):
                raise build_no_recognizer_error(str(error)) from error
            self._progress.note(
                f"{error}\nContinuing without it: training sees only the KB's names, so the model "
                "finds fewer facts about other names."
            )
            return None
        tagged_sentences = (scan or self._scan_kb_matches()).tagged_sentences
        term_types = find_term_types(db, self._kb_tables, tagged_sentences)
        matches = select_kb_matches(tagged_sentences)
        unrecognized_count = count_rows(db, f"{matches} WHERE type IS NULL")
        if not scan or 2 * unrecognized_count > count_rows(db, matches):
            scan = self._scan_with_domain_tagger(taggers, term_types, recognizer) or scan
        if not scan:
            return None
        tagged_sentences = scan.tagged_sentences
        relinked, _ = load_mention_tables(db, scan.shards)
        replace_sentences(db, tables, self._find_sampled_sentences(tables.sentences), relinked)
        stats = {
            "sentences_with_two_entities": count_rows(db, tables.sentences),
            "sampled_characters": sum(map(len, self._blocks)),
            "tagged_sentences": count_rows(db, f"{tagged_sentences} WHERE is_tagged"),
        }
        return TaggedSample(taggers.recognizer, SampleTypes(tagged_sentences, term_types), stats)

    def _create_recognizer(self, name: str, taggers: TaggerFactories) -> CachedTagger:
        load_tagger = partial(taggers.load_recognizer, name)
        if not taggers.is_recognizer_required:
            load_tagger = partial(_create_optional_tagger, load_tagger)
        identity = hash_directory(Path(name)) if Path(name).is_dir() else name
        return CachedTagger(load_tagger, self._work, identity)

    def _scan_kb_matches(self) -> _SampleScan:
        """Return a scan whose `tagged_sentences` has every sentence, with only the KB's names."""
        return self._scan_excerpts("Linking the sample", lambda _: [], False)

    def _scan_with_domain_tagger(
        self, taggers: TaggerFactories, term_types: Table, recognizer: CachedTagger | None
    ) -> _SampleScan | None:
        """Train a tagger on the KB's matches, and link its spans together with the recogniser's."""
        matches = SampleTypes(self._scan_kb_matches().tagged_sentences, term_types)
        sentences = type_tagged_sentences(self._db, matches, term_types)
        rows = self._db.sql(f"FROM {sentences} ORDER BY ALL").fetchall()
        texts = [text for text, _ in rows]
        spans = [
            TaggedSpan(index, name["start"], name["stop"], name["type"])
            for index, (_, names) in enumerate(rows)
            for name in names
        ]
        if len(spans) < _MIN_DOMAIN_MATCHES:
            return None
        domain_tagger = CachedTagger(
            partial(_create_optional_tagger, partial(taggers.train_domain_tagger, texts, spans)),
            self._work,
            hash_values(taggers.domain_tagger_identity, self._seed, texts, spans),
        )

        def tag_texts(texts: list[str]) -> list[TaggedSpan]:
            names = recognizer.get_known_spans(texts) if recognizer else []
            return resolve_overlaps(domain_tagger(texts) + names)

        lower_case_count = sum(texts[index][start:end].islower() for index, start, end, _ in spans)
        try:
            return self._scan_excerpts(
                "Tagging the domain's terms", tag_texts, 10 * lower_case_count < len(spans)
            )
        except _TaggerUnavailableError as error:
            self._progress.note(f"{error}\nContinuing without a tagger for the KB's own types.")
            return None

    def _scan_excerpts(
        self, task: str, tag_texts: TagTexts, requires_capitals: bool
    ) -> _SampleScan:
        """Link the excerpts. The result has no sentence of their context."""
        shards, sentence_tables = [], []
        done_length, total_length = 0, sum(map(len, self._excerpts))
        excerpt_iterator = iter(self._excerpts)
        self._progress.advance(task, 0)
        for texts in split_into_shards(map(Excerpt.remove_context, self._excerpts), _SHARD_LENGTH):
            excerpts = [*islice(excerpt_iterator, len(texts))]
            documents = [excerpt.document for excerpt in excerpts]
            ranges = [excerpt.tagged_range for excerpt in excerpts]
            tagger = NilTagger(tag_texts, requires_capitals, ranges=ranges)
            linked_documents = [*self._scanner.link_documents(documents, tagger, Counter())]
            sentence_tables.append(collect_tagged_sentences(linked_documents, ranges))
            shard = self._scanner.build_result(linked_documents, Counter())
            bounds = np.array([(excerpt.start, excerpt.end) for excerpt in excerpts])
            starts, ends = bounds[to_int_array(shard.sentences["document"])].T
            offsets = to_int_array(shard.sentences["start"])
            shards.append(filter_sentences(shard, (starts <= offsets) & (offsets < ends)))
            done_length += sum(map(len, excerpts))
            self._progress.advance(task, done_length / total_length)
        view = register_table(self._db, "scanned_sentences", pa.concat_tables(sentence_tables))
        return _SampleScan(shards, create_table(self._db, "tagged_sentences", f"FROM {view}"))

    def _find_sampled_sentences(self, sentences: Table) -> Table:
        """Return the ids of the `sentences` that start in a block of the sample."""
        blocks = create_empty_table(
            self._db, "sampled_blocks", "doc TEXT, start BIGINT, stop BIGINT, text TEXT"
        )
        rows = [
            (
                block.document.id,
                block.start,
                block.end,
                block.document.text[block.tagged_range.start :],
            )
            for block in self._blocks
        ]
        insert_rows(self._db, blocks, rows)
        query = f"""
            SELECT sentence FROM {sentences} s JOIN {blocks} b
            ON s.doc = b.doc AND s.start // {BLOCK_LENGTH} = b.start // {BLOCK_LENGTH}
            WHERE s.start >= b.start AND s.start < b.stop
              AND starts_with(b.text[s.start - b.start + 1:], s.text[:{_COMPARED_LENGTH}])
        """
        return create_table(self._db, "sampled_sentences", query)
