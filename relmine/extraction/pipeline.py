"""The pipeline of extraction: texts to shards, scored on the workers and joined into facts."""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import starmap
from pathlib import Path

import pyarrow as pa

from relmine.corpus.sharding import split_into_shards
from relmine.corpus.spacy_pipeline import get_pipeline_version, resolve_pipeline_name
from relmine.data.bags import FloatArray
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.records import Document, Fact
from relmine.data.settings import Settings
from relmine.execution.pools import count_cores
from relmine.execution.shard_cache import ShardCache, WorkDirectory
from relmine.execution.shards import WorkerConfig, map_shards
from relmine.extraction.joining import FactJoiner
from relmine.extraction.shard_scorer import (
    ExtractionShard,
    ScoredShard,
    ShardScorer,
    load_worker_scorer,
)
from relmine.linking.scanner import report_long_sentences
from relmine.models.known_facts import load_rejected_keys
from relmine.storage.hashing import hash_directory, hash_values

type Texts = str | Iterable[str | Document]

_SHARD_CHARACTERS = 150_000  # A shard's encoder states are all in memory at once.
_DEFAULT_MAX_WORKERS = 4  # Each worker loads the model and the KB's names.
_STATISTIC_NAMES = (
    "documents",
    "empty_documents",
    "sentences",
    "sentences_too_long",
    "skipped_embedded_objects",
    "sentences_searched_for_new_names",
    "tagged_names",
    "rejected_tagged_spans",
    "untagged_repeats_of_names",
    "matches_inside_tagged_names",
    "rejected_chance_matches",
    "short_forms",
    "mentions",
    "mentions_outside_the_kb",
    "pairs_in_sentences",
    "pairs_over_the_cap",
    "pairs_of_other_types",
    "pairs_too_far_apart",
    "denied_or_hedged_statements",
    "skipped_as_rejected_in_review",
    "facts",
    "new_facts",
)


class Pipeline:
    def __init__(
        self,
        path: Path,
        fingerprint: str,
        settings: Settings,
        scorer: ShardScorer,
        joiner: FactJoiner,
    ) -> None:
        """`scorer` and `joiner` have the model that was loaded from `path`, with `fingerprint`."""
        self._path, self._fingerprint = path, fingerprint
        self._settings, self._blocked_names = settings.extract, settings.block_names
        self._scorer, self._model, self._joiner = scorer, scorer.model, joiner
        self._work_directory = WorkDirectory(work) if (work := settings.extract.work) else None
        self._core_count = count_cores()
        default_count = 1 if self._model.uses_gpu else min(self._core_count, _DEFAULT_MAX_WORKERS)
        scheduler = self._settings.scheduler
        worker_count = self._settings.workers or (1 if scheduler else default_count)
        self._workers = WorkerConfig(worker_count, scheduler)

    def extract_groups(
        self, groups: Iterable[Texts], thresholds: FloatArray, progress: Progress
    ) -> Iterator[tuple[int, Fact]]:
        """Yield each fact with the index of its group. Evidence is joined only within a group."""
        counts: Counter[str] = Counter()
        document_groups: deque[int] = deque()  # for each document that is not yet in a shard
        shard_groups: deque[list[int]] = deque()  # for the documents of each shard in flight

        def generate_documents() -> Iterator[Document]:
            for group_index, texts in enumerate(groups):
                for document in starmap(to_document, enumerate_texts(texts)):
                    document_groups.append(group_index)
                    yield document

        def generate_shards() -> Iterator[ExtractionShard]:
            for documents in split_into_shards(generate_documents(), _SHARD_CHARACTERS):
                shard_groups.append([document_groups.popleft() for _ in documents])
                yield ExtractionShard(documents, thresholds)

        def generate_instances() -> Iterator[pa.Table]:
            progress.advance("Reading", None)
            for table, shard_counts in self._score_shards(generate_shards(), progress):
                counts.update(shard_counts)
                progress.advance("Reading", None, f"{counts['sentences']:,} sentences")
                group_indices = pa.array(shard_groups.popleft())
                if table is not None:
                    yield table.append_column("group_index", group_indices.take(table["document"]))
            progress.advance("Joining the evidence", None)

        for group_index, fact in self._joiner.join_instances(
            generate_instances(), thresholds, load_rejected_keys(self._path), counts
        ):
            counts["facts"] += 1
            counts["new_facts"] += fact.status == "new"
            yield group_index, fact
        progress.funnel("extraction", {name: counts[name] for name in _STATISTIC_NAMES})
        report_long_sentences(counts, self._model.window, progress)
        if not counts["pairs_in_sentences"]:
            progress.note(f"No sentence has two names that the model finds.{self._get_hint()}")

    def _get_hint(self) -> str:
        """Return why a model without a KB's names can find none, or else an empty string."""
        if self._scorer.gazetteer.names:
            return ""
        if self._model.names_have_capitals is None:
            return (
                " It has neither a KB's names nor a tagger. Pass a spaCy pipeline with --nlp, or "
                "text that provides its mentions, or train the default --model."
            )
        return " It has no KB, so --known-only excludes every name." * self._settings.known_only

    def _score_shards(
        self, shards: Iterable[ExtractionShard], progress: Progress
    ) -> Iterator[ScoredShard]:
        work_directory, shard_cache = self._work_directory, None
        model_directory, thread_count = self._path.absolute(), None
        if work_directory:
            cache_key = hash_values(
                self._fingerprint,
                get_pipeline_version(self._settings.nlp),
                self._blocked_names,
                self._settings.known_only,
                self._settings.device,  # Devices compute in different precisions.
            )
            shard_cache = ShardCache(
                work_directory, cache_key, ScoredShard, ExtractionShard.compute_hash
            )
        if not self._workers.scheduler:
            thread_count = math.ceil(self._core_count / self._workers.count)
        elif work_directory:
            model_directory = work_directory.share_directory(self._path, hash_directory(self._path))
        load_scorer = partial(
            load_worker_scorer,
            model_directory,
            self._fingerprint,
            self._settings.model_copy(update={"nlp": resolve_pipeline_name(self._settings.nlp)}),
            self._blocked_names,
            thread_count,
        )
        return map_shards(load_scorer, shards, self._workers, shard_cache, self._scorer, progress)


def enumerate_texts(texts: Iterable[object]) -> Iterator[tuple[int, object]]:
    """Enumerate `texts`. A single string or `Document` is one text, although it is iterable."""
    return enumerate([texts] if isinstance(texts, str | Document) else texts)


def to_document(index: int, text: object) -> Document:
    document = Document(str(index), text) if isinstance(text, str) else text
    if not (isinstance(document, Document) and isinstance(document.text, str)):
        raise RelmineError(f"Text {index} is {text!r:.60}. Pass a string, or a Document with one.")
    return document.replace_invalid_strings()
