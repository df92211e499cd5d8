"""The calibrator: from a bag's logits to the probability that its text states each relation."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from relmine.data.bags import FloatArray, IntArray

# The feature names, as model.json stores them. docs/model.md describes the features.
LOGIT_FEATURE, DOCUMENT_MAX_FEATURE, SECONDARY_PREFIX = "own", "rival", "partner_"
MAX_LOGIT = 20.0


def sigmoid(logits: FloatArray) -> FloatArray:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)), np.float32)


def logit(probabilities: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities) - np.log1p(-probabilities), np.float32)


@dataclass(frozen=True)
class Calibrator:
    """A logistic regression for each relation. `models/calibrator_fitting.py` fits it."""

    weights: dict[str, FloatArray]  # (relations,) for each feature
    bias: FloatArray  # (relations,)
    coverage: FloatArray  # (relations,) the estimated fraction of stated facts that the KB has
    offset: float | None = None  # the part of `bias` from `training/score_offset.py`
    # (2, relations): the slope and intercept from a score's logit to that of being in the KB
    kb_curve: FloatArray | None = None

    @classmethod
    def create_identity(cls, relation_count: int) -> Self:
        """Return a calibrator that only applies the sigmoid to the model's logit."""
        ones = np.ones(relation_count, np.float32)
        return cls({LOGIT_FEATURE: ones}, np.zeros_like(ones), ones)

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Self:
        weights = {name: np.array(row, np.float32) for name, row in values["weights"].items()}
        bias, coverage = (np.array(values[key], np.float32) for key in ("bias", "coverage"))
        kb_curve = np.array(values["kb_curve"], np.float32) if values.get("kb_curve") else None
        return cls(weights, bias, coverage, values.get("offset"), kb_curve)

    def to_dict(self) -> dict[str, Any]:
        weights = {name: row.tolist() for name, row in self.weights.items()}
        arrays = {"bias": self.bias.tolist(), "coverage": self.coverage.tolist()}
        kb_curve = None if self.kb_curve is None else self.kb_curve.tolist()
        return {"weights": weights, **arrays, "offset": self.offset, "kb_curve": kb_curve}

    def select_relations(self, indices: IntArray) -> Calibrator:
        """Return a calibrator for flat features, whose relations are `indices`."""
        weights = {name: row[indices] for name, row in self.weights.items()}
        return Calibrator(weights, self.bias[indices], self.coverage[indices])

    def to_kb_probabilities(self, scores: FloatArray) -> FloatArray:
        """Map (..., relations) `scores` to the probability that the KB has each fact."""
        if self.kb_curve is None:
            return scores
        return sigmoid(self.kb_curve[0] * logit(scores) + self.kb_curve[1])

    @property
    def uses_secondary_model(self) -> bool:
        return SECONDARY_PREFIX + LOGIT_FEATURE in self.weights

    def __call__(self, features: dict[str, FloatArray]) -> FloatArray:
        terms = (
            row * features[name].clip(-MAX_LOGIT, MAX_LOGIT) for name, row in self.weights.items()
        )
        return sigmoid(sum(terms, self.bias))
