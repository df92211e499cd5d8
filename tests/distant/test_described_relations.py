"""Relations by description: without a KB, beside one, and from a few facts."""

import importlib
import re

import pytest
from world import make_world, write_facts, write_texts

import relmine
from relmine import Document, Mention, RelmineError
from relmine.data.mention_types import TaggedSpan
from relmine.distant.blocks import select_blocks
from relmine.distant.relation_selection import RelationSelector
from relmine.models.directory import load_model
from relmine.storage.settings_file import load_settings

ALIGN_MODULE = importlib.import_module("relmine.api.align")
FACTS, _SENTENCES = make_world(people=30, noise_pairs=20)
PEOPLE, TOWNS = (sorted({fact[index] for fact in FACTS}) for index in (0, 2))
SENTENCES = [text for text in _SENTENCES if text[-7:-1] in TOWNS]
DATED_TEXT = f"{PEOPLE[0]} saw {TOWNS[0]}. He left on 3 May 1950."
DESCRIPTIONS = ("{head} was born in {tail}.", "{tail} is the birthplace of {head}.")
BIRTHPLACE = {
    "description": list(DESCRIPTIONS),
    "head_types": ["person"],
    "tail_types": ["location"],
}


@pytest.fixture
def align_text(monkeypatch, tmp_path, progress):
    """Align `texts`, and `facts` if there are any, with a fake default recogniser."""
    types = dict.fromkeys(PEOPLE, "person") | dict.fromkeys(TOWNS, "location")

    def tag_texts(texts):
        return [
            TaggedSpan(index, *match.span(), types[match[0]])
            for index, text in enumerate(texts)
            for match in re.finditer("|".join(types), text)
        ]

    def align(texts, facts=(), **options):
        kb = write_facts(tmp_path / "kb.csv", facts) if facts else None
        text = write_texts(tmp_path / "text.jsonl", texts)
        return relmine.align(
            kb=kb, text=text, out=tmp_path / "run", workers=1, progress=progress, **options
        )

    monkeypatch.delenv("RELMINE_NER")
    monkeypatch.setattr(ALIGN_MODULE, "load_recognizer", lambda *_: tag_texts)
    return align


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("{head} works.", "lacks {tail}"),
        ("", "lacks {head} and {tail}"),
        ("{Head} met {tail}.", "has {Head}"),
        (["{head} met {tail}.", "{subject} met {tail}."], "has {subject}"),
        ("{{head}} met {tail}.", "has {{head}}"),
        ("{head.__class__} met {tail}.", "has {head.__class__}"),
        ("{head} met {tail} }", "has }"),
    ],
)
def test_invalid_description_is_rejected(description, expected):
    with pytest.raises(RelmineError, match=rf"relations.r.description: .*{re.escape(expected)}"):
        load_settings({"relations": {"r": {"description": description}}})


def test_run_without_a_kb_trains_from_rules_and_extracts(align_text, progress):
    settings = {
        "relations": {"birthplace": BIRTHPLACE},
        "rules": {"born": {"relation": "birthplace", "phrases": ["{head} was born in {tail}"]}},
        "train": {"model": "mintz"},
    }
    run = align_text([*SENTENCES, DATED_TEXT], settings=settings)
    assert set(run.table("bags")["split"].to_pylist()) == {"train", "calibration"}
    assert set(run.table("mentions")["type"].to_pylist()) == {"person", "location"}
    assert not [note for note in progress.notes if "fact" in note or "--ner none" in note]
    assert {row.text for row in relmine.inspect(run).busiest_names} & set(TOWNS)
    relmine.label(run, settings=settings, zero_shot="none")
    relmine.train(run, settings=settings)
    assert load_model(run.model).relations == run.relations()
    assert run.relations()[0].descriptions == DESCRIPTIONS
    model_files = [path for path in run.model.rglob("*") if path.is_file()]
    assert not [path for path in model_files if TOWNS[0].encode() in path.read_bytes()]
    extractor = relmine.Extractor.load(run.model, workers=1)
    text = f"{PEOPLE[0]} was born in {TOWNS[0]}."
    assert not extractor.extract(text, progress=progress)
    assert "neither a KB's names nor a tagger" in progress.notes[-1]
    mentions = (Mention(0, 6), Mention(19, 25))
    (fact,) = extractor.extract([Document("", text, mentions=mentions)])
    assert (fact.head.name, fact.relation, fact.tail.name) == (PEOPLE[0], "birthplace", TOWNS[0])


