"""The training sentences and mention spans of a run's tagger."""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relmine.corpus.spacy_pipeline import load_pipeline
from relmine.data.bags import IntArray, take_rows, to_int_array
from relmine.data.mention_types import TaggedSpan
from relmine.data.progress import Progress
from relmine.data.records import Document
from relmine.distant.tagged_sentences import NON_NAME_RULES
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.lexicon import Lexicon
from relmine.storage.run_directory import Run
from relmine.storage.staging import write_atomically
from relmine.weak_supervision.mention_augmentation import augment_sentences
from relmine.weak_supervision.mention_sources import (
    Combiner,
    Span,
    collect_mention_sources,
    combine_mentions,
)

_MAX_SENTENCES, _MAX_CHARACTERS = 9000, 1_800_000  # with partial labels
MAX_TAGGED_CHARACTERS, _MAX_AUGMENTED_CHARACTERS = 700_000, 250_000
_NAMELESS_FRACTION = 0.3  # of the sentences without a name, which a sample may include
_BLOCK_SIZE = 20  # consecutive sentences, so that names repeat within a document
_FILE_NAME = "mentions.json"


@dataclass(frozen=True)
class MentionSourceCounts:
    sentences: int
    sources: dict[str, int]  # each source's number of mentions
    combined: int


@dataclass(frozen=True)
class TaggerExamples:
    """Sentences and their names. Those after the first `complete_count` may have further names."""

    texts: list[str]
    spans: list[TaggedSpan]
    complete_count: int = 0

    def __add__(self, other: TaggerExamples) -> TaggerExamples:
        """Concatenate. `other` may have complete sentences only if all of `self` are complete."""
        offset = len(self.texts)
        spans = [span._replace(text_index=span.text_index + offset) for span in other.spans]
        complete_count = self.complete_count + other.complete_count
        return TaggerExamples(self.texts + other.texts, self.spans + spans, complete_count)

    def sample_sentences(self, character_count: int, seed: int) -> TaggerExamples:
        """Return random sentences, up to `character_count`. Few of them are without a name."""
        rng = np.random.default_rng(seed)
        is_eligible = rng.random(len(self.texts)) < _NAMELESS_FRACTION
        is_eligible[[span.text_index for span in self.spans]] = True
        order = rng.permutation(np.flatnonzero(is_eligible))
        end_offsets = np.cumsum([len(self.texts[index]) for index in order])
        selected = np.sort(order[: np.searchsorted(end_offsets, character_count) + 1])
        indices = {old_index: index for index, old_index in enumerate(selected.tolist())}
        return TaggerExamples(
            [self.texts[index] for index in indices],
            [TaggedSpan(indices[span[0]], *span[1:]) for span in self.spans if span[0] in indices],
            int(np.searchsorted(selected, self.complete_count)),
        )


def load_tagger_examples(run: Run, seed: int) -> TaggerExamples:
    """Return a sample of the tagged sentences, their augmentations, then partly labelled ones.

    The last are those of `label_mentions`, or else have the KB's matches and fill the size limit.
    """
    tagged = _load_tagged_sentences(run)
    examples = tagged.sample_sentences(MAX_TAGGED_CHARACTERS, seed)
    character_count = sum(map(len, examples.texts))
    augmented_count = min(character_count, _MAX_AUGMENTED_CHARACTERS)
    texts, spans = augment_sentences(examples.texts, examples.spans, augmented_count, seed)
    examples += TaggerExamples(texts, spans, len(texts))
    if (path := run.votes / _FILE_NAME).exists():
        saved = json.loads(path.read_bytes())
        if saved["run"] == run.fingerprint:
            spans = [TaggedSpan(*row) for row in saved["mentions"]]
            return examples + TaggerExamples(saved["texts"], spans)
    max_characters = MAX_TAGGED_CHARACTERS - character_count if tagged.texts else _MAX_CHARACTERS
    if max_characters <= 0:
        return examples
    sentence_ids = np.random.default_rng(seed).permutation(_list_training_sentences(run))
    sentences, spans = _load_linked_sentences(run, sentence_ids, max_characters, tagged.texts)
    return examples + TaggerExamples(sentences["text"].to_pylist(), spans)


def _load_tagged_sentences(run: Run) -> TaggerExamples:
    table = run.table("tagged_sentences").sort_by("text")
    spans = [
        TaggedSpan(index, mention["start"], mention["stop"], mention["type"])
        for index, mentions in enumerate(table["mentions"].to_pylist())
        for mention in mentions
    ]
    return TaggerExamples(table["text"].to_pylist(), spans, len(table))


def label_mentions(
    run: Run, combiner: Combiner, nlp: str | None, progress: Progress
) -> MentionSourceCounts:
    """Combine the sources of mentions on random blocks of training sentences, and save them."""
    progress.advance("Combining the sources of mentions", None)
    sentence_ids = _list_training_sentences(run)
    blocks = np.arange(len(sentence_ids)) // _BLOCK_SIZE
    order = np.argsort(np.random.default_rng(0).permutation(len(blocks))[blocks], kind="stable")
    sentences, linked_spans = _load_linked_sentences(run, sentence_ids[order], _MAX_CHARACTERS, [])
    texts, document_ids = sentences["text"].to_pylist(), sentences["doc"].to_pylist()
    provided: dict[str, list[Span]] = {"gazetteer": [span[:3] for span in linked_spans]}
    if nlp and texts:
        documents = load_pipeline(nlp)([Document("", text) for text in texts])
        provided["ner"] = [
            (sentence, *mention[:2])
            for sentence, document in enumerate(documents)
            for mention in document.mentions or ()
        ]
    lexicon = Lexicon(Gazetteer.load(run.tables))
    sources = collect_mention_sources(texts, document_ids, lexicon, provided)
    mentions = combine_mentions(texts, sources, combiner)
    content = {"run": run.fingerprint, "texts": texts, "mentions": mentions}
    with write_atomically(run.votes / _FILE_NAME) as path:
        path.write_text(json.dumps(content), "utf-8")
    counts = {name: len(spans) for name, spans in sources.items()}
    return MentionSourceCounts(len(texts), counts, len(mentions))


def _list_training_sentences(run: Run) -> IntArray:
    return np.unique(to_int_array(run.instances("train")["sentence"]))


def _load_linked_sentences(
    run: Run, sentence_ids: IntArray, max_characters: int, excluded_texts: list[str]
) -> tuple[pa.Table, list[TaggedSpan]]:
    """Return the first of `sentence_ids`, up to the size limits, and the linker's spans in them."""
    sentences = run.table("sentences")
    rows = np.searchsorted(to_int_array(sentences["sentence"]), sentence_ids[:_MAX_SENTENCES])
    sentences = take_rows(sentences, rows)
    is_excluded = pc.is_in(sentences["text"], pa.array(excluded_texts, sentences["text"].type))
    sentences = sentences.filter(pc.invert(is_excluded))
    end_offsets = np.cumsum(to_int_array(pc.utf8_length(sentences["text"])))
    sentences = sentences[: int(np.searchsorted(end_offsets, max_characters)) + 1]
    if not len(sentences):
        return sentences, []
    sentence_ids = to_int_array(sentences["sentence"])
    filters = [("sentence", "in", sentence_ids), ("rule", "not in", NON_NAME_RULES)]
    mentions = run.table("mentions", filters)
    indices = pc.index_in(mentions["sentence"], pa.array(sentence_ids))
    columns = (indices, mentions["start"], mentions["stop"], mentions["type"])
    values = [column.to_pylist() for column in columns]
    return sentences, list(map(TaggedSpan, *values, strict=True))
