import string

import pytest
import torch
import transformers

from relmine import RelmineError
from relmine.models import quantization, recognizer
from relmine.models.recognizer import load_recognizer
from relmine.models.recognizer_input import rewrite_text

BIO_LABELS = {"Ada": "B-PER", "Voss": "I-PER", "Los": "B-GPE", "Angeles": "I-GPE", "U": "B-LOC"}
BIO_LABELS |= {"S": "B-LOC", "Lomé": "B-LOC", "gout": "B-Disease", "May": "B-DATE", "##s": "B-ORG"}


def save_recognizer(directory, labels_by_token):
    """Save a model without layers, whose label for a token is in `labels_by_token`, or else O."""
    labels = ["O", *sorted(set(labels_by_token.values()))]
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "in", *labels_by_token]
    tokens += [*string.ascii_lowercase, *string.digits, *string.punctuation]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(directory)
    config = transformers.BertConfig(
        vocab_size=len(tokens),
        hidden_size=len(labels),
        num_hidden_layers=0,
        num_attention_heads=1,
        max_position_embeddings=32,
        id2label=dict(enumerate(labels)),
    )
    model, identity = transformers.BertForTokenClassification(config), torch.eye(len(labels))
    token_labels = [labels.index(labels_by_token.get(token, "O")) for token in tokens]
    model.bert.embeddings.word_embeddings.weight.data = identity[token_labels]
    model.classifier.weight.data = 10 * identity
    model.save_pretrained(directory)
    return str(directory)


def find_names(tag_texts, texts):
    return [(texts[index][start:end], kind) for index, start, end, kind in tag_texts(texts)]


@pytest.fixture(scope="module")
def tag_texts(tmp_path_factory):
    return load_recognizer(save_recognizer(tmp_path_factory.mktemp("ner"), BIO_LABELS), "cpu")


@pytest.mark.parametrize(
    ("texts", "expected_names"),
    [
        ([], []),
        (["", " "], []),
        (["Ada Voss had gout in May"], [("Ada Voss", "person"), ("gout", "Disease")]),
        (["Ada Vosss"], [("Ada Vosss", "person")]),
        (["Ada", "Voss"], [("Ada", "person"), ("Voss", "person")]),
        (["😀 Lome\u0301 [SEP] Ada"], [("Lome\u0301", "location"), ("Ada", "person")]),
        (["ADA VOSS IN LOS ANGELES"], [("ADA VOSS", "person"), ("LOS ANGELES", "location")]),
        (["in " * 89 + "Ada Voss"], [("Ada Voss", "person")]),
    ],
)
def test_words_are_decoded_to_typed_spans(tag_texts, texts, expected_names):
    assert find_names(tag_texts, texts) == expected_names


@pytest.mark.parametrize("labels", ["PER PER LOC", "I-PER I-PER I-LOC", "B-PERSON E-PERSON S-FAC"])
def test_label_schemes_give_the_same_spans(tmp_path, labels):
    labels_by_token = dict(zip(["Ada", "Voss", "Telk"], labels.split(), strict=True))
    tag_texts = load_recognizer(save_recognizer(tmp_path, labels_by_token), "cpu")
    expected_names = [("Ada Voss", "person"), ("Telk", "location")]
    assert find_names(tag_texts, ["in Ada Voss Telk"]) == expected_names


def test_abbreviation_is_one_name_if_each_part_has_the_label_begin(tmp_path):
    name = save_recognizer(tmp_path, dict.fromkeys(["U", "S", ".", "Telk"], "B-LOC"))
    names = find_names(load_recognizer(name, "cpu"), ["in U.S. in Telk."])
    assert names == [("U.S.", "location"), ("Telk", "location")]


def test_model_that_does_not_export_runs_in_torch(tmp_path, monkeypatch):
    export_calls = []

    def fail_export(*arguments):
        export_calls.append(arguments)
        raise RuntimeError("unsupported operator")

    monkeypatch.setattr(quantization, "_export_program", fail_export)
    monkeypatch.setattr(recognizer, "select_dtype", lambda device: torch.float32)
    monkeypatch.setattr(recognizer, "_MIN_INT8_TOKENS", 3)
    tag_texts = load_recognizer(save_recognizer(tmp_path, BIO_LABELS), "cpu")
    for text, expected_call_count in [("Ada", 0), ("in in in Ada", 1), ("in in in Ada", 1)]:
        assert find_names(tag_texts, [text]) == [("Ada", "person")]
        assert len(export_calls) == expected_call_count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SEÁN O'BRIEN'S son", "Seán O'Brien's son"),
        ("BORN IN LOS ANGELES", "Born in Los Angeles"),
        ("the IBM CEO", "the IBM CEO"),
        ("New York-based, Telk-born", "New York based, Telk born"),
        ("Ban Ki-moon of Stoke-upon-Trent", "Ban Ki-moon of Stoke-upon-Trent"),
    ],
)
def test_input_is_recased_and_compounds_are_split(tag_texts, text, expected):
    assert rewrite_text(text, tag_texts._tokenizer) == expected


def test_compound_after_a_very_long_word_is_split(tag_texts):
    """With a pattern that backtracks inside a word, this input takes minutes."""
    word = "acgt" * 50_000
    assert rewrite_text(f"{word} of Telk-born", tag_texts._tokenizer) == f"{word} of Telk born"


def test_unusable_models_are_rejected(tmp_path, encoder):
    with pytest.raises(RelmineError, match="BertModel does not classify tokens"):
        load_recognizer(str(encoder))
    with pytest.raises(RelmineError, match="has no entity type"):
        load_recognizer(save_recognizer(tmp_path / "unnamed", {"Ada": "LABEL_1"}))
    name = save_recognizer(tmp_path / "pickled", BIO_LABELS)
    (tmp_path / "pickled/model.safetensors").rename(tmp_path / "pickled/pytorch_model.bin")
    with pytest.raises(RelmineError, match=r"could not be loaded.*model\.safetensors"):
        load_recognizer(name)
