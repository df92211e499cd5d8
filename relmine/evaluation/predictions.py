"""Writing every score of an evaluation as CSV."""

import csv
from pathlib import Path

from relmine.data.bags import FloatArray
from relmine.data.errors import RelmineError
from relmine.evaluation.datasets import LabeledBags
from relmine.storage.delimited import escape_formula
from relmine.storage.output_files import check_overwrite, write_output

_COLUMNS = ["head", "relation", "tail", "score"]
_CONTENT_TYPE = "predictions"


def check_predictions(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() != ".csv":
        raise RelmineError(f"{path}: predictions are written as CSV. End the name in .csv.")
    check_overwrite(path, _CONTENT_TYPE, overwrite)


def write_predictions(
    path: Path, test_set: LabeledBags, scores: FloatArray, overwrite: bool
) -> None:
    """Per-document bags get a fifth column, `doc`, unless the entity ids name the document."""
    bags, entity_ids = test_set.bags, test_set.entities["id"].to_pylist()
    relation_ids = [escape_formula(relation.id) for relation in test_set.relations]
    document_ids = []
    if test_set.per_document:
        document_ids = bags.sentences["doc"].take(bags.sentence[bags.starts]).to_pylist()
        heads = zip(bags.head, document_ids, strict=True)
        if all(entity_ids[head].startswith(f"{document_id}#") for head, document_id in heads):
            document_ids = []
    with (
        write_output(path, _CONTENT_TYPE, overwrite) as staging_path,
        staging_path.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(_COLUMNS + ["doc"] * bool(document_ids))
        for bag, bag_scores in enumerate(scores):
            head, tail = (escape_formula(entity_ids[keys[bag]]) for keys in (bags.head, bags.tail))
            document_cell = [escape_formula(document_ids[bag])] if document_ids else []
            writer.writerows(
                (head, relation_id, tail, f"{score:.9g}", *document_cell)
                for relation_id, score in zip(relation_ids, bag_scores.tolist(), strict=True)
            )
