"""Building an `Evaluation` from the facts that a model extracts from a raw-text gold file."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.relations import Relation
from relmine.data.settings.evaluate import EvaluateSettings
from relmine.data.settings.inputs import Columns
from relmine.evaluation.calibration import compute_reliability_bins
from relmine.evaluation.curve import EXCLUDED, Curve
from relmine.evaluation.datasets import match_gold_relations
from relmine.evaluation.evaluator import build_common_fields
from relmine.evaluation.metrics import Metrics, compute_metrics
from relmine.evaluation.raw_text_file import (
    GoldDocument,
    find_symmetric_relations,
    list_annotated_relations,
    read_raw_text_file,
    report_shifted_offsets,
)
from relmine.evaluation.raw_text_matching import Matches, Prediction, TextFact, match_predictions
from relmine.evaluation.results import Evaluation, RawTextDetails, Summary
from relmine.evaluation.reviewed_precision import ReviewedPrecision
from relmine.lang.language import get_language
from relmine.storage.run_directory import Run

CURVE_MIN_SCORE = 0.01  # the curve ends here, unless a threshold is lower


@dataclass(frozen=True)
class RawTextTestSet:
    path: Path
    documents: list[GoldDocument]
    relations: list[Relation]  # the relations to score, with the ids that the file uses
    gold_relation_by_id: dict[str, str]  # the file's id for each of the model's that is scored
    lang: str

    @classmethod
    def load(cls, run: Run, path: Path, columns: Columns, progress: Progress) -> Self:
        """Read `path`, and select the relations that both it and `run` have."""
        documents, run_relations = read_raw_text_file(path, columns), run.relations()
        report_shifted_offsets(path, documents, progress)
        gold_ids = list_annotated_relations(documents)
        relation_by_column = match_gold_relations(path, gold_ids, run_relations, progress)
        symmetric_ids = find_symmetric_relations(documents)
        relations = [
            replace(relation, symmetric=relation.symmetric or relation.id in symmetric_ids)
            for relation in relation_by_column.values()
        ]
        gold_relation_by_id = {
            run_relations[column].id: relation.id for column, relation in relation_by_column.items()
        }
        test_set = cls(path, documents, relations, gold_relation_by_id, run.lang)
        if not test_set.match_predictions([]).gold_facts:
            raise RelmineError(f"{path}: no passage has a fact of the model's relations.")
        return test_set

    def match_predictions(self, predictions: Iterable[Prediction]) -> Matches:
        symmetric_ids = {relation.id for relation in self.relations if relation.symmetric}
        language = get_language(self.lang)
        return match_predictions(
            self.documents, predictions, self.gold_relation_by_id, symmetric_ids, language
        )


@dataclass(frozen=True)
class RawTextScores:
    """`Matches` as the arrays that the metrics take. A row has one cell that is not EXCLUDED."""

    test_set: RawTextTestSet
    matches: Matches
    scores: FloatArray  # (predictions, relations)
    targets: BoolArray  # (predictions, relations)

    @classmethod
    def from_predictions(cls, test_set: RawTextTestSet, predictions: Iterable[Prediction]) -> Self:
        matches = test_set.match_predictions(predictions)
        correct_facts = [fact for fact in matches.gold_facts if fact.score is not None]
        facts = correct_facts + matches.wrong_facts
        relation_ids = [relation.id for relation in test_set.relations]
        columns = np.array([relation_ids.index(fact.relation) for fact in facts], np.int64)
        scores = np.full((len(facts), len(relation_ids)), EXCLUDED)
        scores[np.arange(len(facts)), columns] = [fact.score for fact in facts]
        is_correct = np.arange(len(facts))[:, None] < len(correct_facts)
        return cls(test_set, matches, scores, (scores > EXCLUDED) & is_correct)

    @property
    def curve(self) -> Curve:
        return Curve.from_scores(self.scores, self.targets, len(self.matches.gold_facts))

    def compute_metrics(self, thresholds: FloatArray | float) -> Metrics:
        relations, gold_facts = self.test_set.relations, self.matches.gold_facts
        unscored_counts = Counter(fact.relation for fact in gold_facts if fact.score is None)
        thresholds = np.full(len(relations), thresholds, np.float32)
        metrics = compute_metrics(
            self.scores, self.targets, relations, thresholds, unscored_counts, len(gold_facts)
        )
        return replace(metrics, bags=0, top_class=None)


def build_raw_text_evaluation(
    run: Run,
    text_scores: RawTextScores,
    model_name: str,
    model_directory: Path,
    model_thresholds: Mapping[str, float],
    data_use: str | None,
    reviewed: list[ReviewedPrecision],
    settings: EvaluateSettings,
) -> Evaluation:
    """`model_thresholds` is keyed by the model's relation ids."""
    test_set, matches, curve = text_scores.test_set, text_scores.matches, text_scores.curve
    threshold_by_id = {
        gold_id: model_thresholds[key] for key, gold_id in test_set.gold_relation_by_id.items()
    }
    thresholds = np.array([threshold_by_id[row.id] for row in test_set.relations], np.float32)
    metrics = text_scores.compute_metrics(thresholds)

    def select_facts(facts: list[TextFact], *, is_predicted: bool) -> list[TextFact]:
        selected = (
            fact
            for fact in facts
            if (fact.score is not None and fact.score >= threshold_by_id[fact.relation])
            == is_predicted
        )
        return sorted(selected, key=lambda fact: -(fact.score or 0))

    annotated_ids = list_annotated_relations(test_set.documents)
    details = RawTextDetails(
        documents=len(test_set.documents),
        passages=sum(len(document.passages) for document in test_set.documents),
        unscored_relations=[key for key in annotated_ids if key not in threshold_by_id],
        best_threshold=float(curve.scores[curve.f1.argmax()]) if len(curve.scores) else None,
        threshold_loss=curve.max_f1 - (metrics.f1 or 0),
        found=select_facts(matches.gold_facts, is_predicted=True),
        wrong=select_facts(matches.wrong_facts, is_predicted=True),
        missed=select_facts(matches.gold_facts, is_predicted=False),
    )
    scores, targets = text_scores.scores, text_scores.targets
    summary = Summary.from_scores(scores, targets, thresholds, curve.facts - int(targets.sum()))
    return Evaluation(
        **vars(metrics),
        **build_common_fields(run, test_set.path, curve, settings),
        model=model_name,
        model_directory=model_directory,
        test_data_used_for=data_use,
        models={model_name: replace(summary, bags=0)},
        calibration=compute_reliability_bins(scores, targets),
        reviewed=reviewed,
        raw_text=details,
    )


def compute_raw_text_stats(details: RawTextDetails) -> dict[str, int]:
    """Return the stage statistics of `evaluate`."""
    return {
        "documents": details.documents,
        "passages": details.passages,
        "gold_facts": len(details.found) + len(details.missed),
        "gold_facts_without_a_candidate": sum(fact.score is None for fact in details.missed),
    }
