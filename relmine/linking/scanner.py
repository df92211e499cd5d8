"""The shard function of linking: documents to sentences with linked mentions."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from relmine.corpus.sentences import count_embedded_objects, flatten_text, get_sentence_starts
from relmine.corpus.spacy_pipeline import load_pipeline
from relmine.data.bags import DOCUMENT_WINDOW
from relmine.data.mention_types import TagTexts
from relmine.data.progress import Progress
from relmine.data.records import Document
from relmine.execution.shard_cache import fetch_directory
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.linker import Linker
from relmine.linking.matcher import normalize_name
from relmine.linking.normalization import normalize_text
from relmine.linking.passage import Passage
from relmine.linking.sentence_selection import select_sentences
from relmine.linking.span_repair import NameSpan
from relmine.linking.windows import generate_windows
from relmine.storage.hashing import hash_text

# Each instance carries its text, so the cost of a text is its length times its pairs.
_MAX_SENTENCE_LENGTH, _MAX_DOCUMENT_LENGTH = 20_000, 200_000  # characters

_SCHEMAS = {
    "sentences": pa.schema(
        {
            "key": pa.int64(),
            "document": pa.int32(),  # its index in the shard
            "doc": pa.string(),
            "start": pa.int64(),
            "cut": pa.int32(),  # the offset of a multi-sentence window's last sentence
            "text": pa.string(),
        }
    ),
    "mentions": pa.schema(
        {
            "sentence": pa.int32(),  # a row of this shard's sentences
            "start": pa.int32(),
            "stop": pa.int32(),
            "entity": pa.int32(),  # null outside the KB
            "outside": pa.string(),
            "rule": pa.string(),
            "type": pa.string(),
            # Offsets in the document's text: the sentence that names the entity, then the name.
            # It is null unless the mention is a pronoun, a description or a short form.
            "antecedent": pa.list_(pa.int64()),
        }
    ),
    "document_entities": pa.schema({"document": pa.int32(), "entity": pa.int32()}),
}


class ScanResult(NamedTuple):
    """One shard's output. It has only the sentences that mention two entities or more."""

    sentences: pa.Table
    mentions: pa.Table
    document_entities: pa.Table  # the KB entities of each document, from all its sentences
    counts: Counter[str]


class NilTagger(NamedTuple):
    """A tagger for the names that the KB lacks."""

    tag_texts: TagTexts
    requires_capitals: bool  # whether a name needs a capital letter
    # For each document, the source offsets at which a sentence must start to be tagged.
    ranges: Sequence[range] | None = None


def _get_max_length(window: int) -> int:
    return _MAX_DOCUMENT_LENGTH if window == DOCUMENT_WINDOW else _MAX_SENTENCE_LENGTH


def report_long_sentences(counts: Mapping[str, int], window: int, progress: Progress) -> None:
    if skipped_count := counts["sentences_too_long"]:
        progress.note(
            f"Skipped sentences of over {_get_max_length(window):,} characters: {skipped_count:,}. "
            "Split such text with sentence ends or blank lines."
        )


