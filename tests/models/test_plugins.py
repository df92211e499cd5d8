"""Aggregators and model kinds that are defined outside the package."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
import torch

import relmine
from relmine import RelmineError
from relmine.data import registry
from relmine.models.directory import load_model

AGGREGATOR_SOURCE = """
import torch
import relmine

class LogSumExp(relmine.Aggregator):
    def aggregate(self, logits, attention, mask):
        return logits.masked_fill(~mask, -torch.inf).logsumexp(dim=1)
"""


@dataclass
class GapModel(relmine.Model):
    """Counts how often the text between two mentions occurs with each relation."""

    counts: dict

    @staticmethod
    def list_gaps(bags):
        texts = bags.get_instance_texts()
        return [text[span[1] : span[2]] for text, span in zip(texts, bags.spans, strict=True)]

    @classmethod
    def fit(cls, training_set, relations, window, settings, progress):
        bags, counts = training_set.bags, {}
        targets = bags.build_targets([relation.id for relation in relations])[bags.bag]
        for gap, row in zip(cls.list_gaps(bags), targets, strict=True):
            counts[gap] = (counts.get(gap, 0) + np.append(row, 1)).tolist()
        return cls(relations, window, counts)

    def compute_logits(self, bags, progress, task):
        outputs = np.zeros((len(bags.bag), 2, len(self.relations)), np.float32)
        for index, gap in enumerate(self.list_gaps(bags)):
            *positives, total = self.counts.get(gap, [0] * len(self.relations) + [20])
            outputs[index, 0] = np.log(np.add(positives, 1) / np.subtract(total + 1, positives))
        return outputs

    def save(self, directory):
        (directory / "gaps.json").write_text(json.dumps(self.counts))
        return {}

    @classmethod
    def load(cls, directory, relations, description, nlp, device):
        return cls(
            relations, description["window"], json.loads((directory / "gaps.json").read_text())
        )


class LinearNetwork(relmine.Network):
    """Classifies the embedding of the token that follows the head."""

    def __init__(self, vocabulary_size, relation_count):
        super().__init__(relation_count)
        self.embedding = torch.nn.Embedding(vocabulary_size, 2 * relation_count)

    def forward(self, batch):
        starts, _, spans = batch.get_pair_tensors()
        return self.embedding(batch.ids[starts + spans[:, 1]]).unflatten(1, (2, -1))

    def describe(self):
        return {"vocabulary_size": self.embedding.num_embeddings}


class LinearModel(relmine.NeuralModel):
    @classmethod
    def create_network(cls, encoder, relation_count, window, settings):
        return LinearNetwork(encoder.config.vocab_size, relation_count)

    @classmethod
    def build_network(cls, description):
        return LinearNetwork(description["vocabulary_size"], len(description["relations"]))


def test_aggregator_from_an_entry_point_trains_and_extracts(copied, encoder, names, install_plugin):
    site = install_plugin("relmine.aggregators", "lse", "LogSumExp", AGGREGATOR_SOURCE)
    relmine.train(copied, encoder=encoder, aggregator="lse", ensemble_below=0)
    model, bags = load_model(copied.model), copied.bags("test")
    outputs = model.score_instances(bags)
    expected = np.logaddexp.reduceat(outputs[:, 0], bags.starts)
    assert model.aggregate_logits(bags, outputs) == pytest.approx(expected, abs=1e-4)
    assert bags.sizes.max() > 1
    command = [sys.executable, "-m", "relmine", "extract", copied.model, "--json"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), *sys.path])}
    output = subprocess.check_output(
        [*command, f"{names[0]} was born in {names[1]}."], env=environment
    )
    assert [fact["relation"] for fact in json.loads(output)["results"]] == ["born_in"]


@pytest.mark.parametrize("model_class", [GapModel, LinearModel])
def test_registered_model_kind_trains_evaluates_and_extracts(copied, encoder, names, model_class):
    relmine.model_kinds.register("custom")(model_class)
    relmine.train(copied, model="custom", encoder=encoder, learning_rate=0.1, name="mine")
    result = relmine.evaluate(copied)
    assert (result.model, result.auc) == ("mine", pytest.approx(1, abs=0.05))
    (fact,) = relmine.extract(copied, documents=f"{names[0]} was born in {names[1]}.")
    assert fact.relation == "born_in"
    registry.restore_registrations({})
    with pytest.raises(RelmineError, match=r'Unknown model kind "custom".*install its package'):
        relmine.Extractor.load(copied)


def test_aggregator_with_a_wrong_shape_is_named(copied, encoder):
    @relmine.aggregators.register("wrong")
    class Identity(relmine.Aggregator):
        def aggregate(self, logits, attention, mask):
            return logits

    with pytest.raises(RelmineError, match=r"Identity\.aggregate returned the shape"):
        relmine.train(copied, encoder=encoder, aggregator="wrong")


def test_model_with_a_wrong_output_shape_is_named(copied, monkeypatch):
    relmine.model_kinds.register("wrong")(GapModel)
    monkeypatch.setattr(GapModel, "compute_logits", lambda *_: np.zeros((1, 2)))
    with pytest.raises(RelmineError, match=r"GapModel\.compute_logits returned the shape"):
        relmine.train(copied, model="wrong")


def test_plugin_of_another_type_is_rejected():
    relmine.aggregators.register("function")(max)
    with pytest.raises(RelmineError, match=r"Register a subclass of relmine\.Aggregator"):
        relmine.aggregators.get("function")


def test_aggregator_that_does_not_declare_attention_receives_zeros():
    class AttentionSum(relmine.Aggregator):
        def aggregate(self, logits, attention, mask):
            return attention.sum(dim=1)

    arguments = torch.ones(3, 2, 1), torch.tensor([0]), torch.tensor([3])
    assert AttentionSum()(*arguments).item() == 0
    AttentionSum.uses_attention = True
    assert AttentionSum()(*arguments).item() == 3


def test_built_in_name_cannot_be_replaced(install_plugin):
    with pytest.raises(RelmineError, match='"max" is a built-in aggregator'):
        relmine.aggregators.register("max")
    install_plugin("relmine.aggregators", "max", "LogSumExp", AGGREGATOR_SOURCE)
    assert relmine.aggregators.get("max").__name__ == "MaxAggregator"


def test_broken_or_ambiguous_entry_point_is_named(install_plugin):
    install_plugin("relmine.aggregators", "broken", "Missing", "import no_such_module")
    with pytest.raises(RelmineError, match=r'"broken" .* cannot be loaded: .*no_such_module'):
        relmine.aggregators.get("broken")
    install_plugin("relmine.aggregators", "broken", "LogSumExp", AGGREGATOR_SOURCE)
    with pytest.raises(RelmineError, match='Several packages provide "broken"'):
        relmine.aggregators.get("broken")
