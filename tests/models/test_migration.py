import numpy as np
import pytest

from relmine.models.calibrator import Calibrator, sigmoid
from relmine.models.migration import migrate_description


def test_kb_probabilities_become_truth_probabilities_with_the_same_default_facts():
    description = migrate_description(
        {
            "format_version": 3,
            "relations": [{"id": "r", "threshold": 0.2}],
            "blend": {"weights": {"own": [1.0]}, "bias": [0.0]},
            "dev_points": [[0.9, 2, 2], [0.5, 100, 50], [0.2, 400, 100]],
        }
    )
    calibrator, logits = Calibrator.from_dict(description["blend"]), np.linspace(-5, 5, 41)[:, None]
    scores = calibrator({"own": logits})
    assert calibrator.coverage.tolist() == [0.5]  # The first point has too few facts to count.
    assert calibrator.to_kb_probabilities(scores) == pytest.approx(sigmoid(logits), abs=1e-5)
    assert scores[20] == pytest.approx(2 / 3)
    assert ((scores >= description["relations"][0]["threshold"]) == (sigmoid(logits) >= 0.2)).all()
    assert description["dev_points"][1:] == [(2 / 3, 100, 100), (pytest.approx(1 / 3), 400, 200)]
