"""Label models that are defined outside the package."""

import json
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from world import make_world

import relmine
from relmine import RelmineError

PLUGIN_SOURCE = """
import numpy as np

class AnyPositiveVote:
    @classmethod
    def fit(cls, matrix, exclusive):
        return cls()

    def predict_proba(self, matrix):
        return np.where(matrix.has_positive_vote, 0.9, np.nan)
"""
# Each sentence with this phrase gets one positive and one negative vote.
TIED_RULES = """
rules.yes = {relation = "works_in", phrases = ["works in"]}
rules.no = {against = "works_in", phrases = ["works in"]}
"""


@pytest.fixture(autouse=True)
def _isolate_registrations(monkeypatch):
    monkeypatch.setattr("relmine.data.registry._registrations", {})


@pytest.fixture
def run(align):
    facts, sentences = make_world(people=60, noise_pairs=10)
    names = [(entity, "name", entity) for fact in facts for entity in fact[::2]]
    return align(facts[:60] + names, sentences)


def test_registered_label_model_labels_the_training_set(run, write, progress):
    plugin_class = runpy.run_path(write("plugin.py", PLUGIN_SOURCE))["AnyPositiveVote"]
    relmine.label_models.register("any")(plugin_class)
    majority = relmine.label(run, settings=write("rules.toml", TIED_RULES), label_model="vote")
    assert majority.funnel["positive_by_votes_alone"] == 0
    assert not hasattr(majority.label_models, "plugin")

    result = relmine.label(run, label_model="any")
    assert result.funnel["positive_by_votes_alone"] > 10
    assert (result.label_models.chosen, result.label_models.vote) == (
        "any",
        majority.label_models.vote,
    )
    assert result.label_models.plugin > 0
    trained = relmine.train(run, model="mintz", progress=progress)
    assert trained.funnel["positive_bags"] == result.funnel["positive_bags"]
    assert "The labels come from the any label model." in progress.notes


def test_run_with_entry_point_label_model_is_refused_where_it_is_not_installed(run, write):
    site_directory = write("site/any_vote.py", PLUGIN_SOURCE).parent
    write("site/any_vote-1.dist-info/METADATA", "Name: any-vote\nVersion: 1\n")
    write(
        "site/any_vote-1.dist-info/entry_points.txt",
        "[relmine.label_models]\nany = any_vote:AnyPositiveVote\n",
    )
    options = ["--settings", write("rules.toml", TIED_RULES), "--label-model", "any"]
    search_path = os.pathsep.join([str(site_directory), os.environ.get("PYTHONPATH", "")])
    output = subprocess.check_output(
        [sys.executable, "-m", "relmine", "label", run.path, *options],
        env=os.environ | {"PYTHONPATH": search_path},
        text=True,
    )
    assert "will use: any." in output

    for command in (relmine.label, lambda run: relmine.train(run, model="mintz")):
        with pytest.raises(RelmineError, match='label model "any", which is not installed'):
            command(run)
    assert relmine.label(run, label_model="best").label_models.chosen in ("vote", "generative")


def test_unknown_label_model_is_rejected_before_any_source_runs(run, write):
    with pytest.raises(RelmineError, match=r'Unknown label model "snorkel".*vote, generative'):
        relmine.label(run, settings=write("rules.toml", TIED_RULES), label_model="snorkel")
    assert not run.votes.exists()


@pytest.mark.parametrize(
    ("predict", "message"),
    [
        (lambda matrix: np.zeros(matrix.shape), r"returned shape \(\d+, 2\)"),
        (lambda matrix: np.full(len(matrix), -2.5), "returned -2.5"),
    ],
)
def test_label_model_with_invalid_output_is_not_recorded(run, write, predict, message):
    @relmine.label_models.register("invalid")
    class InvalidModel:
        predict_proba = staticmethod(predict)

        @classmethod
        def fit(cls, matrix, exclusive):
            return cls()

    relmine.label(run, settings=write("rules.toml", TIED_RULES))
    with pytest.raises(RelmineError, match=f"InvalidModel.predict_proba {message}"):
        relmine.label(run, label_model="invalid")
    assert json.loads((run.votes / "sources.json").read_text())["label_model"] == "best"
