"""Evaluate a trained run on the human labels of Re-DocRED: with gold mentions, and on raw text.

Usage: python scripts/bench_people.py RUN [SPACY_PIPELINE]
"""

import csv
import sys
import tempfile
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from measurement import format_evaluation, get_redocred_path
from raw_text_scoring import TARGET_PRECISION, find_target_thresholds

import relmine
from relmine import Document
from relmine.corpus.readers.annotated import read_annotated
from relmine.corpus.spacy_pipeline import load_pipeline
from relmine.data.relations import get_last_segment
from relmine.evaluation.curve import Curve
from relmine.models.directory import load_model

type Sentence = tuple[str, int, str]  # the document id, the offset in the document, the text
type Span = tuple[str, int, int]  # the document id, the start, the end


def format_f1(predicted: set, gold: set, gold_count: int | None = None) -> str:
    """`gold_count` overrides `len(gold)` as the denominator of recall."""
    correct_count, gold_count = len(predicted & gold), gold_count or len(gold)
    f1 = 2 * correct_count / (len(predicted) + gold_count)
    precision, recall = correct_count / max(len(predicted), 1), correct_count / gold_count
    return f"F1 {f1:.1%}, precision {precision:.1%}, recall {recall:.1%}"


def collect_spans(documents: list[Document]) -> set[Span]:
    return {
        (document.id, mention.start, mention.end)
        for document in documents
        for mention in document.mentions or ()
    }


def list_sentences(documents: list[Document]) -> list[Sentence]:
    return [
        (document.id, start, document.text[start:end].rstrip())
        for document in documents
        for start, end in pairwise([*document.sentences, len(document.text)])
    ]


def to_document_spans(spans: Iterable[Sequence[int]], sentences: list[Sentence]) -> set[Span]:
    """Convert `spans`, each an index of `sentences` with a start and an end in that sentence."""
    document_spans = set()
    for index, start, end in spans:
        document_id, offset, _ = sentences[index]
        document_spans.add((document_id, offset + start, offset + end))
    return document_spans


def tag_spans(run: relmine.Run, documents: list[Document]) -> set[Span]:
    sentences = list_sentences(documents)
    spans = load_model(run.model).tag_mentions([text for _, _, text in sentences])
    return to_document_spans([span[:3] for span in spans], sentences)


def resolve_gold_entity(fact: relmine.Fact, role: str, document: Document) -> object:
    """Return the id of a gold mention with exactly an evidence span, or else a key of no entity.

    A pronoun or a description has the span of its antecedent.
    """
    gold_ids = {(mention.start, mention.end): mention.id for mention in document.mentions}
    for evidence in fact.evidence:
        spans = [(evidence.start, getattr(evidence, role))]
        if antecedent := getattr(evidence, f"{role}_antecedent"):
            spans.append((antecedent.start, antecedent.span))
        for offset, (start, end) in spans:
            if gold_id := gold_ids.get((offset + start, offset + end)):
                return gold_id
    entity = getattr(fact, role)
    return document.id, entity.id, entity.name


def extract_triples(
    extractor: relmine.Extractor, documents: list[Document], relations: set[str]
) -> set:
    """Extract from the documents' raw text, and map each head and tail to a gold entity."""
    triples = set()
    results = extractor.extract_each([document.text for document in documents])
    for document, facts in zip(documents, results, strict=True):
        for fact in facts:
            if (relation := get_last_segment(fact.relation)) in relations:
                head, tail = (
                    resolve_gold_entity(fact, role, document) for role in ("head", "tail")
                )
                triples.add((head, relation, tail))
    return triples


def format_target_precision(
    extractor: relmine.Extractor, rows: list[list[str]], gold: set, gold_count: int
) -> str:
    """`rows` are those of `--predictions`."""
    if not (thresholds := find_target_thresholds(extractor)):
        return "not attainable"
    thresholds = {get_last_segment(key): value for key, value in thresholds.items()}
    predicted = {tuple(row[:3]) for row in rows if np.float32(row[3]) >= thresholds[row[1]]}
    return format_f1(predicted, gold, gold_count)


def main() -> None:
    run, gold_path = relmine.Run(sys.argv[1]), get_redocred_path()
    annotated_documents = list(read_annotated(gold_path))
    documents = [annotated.document for annotated in annotated_documents]
    gold = {fact for annotated in annotated_documents for fact in annotated.facts}
    with tempfile.TemporaryDirectory() as temp_directory:
        predictions_path = Path(temp_directory, "scores.csv")
        result = relmine.evaluate(run, gold=gold_path, predictions=predictions_path)
        with predictions_path.open(encoding="utf-8") as file:
            rows = list(csv.reader(file))[1:]
    print(f"gold mentions: {format_evaluation(vars(result))}\nbaseline: {result.models['mintz']}")
    print(f"threshold loss: {100 * (result.max_f1 - result.f1):.1f}")
    for relation, row in result.per_relation.items():
        counts = f"{row.correct} of {row.predicted} predictions; {row.facts} facts"
        print(f"  {relation} {row.label}: F1 {row.f1 or 0:.1%}, {counts}")
    extractor = relmine.Extractor.load(run)
    delivered = format_target_precision(extractor, rows, gold, result.facts)
    print(f"--precision {TARGET_PRECISION}: {delivered}")
    scores = np.array([row[3] for row in rows], np.float32)
    is_correct = np.array([tuple(row[:3]) in gold for row in rows])
    document_indices = {document.id: index for index, document in enumerate(documents)}
    parities = np.array([document_indices[row[0].rpartition("#")[0]] % 2 for row in rows])
    for parity, name in enumerate(("even", "odd")):
        curve = Curve.from_scores(scores[parities == parity], is_correct[parities == parity])
        print(f"{name} documents: best F1 {curve.max_f1:.1%}")

    # The benchmark excludes facts across sentences, so these are neither correct nor incorrect.
    excluded_facts = gold - {tuple(row[:3]) for row in rows}
    predicted = extract_triples(extractor, documents, set(result.per_relation)) - excluded_facts
    print(f"raw text: {format_f1(predicted, gold, result.facts)}")
    gold_spans = collect_spans(documents)
    print(f"spans, tagger: {format_f1(tag_spans(run, documents), gold_spans)}")
    for name in sys.argv[2:]:
        tagged = load_pipeline(name)([document._replace(mentions=None) for document in documents])
        print(f"spans, {Path(name).name}: {format_f1(collect_spans(tagged), gold_spans)}")


if __name__ == "__main__":
    main()
