"""The base class of all model kinds: score each instance, then aggregate and calibrate by bag."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from relmine.data.bags import DOCUMENT_WINDOW, Bags, BoolArray, FloatArray, IntArray
from relmine.data.errors import RelmineError
from relmine.data.held_out_answers import HeldOutAnswers
from relmine.data.mention_types import TaggedSpan
from relmine.data.progress import SILENT, Progress
from relmine.data.relations import Relation
from relmine.data.settings.train import Hyperparameters, TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.evaluation.target_precision import DevPoint, select_thresholds
from relmine.evaluation.thresholds import DEFAULT_THRESHOLD
from relmine.models.argument_types import ArgumentTypes
from relmine.models.calibrator import (
    DOCUMENT_MAX_FEATURE,
    LOGIT_FEATURE,
    SECONDARY_PREFIX,
    Calibrator,
)

WEIGHTS_FILE = "weights.safetensors"

# The channels of instance outputs, which are (instances, channels, relations). Only a document
# model has DOCUMENT_MAX: the highest logit of any pair in the document. A secondary model's
# channels follow the primary model's.
LOGIT, ATTENTION, DOCUMENT_MAX = range(3)
SKIPPED_LOGIT = -100.0  # of an instance whose mentions fit in no window


@dataclass(frozen=True)
class Scores:
    bags: FloatArray  # (bags, relations) probabilities
    instance_outputs: FloatArray

    @property
    def attention(self) -> FloatArray:
        """(instances, relations): highest for the instance with the most weight in its bag."""
        return self.instance_outputs[:, LOGIT] + self.instance_outputs[:, ATTENTION]

    @property
    def skipped_count(self) -> int:
        """The number of instances whose mentions are too far apart."""
        return int(np.sum(~is_encoded(self.instance_outputs)))


def is_encoded(instance_outputs: FloatArray) -> BoolArray:
    return np.asarray(instance_outputs[:, LOGIT, 0] != SKIPPED_LOGIT)


@dataclass
class Model(ABC):
    """A model kind implements `fit`, `compute_logits`, `save` and `load`."""

    is_neural: ClassVar[bool] = False  # whether the shared training loop replaces `fit`
    # The `[train]` settings that affect this kind, besides `name`, `model` and `seed`.
    setting_names: ClassVar[frozenset[str]] = frozenset(Hyperparameters.model_fields)

    relations: list[Relation]  # in the order of the score columns
    window: int  # the maximum number of sentences in an instance, or DOCUMENT_WINDOW
    kind: str = field(init=False, default="")  # its name in `model_kinds`
    statistics: dict[str, int] = field(init=False, default_factory=dict)  # of its training
    secondary_model: Model | None = field(init=False, default=None)  # for an ensemble
    argument_types: ArgumentTypes | None = field(init=False, default=None)
    dev_points: list[DevPoint] | None = field(init=False, default=None)
    held_out_answers: HeldOutAnswers | None = field(init=False, default=None)
    calibrator: Calibrator = field(init=False)
    thresholds: FloatArray = field(init=False)  # (relations,)

    def __post_init__(self) -> None:
        self.calibrator = Calibrator.create_identity(len(self.relations))
        self.thresholds = np.full(len(self.relations), DEFAULT_THRESHOLD, np.float32)

    @classmethod
    def fit(
        cls,
        training_set: TrainingSet,
        relations: list[Relation],
        window: int,
        settings: TrainSettings,
        progress: Progress,
    ) -> Self:
        """Return a trained model. The caller calibrates it and tunes its thresholds."""
        raise NotImplementedError(f"{cls.__name__} does not implement fit.")

    @classmethod
    @abstractmethod
    def load(
        cls,
        directory: Path,
        relations: list[Relation],
        description: dict[str, Any],
        nlp: str | None,
        device: str | None,
    ) -> Self:
        """Read what `save` wrote. `description` is the content of model.json."""

    @abstractmethod
    def save(self, directory: Path) -> dict[str, Any]:
        """Write the model's files, and return its JSON values for model.json."""

    @abstractmethod
    def compute_logits(self, bags: Bags, progress: Progress, task: str) -> FloatArray:
        """Return (instances, 2, relations): the logits, then the attention scores or zeros."""

    def aggregate_logits(self, bags: Bags, instance_outputs: FloatArray) -> FloatArray:
        """Return (bags, relations) logits. By default, each is the maximum over the bag."""
        logits = np.full((len(bags), len(self.relations)), SKIPPED_LOGIT, np.float32)
        np.maximum.at(logits, bags.bag, instance_outputs[:, LOGIT])
        return logits

    def mask_name(self, name: str) -> str:
        """Return a replacement for `name` that carries no information about it."""
        return "□"

    @property
    def relation_ids(self) -> list[str]:
        return [relation.id for relation in self.relations]

    @property
    def ignores_low_scores(self) -> bool:
        """Whether removing a bag's low-scoring instances leaves its score unchanged."""
        return False

    @property
    def uses_gpu(self) -> bool:
        return False

    @property
    def names_have_capitals(self) -> bool | None:
        """Whether the names that `tag_mentions` finds are capitalised. None without a tagger."""
        return None

    def tag_mentions(self, texts: list[str]) -> list[TaggedSpan]:
        """Return the names in `texts`."""
        return []

    def with_encoder_cache(self) -> Self:
        """Return a model for one shard, which encodes a text once for tagging and scoring."""
        return self

    def get_thresholds(self, precision: float | None) -> FloatArray:
        return select_thresholds(precision, self.thresholds, self.dev_points)

    def score(self, bags: Bags, progress: Progress = SILENT, task: str = "Scoring") -> Scores:
        instance_outputs = self.score_instances(bags, progress, task)
        return Scores(self.score_bags(bags, instance_outputs), instance_outputs)

    def score_instances(
        self, bags: Bags, progress: Progress = SILENT, task: str = "Scoring"
    ) -> FloatArray:
        """Return the instance outputs. Each depends on its window only, so text can be sharded."""
        channels = [self.compute_logits(bags, progress, task)]
        if channels[0].shape != (expected := (len(bags.bag), 2, len(self.relations))):
            raise RelmineError(
                f"{type(self).__name__}.compute_logits returned the shape {channels[0].shape}, "
                f"not (instances, 2, relations) = {expected}."
            )
        if self.window == DOCUMENT_WINDOW:
            maxima = np.full((len(bags.sentences), len(self.relations)), SKIPPED_LOGIT, np.float32)
            np.maximum.at(maxima, bags.sentence, channels[0][:, LOGIT])
            channels.append(maxima[bags.sentence, None])
        if self.secondary_model:
            channels.append(self.secondary_model.score_instances(bags))
        return np.concatenate(channels, axis=1) if len(channels) > 1 else channels[0]

    def score_bags(self, bags: Bags, instance_outputs: FloatArray) -> FloatArray:
        """Return (bags, relations) calibrated probabilities."""
        probabilities = self.calibrator(self.compute_features(bags, instance_outputs))
        return probabilities * self.get_allowed_relations(bags, instance_outputs)

    def compute_features(self, bags: Bags, instance_outputs: FloatArray) -> dict[str, FloatArray]:
        """Return the calibrator's inputs, each (bags, relations)."""
        features = {LOGIT_FEATURE: self.aggregate_logits(bags, instance_outputs)}
        if self.window == DOCUMENT_WINDOW:
            features[DOCUMENT_MAX_FEATURE] = np.zeros_like(features[LOGIT_FEATURE])
            rows = _find_best_instances(bags, instance_outputs[:, LOGIT].max(axis=1))
            features[DOCUMENT_MAX_FEATURE][bags.bag[rows]] = instance_outputs[rows, DOCUMENT_MAX]
        if self.secondary_model:
            secondary_outputs = instance_outputs[:, instance_outputs.shape[1] // 2 :]
            secondary_features = self.secondary_model.compute_features(bags, secondary_outputs)
            features |= {SECONDARY_PREFIX + name: x for name, x in secondary_features.items()}
        return features

    def get_allowed_relations(self, bags: Bags, instance_outputs: FloatArray) -> BoolArray:
        """Return a (bags, relations) mask. Where it is false, the score is 0."""
        has_instances = np.bincount(bags.bag, is_encoded(instance_outputs), len(bags))[:, None] > 0
        if self.argument_types:
            return self.argument_types.get_allowed_relations(bags.head, bags.tail) & has_instances
        return np.repeat(has_instances, len(self.relations), axis=1)


def _find_best_instances(bags: Bags, scores: FloatArray) -> IntArray:
    """Return the index of the highest-scoring instance of each non-empty bag."""
    return np.lexsort((-scores, bags.bag))[bags.starts[bags.sizes > 0]]
