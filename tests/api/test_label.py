"""`label` from end to end, and training on its votes."""

import json
import random
import shutil

import numpy as np
import pytest
import torch
import transformers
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
from relmine import RelmineError
from relmine.data.progress import SILENT
from relmine.weak_supervision.aggregation import build_training_set
from relmine.weak_supervision.vote_store import VoteStore

RULES = """
import relmine

CUES = {"was born in"}

def has_cue(c):
    return c.head_first and c.between in CUES

@relmine.rule
def born(c):
    return "born_in" if has_cue(c) else None

@relmine.rule
def visit(c):
    return relmine.NA if "visited" in c.between else None
"""
WORKS_RULE = {"relation": "works_in", "phrases": ["{head} WORKS in {tail}"]}


@pytest.fixture
def partial_run(align):
    """A run whose KB has only every third person's facts."""
    facts, sentences = make_world()
    kb_facts = [fact for index, fact in enumerate(facts) if index // 2 % 3 == 0]
    names = [(entity, "name", entity) for fact in facts for entity in fact[::2]]
    return align(kb_facts + names, sentences)


def get_sources(result):
    return {source.name: source for source in result.sources}


def load_training_facts(run):
    bags, ids = build_training_set(run, SILENT).bags, run.table("entities")["id"].to_pylist()
    rows = zip(bags.head, bags.labels.to_pylist(), bags.tail, strict=True)
    return {(ids[head], relation, ids[tail]) for head, labels, tail in rows for relation in labels}


def test_rules_add_missing_facts_to_the_training_split_only(partial_run, write):
    settings = relmine.Settings(rules={"works": WORKS_RULE})
    result = relmine.label(partial_run, rules=write("rules.py", RULES), settings=settings)
    bags = get_rows_with_ids(partial_run, "bags")
    train_pairs = {(bag["head"], bag["tail"]) for bag in bags if bag["split"] == "train"}
    assert load_training_facts(partial_run) == {
        fact for fact in make_world()[0] if fact[::2] in train_pairs
    }
    born = get_sources(result)["born"]
    assert born.overlap == pytest.approx(1 / 3, abs=0.1)
    assert (born.conflict, born.examples[0].vote) == (0, "born_in")
    assert born.labels_lost == pytest.approx(born.votes * (1 - born.overlap))
    assert get_sources(result)["visit"].conflict > 0


def test_only_the_edited_rule_is_recomputed(partial_run, write):
    edits = [RULES, "# A comment.\n" + RULES, RULES.replace('"was born in"', '"was born in", "x"')]
    results = [relmine.label(partial_run, rules=write("rules.py", text)) for text in edits]
    assert [result.funnel["sources_that_ran"] for result in results] == [2, 0, 1]
    assert set(get_sources(relmine.label(partial_run, without=["visit"]))) == {
        "born",
        "kb",
        "negation",
    }


def test_duplicate_sources_are_flagged_and_count_once(partial_run):
    negative_rule = {"against": "works_in", "regex": ["{head} works"]}
    rules = {f"copy{index}": WORKS_RULE for index in range(5)} | {"no": negative_rule}
    result = relmine.label(partial_run, settings=relmine.Settings(rules=rules), label_model="vote")
    assert [get_sources(result)[f"copy{i}"].copy_of for i in range(5)] == [None] + ["copy0"] * 4
    assert result.funnel["positive_by_votes_alone"] == 0
    assert result.funnel["tied_or_unvoted_bags"] > 50


def test_token_patterns_types_wildcards_and_doc_match_candidates(align):
    facts = [("Ada", "left", "York"), ("Ada", "type", "person"), ("Cy", "name", "Cy")]
    run = align(facts, ["Ada soon left York.", "Cy left York.", "Cy has not left York."], seed=2)
    assert {bag["split"] for bag in get_rows_with_ids(run, "bags")} == {"train"}
    tokens = ["{head}", {"IS_ALPHA": True, "OP": "?"}, "Left", "{tail}"]
    rules = {
        "tokens": {"relation": "left", "tokens": [tokens]},
        "typed": {"relation": "left", "phrases": ["left"], "head_types": ["person"]},
        "gap": {"relation": "left", "phrases": ["{head} * left {tail}"]},
    }

    @relmine.rule
    def long(candidate):
        return [relmine.against("left")] * (len(candidate.doc) > 5)

    result = relmine.label(run, rules=[long], settings=relmine.Settings(rules=rules))
    votes = {name: source.votes for name, source in get_sources(result).items()}
    assert votes == {"tokens": 2, "typed": 1, "gap": 3, "long": 2, "kb": 1, "negation": 1}


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", r'(?s)rule "bad" failed on "\w+" and "\w+" in ".*rules.py:4: ZeroDivisionError'),
        ("return 'bornin'", 'no relation "bornin". Did you mean "born_in"'),
        ("return True", "True is not a vote"),
        ("return (", r"rules.py:4: SyntaxError"),
    ],
)
def test_rule_error_names_the_rule_and_line(partial_run, write, body, message):
    path = write("rules.py", f"import relmine\n@relmine.rule\ndef bad(c):\n    {body}\n")
    with pytest.raises(RelmineError, match=message):
        relmine.label(partial_run, rules=path)


