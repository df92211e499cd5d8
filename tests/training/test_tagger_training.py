import random
import re

import torch

import relmine
from relmine.data.mention_types import TaggedSpan
from relmine.data.progress import SILENT
from relmine.training import tagger_training
from relmine.weak_supervision.mention_augmentation import augment_sentences
from relmine.weak_supervision.mention_labels import TaggerExamples


def generate_sentences(count, seed):
    """Each has a person and a location, whose types only their positions show."""
    rng, texts, spans = random.Random(seed), [], []
    for index in range(count):
        person, town = ("".join(rng.choices(["ka", "lo", "ze"], k=4)).title() for _ in range(2))
        texts.append(f"{person} works in {town}.")
        spans += [TaggedSpan(index, 0, 8, "person"), TaggedSpan(index, 18, 26, "location")]
    return texts, spans


def test_domain_tagger_recovers_types_from_half_of_the_names(encoder, monkeypatch):
    monkeypatch.setattr(tagger_training, "_MIN_STEPS", 60)
    texts, spans = generate_sentences(60, seed=0)
    settings, random_state = (
        relmine.Settings(train={"encoder": str(encoder)}),
        torch.get_rng_state(),
    )
    matches = random.Random(0).sample(spans, len(spans) // 2)
    tag_texts = tagger_training.train_domain_tagger(texts, matches, settings, SILENT)
    new_texts, expected_spans = generate_sentences(10, seed=1)
    assert tag_texts(new_texts) == expected_spans
    assert torch.equal(torch.get_rng_state(), random_state)


def test_augmentation_replaces_names_and_keeps_their_types():
    texts, spans = generate_sentences(20, seed=0)
    new_texts, new_spans = augment_sentences(texts, spans, 2000, seed=0)
    assert (new_texts, new_spans) == augment_sentences(texts, spans, 2000, seed=0)
    assert 1800 < sum(map(len, new_texts)) < 2100
    names = {new_texts[index][start:end] for index, start, end, _ in new_spans}
    assert all(name.isalpha() and name.istitle() for name in names)
    assert names - {texts[index][start:end] for index, start, end, _ in spans}
    assert all((span.type == "person") == (span.start == 0) for span in new_spans)


def test_augmentation_of_a_very_long_sentence_yields_short_crops():
    """With a search of the whole sentence for each crop, this input takes hours."""
    text = "Kalo Zeka of " * 10_000
    spans = [TaggedSpan(0, start, start + 9, "person") for start in range(0, len(text), 13)]
    new_texts, new_spans = augment_sentences([text], spans, 20_000, seed=0)
    assert max(map(len, new_texts)) < 200
    assert all(new_texts[index][start:end].istitle() for index, start, end, _ in new_spans)
    assert len(new_spans) == sum(len(re.findall(r"[A-Z]\w+ [A-Z]", crop)) for crop in new_texts)


def test_sample_keeps_spans_with_their_sentences_and_complete_sentences_first():
    complete = TaggerExamples(*generate_sentences(20, seed=0), complete_count=20)
    partial = TaggerExamples(["in Telk"] * 20, [TaggedSpan(index, 3, 7) for index in range(20)])
    sample = (complete + partial).sample_sentences(300, seed=0)
    assert 300 <= sum(map(len, sample.texts)) < 330
    assert sample.complete_count == sample.texts.index("in Telk")
    assert all(sample.texts[index][start:end].istitle() for index, start, end, _ in sample.spans)
    assert all((span.type is None) == (span[0] >= sample.complete_count) for span in sample.spans)
