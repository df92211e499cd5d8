"""Test facts must not influence anything that is fitted: only `evaluate` may depend on them."""

import json
import random
from itertools import cycle, pairwise
from types import SimpleNamespace

import pytest
from world import (
    CUES,
    NOISE,
    generate_names,
    get_rows_with_ids,
    make_world,
    write_facts,
    write_texts,
)

import relmine
from relmine.training.model_gazetteer import build_model_gazetteer

TEMPLATES = {
    "within": "{} lies in {}.",
    "country": "{} lies in {}.",
    "born_in": "{} was born in {}.",
    "married_to": "{} married {}.",
    "birth_year": "{} was born in {}.",
}
NEXT_RELATION = {
    "within": "country",
    "country": "born_in",
    "born_in": "within",
    "married_to": "only_in_test",
    "birth_year": "only_in_test",
}
# `facts.json` lists the KB's facts for the `known` status, so it has the test facts by design.
UNCOMPARED_FILES = ("facts.json", "model.json")
ENTITY_INDEXED_FILES = {"run gazetteer", "gazetteer.json", "arguments.json"}
FITTED_KEYS = ("relations", "blend", "dev_points", "tagger", "arguments")


def build_world():
    """A typed KB with a transitive, an inherited, a symmetric and a date relation, and its text."""
    rng = random.Random(0)
    names = generate_names(230, rng)
    members = {
        "person": names[:70],
        "town": names[70:190],
        "region": names[190:225],
        "nation": names[225:],
    }
    people, towns, regions, nations = members.values()
    facts = [(town, "within", regions[index % 35]) for index, town in enumerate(towns)]
    facts += [(region, "within", nations[index % 5]) for index, region in enumerate(regions)]
    facts += [(town, "country", nations[index % 5]) for index, town in enumerate(towns[:80])]
    facts += [(region, "country", nations[index % 5]) for index, region in enumerate(regions)]
    facts += [(person, "born_in", rng.choice(towns)) for person in people]
    facts += [(person, "birth_year", str(1900 + index)) for index, person in enumerate(people)]
    couples = list(zip(people[::2], people[1::2], strict=True))
    facts += [(a, "married_to", b) for couple in couples for a, b in (couple, couple[::-1])]

    sentences = [TEMPLATES[relation].format(head, tail) for head, relation, tail in facts]
    sentences += [f"{town} lies in {nations[index % 5]}." for index, town in enumerate(towns)]
    sentences += [f"{a} trades with {b}." for a, b in pairwise(towns)]
    sentences += [rng.choice(NOISE).format(person, rng.choice(towns)) for person in people * 2]
    sentences += [f"{person} wrote about {1900 + rng.randrange(70)}." for person in people * 2]
    rng.shuffle(sentences)
    # Sentences with four names are shared between the splits.
    sentences += [f"{a[:-1]} and {b}" for a, b in pairwise(sentences[:60])]

    # A homonym makes the linker consult the facts.
    homonyms = {f"twin{index}": town for index, town in enumerate(towns[:30])}
    entity_rows = [(name, "name", name) for name in names]
    entity_rows += [(key, "name", name) for key, name in homonyms.items()]
    entity_rows += [(name, "type", kind) for kind, group in members.items() for name in group]
    return SimpleNamespace(facts=facts, entity_rows=entity_rows, sentences=sentences)


def align_world(world, directory, facts, heldout_facts=None):
    directory.mkdir()
    return relmine.align(
        kb=write_facts(directory / "kb.csv", facts + world.entity_rows),
        heldout=heldout_facts and write_facts(directory / "heldout.csv", heldout_facts),
        text=write_texts(directory / "text.jsonl", world.sentences),
        out=directory / "run",
        seed=1,
        workers=1,
    )


def get_fitted_state(run):
    """The run's gazetteer, relations and non-test bags, and each file of its model."""
    description = json.loads((run.model / "model.json").read_text())
    state = {key: description.get(key) for key in FITTED_KEYS}
    state["dev_auc"] = description["training"]["dev_auc"]
    state["run gazetteer"] = (run.tables / "gazetteer.json").read_bytes()
    state["run relations"] = run.relations()
    state["run bags"] = [
        (bag["split"], bag["head"], bag["tail"], bag["labels"])
        for bag in get_rows_with_ids(run, "bags")
        if bag["split"] != "test"
    ]
    for path in run.model.rglob("*"):
        if path.is_file() and path.name not in UNCOMPARED_FILES:
            state[path.relative_to(run.model).as_posix()] = path.read_bytes()
    # The model omits a date whose only fact has an unlearned relation, as `facts.json` does.
    gazetteer = json.loads(state["gazetteer.json"])
    del gazetteer["values"]
    for entity in json.loads(state["run gazetteer"])["values"]:
        gazetteer["ids"][entity] = gazetteer["labels"][entity] = None
    state["gazetteer.json"] = gazetteer
    return state


def find_differences(run, other_run):
    state, other_state = get_fitted_state(run), get_fitted_state(other_run)
    return sorted(key for key in state | other_state if state.get(key) != other_state.get(key))


def get_test_facts(run):
    return {
        (fact["head"], fact["relation"], fact["tail"])
        for fact in get_rows_with_ids(run, "facts")
        if fact["split"] == "test" and fact["outcome"] != "implied"
    }


