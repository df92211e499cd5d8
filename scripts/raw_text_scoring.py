"""Scoring a run on a raw-text benchmark, as `relmine evaluate --gold` does, from one extraction."""

from dataclasses import asdict, replace
from pathlib import Path

import relmine
from relmine.data.progress import SILENT
from relmine.data.relations import Relation, get_last_segment
from relmine.data.settings.inputs import Columns
from relmine.evaluation.raw_text_evaluator import CURVE_MIN_SCORE, RawTextScores, RawTextTestSet
from relmine.evaluation.raw_text_file import read_raw_text_file
from relmine.evaluation.raw_text_matching import Prediction, list_predictions

TARGET_PRECISION = 0.8
# KnowledgeNet's "employer" includes membership, so two properties state it.
RELATION_BY_PROPERTY = {
    "P19": "place of birth",
    "P26": "spouse",
    "P27": "country of citizenship",
    "P108": "employer",
    "P463": "employer",
    "P112": "founded by",
    "P159": "headquarters location",
}


def load_wikidata_test_set(run: relmine.Run, gold_path: Path) -> RawTextTestSet:
    gold_relation_by_id = {
        relation.id: name
        for relation in run.relations()
        if (name := RELATION_BY_PROPERTY.get(get_last_segment(relation.id)))
    }
    names = sorted(set(RELATION_BY_PROPERTY.values()))
    relations = [Relation(name, name, symmetric=name == "spouse") for name in names]
    documents = read_raw_text_file(gold_path)
    return RawTextTestSet(gold_path, documents, relations, gold_relation_by_id, run.lang)


def find_target_thresholds(extractor: relmine.Extractor) -> dict[str, float] | None:
    """Return the thresholds of `TARGET_PRECISION`, or None if the model cannot reach it."""
    try:
        return extractor.get_thresholds(TARGET_PRECISION)
    except relmine.RelmineError:
        return None


def score_at_thresholds(
    test_set: RawTextTestSet, predictions: list[Prediction], thresholds: dict[str, float]
) -> RawTextScores:
    """Filter before matching, since two relations with one gold relation differ in threshold."""
    selected = (row for row in predictions if row.score >= thresholds[row.relation])
    return RawTextScores.from_predictions(test_set, selected)


def compute_results(run_directory: str, gold_path: str, benchmark: str) -> dict:
    """Return the metrics as JSON values. The errors are those of the even documents only."""
    run, extractor = relmine.Run(run_directory), relmine.Extractor.load(run_directory)
    if benchmark == "wikidata":
        test_set = load_wikidata_test_set(run, Path(gold_path))
    else:
        test_set = RawTextTestSet.load(run, Path(gold_path), Columns(), SILENT)
    thresholds, target_thresholds = extractor.get_thresholds(), find_target_thresholds(extractor)
    min_score = min(CURVE_MIN_SCORE, *thresholds.values(), *(target_thresholds or {}).values())
    documents = [document for document, _ in test_set.documents]
    predictions = list_predictions(extractor.stream(documents, min_score=min_score))

    subsets = {
        name: replace(test_set, documents=test_set.documents[rows])
        for name, rows in (
            ("all", slice(None)),
            ("even", slice(0, None, 2)),
            ("odd", slice(1, None, 2)),
        )
    }
    results: dict = {}
    for name, subset in subsets.items():
        scores = score_at_thresholds(subset, predictions, thresholds)
        curve = RawTextScores.from_predictions(subset, predictions).curve
        results[name] = asdict(scores.compute_metrics(0)) | {
            "max_f1": curve.max_f1,
            "best_threshold": float(curve.scores[curve.f1.argmax()]) if curve.max_f1 else 0,
            "max_recall": float(curve.recall.max(initial=0)),
        }
        if name == "even":
            missed_facts = [fact for fact in scores.matches.gold_facts if fact.score is None]
            results["wrong"] = [*map(asdict, scores.matches.wrong_facts)]
            results["missed"] = [*map(asdict, missed_facts)]
    if target_thresholds:
        scores = score_at_thresholds(test_set, predictions, target_thresholds)
        results["target"] = asdict(scores.compute_metrics(0))
    return results