def test_phrases_are_suggested_unless_a_rule_covers_them(trained, tmp_path):
    run = shutil.copytree(trained.run, tmp_path / "run")
    top_phrases = {(item.relation, item.phrase) for item in relmine.label(run).suggestions[:2]}
    assert top_phrases == {(key, cue[:-1].format("{head}", "{tail}")) for key, cue in CUES.items()}
    assert not (run / "votes").exists()
    result = relmine.label(run, settings=relmine.Settings(rules={"works": WORKS_RULE}))
    assert "{head} works in {tail}" not in {item.phrase for item in result.suggestions}


def test_kb_directory_is_one_source(partial_run, tmp_path):
    facts, directory = make_world()[0], tmp_path / "more"
    directory.mkdir()
    coverages = []
    for half in (0, 1):
        write_facts(directory / f"{half}.csv", facts[half::2])
        coverages.append(get_sources(relmine.label(partial_run, kb=directory))["more"].coverage)
    assert coverages[1] > 1.5 * coverages[0] > 0


def test_model_relations_match_by_label_and_baseline_ignores_votes(partial_run, copied):
    description = json.loads((file := copied.model / "model.json").read_text())
    for index, relation in enumerate(description["relations"]):
        relation["id"] = f"https://example.org/P{index}"
    file.write_text(json.dumps(description))
    assert get_sources(relmine.label(partial_run, model=copied))["model"].labels_lost
    positive_count = relmine.train(partial_run, model="mintz").funnel["positive_bags"]
    assert set(relmine.evaluate(partial_run).models) == {"mintz-votes", "mintz"}
    baseline = json.loads((partial_run.models / "mintz/model.json").read_text())["training"]
    assert baseline["positive_bags"] == partial_run.bags("train").is_positive.sum() < positive_count


def test_additional_kb_annotators_and_model_vote_on_training_pairs(
    partial_run, trained, write, tmp_path
):
    facts = make_world()[0]
    rows = [
        f"{head};{relation};{tail};{'Yes' if relation == 'born_in' else ''};{annotator}"
        for head, relation, tail in facts
        for annotator in "ab"
    ]
    labels_path = write("crowd.csv", "\n".join(["Head;Relation;Tail;Vote;Worker", *rows]), "utf-16")
    kb_path = write_facts(tmp_path / "other.csv", [fact for fact in facts if fact[1] == "works_in"])
    sources = get_sources(
        relmine.label(partial_run, kb=kb_path, labels=labels_path, model=trained.run)
    )
    assert sources["crowd.csv b"].copy_of == "crowd.csv a"
    assert sources["other.csv"].measured is None
    assert all(
        sources[name].labels_lost or sources[name].overlap > 0.9 for name in ("model", "other.csv")
    )
    assert len(load_training_facts(partial_run)) > 0.7 * len(facts)
    assert load_training_facts(partial_run) <= set(facts)
    with pytest.raises(RelmineError, match=r"bad.csv:2: a row needs"):
        relmine.label(
            partial_run, labels=write("bad.csv", "head,relation,tail,vote\na,born_in,b,eh")
        )


def save_entailment_model(encoder, directory, logit):
    """Save a model whose entailment logit is about `logit` for every input."""
    shutil.copytree(encoder, directory)
    labels = {0: "contradiction", 1: "ENTAILMENT"}
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        directory, id2label=labels
    )
    model.classifier.bias.data = torch.tensor([0, logit])
    model.save_pretrained(directory)
    return directory


