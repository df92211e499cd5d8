import numpy as np
import pyarrow as pa
import pytest
import torch
import transformers
from world import make_encoder

from relmine.data.bags import Bags
from relmine.data.relations import Relation
from relmine.data.settings.train import TrainSettings
from relmine.data.training_set import TrainingSet
from relmine.models import batches
from relmine.models.aggregators import AttentionAggregator
from relmine.models.directory import load_model, save_model
from relmine.models.encoder import load_encoder
from relmine.models.packing import enable_packing
from relmine.training.neural_training import create_trainer

RELATIONS = [Relation("born_in", "born in")]


def build_bags(groups, is_positive=False):
    """Each group is one bag's sentences, in which Kalomi is the head and Nupera the tail."""
    texts = [text for group in groups for text in group]
    starts = np.array([[text.index("Kalomi"), text.index("Nupera")] for text in texts])
    return Bags(
        head=np.zeros(len(groups), int),
        tail=np.ones(len(groups), int),
        labels=pa.array([["born_in"] * is_positive] * len(groups), pa.list_(pa.string())),
        sentences=pa.table({"text": texts}),
        bag=np.repeat(np.arange(len(groups)), [len(group) for group in groups]),
        sentence=np.arange(len(texts)),
        spans=np.stack([starts[:, 0], starts[:, 0] + 6, starts[:, 1], starts[:, 1] + 6], axis=1),
    )


def build_long_sentence(head, tail):
    words = ["then"] * 400
    words[head], words[tail] = "Kalomi", "Nupera"
    return " ".join(words)


def build_trainer(encoder, bags, **settings):
    settings = TrainSettings(encoder=encoder, device="cpu", **settings)
    return create_trainer(TrainingSet.from_bags(bags), RELATIONS, 1, settings)


def test_window_contains_both_mentions_or_the_pair_is_skipped(encoder):
    positions = [(300, 310), (5, 390), (0, 120), (399, 280), (0, 122)]
    bags = build_bags([[build_long_sentence(*pair)] for pair in positions], is_positive=True)
    model = build_trainer(encoder, bags).model
    windows = model.tokenize(bags)
    assert (windows.window >= 0).tolist() == [True, False, True, True, False]
    assert windows.lengths.tolist() == [128] * 3
    for window, (a, b, c, d) in zip(windows.window, windows.spans, strict=True):
        ids = windows.ids[windows.starts[window] :][:128].tolist()
        names = [model.tokenizer.decode(part) for part in (ids[a:b], ids[c:d])]
        assert window < 0 or (names, ids[0], ids[-1]) == (["kalomi", "nupera"], 2, 3)
    scores = model.score(bags)
    assert scores.skipped_count == 2
    assert scores.bags[1, 0] < 1e-9


@pytest.mark.parametrize(
    ("kind", "first_position"),
    [
        *[("bert", 0), ("roberta", 1), ("distilbert", 0), ("nomic_bert", 0)],
        ("layoutlm", 0),
        *[(kind, None) for kind in ("mpnet", "deberta-v2", "t5", "xlnet")],
    ],
)
def test_other_encoders_train_save_and_load(tmp_path, kind, first_position):
    path = str(make_encoder(tmp_path / "encoder", "bert" if kind == "xlnet" else kind))
    if kind == "xlnet":  # Its config rejects max_position_embeddings.
        config = transformers.XLNetConfig(vocab_size=200, d_model=32, n_layer=1, n_head=2)
        transformers.XLNetModel(config).save_pretrained(path)
    assert enable_packing(load_encoder(path).module) == first_position
    bags = build_bags(
        [["Kalomi was born in Nupera."], [build_long_sentence(3, 90)]], is_positive=True
    )
    trainer = build_trainer(path, bags)
    model = trainer.model
    before = model.score(bags).bags
    for _ in range(5):
        trainer.step(0.1)
    after = model.score(bags).bags
    assert (after > before).all()
    save_model(model, tmp_path, {})
    assert (load_model(tmp_path, device="cpu").score(bags).bags == after).all()


def test_attention_weights_are_separate_for_each_relation():
    logits = torch.tensor([[2.0, 0.0], [0.0, 2.0], [5.0, 5.0]])
    attention = torch.tensor([[-2.0, 50.0], [0.0, 0.0], [0.0, 0.0]])
    scores = torch.stack([logits, attention], dim=1)
    result = AttentionAggregator()(scores, torch.tensor([0, 2]), torch.tensor([2, 1]))
    assert torch.allclose(result, torch.tensor([[1.0, 0.0], [5.0, 5.0]]))


def test_attention_finds_one_positive_sentence_among_twenty_thousand(trained, monkeypatch):
    model = load_model(trained.run.model)
    noise, positive = ["Kalomi once visited Nupera."] * 20_000, ["Kalomi was born in Nupera."]
    last, noise_only = model.score(build_bags([noise + positive, noise[:100]])).bags[:, 0]
    monkeypatch.setattr(batches, "_CPU_BATCH_TOKENS", 300)
    (first,) = model.score(build_bags([positive + noise])).bags[:, 0]
    assert noise_only < model.thresholds[0] < last
    assert first == pytest.approx(last, abs=0.02)


def test_step_stays_within_batch_tokens(encoder):
    bags = build_bags([[build_long_sentence(3, 9)] * 50] * 40, is_positive=True)
    trainer = build_trainer(encoder, bags, batch_size=32, positive_ratio=0.5, batch_tokens=4096)
    trainer.step(0.1)
    assert 0.9 * 4096 < trainer.token_count <= 4096
