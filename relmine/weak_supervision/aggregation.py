"""Fitting label models to a run's votes, and building the training set with one of them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from relmine.data.bags import Bags, BoolArray, FloatArray, create_empty_labels
from relmine.data.errors import RelmineError
from relmine.data.label_matrix import LabelMatrix, SourceVotes, find_duplicates
from relmine.data.progress import Progress
from relmine.data.training_set import SparseLabels, TrainingSet
from relmine.evaluation.curve import Curve
from relmine.evaluation.metrics import compute_top_class_accuracy
from relmine.lang.language import get_language
from relmine.models.argument_types import fit_argument_types
from relmine.storage.run_directory import Run
from relmine.weak_supervision.active_learning.teacher_labels import TEACHER_SOURCE
from relmine.weak_supervision.active_learning.training_labels import add_posteriors
from relmine.weak_supervision.candidates import find_nil_bags
from relmine.weak_supervision.generative_model import GenerativeLabelModel
from relmine.weak_supervision.label_models import LabelModel, label_models, predict_probabilities
from relmine.weak_supervision.soft_labels import KB_SOURCE, assign_soft_labels
from relmine.weak_supervision.validation_set import ValidationSet
from relmine.weak_supervision.vote_store import BEST_ON_DEV, VOTED_SPLITS, VoteRecord, VoteStore


@dataclass(frozen=True)
class LabelModelScores:
    """The label models' scores on a validation set."""

    vote: float | None
    generative: float | None
    chosen: str
    measure: str  # "accuracy" if the relations are exclusive, or else "AUC"
    fact_count: int

    @property
    def by_name(self) -> dict[str, float | None]:
        return {"vote": self.vote, "generative": self.generative}


@dataclass(frozen=True)
class PluginScores(LabelModelScores):
    plugin: float | None  # the score of the `chosen` label model, which is not built in

    @property
    def by_name(self) -> dict[str, float | None]:
        return super().by_name | {self.chosen: self.plugin}


