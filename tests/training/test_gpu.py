"""Training and scoring on a CUDA or MPS device. Run them with `pytest -m gpu`."""

import shutil

import numpy as np
import pytest
import torch

import relmine
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models import quantization
from relmine.models.directory import load_model, read_description
from relmine.models.int8 import Int8Network
from relmine.training.checkpoint import Checkpoint
from relmine.training.neural_training import create_trainer

pytestmark = pytest.mark.gpu

SCORE_TOLERANCE = 0.05  # of a probability; a GPU computes in bf16


@pytest.fixture(scope="module")
def device():
    return "cuda:0" if torch.cuda.is_available() else "mps"


@pytest.fixture(scope="module", params=["attention", "pcnn"])
def gpu_run(request, trained, encoder, device, tmp_path_factory):
    run = relmine.Run(shutil.copytree(trained.run.path, tmp_path_factory.mktemp("gpu") / "run"))
    relmine.train(run, model=request.param, encoder=encoder, device=device)
    return run


def test_training_learns_the_planted_cues(gpu_run, device):
    record = read_description(gpu_run.model)["training"]
    assert device.startswith(record["device"])
    assert record["hyperparameters"]["token_budget"] >= 45_000_000
    assert relmine.evaluate(gpu_run, device=device).auc > 0.85


def test_gpu_and_cpu_scores_agree(gpu_run, device):
    gpu_model, cpu_model = (load_model(gpu_run.model, device=name) for name in (device, "cpu"))
    assert gpu_model.uses_gpu
    assert not cpu_model.uses_gpu
    bags = gpu_run.bags("test")
    scores = gpu_model.score(bags).bags
    assert np.ptp(scores) > 0.5
    assert scores == pytest.approx(cpu_model.score(bags).bags, abs=SCORE_TOLERANCE)


def test_gpu_and_cpu_extract_the_same_facts(trained, names, device):
    text = f"{names[0]} was born in {names[1]}. Zezeze works in {names[2]}."
    gpu_facts, cpu_facts = (
        {
            (fact.head.name, fact.relation, fact.tail.name): fact.score
            for fact in relmine.extract(trained.run.model, documents=text, device=name)
        }
        for name in (device, "cpu")
    )
    assert (names[0], "born_in", names[1]) in gpu_facts
    assert gpu_facts == pytest.approx(cpu_facts, abs=SCORE_TOLERANCE)


def test_model_from_a_gpu_runs_in_int8_on_a_cpu(copied, encoder, device, monkeypatch):
    monkeypatch.setattr(quantization, "_MIN_PARAMETER_COUNT", 0)
    relmine.train(copied, encoder=encoder, device=device)
    gpu_model, cpu_model = (load_model(copied.model, device=name) for name in (device, "cpu"))
    assert isinstance(cpu_model.inference_network, Int8Network)
    bags = copied.bags("test")
    expected = gpu_model.score(bags).bags
    assert cpu_model.score(bags).bags == pytest.approx(expected, abs=2 * SCORE_TOLERANCE)


@pytest.mark.parametrize("window", [1, 0], ids=["sentences", "documents"])
def test_training_resumes_from_a_checkpoint(trained, encoder, device, tmp_path, window):
    bags, settings = trained.run.bags("train"), TrainSettings(encoder=encoder, device=device)
    first, resumed = (
        create_trainer(TrainingSet.from_bags(bags), trained.run.relations(), window, settings)
        for _ in range(2)
    )
    for _ in range(3):
        first.step(0.1)
    first.get_state().save(tmp_path / "checkpoint.safetensors")
    first.step(0.1)
    resumed.restore_state(Checkpoint.load(tmp_path / "checkpoint.safetensors"))
    resumed.step(0.1)
    assert resumed.statistics == first.statistics
    expected = first.model.score(bags).instance_outputs
    assert resumed.model.score(bags).instance_outputs == pytest.approx(expected, abs=0.05)
