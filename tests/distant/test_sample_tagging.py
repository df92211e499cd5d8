"""`align` with a fake recogniser: NIL candidates, types, the budget, the cache and the defaults."""

import importlib
import re
from types import SimpleNamespace

import pytest
from world import get_rows_with_ids, make_world, write_facts, write_texts

import relmine
from relmine import RelmineError
from relmine.data.mention_types import TaggedSpan
from relmine.data.settings.align import DEFAULT_RECOGNIZER
from relmine.distant import sample_tagging
from relmine.distant.blocks import BLOCK_LENGTH
from relmine.storage.run_directory import RUN_TABLE_LAYOUTS

ALIGN_MODULE = importlib.import_module("relmine.api.align")
FACTS, _SENTENCES = make_world(people=30, noise_pairs=20)
PEOPLE, TOWNS = (sorted({fact[index] for fact in FACTS}) for index in (0, 2))
SENTENCES = [text for text in _SENTENCES if text[-7:-1] in TOWNS]
NIL_SENTENCES = [f"Quorra Vantz wrote about {town}." for town in TOWNS]
TYPES = dict.fromkeys([*PEOPLE, "Quorra Vantz"], "person") | dict.fromkeys(TOWNS, "location")


def find_spans(texts, types):
    pattern = re.compile(rf"\b(?:{'|'.join(types)})\b")
    return [
        TaggedSpan(index, *match.span(), types[match[0]])
        for index, text in enumerate(texts)
        for match in pattern.finditer(text)
    ]


@pytest.fixture
def recognizer(monkeypatch):
    """Records the names that are loaded and the texts that are tagged."""
    record = SimpleNamespace(loaded_names=[], texts=[], error=None, max_text_count=10**9)
    record.call_count = 0

    def tag_texts(texts):
        if len(record.texts) >= record.max_text_count:
            raise KeyboardInterrupt
        record.texts += texts
        record.call_count += 1
        return find_spans(texts, TYPES)

    def load_recognizer(name, device, progress):
        record.loaded_names.append(name)
        if record.error:
            raise RelmineError(record.error)
        return tag_texts

    monkeypatch.delenv("RELMINE_NER")
    monkeypatch.setattr(ALIGN_MODULE, "load_recognizer", load_recognizer)
    return record


def get_entity_types(run):
    return {row["id"]: row["type"] for row in run.table("entities").to_pylist()}


def test_nil_names_are_typed_candidates_outside_dev_test_and_the_model(align, recognizer):
    texts = [*SENTENCES, *NIL_SENTENCES, NIL_SENTENCES[0]]
    run = align(FACTS, texts)
    assert recognizer.loaded_names == [run.manifest["settings"]["ner"]] == [DEFAULT_RECOGNIZER]
    assert get_entity_types(run) == TYPES
    entities = run.table("entities").to_pylist()
    assert [row["nil"] for row in entities] == [False] * run.funnel["entities"] + [True]
    bags = get_rows_with_ids(run, "bags")
    nil_bags = [bag for bag in bags if "Quorra Vantz" in (bag["head"], bag["tail"])]
    assert len(nil_bags) == run.funnel["bags_outside_the_kb"] == 2 * len(TOWNS)
    assert {(bag["split"], *bag["labels"]) for bag in nil_bags} == {("train",), ("calibration",)}
    assert len(run.bags("calibration")) == run.funnel["calibration_bags"]
    assert sorted(run.table("sentences")["text"].to_pylist()) == sorted(set(texts))
    tagged = {row["text"]: row["mentions"] for row in run.table("tagged_sentences").to_pylist()}
    assert sorted(tagged) == sorted(recognizer.texts) == sorted(set(texts))
    assert tagged[NIL_SENTENCES[0]] == [
        {"start": 0, "stop": 12, "type": "person"},
        {"start": 25, "stop": 31, "type": "location"},
    ]
    assert "Quorra Vantz" not in {name.name for name in relmine.inspect(run).busiest_names}
    relmine.train(run, model="mintz")
    model_files = [path for path in run.model.rglob("*") if path.is_file()]
    assert not [path for path in model_files if b"vantz" in path.read_bytes().lower()]