def test_relation_without_facts_or_types_has_dates_as_tails(align_text):
    run = align_text([DATED_TEXT], relations="born in, left on")
    assert [relation.id for relation in run.relations()] == ["born in", "left on"]
    assert {"pronoun", "date"} <= set(run.table("mentions")["rule"].to_pylist())


def test_described_relations_are_learned_beside_those_of_the_kb(align_text):
    relations = {"born in": BIRTHPLACE, "visited": {"description": "{head} visited\n{tail}."}}
    relations["wdt:P19"] = BIRTHPLACE
    run = align_text(SENTENCES, FACTS, settings={"relations": relations}, ner="none")
    assert {relation.id: relation.descriptions for relation in run.relations()} == {
        "born_in": DESCRIPTIONS,
        "visited": ("{head} visited {tail}.",),
        "wdt:P19": DESCRIPTIONS,
        "works_in": (),
    }
    assert set(run.table("facts")["relation"].to_pylist()) == {"born_in", "works_in"}


def test_kb_with_no_aligned_fact_keeps_every_relation(align_text, progress):
    run = align_text(SENTENCES[:5], [("Ada", "born_in", "Oslo"), ("Ben", "works_in", "Rome")])
    assert [relation.id for relation in run.relations()] == ["born_in", "works_in"]
    assert run.funnel["bags_outside_the_kb"]
    assert any("0 of 2 facts" in note and "teacher" in note for note in progress.notes)


@pytest.mark.parametrize(
    ("top_count", "has_recognizer", "expected"),
    [(8, True, "abc"), (8, False, "ab"), (20, True, "ab")],
)
def test_relation_without_aligned_facts_is_kept_if_declared_or_few_shot(
    top_count, has_recognizer, expected
):
    selector = RelationSelector(["a", "b", "c"], ["b"], 20, has_recognizer)
    assert sorted(selector.select_relations({"a": top_count})) == list(expected)


def test_provided_mentions_are_candidates_without_a_kb(write, tmp_path):
    lines = ["1|t|Ada saw Oslo.", "1|a|", "1\t0\t3\tAda\tPER\tAda", "1\t8\t12\tOslo\tCity\tOslo"]
    text = write("text.pubtator", "\n".join(lines))
    run = relmine.align(text=text, relations="saw", out=tmp_path / "run")
    assert run.funnel["bags"] == 2
    assert run.table("entities")["type"].to_pylist() == [None, None]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "no relation to learn.*--kb.*--relations.*--settings"),
        ({"relations": "r", "heldout": "test.csv"}, "--heldout.*evaluate --gold"),
        ({"relations": "r", "ner": "none"}, "no recogniser.*\n.*--ner.*--nlp.*--names"),
        ({"relations": "r", "lang": "de"}, "no recogniser.*\n.*--ner.*--nlp.*--names"),
    ],
)
def test_missing_input_names_the_alternatives(align_text, options, expected):
    with pytest.raises(RelmineError, match=expected):
        align_text([DATED_TEXT], **options)


def test_unavailable_default_recognizer_is_an_error_without_a_kb(align_text, monkeypatch):
    def raise_error(*_):
        raise RelmineError("No network.")

    monkeypatch.setattr(ALIGN_MODULE, "load_recognizer", raise_error)
    with pytest.raises(RelmineError, match=r"No network.\n.*local directory"):
        align_text([DATED_TEXT], relations="r")


def test_half_of_the_sample_matches_keywords_with_equal_shares():
    verbs = ["rested"] * 900 + ["worked"] * 95 + ["killed"] * 5
    documents = [Document(str(row), f"{row:03} {verb}") for row, verb in enumerate(verbs)]
    blocks = select_blocks(documents, {}, 200, 0, [["work"], ["kill"]])
    selected = [block.document.text[4:] for block in blocks]
    assert (len(selected), selected.count("killed")) == (20, 5)
    assert min(selected.count("worked"), selected.count("rested")) >= 5