class LabelModelComparison:
    """A run's training votes, the label models fitted to them, and the selected one."""

    def __init__(
        self,
        run: Run,
        source_versions: Mapping[str, str],
        excluded_sources: Collection[str],
        label_model_name: str,
    ) -> None:
        self.run, self._store = run, VoteStore(run)
        self._source_versions, self._excluded_sources = source_versions, excluded_sources
        self.relations = [relation.id for relation in run.relations()]
        self.teacher_labels = self._store.load_teacher_labels(
            VoteRecord(dict(source_versions), without=list(excluded_sources))
        )
        self._argument_types = fit_argument_types(run, self.relations)
        self.bags = run.bags("train")
        self.is_nil = find_nil_bags(run, self.bags)
        votes = self._store.load_votes(source_versions, "train", self.bags)
        if self.bags.is_positive.any():
            instances, columns = np.nonzero(self.bags.build_targets(self.relations)[self.bags.bag])
            votes[KB_SOURCE] = SourceVotes.from_cells(instances, columns, True)
        self.votes = self.add_veto_sources(self.bags, votes)
        self.duplicates = find_duplicates(self.votes)
        self.matrix = self.build_matrix(self.bags, self.votes)
        fit_matrix = self._build_fit_matrix()
        self.label_models = {
            name: label_models.get(name).fit(fit_matrix, run.exclusive)
            for name in dict.fromkeys(["vote", "generative", label_model_name])
            if name != BEST_ON_DEV
        }
        self.dev = self.load_validation_set("dev")
        self.scores = self.compare_models(self.dev, label_model_name)
        self.label_model = self.label_models[self.scores.chosen]

    @classmethod
    def from_record(cls, run: Run, record: VoteRecord, progress: Progress) -> LabelModelComparison:
        if record.label_model != BEST_ON_DEV and record.label_model not in label_models:
            raise RelmineError(
                f'{run.votes} uses the label model "{record.label_model}", which is not installed. '
                "Install or register its plug-in, or run `relmine label` with --label-model "
                f"{BEST_ON_DEV} or one of: {', '.join(label_models.names)}."
            )
        progress.advance("Fitting the label models", None)
        return cls(run, record.sources, record.without, record.label_model)

    def load_validation_set(self, split: str) -> ValidationSet:
        bags = self.run.bags(split)
        versions = self._source_versions if split in VOTED_SPLITS else {}
        votes = self.add_veto_sources(bags, self._store.load_votes(versions, split, bags))
        return ValidationSet(bags, bags.build_targets(self.relations), votes)

    def add_veto_sources(
        self, bags: Bags, votes: Mapping[str, SourceVotes]
    ) -> dict[str, SourceVotes]:
        """Return `votes` plus "types" and "negation", without the excluded sources.

        Those two sources only cast negative votes, on cells with another source's positive vote.
        """
        votes = {name: votes[name] for name in votes if name not in self._excluded_sources}
        matrix = LabelMatrix.from_votes(votes, (len(bags.bag), len(self.relations)))
        instances = matrix.cell_instance[matrix.has_positive_vote]
        columns = matrix.cell_relation[matrix.has_positive_vote]
        heads, tails = bags.head[bags.bag[instances]], bags.tail[bags.bag[instances]]
        is_allowed = self._argument_types.get_allowed_relations(heads, tails)
        vetoes = {"types": ~is_allowed[np.arange(len(instances)), columns]}
        # If every instance has a relation, a negated statement is still labelled with it.
        language = get_language(self.run.lang)
        if language.detects_hedges and not self.run.exclusive:
            texts = bags.get_instance_texts(instances)
            vetoes["negation"] = np.array(
                [*map(language.is_hedged, texts, bags.spans[instances].tolist(), strict=True)],
                np.bool_,
            )
        for name, mask in vetoes.items():
            if mask.any() and name not in self._excluded_sources:
                votes[name] = SourceVotes.from_cells(instances[mask], columns[mask], False)
        return votes

    def build_matrix(self, bags: Bags, votes: Mapping[str, SourceVotes]) -> LabelMatrix:
        """Build the matrix of exactly the sources that the label models are fitted on."""
        fitted_votes = {
            name: votes.get(name) or SourceVotes.from_rows([])
            for name in self.votes
            if name not in self.duplicates
        }
        return LabelMatrix.from_votes(fitted_votes, (len(bags.bag), len(self.relations)))

    def _build_fit_matrix(self) -> LabelMatrix:
        """Omit the NIL pairs if the KB is a source: its silence on them is not disagreement."""
        if not (KB_SOURCE in self.matrix.source_names and self.is_nil.any()):
            return self.matrix
        is_in_kb = ~self.is_nil[self.bags.bag]
        new_indices, votes_by_source = np.cumsum(is_in_kb) - 1, {}
        for name, votes in self.votes.items():
            renumbered = replace(votes, instance=new_indices[votes.instance])
            votes_by_source[name] = renumbered.select_votes(is_in_kb[votes.instance])
        bags = self.bags.select_instances(np.flatnonzero(is_in_kb))
        return self.build_matrix(bags, votes_by_source)

    def predict_training_cells(self, label_model: LabelModel, matrix: LabelMatrix) -> FloatArray:
        """Return the (cells,) probabilities of `matrix`, which has the training instances."""
        probabilities = predict_probabilities(label_model, matrix)
        if isinstance(label_model, GenerativeLabelModel) and KB_SOURCE in matrix.source_names:
            cells = self.is_nil[self.bags.bag[matrix.cell_instance]]
            probabilities[cells] = label_model.ignore_abstention(
                matrix.source_names.index(KB_SOURCE),
                probabilities[cells],
                matrix.cell_relation[cells],
            )
        return probabilities

    @property
    def is_judged(self) -> BoolArray:
        """(bags,) false for a NIL pair with no vote, whose lack of a KB label means nothing."""
        if KB_SOURCE not in self.votes:
            return np.ones(len(self.bags), np.bool_)
        is_judged = ~self.is_nil
        for votes in self.votes.values():
            is_judged[self.bags.bag[votes.instance]] = True
        return is_judged

    def compute_score(
        self, validation_set: ValidationSet, matrix: LabelMatrix, label_model: LabelModel
    ) -> float | None:
        """Return the accuracy or AUC, or None if `validation_set` has no facts or no votes."""
        targets = validation_set.targets
        if not (targets.any() and any(map(len, validation_set.votes.values()))):
            return None
        probabilities = predict_probabilities(label_model, matrix)
        scores = validation_set.compute_bag_scores(matrix, probabilities)
        if self.run.exclusive:
            return compute_top_class_accuracy(scores, targets)
        is_voted = scores > 0
        return Curve.from_scores(scores[is_voted], targets[is_voted], int(targets.sum())).auc

    def compare_models(
        self, validation_set: ValidationSet, label_model_name: str
    ) -> LabelModelScores:
        matrix = self.build_matrix(validation_set.bags, validation_set.votes)
        vote, generative, *plugin = (
            self.compute_score(validation_set, matrix, label_model)
            for label_model in self.label_models.values()
        )
        if label_model_name == BEST_ON_DEV:
            label_model_name = "generative" if (generative or 0) > (vote or 0) else "vote"
        measure = "accuracy" if self.run.exclusive else "AUC"
        fields = (vote, generative, label_model_name, measure, int(validation_set.targets.sum()))
        return PluginScores(*fields, plugin[0]) if plugin else LabelModelScores(*fields)

    @cached_property
    def probabilities(self) -> FloatArray:
        """(cells,) the selected label model's output for `matrix`."""
        return self.predict_training_cells(self.label_model, self.matrix)

    @cached_property
    def training_set(self) -> TrainingSet:
        bags = self.bags
        if KB_SOURCE in self._excluded_sources:
            bags = replace(bags, labels=create_empty_labels(len(bags)))
        training_set = assign_soft_labels(
            bags, self.relations, self.matrix, self.probabilities, self.run.exclusive
        )
        if not self.teacher_labels:
            return training_set
        # The teacher's posteriors already account for the KB. Other sources need the label model.
        labels, matrix = self.teacher_labels.train, self.matrix
        is_other = ~np.isin(matrix.source_names, [KB_SOURCE, TEACHER_SOURCE, "types"])
        voted = matrix.vote_cell[is_other[matrix.vote_source]]
        is_voted = np.zeros((len(bags), len(self.relations)), np.bool_)
        is_voted[bags.bag[matrix.cell_instance[voted]], matrix.cell_relation[voted]] = True
        bag_labels, posteriors = training_set.bag_labels, labels.posterior
        voted_labels = bag_labels.select_cells(is_voted[bag_labels.row, bag_labels.column])
        if KB_SOURCE in self._excluded_sources:  # Only the teacher's answer labels a KB match.
            kb_targets = self.bags.build_targets(self.relations)
            is_in_kb = kb_targets[bags.bag[labels.instance], labels.relation]
            posteriors = np.where(is_in_kb, np.nan_to_num(labels.answer), posteriors)
        return add_posteriors(
            replace(training_set, voted_labels=voted_labels),
            self.relations,
            bags.build_targets(self.relations),
            SparseLabels(labels.instance, labels.relation, posteriors),
            labels.is_answered,
        )

    @property
    def statistics(self) -> dict[str, int]:
        is_positive, weights = self.training_set.bags.is_positive, self.training_set.weights
        is_na = ~is_positive & (weights == 1) & self.is_judged
        return {
            "sources": len(self.votes),
            "repeated_sources": len(self.duplicates),
            "votes": sum(map(len, self.votes.values())),
            "pairs_in_sentences": len(self.bags.bag),
            "positive_bags": int(is_positive.sum()),
            "positive_by_votes_alone": int((is_positive & ~self.bags.is_positive).sum()),
            "na_bags": int(is_na.sum()),
            "tied_or_unvoted_bags": int((~is_positive & ~is_na).sum()),
        }


def build_training_set(run: Run, progress: Progress) -> TrainingSet:
    """Return the training bags, labelled by the run's label model if the run has votes."""
    if not (record := VoteStore(run).load_record()):
        return TrainingSet.from_bags(run.bags("train"))
    comparison = LabelModelComparison.from_record(run, record, progress)
    progress.funnel("labels", comparison.statistics)
    progress.note(f"The labels come from the {comparison.scores.chosen} label model.")
    return comparison.training_set
