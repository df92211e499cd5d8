"""The shard function of extraction: it links a shard's documents and scores their instances."""

from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from relmine.corpus.sharding import hash_documents
from relmine.data.bags import (
    DOCUMENT_WINDOW,
    SPAN_COLUMNS,
    Bags,
    BoolArray,
    FloatArray,
    IntArray,
    create_empty_labels,
    to_int_array,
)
from relmine.data.errors import StaleInputError
from relmine.data.records import Document, Mention
from relmine.data.settings.extract import ExtractSettings
from relmine.execution.shard_cache import fetch_directory
from relmine.extraction.instances import InstanceBuilder
from relmine.lang.language import get_language
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.passage import Passage
from relmine.linking.scanner import NilTagger, Scanner, ScanResult
from relmine.models.base import Model, is_encoded
from relmine.models.directory import FORMAT, compute_fingerprint, load_model
from relmine.storage.hashing import hash_values
from relmine.storage.staging import read_consistently

# A candidate is an instance whose score, as a bag of one, reaches this fraction of a threshold.
# A bag with no candidate cannot reach the threshold.
_CANDIDATE_THRESHOLD_RATIO = 0.05


class ExtractionShard(NamedTuple):
    documents: list[Document]
    thresholds: FloatArray  # (relations,)

    def compute_hash(self) -> str:
        return hash_values(hash_documents(self.documents), self.thresholds)


class ScoredShard(NamedTuple):
    """A row of `instances` has a sentence, two spans, their entities, `is_candidate` and `outputs`.

    `outputs` is the bytes of a float32 array (channels + 1, relations): the model's instance
    outputs, then the instance's scores as a bag of one.
    """

    instances: pa.Table | None
    counts: Counter[str]


class ShardTrace(NamedTuple):
    """The intermediate results of a shard, including the instances that it drops."""

    passages: list[Passage]  # one for each document
    scan: ScanResult
    instances: pa.Table  # every pair, as `InstanceBuilder.build_instances` returns it
    scored_rows: IntArray  # the instances that the model scored; their types exclude the rest
    outputs: FloatArray  # (scored rows, channels, relations)
    scores: FloatArray  # (scored rows, relations), each as a bag of one
    is_candidate: BoolArray  # (scored rows,)
    is_hedged: BoolArray  # (scored rows,); checked only for those that would be selected
    is_selected: BoolArray  # (scored rows,)

    def select_instances(self) -> ScoredShard:
        """Return the instances that may be evidence of a fact."""
        if not len(rows := np.flatnonzero(self.is_selected)):
            return ScoredShard(None, self.scan.counts)
        instances = self.instances.take(self.scored_rows[rows])
        sentences = self.scan.sentences.take(instances["sentence"])
        packed_outputs = np.concatenate([self.outputs[rows], self.scores[rows, None]], axis=1)
        columns = {
            **{name: sentences[name] for name in ("document", "key", "doc", "start", "text")},
            **{name: instances[name] for name in instances.column_names},
            "is_candidate": pa.array(self.is_candidate[rows]),
            "outputs": pa.array([row.tobytes() for row in packed_outputs], pa.binary()),
        }
        return ScoredShard(pa.table(columns), self.scan.counts)


