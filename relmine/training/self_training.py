"""Self-training: rounds of pseudo-labelling and training, for as long as the model improves."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.progress import Progress
from relmine.data.settings import Settings
from relmine.data.training_set import SparseLabels, TrainingSet
from relmine.evaluation.formatting import TOO_FEW, format_score, is_too_few
from relmine.models.directory import load_model, read_description
from relmine.models.model_registry import replace_model
from relmine.models.provenance import (
    build_provenance,
    find_data_use,
    read_provenance,
    write_provenance,
)
from relmine.storage.hashing import hash_file
from relmine.storage.run_directory import Run
from relmine.training.fitting import (
    FitResult,
    check_train_settings,
    report_unused_settings,
    train_model,
)
from relmine.training.human_labels import add_human_labels
from relmine.training.model_reuse import has_matching_model, inherit_settings
from relmine.training.pseudo_labels import (
    add_pseudo_labels,
    score_unlabeled_bags,
    write_uncertain_sheet,
)
from relmine.training.round_validation import Candidate, Validator
from relmine.training.saving import build_training_record, check_name_available, save_trained_model
from relmine.weak_supervision.active_learning.learner import ActiveLearner
from relmine.weak_supervision.active_learning.training_labels import add_posteriors
from relmine.weak_supervision.aggregation import build_training_set

_CHANGE_KEYS = ("facts_added", "likely_false_negatives_dropped", "questions")
_JUDGING_FRACTION = 0.3  # of a round's questions, which remain for judging the last round


@dataclass(frozen=True)
class SelfTrainingRound:
    number: int  # 0 is the training without pseudo-labels
    funnel: dict[str, int]
    auc: float | None  # None if the round did not train, or if there are no facts to measure on
    kept: bool
    estimated_f1: float | None = None  # against the estimated truth, if that judged the round
    gain: float | None = None  # in the measure that judged it; None if it changed no label


@dataclass(frozen=True)
class DistillationResult:
    model: Path
    measured_on: str
    fact_count: int  # in `measured_on`
    rounds: list[SelfTrainingRound]
    uncertain: Path | None


class SelfTrainer:
    """A `Student` that replaces the model of a locked run after each round that is no worse."""

    def __init__(
        self, run: Run, settings: Settings, validation_path: Path | None, progress: Progress
    ) -> None:
        self._run, self._settings, self._progress = run, settings.distill, progress
        train_settings, gold_paths = inherit_settings(run, settings.train)
        check_train_settings(train_settings)
        report_unused_settings(settings.train.override(model=train_settings.model), progress)
        # The name is for the distilled model, so the model of round 0 does not take it.
        self._train_settings = train_settings.model_copy(update={"name": None})
        self._validator = Validator(run, validation_path, progress)
        self._initial_training_set, annotation_count = add_human_labels(
            run, build_training_set(run, progress), gold_paths, progress
        )
        self._record = build_training_record(self._train_settings, gold_paths, annotation_count)
        self._distilled_record = build_training_record(train_settings, gold_paths, annotation_count)
        self._distilled_record |= {
            "distilled": True,
            "distill_settings": self._settings.dump_record(),
            "validation_hash": validation_path and hash_file(validation_path),
        }
        self._provenance = build_provenance(train_settings.encoder, train_settings.nlp, gold_paths)
        check_name_available(run, train_settings, self._distilled_record)

        self._training_set = self._initial_training_set
        self._rounds: list[SelfTrainingRound] = []

    def run_rounds(self, learner: ActiveLearner) -> DistillationResult:
        run, settings, validator = self._run, self._settings, self._validator
        validator.check_labels(bool(len(learner.train.cells) and len(learner.held_out.cells)))
        self._learner = learner
        self._best = self._prepare_first_model()
        statistics = {"positive_bags": int(self._training_set.bags.is_positive.sum())}
        self._rounds = [SelfTrainingRound(0, statistics, validator.compute_auc(self._best), True)]
        budget = learner.oracle.budget if learner.oracle and validator.estimates_f1 else 0
        learner.run_rounds(self, settings.rounds, int(_JUDGING_FRACTION * budget / settings.rounds))
        if (name := self._distilled_record.get("name")) and not self._rounds[1].kept:
            self._progress.note(f"No round was kept, so no model was saved under --name {name}.")
        if self._rounds[-1].kept:  # `_scores` came from the previous model.
            self._score_unlabeled_bags(settings.budget // 5, self._train_settings.seed)
        sheet_path = write_uncertain_sheet(run, self._scores, settings)
        return DistillationResult(
            run.model, validator.name, validator.fact_count, self._rounds, sheet_path
        )

    def score_cells(self) -> FloatArray:
        """A cell of a bag that has a label keeps its score."""
        seed = self._train_settings.seed + len(self._rounds)
        self._score_unlabeled_bags(self._settings.budget, seed)
        answers, scores = self._learner.train, self._scores
        rows = np.full(len(self._training_set.bags.bag), -1)
        rows[scores.instance_indices] = np.arange(len(scores.instance_indices))
        rows, cell_scores = rows[answers.cells.instance], answers.evidence.scores.copy()
        cell_scores[rows >= 0] = scores.instance_scores[
            rows[rows >= 0], answers.cells.relation[rows >= 0]
        ]
        return cell_scores

    def retrain(self, posteriors: FloatArray, is_checked: BoolArray) -> bool:
        statistics = self._relabel(posteriors, is_checked)
        number = len(self._rounds)
        self._progress.funnel(f"round {number}", statistics)
        if not any(statistics.get(key) for key in _CHANGE_KEYS):
            self._rounds.append(SelfTrainingRound(number, statistics, None, kept=False))
            return False
        if self._learner.oracle:
            self._learner.oracle.teacher.close()  # Training needs the memory.
        result = self._train_model(self._training_set)
        candidate = Candidate(result.model, result.dev_auc)
        auc, f1 = self._validator.compute_auc(candidate), None
        if self._validator.estimates_f1:
            before, f1 = self._validator.estimate_f1(
                self._learner, [self._best.model, result.model]
            )
            after, change = f1, f"estimated F1 {100 * before:.1f} to {100 * f1:.1f}; "
        else:
            before, after, count = self._rounds[-1].auc or 0, auc or 0, self._validator.fact_count
            change = f"AUC {format_score(before, count)} to {format_score(after, count)}; "
            change *= not is_too_few(count)
        is_kept = after >= before
        self._rounds.append(SelfTrainingRound(number, statistics, auc, is_kept, f1, after - before))
        self._progress.note(f"Round {number}: {change}{'kept' if is_kept else 'rolled back'}.")
        if is_kept:
            self._save_model(result, self._distilled_record)
            write_provenance(self._run, self._provenance)
            self._best = candidate
        return is_kept and after - before >= self._settings.min_gain

    def _score_unlabeled_bags(self, sentence_count: int, seed: int) -> None:
        self._scores = score_unlabeled_bags(
            self._best.model, self._training_set, sentence_count, seed, self._progress
        )

    def _relabel(self, posteriors: FloatArray, is_checked: BoolArray) -> dict[str, int]:
        """Add the model's pseudo-labels, and then the teacher's answers, which override them."""
        cells, relation_ids = self._learner.train.cells, self._best.model.relation_ids
        self._training_set, statistics = add_pseudo_labels(
            self._training_set, relation_ids, self._scores, self._settings
        )
        if is_checked.any():
            labels = SparseLabels(cells.instance, cells.relation, posteriors)
            self._training_set = add_posteriors(
                self._training_set,
                relation_ids,
                cells.bags.build_targets(relation_ids),
                labels.select_cells(is_checked),
                is_checked[is_checked],
            )
        if oracle := self._learner.oracle:
            earlier_count = sum(entry.funnel.get("questions", 0) for entry in self._rounds)
            statistics["questions"] = oracle.question_count - earlier_count
        return statistics

    def _prepare_first_model(self) -> Candidate:
        """Return the model of round 0. Train it unless RUN/model is that model."""
        run, settings, validator = self._run, self._train_settings, self._validator
        selection_hashes = {hash_file(validator.path)} if validator.path else set()
        if has_matching_model(run, settings, self._record, self._provenance):
            self._progress.note(f"Starting from {run.model}, which was trained on these sources.")
            selection_hashes.update(read_provenance(run, run.model).selection_gold)
        else:
            self._save_model(self._train_model(self._initial_training_set), self._record)
        self._provenance = replace(self._provenance, selection_gold=sorted(selection_hashes))
        write_provenance(run, self._provenance)
        self._report_validation_limits()
        model = load_model(run.model, settings.nlp, device=settings.device)
        if model.argument_types:
            model.argument_types = model.argument_types.with_run_entities(run)
        return Candidate(model, read_description(run.model)["training"]["dev_auc"])

    def _report_validation_limits(self) -> None:
        run, validator = self._run, self._validator
        if validator.path:
            is_trained_on = find_data_use(run, run.model, validator.path) == "training"
            self._progress.note(
                f"The model is {'trained and ' * is_trained_on}chosen on {validator.name}, so its "
                "figures on that file are optimistic. Evaluate it on other labels."
            )
        if is_too_few(validator.fact_count) and not self._learner.oracle:
            self._progress.note(
                f"The {validator.fact_count} facts of {validator.name} are {TOO_FEW} the rounds by."
            )

    def _train_model(self, training_set: TrainingSet) -> FitResult:
        return train_model(self._run, training_set, self._train_settings, self._progress)

    def _save_model(self, result: FitResult, record: dict[str, Any]) -> None:
        with replace_model(self._run, self._progress) as staging_directory:
            save_trained_model(self._run, result, staging_directory, record)
