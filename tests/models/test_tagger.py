import re

import numpy as np
import pytest
from world import CUES

from relmine import Document
from relmine.data.mention_types import TaggedSpan
from relmine.lang.language import get_language
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.scanner import NilTagger, Scanner
from relmine.models.directory import load_model
from relmine.training.tagger_labels import build_word_labels
from relmine.weak_supervision.mention_labels import TaggerExamples


@pytest.fixture(scope="module")
def model(trained):
    return load_model(trained.run.model)


def build_labels(model, examples):
    tagger_input = model.build_tagger_input(examples.texts)
    return build_word_labels(tagger_input, examples, get_language("en"), set())


@pytest.mark.parametrize(("complete_count", "unmatched_label"), [(0, "OBI"), (1, "O")])
def test_unmatched_name_is_negative_only_in_a_complete_sentence(
    model, complete_count, unmatched_label
):
    text = "The Ada Voss met Bank of Telk in March, President Ito said."
    spans = [TaggedSpan(0, 4, 12), TaggedSpan(0, 50, 53)]
    labels = build_labels(model, TaggerExamples([text], spans, complete_count))
    allowed_labels = ["".join(np.array([*"OBI"])[row]) for row in labels.is_allowed]
    assert allowed_labels == ["O", "B", "I", "O", *[unmatched_label] * 4, *"OOOBOO"]
    assert labels.names_have_capitals


@pytest.mark.parametrize(("complete_count", "expected_types"), [(0, [1, 1]), (1, [1, -1])])
def test_untyped_name_is_a_class_unless_the_recognizer_has_not_read_it(
    model, complete_count, expected_types
):
    spans = [TaggedSpan(0, 0, 3, "person"), TaggedSpan(0, 4, 7, "person")]
    spans += [TaggedSpan(0, 8, 12), TaggedSpan(1, 0, 4)]
    examples = TaggerExamples(["Ada Ben Telk", "Telk"], spans, complete_count)
    labels = build_labels(model, examples)
    person_index, untyped_index = map(labels.type_names.index, ("person", None))
    assert labels.types.tolist() == [
        *[person_index] * 2,
        *(untyped_index if index > 0 else index for index in expected_types),
    ]


def test_word_keeps_combining_marks_that_nfc_cannot_compose(model):
    tagger_input = model.build_tagger_input(["Ka\u0323\u0300lo\u0323\u0301 works"])
    words = [tagger_input.text[start:end] for start, end in tagger_input.find_words()[1].tolist()]
    assert words == ["K\u1ea1\u0300l\u1ecd\u0301", "works"]


def test_offsets_are_correct_in_empty_long_and_astral_text(model):
    texts = [
        "",
        "😀 Zezezeze works in Kakakaka.",
        "and then " * 150 + CUES["born_in"].format(*"AB"),
    ]
    mentions = [
        (index, texts[index][start:end]) for index, start, end, _ in model.tag_mentions(texts)
    ]
    assert mentions == [(1, "Zezezeze"), (1, "Kakakaka"), (2, "A"), (2, "B")]


def test_nil_mentions_corefer_and_sentences_without_a_pair_are_skipped(trained):
    tagged_texts = []

    def tag_texts(texts):
        tagged_texts.extend(texts)
        names = "Benjamin Taro Ito|Ito|Telk|Norva"
        return [
            TaggedSpan(i, *m.span()) for i, t in enumerate(texts) for m in re.finditer(names, t)
        ]

    text = "Benjamin Taro Ito is a poet. He left Telk. Then Norva fell. Telk hired Ito."
    scanner = Scanner(Gazetteer.load(trained.run.tables))
    shard = scanner([Document("d", text, title="Ben Ito (poet)")], NilTagger(tag_texts, True))
    entities = shard.mentions["outside"].to_pylist()
    assert entities == ["Benjamin Taro Ito", "Telk", "Telk", "Benjamin Taro Ito"]
    tagged_texts.clear()
    scanner([Document("d", "It rains in Norva. Telk hired Ito.")], NilTagger(tag_texts, True))
    assert tagged_texts == ["Telk hired Ito."]
    text = "Benjamin Taro Ito founded Ito. Ito hired Telk."
    entities = (
        scanner([Document("d", text)], NilTagger(tag_texts, True)).mentions["outside"].to_pylist()
    )
    assert entities == ["Benjamin Taro Ito", "Ito", "Ito", "Telk"]
