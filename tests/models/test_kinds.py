"""The built-in model kinds and aggregators."""

import shutil

import numpy as np
import pytest
import spacy
import torch
from spacy.tokens import Doc
from world import make_encoder

import relmine
from relmine import RelmineError
from relmine.models import quantization
from relmine.models.directory import load_model
from relmine.models.int8 import Int8Network
from relmine.models.lexical_features import extract_path_features


@pytest.mark.parametrize(("name", "expected"), [("max", 4), ("mean", 1), ("every-sentence", 4)])
def test_aggregator_combines_instance_logits(name, expected):
    scores = torch.tensor([[[-2.0], [9.0]], [[4.0], [0.0]], [[-7.0], [0.0]]])
    logits = relmine.aggregators.get(name)()(scores, torch.tensor([0, 2]), torch.tensor([2, 1]))
    assert logits.flatten().tolist() == [expected, -7]


def test_each_model_learns_and_all_are_compared(trained, encoder, tmp_path, names):
    run = relmine.Run(shutil.copytree(trained.run, tmp_path / "run"))
    for options in (
        {"aggregator": "mean"},
        {"aggregator": "every-sentence"},
        {"model": "pcnn"},
        {"model": "mintz", "encoder": "no/such-download"},
    ):
        relmine.train(run, **{"encoder": encoder} | options)
        (fact,) = relmine.extract(run, documents=f"{names[0]} was born in {names[1]}.")
        assert (fact.relation, fact.status) == ("born_in", "known"), options
    models = relmine.evaluate(run).models
    kinds = ["mintz", "attention", "attention-every-sentence", "attention-mean", "pcnn"]
    assert sorted(name.removesuffix("-" + encoder.name) for name in models) == sorted(kinds)
    assert min(row.auc for row in models.values()) > 0.85
    other = f"pcnn-{encoder.name}"
    assert relmine.evaluate(run, model=other).auc == pytest.approx(models[other].auc)
    with pytest.raises(RelmineError, match=r'no model "best"\. It has: mintz'):
        relmine.evaluate(run, model="best")


def test_path_features_follow_the_dependency_tree():
    words, heads = ["Ada", "was", "born", "in", "York"], [2, 2, 2, 2, 3]
    deps = ["nsubj", "aux", "ROOT", "prep", "pobj"]
    doc = Doc(spacy.blank("en").vocab, words, heads=heads, deps=deps)
    assert "path ['nsubj↑', 'prep↓', 'pobj↓'] ['born', 'in']" in extract_path_features(
        doc, (0, 3, 16, 20)
    )


def test_int8_agrees_with_torch_for_any_batch(trained, tmp_path, monkeypatch, capfd):
    monkeypatch.setattr(quantization, "_MIN_PARAMETER_COUNT", 0)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    run = relmine.Run(shutil.copytree(trained.run, tmp_path / "run"))
    encoder = make_encoder(tmp_path / "encoder")
    capfd.readouterr()
    relmine.train(run, encoder=encoder)
    assert capfd.readouterr() == ("", "")
    int8_model, bags = load_model(run.model), run.bags("test")
    assert isinstance(int8_model.inference_network, Int8Network)
    scores = int8_model.score(bags).bags
    assert scores == pytest.approx(load_model(run.model, int8=False).score(bags).bags, abs=0.05)
    assert int8_model.score(bags.select_bags(np.array([3]))).bags[0] == pytest.approx(
        scores[3], rel=0.01
    )
    graph = (run.model / "encoder.onnx").read_bytes()
    assert b"site-packages" not in graph
    (run.model / "encoder.onnx").write_bytes(graph[:-999] + bytes(99) + graph[-900:])
    with pytest.raises(RelmineError, match=r"encoder\.onnx does not match its checksum"):
        load_model(run.model)
