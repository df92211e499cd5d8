"""A teacher's answers on pairs that a model was not trained on, with that model's scores."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from relmine.data.bags import BoolArray, FloatArray, IntArray

_DTYPES = {"relation": np.int64, "score": np.float32, "is_yes": np.bool_, "weight": np.float32}


@dataclass(frozen=True)
class HeldOutAnswers:
    """Each array is (questions,). No text is included, since a model directory stores this."""

    teacher: str
    descriptions: list[list[str]]  # for each relation, the templates of the claims
    relation: IntArray
    score: FloatArray  # from a calibrator that was fitted without this question
    is_yes: BoolArray
    weight: FloatArray  # the number of held-out candidates that the question represents

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        arrays: dict[str, Any] = {key: np.array(values[key], _DTYPES[key]) for key in _DTYPES}
        return cls(values["teacher"], values["descriptions"], **arrays)

    def to_dict(self) -> dict[str, Any]:
        arrays = {key: getattr(self, key).astype(float).round(4).tolist() for key in _DTYPES}
        return {"teacher": self.teacher, "descriptions": self.descriptions} | arrays
