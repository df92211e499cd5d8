"""Measure the span F1 of mention sources and their combinations on Re-DocRED, with no training.

Usage: python scripts/bench_mentions.py RUN SPACY_PIPELINE
"""

import sys

from bench_people import collect_spans, format_f1, list_sentences, to_document_spans
from measurement import get_redocred_path

import relmine
from relmine.corpus.readers.annotated import read_annotated
from relmine.corpus.spacy_pipeline import load_pipeline
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.lexicon import Lexicon
from relmine.linking.scanner import Scanner
from relmine.weak_supervision.mention_sources import collect_mention_sources, combine_mentions


def main() -> None:
    gazetteer = Gazetteer.load(relmine.Run(sys.argv[1]).tables)
    documents = [annotated.document for annotated in read_annotated(get_redocred_path())]
    sentences, gold_spans = list_sentences(documents), collect_spans(documents)
    document_ids, _, texts = zip(*sentences, strict=True)
    inputs = [relmine.Document("", text, sentences=(0,)) for text in texts]
    provided_sources = {
        "gazetteer": [
            (index, link.start, link.end)
            for index, passage in enumerate(Scanner(gazetteer).link_passages(inputs))
            for link in passage.links
        ],
        "ner": [
            (index, mention.start, mention.end)
            for index, document in enumerate(load_pipeline(sys.argv[2])(inputs))
            for mention in document.mentions or ()
        ],
    }
    sources = collect_mention_sources(texts, document_ids, Lexicon(gazetteer), provided_sources)
    combined = {method: combine_mentions(texts, sources, method) for method in ("vote", "hmm")}
    for name, spans in (sources | combined).items():
        print(f"{name}: {format_f1(to_document_spans(spans, sentences), gold_spans)}")


if __name__ == "__main__":
    main()