def load_record(run):
    return json.loads((run.votes / "sources.json").read_text())


@pytest.mark.parametrize("entails", [True, False])
def test_entailment_model_votes_within_its_budget(partial_run, encoder, tmp_path, entails):
    directory = save_entailment_model(encoder, tmp_path / "nli", 9.0 if entails else -9.0)
    summary = relmine.label(partial_run, zero_shot=directory, budget=18).teacher
    labels = VoteStore(partial_run).load_teacher_labels()
    log_odds = np.append(labels.train.log_odds, labels.held_out.log_odds)
    answers = log_odds[~np.isnan(log_odds)]
    assert 0 < len(answers) <= summary.questions <= 18
    assert (answers > 5 if entails else answers < -5).all()


def test_zero_shot_version_depends_only_on_effective_settings(partial_run, encoder, tmp_path):
    directory = save_entailment_model(encoder, tmp_path / "nli", 0.0)

    def run_zero_shot(**options):
        result = relmine.label(partial_run, zero_shot=directory, **options)
        return result.funnel["sources_that_ran"], get_sources(result)["zero-shot"].votes > 0

    assert run_zero_shot(budget=18) == (1, False)
    fingerprint = VoteStore(partial_run).fingerprint
    equivalent_options = {"zero_shot_budget": 18, "model_budget": 90, "positive_threshold": 0.7}
    assert run_zero_shot(**equivalent_options, device="cpu") == (0, False)
    assert VoteStore(partial_run).fingerprint == fingerprint
    assert run_zero_shot(budget=18, zero_shot_budget=9, positive_threshold=0.4) == (1, True)
    assert run_zero_shot(budget=9, negative_threshold=0.6) == (1, True)
    with pytest.raises(RelmineError, match=r"--positive-threshold: 0\.7 is below"):
        run_zero_shot(negative_threshold=0.8)


@pytest.mark.parametrize("option", ["model", "zero_shot"])
def test_device_is_passed_to_model_sources(partial_run, trained, encoder, option):
    path = trained.run.model if option == "model" else encoder
    with pytest.raises(RelmineError, match="--device cuda:99 is not available"):
        relmine.label(partial_run, device="cuda:99", **{option: path})


def test_each_origin_retains_the_settings_of_its_last_call(partial_run, write):
    relmine.label(partial_run, rules=write("rules.py", RULES), budget=18)
    relmine.label(partial_run, settings=relmine.Settings(rules={"works": WORKS_RULE}), budget=27)
    budgets = {key: value["budget"] for key, value in load_record(partial_run)["settings"].items()}
    assert budgets == {"--rules": 18, "--settings": 27}
    relmine.label(partial_run, rules=[])
    assert load_record(partial_run)["settings"].keys() == {"--settings"}


def test_run_without_facts_trains_on_rules_and_names(write, tmp_path, encoder):
    facts, sentences = make_world()
    names = write("names.txt", "\n".join({name for fact in facts for name in fact[::2]}))
    text = write_texts(tmp_path / "t.jsonl", sentences)
    run = relmine.align(names=names, text=text, relations="born_in", out=tmp_path / "run")
    with pytest.raises(RelmineError, match="no source votes"):
        relmine.train(run, encoder=encoder)
    rules = write("rules.py", RULES.partition("@relmine.rule\ndef visit")[0])
    result = relmine.label(run, rules=rules, mentions="hmm")
    assert (result.funnel["na_bags"], result.mentions.combined) == (
        0,
        2 * result.mentions.sentences,
    )
    relmine.train(run, encoder=encoder)
    rules.unlink()
    extracted = {
        (fact.head.id, fact.relation, fact.tail.id) for fact in relmine.extract(run, text=text)
    }
    assert extracted == {fact for fact in facts if fact[1] == "born_in"}


def test_label_table_is_added_to_existing_rules(partial_run, write):
    source_names = get_sources(relmine.label(partial_run, rules=write("rules.py", RULES))).keys()
    labels = write("votes.csv", "head,relation,tail\nNobody,born_in,Nowhere\n")
    assert get_sources(relmine.label(partial_run, labels=labels)).keys() == source_names | {
        "votes.csv"
    }
    span = {"id": "a", "pos": [0, 1]}
    row = {"text": "a b", "h": span, "t": {"id": "b", "pos": [2, 3]}, "relation": "born_in"}
    with pytest.raises(RelmineError, match="Give --rules again"):
        relmine.label(partial_run, gold=write("gold.jsonl", json.dumps(row)))