def change_relations(facts):
    return [(head, NEXT_RELATION[relation], tail) for head, relation, tail in facts]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """The world with its baseline run, and its facts partitioned by split."""
    world = build_world()
    world.run = align_world(world, tmp_path_factory.mktemp("leakage") / "baseline", world.facts)
    relmine.train(world.run, model="mintz")
    test_facts = get_test_facts(world.run)
    world.test_facts = [fact for fact in world.facts if fact in test_facts]
    world.other_facts = [fact for fact in world.facts if fact not in test_facts]
    world.date_facts = [fact for fact in world.test_facts if fact[1] == "birth_year"]
    test_bags = [bag for bag in get_rows_with_ids(world.run, "bags") if bag["split"] == "test"]
    world.new_facts = [
        (bag["head"], relation, bag["tail"])
        for bag in test_bags
        for relation in ("within", "country", "born_in")
        if not bag["labels"] and (bag["head"] + bag["tail"]).isalpha()
    ]
    return world


def test_world_exercises_types_transitivity_symmetry_and_implied_facts(world):
    relations = {relation.id: relation for relation in world.run.relations()}
    assert relations.keys() == TEMPLATES.keys()
    assert relations["within"].transitive
    assert relations["married_to"].symmetric
    implied = [
        fact for fact in get_rows_with_ids(world.run, "facts") if fact["outcome"] == "implied"
    ]
    assert {fact["split"] for fact in implied} == {"train", "dev", "test"}
    assert {fact["relation"] for fact in implied} == {"within", "country"}
    assert {relation for _, relation, _ in world.test_facts} == TEMPLATES.keys()
    assert json.loads((world.run.model / "arguments.json").read_text())["ruled_out"]


@pytest.mark.parametrize("edit", ["change relations", "remove", "add"])
def test_editing_test_facts_leaves_the_fitted_state_unchanged(world, tmp_path, edit):
    test_facts = {
        "change relations": change_relations(world.test_facts),
        "remove": world.date_facts,
        "add": world.test_facts + world.new_facts,
    }[edit]
    run = align_world(world, tmp_path / "edited", world.other_facts + test_facts)
    relmine.train(run, model="mintz")
    assert get_test_facts(run) != get_test_facts(world.run)
    assert find_differences(world.run, run) == []


def test_removing_test_facts_with_their_dates_changes_only_the_entity_index(world, tmp_path):
    """A date is in the KB only while a fact has it, so the files indexed by entity may differ."""
    run = align_world(world, tmp_path / "edited", world.other_facts)
    relmine.train(run, model="mintz")
    assert set(find_differences(world.run, run)) <= ENTITY_INDEXED_FILES


def test_editing_heldout_facts_leaves_the_fitted_state_unchanged(world, tmp_path):
    """The held-out pairs define the split, so the edit keeps the set of pairs."""
    first_facts = world.test_facts + change_relations(world.test_facts[::2])
    second_facts = change_relations(world.test_facts) + world.test_facts[1::2]
    runs = [
        align_world(world, tmp_path / name, world.other_facts, facts)
        for name, facts in (("first", first_facts), ("second", second_facts))
    ]
    for run in runs:
        relmine.train(run, model="mintz")
    assert get_test_facts(runs[0]) != get_test_facts(runs[1])
    assert find_differences(*runs) == []


def test_unlearned_test_facts_leave_the_model_gazetteer_of_an_untyped_kb_unchanged(align):
    facts, sentences = make_world(people=60, noise_pairs=0)
    facts = facts[::2]  # Each person has one fact.
    run = align(facts, sentences, workers=1)
    test_facts = get_test_facts(run)
    edited_facts = [(h, "only_in_test" if (h, r, t) in test_facts else r, t) for h, r, t in facts]
    edited_run = align(edited_facts, sentences, out="edited", workers=1)
    assert test_facts
    assert vars(build_model_gazetteer(run)) == vars(build_model_gazetteer(edited_run))


def test_editing_imported_test_labels_leaves_the_fitted_state_unchanged(write, tmp_path):
    def write_rows(name, facts, labels):
        lines = (
            f"{head}\t{tail}\t{head}\t{tail}\t{label}\t{CUES[relation].format(head, tail)}"
            for (head, relation, tail), label in zip(facts, labels, strict=False)
        )
        return write(name, "\n".join(lines))

    facts = make_world(people=60)[0]
    train_path = write_rows("train.tsv", facts[:100], cycle(CUES))
    runs = []
    for index, labels in enumerate((CUES, ["works_in", "NA", "only_in_test"])):
        test_path = write_rows("test.tsv", facts[100:], cycle(labels))
        runs.append(
            relmine.import_bags(train=train_path, test=test_path, out=tmp_path / f"{index}")
        )
        relmine.train(runs[-1], model="mintz")
    assert get_test_facts(runs[0]) != get_test_facts(runs[1])
    assert find_differences(*runs) == []


def test_editing_test_facts_leaves_the_network_and_tagger_unchanged(world, tmp_path, encoder):
    edited_facts = change_relations(world.test_facts[::2]) + world.date_facts + world.new_facts
    runs = [
        align_world(world, tmp_path / name, world.other_facts + facts)
        for name, facts in (("original", world.test_facts), ("edited", edited_facts))
    ]
    for run in runs:
        relmine.train(run, encoder=encoder)
    assert {"weights.safetensors", "tagger.safetensors"} <= get_fitted_state(runs[0]).keys()
    assert find_differences(*runs) == []