def test_sample_is_bounded_favors_rare_relations_and_ignores_test_facts(recognizer, tmp_path):
    rare_facts = [(person, "left", f"Oslo{index}") for index, person in enumerate(PEOPLE[:3])]
    rare_sentences = [f"{head} left {tail}." for head, _, tail in rare_facts]
    padding = "Nothing happened there. " * (BLOCK_LENGTH // 24 + 1)
    texts = [f"Quorra Vantz visited {TOWNS[0]}. {padding}{s}" for s in SENTENCES + rare_sentences]
    inputs = {
        "kb": write_facts(tmp_path / "kb.csv", FACTS + rare_facts),
        "text": write_texts(tmp_path / "text.jsonl", texts),
        "relations": "born_in,works_in,left",
        "ner_budget": 2 * BLOCK_LENGTH,
    }
    swapped = [(head, "left", tail) for head, _, tail in FACTS[:4]]
    first, second = (
        relmine.align(heldout=write_facts(tmp_path / f"{n}.csv", facts), out=tmp_path / n, **inputs)
        for n, facts in (("first", FACTS[:4]), ("second", swapped))
    )
    assert BLOCK_LENGTH < first.funnel["sampled_characters"] <= 2 * BLOCK_LENGTH
    tagged_texts = set(first.table("tagged_sentences")["text"].to_pylist())
    training_facts = [f for f in get_rows_with_ids(first, "facts") if f["split"] == "train"]
    expected = {f"{f['head']} left {f['tail']}." for f in training_facts if f["relation"] == "left"}
    assert expected
    assert expected <= tagged_texts
    assert len(tagged_texts) < len(set(SENTENCES))
    stored_texts = first.table("sentences")["text"].to_pylist()
    assert sorted(stored_texts) == sorted({*SENTENCES, *rare_sentences, texts[0].split(" Not")[0]})
    assert first.table("facts") != second.table("facts")
    for name in RUN_TABLE_LAYOUTS.keys() - {"facts", "bags"}:
        assert first.table(name) == second.table(name), name
    is_not_test = [("split", "!=", "test")]
    assert first.table("bags", is_not_test) == second.table("bags", is_not_test)


def test_interrupted_tagging_resumes_and_a_rerun_loads_nothing(align, recognizer, monkeypatch):
    monkeypatch.setattr(sample_tagging, "_SHARD_LENGTH", 2000)
    recognizer.max_text_count = 50
    with pytest.raises(KeyboardInterrupt):
        align(FACTS, SENTENCES)
    recognizer.max_text_count = 10**9
    fingerprint = align(FACTS, SENTENCES).fingerprint
    assert sorted(recognizer.texts) == sorted(set(SENTENCES))
    recognizer.error = "The cache should have every span."
    assert align(FACTS, SENTENCES).fingerprint == fingerprint


def test_shard_length_excludes_the_untagged_context(align, recognizer):
    """A small call does not run in int8, and most of a long document's excerpt is context."""
    text = " ".join(f"{SENTENCES[row % len(SENTENCES)][:-1]} on day {row}." for row in range(6000))
    run = align(FACTS, [text], ner_budget=15 * BLOCK_LENGTH)
    assert run.funnel["sampled_characters"] > 13 * BLOCK_LENGTH
    assert recognizer.call_count == 1


def test_unavailable_recognizer_is_an_error_only_if_it_is_named(align, recognizer, progress):
    recognizer.error = "The recogniser could not be loaded."
    run = align(FACTS, SENTENCES + NIL_SENTENCES, progress=progress)
    assert any("could not be loaded.\nContinuing without it" in note for note in progress.notes)
    assert run.fingerprint == align(FACTS, SENTENCES + NIL_SENTENCES, ner="none").fingerprint
    assert len(run.table("tagged_sentences")) == 0
    with pytest.raises(RelmineError, match="could not be loaded"):
        align(FACTS, SENTENCES, ner=DEFAULT_RECOGNIZER)


@pytest.mark.parametrize(
    ("values", "variable", "expected"),
    [
        ({"align": {"lang": "en-GB"}}, "", DEFAULT_RECOGNIZER),
        ({"align": {"lang": "de"}}, "", None),
        ({"train": {"model": "mintz"}}, "", "disabled"),
        ({"train": {"model": "mintz"}, "align": {"ner": "a/b"}}, "none", "a/b"),
        ({}, "c/d", "c/d"),
        ({"align": {"ner": "none"}}, "c/d", "disabled"),
    ],
)
def test_default_recognizer(values, variable, expected, monkeypatch, progress):
    monkeypatch.setenv("RELMINE_NER", variable)
    taggers = ALIGN_MODULE.select_taggers(relmine.Settings(**values), progress)
    assert (taggers.recognizer if taggers else "disabled") == expected


def test_provided_mentions_need_no_recognizer(recognizer, write, tmp_path):
    lines = ["1|t|Ada saw Oslo and Rome.", "1|a|", "1\t0\t3\tAda\tPerson\tAda"]
    lines += ["1\t8\t12\tOslo\tCity\tOslo", "1\t17\t21\tRome\tCity\tRome"]
    kb, text = write("kb.csv", "Ada,saw,Oslo\n"), write("text.pubtator", "\n".join(lines))
    run = relmine.align(kb=kb, text=text, out=tmp_path / "run")
    assert (recognizer.loaded_names, run.funnel["mentions_outside_the_kb"]) == ([], 1)
    assert get_entity_types(run) == {"Ada": None, "Oslo": None}


def test_terms_take_their_kb_type_and_train_a_domain_tagger(align, recognizer, monkeypatch):
    drugs, diseases = ([f"{name.lower()}{end}" for name in TOWNS] for end in ("mab", "itis"))
    facts = [(drug, "treats", disease) for drug, disease in zip(drugs, diseases, strict=True)]
    texts = [f"We found that {drug} treats {disease}." for drug, _, disease in facts]
    texts += [
        f"Quorra Vantz gave xylomab and Q7 for {diseases[0]}.",
        *(f"We saw {t}." for t in TOWNS[:3]),
    ]
    texts += [f"{TOWNS[0]} is near {TOWNS[1]} and {TOWNS[2]}."]
    kb_types = {"Drug": drugs, "Disease": diseases, "Town": [*TOWNS[:3], "Ultima"]}
    facts += [(name, "rdf:type", kb_type) for kb_type, names in kb_types.items() for name in names]
    facts += [(town, "near", "Ultima") for town in TOWNS[:3]]
    facts += [("Q7", "near", "Ultima"), ("Q7", "label", "Another Name")]
    training_types = set()

    def train_domain_tagger(texts, spans, settings, progress):
        training_types.update((texts[row][start:end], name) for row, start, end, name in spans)
        return lambda texts: find_spans(texts, {"xylomab": "Drug", "Q7": "Drug"})

    monkeypatch.setattr(ALIGN_MODULE, "train_domain_tagger", train_domain_tagger)
    run = align(facts, texts)
    assert {(drugs[0], "Drug"), (diseases[0], "Disease")} <= training_types
    expected = {drugs[0]: "Drug", "xylomab": "Drug", "Quorra Vantz": "person", "Ultima": "location"}
    assert expected.items() <= get_entity_types(run).items()
    assert run.table("entities", [("id", "=", "Q7")])["nil"].to_pylist() == [False, True]
    all_types = {"Drug", "Disease", "person", "location"}
    assert set(run.table("mentions")["type"].to_pylist()) == all_types
    tagged = run.table("tagged_sentences")["mentions"].to_pylist()
    assert {name["type"] for names in tagged for name in names} == all_types
