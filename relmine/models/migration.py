"""Converting the model.json of earlier formats to the current one."""

import math
from typing import Any

from relmine.models.calibrator import Calibrator

_MIN_TOP_RECALL = 1 / 3  # The top dev predictions hold at least this fraction of the facts.


def migrate_description(description: dict[str, Any]) -> dict[str, Any]:
    """Return `description` with the current keys. Its `format_version` is unchanged."""
    if description["format_version"] == 1:
        description |= {"kind": "attention", "aggregator": "attention", "window": 1}
        description |= {"int8": False, "tagger": None, "arguments": False, "dev_points": None}
        relation_count = len(description.get("relations", ()))
        description["blend"] = Calibrator.create_identity(relation_count).to_dict()
    elif description["format_version"] < 4:
        description |= _convert_calibration(description)
    return description


def _convert_calibration(description: dict[str, Any]) -> dict[str, Any]:
    """Convert scores from the probability that the KB has a fact to that of its being stated.

    The top predictions on dev are taken as true, so their precision is the KB's coverage. The odds
    of every score and threshold are divided by it, and the default output keeps its facts.
    """
    points, blend = description["dev_points"] or [], description["blend"]
    coverage = max(
        (
            correct / predicted
            for _, predicted, correct in points
            if correct >= _MIN_TOP_RECALL * points[-1][2]
        ),
        default=1,
    )

    def convert_score(score: float) -> float:
        return score / (score + coverage * (1 - score))

    bias = [value - math.log(coverage) for value in blend["bias"]]
    kb_curve = [[1] * len(bias), [math.log(coverage)] * len(bias)]  # It restores the old scores.
    return {
        "blend": blend | {"bias": bias, "coverage": [coverage] * len(bias), "kb_curve": kb_curve},
        "relations": [
            relation | {"threshold": convert_score(relation["threshold"])}
            for relation in description["relations"]
        ],
        "dev_points": [
            (convert_score(threshold), predicted, min(correct / coverage, predicted))
            for threshold, predicted, correct in points
        ],
    }
