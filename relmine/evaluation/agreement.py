"""A model's agreement with its teacher on held-out questions. It is not accuracy."""

from dataclasses import dataclass
from typing import Self

from relmine.data.bags import BoolArray, FloatArray
from relmine.data.held_out_answers import HeldOutAnswers
from relmine.data.relations import Relation
from relmine.evaluation.bootstrap import Interval, compute_weighted_intervals
from relmine.evaluation.formatting import is_too_few


@dataclass(frozen=True)
class Agreement:
    """The scores treat the teacher's answers as labels, and are weighted. The counts are not."""

    questions: int
    teacher_yes: int
    model_yes: int
    both_yes: int
    too_few_to_judge: bool
    precision: float | None  # None if `model_yes` is 0
    recall: float | None  # None if `teacher_yes` is 0, as is `f1`
    f1: float | None
    intervals: dict[str, Interval]

    @classmethod
    def from_answers(cls, is_predicted: BoolArray, is_yes: BoolArray, weights: FloatArray) -> Self:
        """Each array is (questions,).

        >>> import numpy as np
        >>> is_predicted, is_yes = np.array([True, True, False]), np.array([True, False, True])
        >>> agreement = Agreement.from_answers(is_predicted, is_yes, np.array([1.0, 1.0, 3.0]))
        >>> agreement.precision, agreement.recall
        (0.5, 0.25)
        """
        masks = (is_yes, is_predicted, is_yes & is_predicted)
        teacher_yes, model_yes, both_yes = (int(mask.sum()) for mask in masks)
        teacher_total, model_total, both_total = (float(weights[mask].sum()) for mask in masks)
        estimates = {
            "precision": both_total / model_total if model_yes else None,
            "recall": both_total / teacher_total if teacher_yes else None,
            "f1": 2 * both_total / (teacher_total + model_total) if teacher_yes else None,
        }
        return cls(
            questions=len(weights),
            teacher_yes=teacher_yes,
            model_yes=model_yes,
            both_yes=both_yes,
            too_few_to_judge=is_too_few(teacher_yes),
            intervals=compute_weighted_intervals(is_predicted, is_yes, weights, estimates),
            **estimates,
        )

    def get_sample_size(self, score_name: str) -> int:
        """Return the count that limits a score's reliability. Precision also needs predictions."""
        is_precision = score_name == "precision"
        return min(self.teacher_yes, self.model_yes) if is_precision else self.teacher_yes


@dataclass(frozen=True)
class RelationAgreement(Agreement):
    label: str
    descriptions: list[str]  # the templates of the claims that the teacher judged


@dataclass(frozen=True)
class TeacherAgreement(Agreement):
    teacher: str
    per_relation: dict[str, RelationAgreement]


def compute_teacher_agreement(
    answers: HeldOutAnswers, relations: list[Relation], thresholds: FloatArray
) -> TeacherAgreement:
    """`relations` and `thresholds` are in the order of the model's score columns."""
    is_predicted = answers.score >= thresholds[answers.relation]

    def summarize_rows(rows: BoolArray | slice) -> Agreement:
        return Agreement.from_answers(
            is_predicted[rows], answers.is_yes[rows], answers.weight[rows]
        )

    per_relation = {
        relation.id: RelationAgreement(
            **vars(summarize_rows(answers.relation == column)),
            label=relation.label,
            descriptions=descriptions,
        )
        for column, (relation, descriptions) in enumerate(
            zip(relations, answers.descriptions, strict=True)
        )
    }
    return TeacherAgreement(
        **vars(summarize_rows(slice(None))),
        teacher=answers.teacher,
        per_relation=dict(sorted(per_relation.items(), key=lambda item: -item[1].teacher_yes)),
    )
