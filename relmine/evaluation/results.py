"""The result of `evaluate`. docs/evaluation.md defines each field."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from relmine.data.bags import BoolArray, FloatArray
from relmine.evaluation.agreement import TeacherAgreement
from relmine.evaluation.bootstrap import Difference, Interval
from relmine.evaluation.calibration import ReliabilityBin
from relmine.evaluation.formatting import FEW_FACTS
from relmine.evaluation.metrics import Metrics, compute_basic_metrics
from relmine.evaluation.raw_text_matching import TextFact
from relmine.evaluation.reviewed_precision import ReviewedPrecision


@dataclass(frozen=True)
class Summary:
    """The main metrics of one model on a set of bags. With no facts, the scores are None."""

    bags: int
    facts: int
    predicted: int
    correct: int
    too_few_to_judge: bool
    auc: float | None
    auc_interval: Interval | None
    max_f1: float | None
    f1: float | None

    @classmethod
    def from_scores(
        cls, scores: FloatArray, targets: BoolArray, thresholds: FloatArray, unscored_count: int = 0
    ) -> Self:
        curve, metrics = compute_basic_metrics(scores, targets, thresholds, unscored_count)
        shared_keys = ("facts", "predicted", "correct", "too_few_to_judge", "auc", "f1")
        return cls(
            bags=len(scores),
            auc_interval=metrics["intervals"].get("auc"),
            max_f1=curve.max_f1 if curve.facts else None,
            **{key: metrics[key] for key in shared_keys},
        )


@dataclass(frozen=True)
class Spread:
    mean: float
    std: float  # the sample standard deviation


@dataclass(frozen=True)
class SeedGroup:
    """Models that differ only in their seed, with each metric's spread over the seeds."""

    models: list[str]  # in the order of `seeds`
    seeds: list[int]
    too_few_to_judge: bool
    auc: Spread
    max_f1: Spread
    f1: Spread


@dataclass(frozen=True)
class Comparison:
    """A paired bootstrap test of `model` minus `reference`, each at its saved thresholds."""

    model: str
    reference: str
    too_few_to_judge: bool
    test_data_used_for: str | None  # as in `Evaluation`, for `reference`
    auc: Difference
    f1: Difference

    @property
    def bias_warning(self) -> str | None:
        if not self.test_data_used_for:
            return None
        return (
            f"{self.reference} used the test labels for {self.test_data_used_for}, "
            "so this comparison is biased in its favour."
        )


@dataclass(frozen=True)
class Crossover:
    """AUCs with the weak labels alone, with each number of clean pairs alone, and with both."""

    sizes: list[int]
    weak: float
    clean: list[float]
    both: list[float]
    clean_wins_at: int | None  # the number of pairs from which `clean` stays above `weak`

    @classmethod
    def from_aucs(
        cls, sizes: list[int], weak: float, clean: list[float], both: list[float]
    ) -> Self:
        """Interpolate `clean_wins_at` between the sizes, on a logarithmic scale.

        >>> Crossover.from_aucs([10, 1000], 0.5, [0.4, 0.6], [0.5, 0.7]).clean_wins_at
        100
        """
        start = max((index + 1 for index, auc in enumerate(clean) if auc <= weak), default=0)
        clean_wins_at = sizes[0] if start == 0 else None
        if 0 < start < len(sizes):
            fraction = (weak - clean[start - 1]) / (clean[start] - clean[start - 1])
            clean_wins_at = round(sizes[start - 1] * (sizes[start] / sizes[start - 1]) ** fraction)
        return cls(sizes, weak, clean, both, clean_wins_at)

    @property
    def verdict(self) -> str:
        if self.clean_wins_at is None:
            return f"Labelling by hand does not win, up to the {self.sizes[-1]:,} pairs tried."
        return f"Labelling by hand wins from about {self.clean_wins_at:,} pairs."


@dataclass(frozen=True)
class RawTextDetails:
    """The results that only a raw-text gold file has. Facts are in descending order of score."""

    documents: int
    passages: int
    unscored_relations: list[str]  # the file's relations that the model lacks
    best_threshold: float | None  # the single threshold of `max_f1`; None if nothing is correct
    threshold_loss: float  # `max_f1` minus `f1`
    found: list[TextFact]
    wrong: list[TextFact]
    missed: list[TextFact]


@dataclass(frozen=True, kw_only=True)
class Evaluation(Metrics):
    model: str  # the key of the evaluated model in `models`
    thresholds: str  # a description of the thresholds that were used
    gold: str | None  # the name of the gold file; None for the run's test split
    test_data_used_for: str | None  # "training" or "model selection", if the model saw the labels
    # The mean score of the predictions. None for gold labels, or if the KB's coverage is full.
    estimated_precision: float | None = None
    implied: Summary | None = None  # on the implied test facts, which every other metric excludes
    models: dict[str, Summary]
    seed_groups: list[SeedGroup] = field(default_factory=list)
    comparison: Comparison | None = None  # None if there is no model to compare with
    # On the bags whose sentences, pair or entities are not in training.
    unseen: dict[str, Summary] = field(default_factory=dict)
    # On one sample: as written, with names masked, and with names alone.
    names: dict[str, Summary] = field(default_factory=dict)
    calibration: list[ReliabilityBin]
    crossover: Crossover | None = None
    raw_text: RawTextDetails | None = None
    reviewed: list[ReviewedPrecision]  # one for each annotated batch of this model's facts
    # None for gold labels, or if the model was trained without a teacher.
    teacher_agreement: TeacherAgreement | None = None
    settings: dict[str, Any]  # the `[evaluate]` settings
    model_directory: Path
    report: Path
    plot: Path | None  # None if `facts` is 0
    curve: list[tuple[float, float]]  # recall and precision, at up to 200 points

    @property
    def relies_on_agreement(self) -> bool:
        """Whether the test facts are so few that `teacher_agreement` is a main result."""
        return self.teacher_agreement is not None and self.facts < FEW_FACTS

    @property
    def has_incomplete_kb(self) -> bool:
        """Whether the labels are a KB's that, by the model's estimate, lacks stated facts."""
        return any(row.coverage is not None for row in self.per_relation.values())

    @property
    def bias_warning(self) -> str | None:
        if not self.test_data_used_for:
            return None
        return (
            f"{self.gold or 'The test file'} was used for {self.test_data_used_for}, "
            "so these metrics are optimistic. Evaluate the model on other labels."
        )
