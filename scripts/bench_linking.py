"""Link diseases in BioCreative V CDR using only MEDIC's names, and compare with plain matching.

A link is correct if its span and its id are.
Usage: python scripts/bench_linking.py [dev|train|test]
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

from measurement import get_data_directory

from relmine.corpus.readers.annotated import read_pubtator
from relmine.data.progress import SILENT
from relmine.data.records import Document
from relmine.data.settings import Settings
from relmine.distant.gazetteer import build_gazetteer
from relmine.execution.database import create_table, open_temp_database
from relmine.kb.load import load_kb
from relmine.linking.corpus_statistics import sample_text
from relmine.linking.matcher import Matcher
from relmine.linking.scanner import Scanner
from relmine.storage.files import read_lines

SPLIT_NAMES = {"train": "TrainingSet", "dev": "DevelopmentSet", "test": "TestSet"}

type Concept = tuple[list[str], list[str]]  # ids and names, each with the primary one first
type Span = tuple[str, int, int]  # the document id, the start, the end


def read_medic(path: Path) -> list[Concept]:
    rows = (line.strip().split("||") for _, line in read_lines(path))
    return [(ids.split("|"), names.split("|")) for ids, names in rows]


def read_gold(path: Path) -> dict[Span, set[str]]:
    rows = (line.rstrip("\n").split("\t") for _, line in read_lines(path))
    diseases = (row for row in rows if len(row) >= 6 and row[4] == "Disease")
    return {(row[0], int(row[1]), int(row[2])): set(row[5].split("|")) for row in diseases}


def link_with_relmine(concepts: list[Concept], documents: list[Document]) -> dict[Span, str]:
    with tempfile.TemporaryDirectory() as temp_directory, open_temp_database() as db:
        path = Path(temp_directory, "medic.csv")
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(
                (ids[0], "alias" if index else "name", name)
                for ids, names in concepts
                for index, name in enumerate(names)
            )
        tables = load_kb(db, path, Settings(), "en", False, SILENT).tables
        facts = create_table(db, "split_facts", f"SELECT *, 'train' AS split FROM {tables.facts}")
        gazetteer = build_gazetteer(db, tables, facts, sample_text(documents, "en"), "en")
    passages = Scanner(gazetteer).link_passages(documents)
    return {
        (document.id, link.start, link.end): gazetteer.ids[link.entity]
        for document, passage in zip(documents, passages, strict=True)
        for link in passage.links
    }


def link_with_matcher(concepts: list[Concept], documents: list[Document]) -> dict[Span, str]:
    """Match case-insensitively. Names under four characters would match common words."""
    id_by_name = {
        name.lower(): ids[0] for ids, names in concepts for name in names if len(name) > 3
    }
    matcher = Matcher({}, id_by_name)
    return {
        (document.id, start, end): concept_id
        for document in documents
        for start, end, concept_id in matcher.find_matches(document.text)
    }


def main() -> None:
    split = sys.argv[1] if len(sys.argv) > 1 else "dev"
    path = get_data_directory() / "bc5cdr" / f"CDR_{SPLIT_NAMES[split]}.PubTator.txt.gz"
    concepts, gold = read_medic(path.with_name("medic_06Jul2012.txt.gz")), read_gold(path)
    equivalent_ids = {ids[0]: set(ids) for ids, _ in concepts}
    documents = [
        annotated.document._replace(mentions=None)
        for annotated in read_pubtator(path, read_lines(path))
    ]
    linkers = {"plain matching": link_with_matcher, "relmine": link_with_relmine}
    for name, link_documents in linkers.items():
        links = link_documents(concepts, documents)
        # If a gold mention has several ids, the linked concept must have all of them.
        correct_count = sum(
            span in gold and gold[span] <= equivalent_ids[concept_id]
            for span, concept_id in links.items()
        )
        metrics = {
            "precision": correct_count / len(links),
            "recall": correct_count / len(gold),
            "f1": 2 * correct_count / (len(links) + len(gold)),
        }
        percentages = {metric: round(100 * value, 1) for metric, value in metrics.items()}
        print(split, name, json.dumps(percentages))


if __name__ == "__main__":
    main()
