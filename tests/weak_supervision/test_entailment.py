"""The log-odds of an entailment model, in torch and in int8."""

import shutil

import numpy as np
import pytest
import torch
import transformers

from relmine.models import quantization
from relmine.weak_supervision.teachers import loading
from relmine.weak_supervision.teachers.base import Question
from relmine.weak_supervision.teachers.local import LocalTeacher

# The longest has more tokens than the model has position buckets.
QUESTIONS = [
    Question(f"Kalomi was {'then ' * count}born in Nupera.", "ka works in lo", (0, 6, 7, 10))
    for count in (5, 0, 60, 2, 20)
]


@pytest.fixture(scope="module")
def deberta(encoder, tmp_path_factory):
    """A directory with a random DeBERTa v3, and its log-odds as transformers computes them."""
    directory = shutil.copytree(encoder, tmp_path_factory.mktemp("deberta") / "model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    config = transformers.DebertaV2Config(
        vocab_size=len(tokenizer),
        hidden_size=32,
        intermediate_size=32,
        pooler_hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        type_vocab_size=2,
        initializer_range=0.2,
        relative_attention=True,
        share_att_key=True,
        norm_rel_ebd="layer_norm",
        pos_att_type=["p2c", "c2p"],
        position_buckets=16,
        max_relative_positions=40,
        id2label={0: "contradiction", 1: "entailment", 2: "neutral"},
    )
    torch.manual_seed(0)
    model = transformers.DebertaV2ForSequenceClassification(config).eval()
    model.save_pretrained(directory)
    inputs = tokenizer([question[:2] for question in QUESTIONS], padding=True, return_tensors="pt")
    return str(directory), model(**inputs).logits.softmax(1)[:, 1].logit().detach().numpy()


@pytest.fixture(autouse=True)
def use_fp32(monkeypatch):
    monkeypatch.setattr(loading, "select_dtype", lambda device: torch.float32)


def compute_log_odds(directory, question_count):
    teacher, result = LocalTeacher(directory, "cpu"), np.full(len(QUESTIONS), np.nan)
    teacher.prepare(question_count)
    for indices, log_odds in teacher.iterate_answers(QUESTIONS):
        result[indices] = log_odds
    return result


def test_log_odds_equal_those_of_transformers(deberta):
    directory, expected = deberta
    assert np.ptp(expected) > 0.3
    np.testing.assert_allclose(compute_log_odds(directory, 100), expected, atol=1e-4)


def test_many_questions_use_int8(deberta):
    directory, expected = deberta
    assert 1e-4 < np.abs(compute_log_odds(directory, 10**7) - expected).max() < 0.1


def test_model_that_does_not_export_runs_in_torch(deberta, monkeypatch):
    def fail_export(*arguments):
        raise RuntimeError("unsupported operator")

    directory, expected = deberta
    monkeypatch.setattr(quantization, "_export_program", fail_export)
    np.testing.assert_allclose(compute_log_odds(directory, 10**7), expected, atol=1e-4)


def test_model_is_loaded_once_until_it_is_closed(deberta, progress, monkeypatch):
    tasks = []
    monkeypatch.setattr(progress, "advance", lambda task, done: tasks.append(task))
    teacher = LocalTeacher(deberta[0], "cpu", progress)
    for expected_count in 1, 2:
        for question in QUESTIONS[:2]:
            list(teacher.iterate_answers([question]))
        assert tasks == ["Loading the teacher"] * expected_count
        teacher.close()
