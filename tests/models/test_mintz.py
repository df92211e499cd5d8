"""The logistic regression baseline."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

from relmine.data.bags import Bags
from relmine.data.progress import SILENT
from relmine.data.relations import Relation
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import SparseLabels, TrainingSet
from relmine.models.mintz import MintzModel

pytestmark = pytest.mark.filterwarnings("error")


def build_bags(relation_indices):
    """One bag for each index, with a cue word that only its relation has."""
    cues = ["".join(chr(97 + int(digit)) for digit in f"{index:03}") for index in relation_indices]
    count = len(cues)
    return Bags(
        head=np.arange(count),
        tail=np.arange(count) + count,
        labels=pa.array([[f"r{index}"] for index in relation_indices]),
        sentences=pa.table({"text": [f"Ada {cue} Telk." for cue in cues]}),
        bag=np.arange(count),
        sentence=np.arange(count),
        spans=np.tile([0, 3, 8, 12], (count, 1)),
    )


def fit_model(training_set, relation_count):
    relations = [Relation(f"r{index}", f"r{index}") for index in range(relation_count)]
    return MintzModel.fit(training_set, relations, 1, TrainSettings(), SILENT)


def test_solver_work_is_linear_in_the_relation_count(monkeypatch):
    row_counts, original_fit = [], LogisticRegression.fit

    def count_rows(self, inputs, labels):
        row_counts[-1] += len(labels)
        return original_fit(self, inputs, labels)

    monkeypatch.setattr(LogisticRegression, "fit", count_rows)
    for relation_count in (50, 200):
        row_counts.append(0)
        indices = np.arange(relation_count)
        model = fit_model(TrainingSet.from_bags(build_bags(indices.repeat(4))), relation_count)
        assert (model.score(build_bags(indices)).bags.argmax(axis=1) == indices).all()
    assert row_counts[1] < 4.5 * row_counts[0]


def test_label_with_zero_weight_is_not_a_negative_example():
    bags = build_bags([0] * 10 + [1] * 10 + [0] * 30)
    bags = replace(bags, labels=pa.array([["r0"]] * 10 + [["r1"]] * 10 + [[]] * 30))
    abstained = replace(TrainingSet.from_bags(bags), weights=np.float32([1] * 20 + [0] * 30))
    rejections = SparseLabels(np.arange(20, 50), np.ones(30, np.int64), np.zeros(30, np.float32))
    model = fit_model(abstained.override_labels(["r0", "r1"], rejections, 2), 2)
    assert model.score(build_bags([0])).bags[0, 0] > 0.7
