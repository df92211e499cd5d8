"""The `[train]` settings: their derived defaults, their effect, and their record."""

import hashlib
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
import torch

import relmine
from relmine import RelmineError
from relmine.data.bags import DOCUMENT_WINDOW, Bags
from relmine.data.progress import SILENT
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import SparseLabels, TrainingSet
from relmine.models.directory import read_description
from relmine.models.encoder import load_encoder
from relmine.training.defaults import derive_settings
from relmine.training.loop import run_training_loop
from relmine.training.model_reuse import inherit_settings
from relmine.training.neural_training import create_trainer


@pytest.fixture(scope="module")
def derive_defaults(encoder):
    loaded_encoder = load_encoder(str(encoder))

    def derive(positive_count, device_type="cpu", window=1, **values):
        labels = pa.array([["r"], []] * positive_count)
        keys, no_rows = np.arange(len(labels)), np.empty(0, np.int64)
        bags = Bags(keys, keys, labels, pa.table({}), no_rows, no_rows, no_rows)
        settings = TrainSettings(**values)
        model_class = relmine.model_kinds.get(settings.model)
        inputs = (loaded_encoder, TrainingSet.from_bags(bags), window, device_type)
        return derive_settings(settings, model_class, *inputs)

    return derive


@pytest.fixture(scope="module")
def build_trainer(trained, encoder):
    training_set = TrainingSet.from_bags(trained.run.bags("train"))
    one_vote = SparseLabels(np.arange(400), np.zeros(400, np.int64), np.ones(400, np.float32))
    training_set = replace(training_set, instance_labels=one_vote)

    def build(**values):
        torch.manual_seed(0)
        settings = TrainSettings(encoder=encoder, device="cpu", **values)
        return create_trainer(training_set, trained.run.relations(), 1, settings)

    return build


@pytest.mark.parametrize(
    ("positive_count", "arguments", "expected"),
    [
        (5000, {}, (32, 4096, 6, 4_500_000)),
        (100, {}, (16, 4096, 4, 4_500_000)),
        (5000, {"window": DOCUMENT_WINDOW}, (5, 1800, 2, 4_500_000)),
        (5000, {"model": "pcnn"}, (32, 4096, 12, 13_500_000)),
        (5000, {"device_type": "cuda"}, (32, 4096, 6, 45_000_000)),
        (30_000, {"device_type": "cuda"}, (128, 16384, 6, 45_000_000)),
        (30_000, {"device_type": "mps", "batch_size": 64, "epochs": 9}, (64, 8192, 9, None)),
    ],
)
def test_defaults_follow_the_data_and_device(derive_defaults, positive_count, arguments, expected):
    derived = derive_defaults(positive_count, **arguments)
    assert (
        derived.batch_size,
        derived.batch_tokens,
        derived.epochs,
        derived.token_budget,
    ) == expected


def test_explicit_zero_is_not_replaced_by_a_default(derive_defaults):
    settings = derive_defaults(100, dropout=0, other_pair_weight=0, name_mask_probability=0)
    assert settings.dropout == settings.other_pair_weight == settings.name_mask_probability == 0


def test_training_length_follows_steps_epochs_and_token_budget(build_trainer):
    assert build_trainer(steps=7, epochs=50).plan_steps() == 7
    trainer = build_trainer(epochs=2, batch_size=8, positive_ratio=0.5)
    assert trainer.plan_steps() == 2 * len(trainer.sampler.positives) // 4
    assert build_trainer(min_steps=10**6).plan_steps() == 10**6
    trainer = build_trainer(token_budget=6000)
    run_training_loop(trainer, None, SILENT)
    assert trainer.token_count == pytest.approx(6000, rel=0.2)


def test_each_optimization_setting_changes_the_weights(build_trainer):
    def hash_weights(**values):
        run_training_loop(trainer := build_trainer(steps=3, **values), None, SILENT)
        weights = torch.nn.utils.parameters_to_vector(trainer.model.network.parameters())
        return hashlib.sha256(weights.detach().float().numpy().tobytes()).hexdigest()

    expected = hash_weights()
    assert hash_weights() == expected
    changes = {"learning_rate": 0.01, "head_learning_rate": 0.01, "warmup_ratio": 0.5}
    changes |= {"weight_decay": 5, "max_grad_norm": 1e-6, "dropout": 0.5, "batch_size": 1}
    changes |= {"positive_ratio": 1, "batch_tokens": 1, "sentences_per_bag": 1}
    changes |= {"name_mask_probability": 1, "sentence_label_weight": 0, "other_pair_weight": 0}
    for name, value in changes.items():
        assert hash_weights(**{name: value}) != expected, name


def test_divergence_is_an_error(build_trainer):
    with pytest.raises(RelmineError, match=r"diverged.*learning_rate, which is 1e\+30"):
        run_training_loop(build_trainer(steps=20, learning_rate=1e30), None, SILENT)


@pytest.mark.parametrize("error_class", [torch.OutOfMemoryError, RuntimeError])
def test_out_of_memory_error_names_the_remedy(build_trainer, monkeypatch, error_class):
    def raise_error(batch):
        raise error_class("backend out of memory")

    trainer = build_trainer()
    monkeypatch.setattr(trainer.model.network, "forward", raise_error)
    with pytest.raises(RelmineError, match="lower batch_tokens"):
        trainer.step(0.1)


def test_settings_are_saved_and_inherited(copied, encoder, progress):
    values = {"learning_rate": 1e-3, "steps": 2, "tagger_epochs": 1}
    relmine.train(copied, encoder=encoder, model="pcnn", device="cpu", progress=progress, **values)
    assert "--model pcnn does not use tagger_epochs." in progress.notes
    record = read_description(copied.model)["training"]
    assert record["overrides"] == {"learning_rate": 1e-3, "steps": 2}
    assert record["hyperparameters"].items() >= {"dropout": 0.5, "learning_rate": 1e-3}.items()
    settings, _ = inherit_settings(copied, TrainSettings(epochs=1))
    assert (settings.model, settings.learning_rate) == ("pcnn", 1e-3)
    assert (settings.epochs, settings.steps) == (1, None)
