"""The shift of the calibrated logits that reviewers' annotations support."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from relmine.annotation.queues import fetch_unbiased_decisions
from relmine.annotation.store import AnnotationStore
from relmine.data.bags import BoolArray, FloatArray
from relmine.data.progress import SILENT
from relmine.models.directory import compute_fingerprint, read_description
from relmine.models.model_registry import list_trained_models
from relmine.storage.run_directory import Run

_PRIOR_STD = 0.5
_MAX_OFFSET = 30
_MIN_SCORE = 1e-4


def estimate_score_offset(run: Run) -> float:
    """Return the offset, from the annotated facts whose extracting model is still in `run`.

    That model had not been trained on the annotations, unlike the one that is being calibrated.
    """
    annotations = fetch_unbiased_decisions(AnnotationStore(run.path))
    directories = list_trained_models(run, SILENT).values() if annotations else ()
    offset_by_model = {
        compute_fingerprint(directory): read_description(directory)["blend"].get("offset")
        for directory in directories
    }
    rows = [
        (annotation.fact.score, offset, annotation.answer == "accept")
        for annotation in annotations
        if (offset := offset_by_model.get(annotation.fact.model or "")) is not None
    ]
    scores, offsets, answers = np.array(rows, np.float32).reshape(-1, 3).T
    logits = logit(scores.clip(_MIN_SCORE, 1 - _MIN_SCORE)) - offsets
    return fit_offset(logits, answers > 0)


def fit_offset(logits: FloatArray, is_true: BoolArray) -> float:
    """Return the maximum a posteriori shift of `logits` that predicts `is_true`."""

    def compute_gradient(offset: float) -> float:
        return float(np.sum(expit(logits + offset) - is_true) + offset / _PRIOR_STD**2)

    return round(float(brentq(compute_gradient, -_MAX_OFFSET, _MAX_OFFSET)), 4)
