"""A model directory discloses no word of the text and nothing of a relation it did not learn."""

import json

import numpy as np
import pytest
from linkers import build_gazetteer
from safetensors.numpy import load_file
from world import make_world, write_facts, write_texts

import relmine
from relmine.linking.gazetteer import Gazetteer
from relmine.linking.redaction import redact_gazetteer
from relmine.linking.scanner import Scanner

TEXT_WORDS = ["chemotherapy", "Quillfeather"]
UNLEARNED_NAMES = ["diagnosed_with", "Lupus", "Zed Hidden", "Gout", "salary", "98765"]


@pytest.fixture(scope="module")
def world():
    return make_world(people=60, noise_pairs=60)


@pytest.fixture(scope="module")
def run(world, tmp_path_factory):
    directory = tmp_path_factory.mktemp("contents")
    facts, sentences = world
    people = sorted({person for person, _, _ in facts})
    towns = sorted({town for _, _, town in facts})
    rows = [*facts, ("Una Unseen", "born_in", towns[0]), (people[0], "salary", "98765")]
    rows += [(person, "diagnosed_with", "Lupus") for person in people]
    rows += [(name, "diagnosed_with", "Gout") for name in ("Zed Hidden", "Lee Listed", "Tia Typed")]
    rows += [(name, "type", "person") for name in (*people, "Zed Hidden", "Tia Typed")]
    rows += [(people[0], "diagnosed_with", people[1])]
    extra = [f"{person} had chemotherapy with Quillfeather in {towns[0]}." for person in people[:3]]
    extra += [f"{people[0]} has Lupus.", "We met Tia Typed."]
    (directory / "names.txt").write_text("Lee Listed\nNia Named\n")
    run = relmine.align(
        kb=write_facts(directory / "kb.csv", rows),
        names=directory / "names.txt",
        text=write_texts(directory / "text.jsonl", sentences + extra),
        out=directory / "run",
        workers=1,
    )
    relmine.train(run, model="mintz")
    return run


@pytest.mark.parametrize("word", TEXT_WORDS + UNLEARNED_NAMES)
def test_no_model_file_has_a_private_word(run, word):
    paths = [path for path in run.model.rglob("*") if path.is_file()]
    assert run.model / "gazetteer.json" in paths
    assert [p.name for p in paths if word.lower().encode() in p.read_bytes().lower()] == []


def test_model_has_only_the_pairs_of_learned_relations(run):
    gazetteer = Gazetteer.load(run.model)
    facts = run.table("facts", [("split", "=", "train")]).to_pylist()
    expected = {tuple(sorted((fact["head"], fact["tail"]))) for fact in facts}
    assert set(zip(gazetteer.link_heads, gazetteer.link_tails, strict=True)) == expected
    assert len(Gazetteer.load(run.tables).link_heads) > len(expected)


@pytest.mark.parametrize("person", ["Una Unseen", "Lee Listed", "Nia Named", "Tia Typed"])
def test_other_entities_still_link_in_new_text(run, world, person):
    town = world[0][0][2]
    facts = relmine.Extractor.load(run.model).extract(f"{person} was born in {town}.")
    assert [(f.head.id, f.relation, f.tail.id) for f in facts] == [(person, "born_in", town)]


def test_baseline_weights_do_not_show_which_features_occurred(run):
    arrays = load_file(run.model / "weights.safetensors")
    assert arrays.keys() == {"weights", "bias"}
    assert np.all(arrays["weights"] != 0)


def test_run_of_format_2_gives_a_model_without_unlearned_entities(run, tmp_path):
    old_run = relmine.Run(run.path.copy(tmp_path / "run"))
    (old_run.tables / "unlearned_entities.parquet").unlink()
    relmine.train(old_run, model="mintz")
    names = Gazetteer.load(old_run.model).names
    assert "Una Unseen" in names
    assert set(names).isdisjoint(UNLEARNED_NAMES)


def test_redacted_gazetteer_links_as_the_full_one():
    names = ["Summit Inc.", "Blue Harbor Looms", "Ada Voss", "York"]
    text = (
        "Summit talks failed at a summit by the blue sea. So Blue Harbor Looms sold Looms. "
        "Ada Voss sang, and eventually left. Eventually Voss met Dorn York. Dorn York left York."
    )
    gazetteer = build_gazetteer(names, text)
    for candidate in (gazetteer, redact_gazetteer(gazetteer, set(), [])):
        (passage,) = Scanner(candidate).link_passages([relmine.Document("d", text)])
        linked_names = [text[link.start : link.end] for link in passage.links]
        assert linked_names == ["Blue Harbor Looms", "Ada Voss", "Voss", "York"]


def test_redacted_gazetteer_does_not_link_a_capitalized_german_noun():
    text = "Das Haus steht am Ufer. Ein Haus gehört Ada Voss."
    gazetteer = build_gazetteer(["Haus", "Ada Voss"], text, lang="de", open_domain=True)
    redacted = redact_gazetteer(gazetteer, set(), [])
    assert redacted.proper_words.keys() == {"Haus"}
    for candidate in (gazetteer, redacted):
        (passage,) = Scanner(candidate).link_passages([relmine.Document("d", text)])
        assert [text[link.start : link.end] for link in passage.links] == ["Ada Voss"]


@pytest.mark.parametrize(("name_count", "expected"), [(4999, False), (5000, True)])
def test_gazetteer_of_format_2_keeps_its_linking_mode(tmp_path, name_count, expected):
    content = vars(build_gazetteer([f"Name {index}" for index in range(name_count)]))
    del content["open_domain"]
    (tmp_path / "gazetteer.json").write_text(json.dumps(content))
    assert Gazetteer.load(tmp_path).open_domain is expected
