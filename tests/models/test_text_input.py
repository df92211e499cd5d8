"""Text as models read it: literal special tokens and Unicode normalisation."""

import unicodedata
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from tokenizers import normalizers

from relmine.data.bags import Bags
from relmine.evaluation.probes import mask_names
from relmine.lang.normalization import map_offsets
from relmine.models.directory import load_model
from relmine.models.lexical_features import extract_lexical_features

SAVED_MODEL = Path(__file__).parent.parent / "saved/run-2-model-2-votes-1-review-1/model"


@pytest.fixture
def model():
    return load_model(SAVED_MODEL)


def find_spans(text, head="Kalomi", tail="Nupera"):
    return [text.index(name) + size for name in (head, tail) for size in (0, len(name))]


def build_bags(text, *names):
    first = np.zeros(1, np.int64)
    labels, sentences = pa.array([[]], pa.list_(pa.string())), pa.table({"text": [text]})
    spans = np.array([find_spans(text, *names)])
    return Bags(first, first + 1, labels, sentences, first, first, spans)


def to_nfd(text):
    return unicodedata.normalize("NFD", text)


@pytest.mark.parametrize("literal", ["[SEP]", "[PAD]", "[MASK]", "[CLS]"])
def test_literal_special_token_is_ordinary_text(model, literal):
    text = f"Kalomi {literal} was born in Nupera."
    expected = model.tokenize(build_bags(text.replace(literal, literal.lower()))).ids
    assert model.tokenize(build_bags(text)).ids.tolist() == expected.tolist()
    assert model.build_tagger_input([text]).windows.ids.tolist() == expected.tolist()


def test_masked_names_become_mask_tokens(model):
    bags = build_bags("Kalomi was born in Nupera.")
    windows = model.tokenize(bags)
    expected, (a, b, c, d) = windows.ids, windows.spans[0]
    expected[a:b] = expected[c:d] = model.mask_token_id
    assert model.tokenize(mask_names(bags, model.mask_name)).ids.tolist() == expected.tolist()


def test_nfd_text_is_read_as_nfc(model):
    model.tokenizer.normalizer = normalizers.Lowercase()  # A cased encoder keeps accents too.
    model.tokenizer.model = type(model.tokenizer.model)(
        model.tokenizer.get_vocab() | {"##é": 20, "##\u0301": 21}, unk_token="[UNK]"
    )
    composed = ("Kalomé was born in Nuperé, 서울.", "Kalomé", "Nuperé")
    decomposed = [to_nfd(part) for part in composed]
    expected, actual = (model.tokenize(build_bags(*form)) for form in (composed, decomposed))
    assert actual.ids.tolist() == expected.ids.tolist()
    assert actual.spans.tolist() == expected.spans.tolist()
    assert extract_lexical_features(
        decomposed[0], find_spans(*decomposed)
    ) == extract_lexical_features(composed[0], find_spans(*composed))


def test_tagged_nfd_name_includes_its_last_accent(model):
    text = "Kalomí was born in Nuperá."
    names = [to_nfd(text)[start:end] for _, start, end, _ in model.tag_mentions([to_nfd(text)])]
    assert names == [to_nfd("Kalomí"), to_nfd("Nuperá")]


@pytest.mark.parametrize("word", ["서울", "Việt", "ガス", "கொடி", "\u0958a", "Гле\u0301б"])
def test_offsets_map_to_nfc_and_back(word):
    text, index = to_nfd(f"{word} {word}!"), np.zeros(1, np.int64)
    size, nfc_size = len(to_nfd(word)), len(unicodedata.normalize("NFC", word))
    offsets = np.array([[0, size, size + 1, 2 * size + 1]])
    mapped = map_offsets([text], index, offsets)
    assert mapped.tolist() == [[0, nfc_size, nfc_size + 1, 2 * nfc_size + 1]]
    assert map_offsets([text], index, mapped, inverse=True).tolist() == offsets.tolist()