class Scanner:
    def __init__(self, gazetteer: Gazetteer, nlp: str | None = None, window: int = 1) -> None:
        self._linker, self._window = Linker(gazetteer), window
        self._annotate = load_pipeline(nlp) if nlp else None

    @classmethod
    def from_shared_directory(cls, shared_directory: Path, nlp: str | None, window: int) -> Scanner:
        with fetch_directory(shared_directory) as directory:
            return cls(Gazetteer.load(directory), nlp, window)

    def link_passages(self, documents: list[Document]) -> Iterator[Passage]:
        """Yield each document with its sentences and links."""
        for passage in self._link_normalized(documents, has_tagger=False):
            passage.restore_offsets()
            yield passage

    def _split_document(self, document: Document) -> Passage:
        """Normalize the text, unless the document provides its mentions, and find the sentences."""
        language = self._linker.language
        text, normalized = flatten_text(document, language.code), None
        if document.mentions is None:
            normalized = normalize_text(
                document.text, text, self._linker.matcher, language.name_rules
            )
        if normalized:
            text, provided_starts = normalized.text, document.sentences
            sentences = provided_starts and tuple(map(normalized.map_from_source, provided_starts))
            document = document._replace(text=text, sentences=sentences)
        starts = get_sentence_starts(document, text, language.code)
        return Passage(text, starts, document.title and normalize_name(document.title), normalized)

    def _link_normalized(self, documents: list[Document], has_tagger: bool) -> Iterator[Passage]:
        passages = [self._split_document(document) for document in documents]
        matches = self._linker.matcher.find_matches("\n".join(passage.text for passage in passages))
        base = first = 0
        for document, passage in zip(documents, passages, strict=True):
            end = base + len(passage.text)
            last = bisect_left(matches, end, first, key=itemgetter(0))
            if document.mentions is None:
                passage.is_tagged = has_tagger
                local_matches = [
                    (start - base, stop - base, form) for start, stop, form in matches[first:last]
                ]
                self._linker.link_matches(passage, local_matches)
            else:
                self._linker.link_provided_mentions(passage, document.mentions)
            base, first = end + 1, last
            yield passage

    def _link_tagged_names(
        self, pairs: list[tuple[Document, Passage]], tagger: NilTagger, counts: Counter[str]
    ) -> None:
        """Tag the sentences of all passages in one call, and link the names."""
        min_mention_count = 0 if not tagger.requires_capitals else 2 if self._window == 1 else 1
        locations: dict[str, list[tuple[Passage, int]]] = {}  # each text's passages and offsets
        spans: dict[Passage, list[NameSpan]] = {}
        for document_index, (document, passage) in enumerate(pairs):
            if not passage.is_tagged:
                continue
            source, spans[passage] = (passage if passage.normalized else document).text, []
            for index in select_sentences(passage, min_mention_count, self._linker.language):
                start, end = passage.get_sentence_span(index)
                offset = passage.normalized.map_to_source(start) if passage.normalized else start
                if tagger.ranges is None or offset in tagger.ranges[document_index]:
                    locations.setdefault(source[start:end].rstrip(), []).append((passage, start))
                    passage.tagged_sentence_indices.append(index)
        texts = list(locations)
        counts["sentences_searched_for_new_names"] += sum(map(len, locations.values()))
        for row, start, end, span_type in tagger.tag_texts(texts):
            for passage, offset in locations[texts[row]]:
                spans[passage].append(NameSpan(offset + start, offset + end, span_type))
        for passage, passage_spans in spans.items():
            self._linker.link_tagged_spans(passage, passage_spans, tagger.requires_capitals, counts)
            passage.restore_offsets()

    def link_documents(
        self, documents: list[Document], tagger: NilTagger | None, counts: Counter[str]
    ) -> Iterable[tuple[Document, Passage]]:
        if self._annotate:
            documents = self._annotate(documents)
        if not tagger:
            return zip(documents, self.link_passages(documents), strict=True)
        pairs = list(zip(documents, self._link_normalized(documents, has_tagger=True), strict=True))
        self._link_tagged_names(pairs, tagger, counts)
        return pairs

    def __call__(self, documents: list[Document], tagger: NilTagger | None = None) -> ScanResult:
        counts: Counter[str] = Counter()
        return self.build_result(self.link_documents(documents, tagger, counts), counts)

    def build_result(
        self, linked_documents: Iterable[tuple[Document, Passage]], counts: Counter[str]
    ) -> ScanResult:
        """Return the tables for the output of `link_documents`, and add to `counts`."""
        # The lists are row-major. `_build_table` slices them into columns.
        sentences: list[Any] = []
        mentions: list[Any] = []
        document_entities: list[Any] = []
        row, max_length = 0, _get_max_length(self._window)
        for document_index, (document, passage) in enumerate(linked_documents):
            counts["documents"] += not document.offset
            counts["empty_documents"] += not passage.sentence_starts
            counts["sentences"] += len(passage.sentence_starts)
            counts["skipped_embedded_objects"] += count_embedded_objects(passage.text)
            counts["mentions"] += len(passage.links)
            counts["unsettled_names"] += passage.unresolved_count
            counts["parts_of_longer_names"] += passage.partial_match_count
            entities = {link.entity for link in passage.links}
            for entity in entities:
                if isinstance(entity, int):
                    document_entities += document_index, entity
            if len(entities) < 2:
                continue
            for start, end, cut, links in generate_windows(passage, self._window):
                text = document.text[start:end].rstrip()
                if len(text) > max_length:
                    counts["sentences_too_long"] += 1
                    continue
                for link_start, link_end, entity, rule, mention_type, antecedent in links:
                    index, nil_key = (entity, None) if isinstance(entity, int) else (None, entity)
                    mentions += row, link_start - start, link_end - start, index, nil_key, rule
                    mentions += mention_type, antecedent and _locate_span(passage, *antecedent)
                # The key includes the entities: "He was born in Oslo." differs for each "He".
                identity = f"{passage.text[start:end].rstrip()}{[link.entity for link in links]}"
                key = int.from_bytes(hash_text(identity, 8), signed=True)
                sentences += key, document_index, document.id, document.offset + start, cut, text
                row += 1
        return ScanResult(
            _build_table("sentences", sentences),
            _build_table("mentions", mentions),
            _build_table("document_entities", document_entities),
            counts,
        )


def _locate_span(passage: Passage, start: int, end: int) -> list[int]:
    """Return the start and end of the sentence around a span, then those of the span."""
    starts = passage.sentence_starts
    next_index = bisect_left(starts, end)
    sentence_end = starts[next_index] if next_index < len(starts) else len(passage.text)
    return [passage.get_sentence_start(start), sentence_end, start, end]


def _build_table(name: str, cells: list[Any]) -> pa.Table:
    schema = _SCHEMAS[name]
    return pa.table([cells[index :: len(schema)] for index in range(len(schema))], schema=schema)