def test_stale_votes_are_rejected(partial_run, write, align):
    relmine.label(partial_run, rules=write("rules.py", RULES))
    with pytest.raises(RelmineError, match="votes on earlier bags"):
        relmine.train(align(*make_world(seed=1)), model="mintz")


@pytest.fixture
def wrench_paths(write):
    """The training split's gold labels are wrong, so a model that reads them fails on test."""
    rng, cues = random.Random(0), [*CUES.values(), NOISE[0]]
    write("w/label.json", json.dumps(dict(enumerate(["born", "works", "visits"]))))
    paths = {}
    for split, size in (("train", 150), ("dev", 40), ("test", 40)):
        rows = {}
        for key in range(size):
            label, text = key % 3, cues[key % 3].format(*generate_names(2, rng))
            data = {"text": text, "span1": [0, 6], "span2": [len(text) - 7, len(text) - 1]}
            votes = [label if rng.random() < 0.7 else -1, 0 if rng.random() < 0.4 else -1]
            gold = (label + (split == "train")) % 3
            rows[key] = {"label": gold, "data": data, "weak_labels": votes}
        paths[split] = write(f"w/{split}.json", json.dumps(rows, indent=1))
    return paths


def test_wrench_run_trains_on_votes_unless_train_gold_is_set(wrench_paths, tmp_path):
    run = relmine.import_bags(**wrench_paths, out=tmp_path / "run")
    assert (run.funnel["train_facts"], run.funnel["train_bags"], run.exclusive) == (0, 150, True)
    relmine.train(run, model="mintz")
    assert relmine.evaluate(run, predictions=tmp_path / "p.csv").top_class == 1
    assert (tmp_path / "p.csv").read_text().splitlines()[1].startswith("0#1,born,0#2,")
    result = relmine.label(run, gold=wrench_paths["test"])
    assert get_sources(result)["lf0"].measured == 1 > 0.6 > get_sources(result)["lf1"].measured
    assert result.label_models_on_gold.generative >= result.label_models_on_gold.vote
    run = relmine.import_bags(
        **wrench_paths | {"dev": None}, train_gold=True, out=tmp_path / "gold"
    )
    relmine.train(run, model="mintz")
    assert relmine.evaluate(run).top_class == 0


def test_wrench_files_with_the_same_name_have_distinct_rows(wrench_paths, write, tmp_path):
    for split, path in wrench_paths.items():
        write(f"{split}/label.json", path.with_name("label.json").read_text())
        wrench_paths[split] = write(f"{split}/data.json", path.read_text())
    train, *other_paths = wrench_paths.values()
    run = relmine.import_bags(**wrench_paths, out=tmp_path / "run")
    assert (run.funnel["train_bags"], run.funnel["dev_bags"]) == (150, 40)
    run = relmine.import_bags(train=train, test=other_paths, out=tmp_path / "run")
    assert run.funnel["test_bags"] == 80


def test_label_model_choice_persists_and_retrains_the_baseline(wrench_paths, tmp_path):
    run = relmine.import_bags(**wrench_paths, out=tmp_path / "run")
    relmine.train(run, model="mintz")
    fingerprints = []
    for name in ("generative", "vote"):
        relmine.label(run, label_model=name)
        assert relmine.label(run).label_models.chosen == name
        assert relmine.evaluate(run, model="mintz", gold=wrench_paths["test"]).model == "mintz"
        fingerprints.append(
            json.loads((run.models / "mintz/model.json").read_text())["training"]["votes"]
        )
    assert fingerprints[0] != fingerprints[1]


@pytest.mark.parametrize("kind", ["mintz", "attention"])
def test_crossover_reports_scores_for_each_size(wrench_paths, tmp_path, encoder, kind):
    run = relmine.import_bags(**wrench_paths, out=tmp_path / "run")
    relmine.train(run, model=kind, encoder=encoder)
    crossover = relmine.evaluate(run, crossover=True, encoder=encoder).crossover
    assert crossover.sizes == [13, 40]
    assert min(crossover.clean[-1], crossover.both[-1]) > 0.8
    assert (run.evaluation / "crossover.png").read_bytes().startswith(b"\x89PNG")