class ShardScorer:
    """A model and its linker, as each process loads them."""

    def __init__(
        self, model_directory: Path, settings: ExtractSettings, blocked_names: list[str]
    ) -> None:
        self.model = load_model(model_directory, settings.nlp, device=settings.device)
        gazetteer = Gazetteer.load(model_directory)
        self.gazetteer = replace(gazetteer, blocked=[*gazetteer.blocked, *blocked_names])
        self.value_entities = {gazetteer.ids[entity]: entity for entity in gazetteer.values}
        self.instance_builder = InstanceBuilder(
            self.model.argument_types, self.value_entities, self.model.window
        )
        self.language = get_language(gazetteer.lang)
        self._scanner = Scanner(self.gazetteer, settings.nlp, self.model.window)
        self._known_only = settings.known_only

    def __call__(self, shard: ExtractionShard) -> ScoredShard:
        return self.trace_shard(shard).select_instances()

    def trace_shard(self, shard: ExtractionShard) -> ShardTrace:
        model = self.model.with_encoder_cache()
        counts: Counter[str] = Counter()
        tagger = self._create_nil_tagger(model)
        linked = list(self._scanner.link_documents(shard.documents, tagger, counts))
        passages = [passage for _, passage in linked]
        scan = self._scanner.build_result(linked, counts)
        instances = self.instance_builder.build_instances(shard.documents, scan)
        is_scored = self.instance_builder.match_signatures(shard.documents, scan, instances)
        has_relation = self.instance_builder.match_argument_types(instances)
        scan.counts["pairs_of_other_types"] += int(np.sum(~(is_scored & has_relation)))
        if model.window != DOCUMENT_WINDOW:  # A document model's scores depend on all its pairs.
            is_scored &= has_relation
        if not len(rows := np.flatnonzero(is_scored)):
            scores, flags = np.zeros((0, len(model.relations)), np.float32), np.zeros(0, np.bool_)
            return ShardTrace(
                passages, scan, instances, rows, scores[:, None], scores, flags, flags, flags
            )

        bags = build_singleton_bags(instances.take(rows), scan.sentences)
        outputs = model.score_instances(bags)
        scores, has_outputs = model.score_bags(bags, outputs), is_encoded(outputs)
        candidate_thresholds = _CANDIDATE_THRESHOLD_RATIO * shard.thresholds
        is_candidate = (scores >= candidate_thresholds).any(axis=1) & has_outputs
        is_eligible = is_candidate if model.ignores_low_scores else has_outputs
        is_hedged = np.zeros(len(rows), np.bool_)
        is_hedged[self._find_hedged_rows(bags, np.flatnonzero(is_eligible))] = True
        scan.counts.update(
            pairs_too_far_apart=int(np.sum(~has_outputs)),
            denied_or_hedged_statements=int(np.sum(scores[is_hedged] >= shard.thresholds)),
        )
        flag_columns = (is_candidate, is_hedged, is_eligible & ~is_hedged)
        return ShardTrace(passages, scan, instances, rows, outputs, scores, *flag_columns)

    def find_mentions(self, document: Document) -> list[Mention]:
        tagger = self._create_nil_tagger(self.model)
        ((_, passage),) = self._scanner.link_documents([document], tagger, Counter())
        return [
            Mention(
                link.start,
                link.end,
                self.gazetteer.ids[link.entity] if isinstance(link.entity, int) else None,
                self.instance_builder.resolve_entity(link.entity, link.rule, link.type).type,
            )
            for link in passage.links
        ]

    def _create_nil_tagger(self, model: Model) -> NilTagger | None:
        if self._known_only or (has_capitals := model.names_have_capitals) is None:
            return None
        return NilTagger(model.tag_mentions, has_capitals)

    def _find_hedged_rows(self, bags: Bags, rows: IntArray) -> IntArray:
        if not self.language.detects_hedges:
            return rows[:0]
        texts = bags.sentences["text"].to_pylist()
        instances = zip(bags.sentence[rows].tolist(), bags.spans[rows].tolist(), strict=True)
        flags = (self.language.is_hedged(texts[sentence], spans) for sentence, spans in instances)
        return rows[np.fromiter(flags, np.bool_)]


def build_bags(
    instances: pa.Table, is_bag_start: BoolArray, sentences: pa.Table, sentence_indices: IntArray
) -> Bags:
    """Build unlabelled bags from the typed entities and the spans of `instances`."""
    return Bags(
        head=to_int_array(instances["head_typed_entity"])[is_bag_start],
        tail=to_int_array(instances["tail_typed_entity"])[is_bag_start],
        labels=create_empty_labels(int(is_bag_start.sum())),
        sentences=sentences,
        bag=np.cumsum(is_bag_start) - 1,
        sentence=sentence_indices,
        spans=np.stack([to_int_array(instances[name]) for name in SPAN_COLUMNS], axis=1),
    )


def build_singleton_bags(instances: pa.Table, sentences: pa.Table) -> Bags:
    is_bag_start = np.ones(len(instances), np.bool_)
    return build_bags(instances, is_bag_start, sentences, to_int_array(instances["sentence"]))


def load_worker_scorer(
    shared_directory: Path,
    fingerprint: str,
    settings: ExtractSettings,
    blocked_names: list[str],
    thread_count: int | None,
) -> ShardScorer:
    """Load the model in a worker. Raise `StaleInputError` unless it has `fingerprint`."""
    if thread_count:
        import torch

        torch.set_num_threads(thread_count)

    def load_scorer(directory: Path) -> ShardScorer:
        # Another model has other entity indices, so its outputs cannot be joined with this one's.
        is_model = (directory / FORMAT.file_name).exists()
        if not is_model or compute_fingerprint(directory) != fingerprint:
            raise StaleInputError(f"{directory} has been replaced since it was loaded.")
        return ShardScorer(directory, settings, blocked_names)

    with fetch_directory(shared_directory) as directory:
        return read_consistently(directory, partial(load_scorer, directory))
