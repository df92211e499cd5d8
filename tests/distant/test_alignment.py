"""`align` end to end: bags, splits, relation selection and diagnostics."""

import random
import subprocess
import sys
from collections import Counter

import pytest
import rdflib
import spacy
from world import generate_names, get_rows_with_ids, make_world, write_facts

import relmine
from relmine import RelmineError, Settings
from relmine.distant.pairing import MAX_PAIRS_PER_SENTENCE
from relmine.storage.run_directory import RUN_TABLE_LAYOUTS

FACTS, SENTENCES = make_world()


def get_labels(run):
    return {(bag["head"], bag["tail"]): bag["labels"] for bag in get_rows_with_ids(run, "bags")}


def get_splits(run):
    return {(bag["head"], bag["tail"]): bag["split"] for bag in get_rows_with_ids(run, "bags")}


def test_pair_is_one_bag_with_all_its_labels(align):
    facts = [("Ada", "born_in", "Oslo"), ("Ada", "died_in", "Oslo"), ("Ben", "born_in", "Rome")]
    texts = ["Ada was born in Oslo.", "Ada died in Oslo. Ada saw Rome.", "Ada was born in Oslo."]
    run = align(facts, texts)
    assert get_labels(run) == {
        ("Ada", "Oslo"): ["born_in", "died_in"],
        ("Oslo", "Ada"): [],
        ("Ada", "Rome"): [],
        ("Rome", "Ada"): [],
    }
    assert (run.funnel["repeated_sentences"], run.funnel["pairs_in_sentences"]) == (1, 6)


def test_instance_spans_match_the_entities_of_their_bag(align):
    run = align(FACTS, SENTENCES)
    ids, bags = run.table("entities")["id"].to_pylist(), run.bags("dev")
    for bag, sentence, spans in zip(bags.bag, bags.sentence, bags.spans, strict=True):
        text = bags.sentences["text"][sentence].as_py()
        assert (text[slice(*spans[:2])], text[slice(*spans[2:])]) == (
            ids[bags.head[bag]],
            ids[bags.tail[bag]],
        )
    assert len(bags.bag) > 100


def test_split_depends_on_unordered_pair_and_seed_and_keeps_all_bags(align):
    split = get_splits(align(FACTS, SENTENCES))
    assert all(split[head, tail] == split[tail, head] for head, tail in split)
    assert len(split) == 2 * len({(s.split()[0], s.split()[-1]) for s in SENTENCES})
    split_sizes = Counter(split.values())
    assert 0.06 < split_sizes["test"] / len(split) < 0.14
    assert 0.06 < split_sizes["dev"] / len(split) < 0.14
    assert get_splits(align(FACTS, SENTENCES[:300])).items() <= split.items()
    assert get_splits(align(FACTS, SENTENCES, seed=1)) != split


def test_split_fractions_set_the_split_sizes_and_are_recorded(align):
    run = align(FACTS, SENTENCES, dev_fraction=0.2, test_fraction=0.3, workers=1)
    assert run.funnel["dev_bags"] / run.funnel["bags"] == pytest.approx(0.2, abs=0.05)
    assert run.funnel["test_bags"] / run.funnel["bags"] == pytest.approx(0.3, abs=0.05)
    recorded = run.manifest["stage_settings"]
    assert (recorded["test_fraction"], "workers" in recorded) == (0.3, False)
    with pytest.raises(RelmineError, match=r"--test-fraction: 0\.1 and .* 0\.9 leave no training"):
        align(FACTS, SENTENCES, dev_fraction=0.9)


def test_min_facts_changes_the_fingerprint_only_if_it_changes_the_tables(align):
    facts = FACTS + [(head, "rare", tail) for head, _, tail in FACTS[:8]]
    runs = [align(facts, SENTENCES, min_facts=count, out=f"{count}") for count in (20, 19, 2)]
    assert [run.funnel["relations"] for run in runs] == [2, 2, 3]
    assert runs[0].fingerprint == runs[1].fingerprint != runs[2].fingerprint


def test_fingerprint_depends_on_the_facts_of_an_in_memory_graph(write, tmp_path):
    text = write("text.txt", "Ada met Ben. Cy met Dee. Eve met Flo.")
    runs = []
    for p, q in ("pq", "qp", "pq"):
        facts = f"@prefix : <http://x.example/> . :Ada :{p} :Ben . :Cy :{q} :Dee . :Eve :r :Flo ."
        graph = rdflib.Graph().parse(data=facts)
        runs.append(relmine.align(kb=graph, text=text, relations="p,q,r", out=tmp_path / "run"))
    assert runs[0].funnel == runs[1].funnel
    assert runs[2].fingerprint == runs[0].fingerprint != runs[1].fingerprint


def test_worker_count_and_shard_size_do_not_affect_the_tables(align, monkeypatch):
    serial = align(FACTS, SENTENCES, out="serial", workers=1)
    monkeypatch.setattr("relmine.corpus.sharding._SHARD_CHARACTERS", 3000)
    parallel = align(FACTS, SENTENCES, out="parallel", workers=2)
    assert all(serial.table(name) == parallel.table(name) for name in RUN_TABLE_LAYOUTS)
    assert serial.fingerprint == parallel.fingerprint


def test_heldout_pairs_are_the_test_pairs(align, tmp_path, progress):
    heldout_facts = FACTS[:60]
    unknown_facts = [("Nobody", "born_in", heldout_facts[0][2])]
    path = write_facts(tmp_path / "heldout.csv", heldout_facts + unknown_facts)
    names = [(entity, "name", entity) for fact in FACTS for entity in fact[::2]]
    run = align(FACTS[30:] + names, SENTENCES, heldout=path, progress=progress)
    facts = get_rows_with_ids(run, "facts")
    test_facts = {(f["head"], f["relation"], f["tail"]) for f in facts if f["split"] == "test"}
    assert test_facts == set(heldout_facts)
    split, label = get_splits(run), get_labels(run)
    assert all(split[h, t] == split[t, h] == "test" for h, _, t in heldout_facts)
    na_pairs = [pair for pair in split if not label[pair] and not label[pair[::-1]]]
    assert 0.18 < sum(split[pair] == "test" for pair in na_pairs) / len(na_pairs) < 0.32
    assert "1 of the 61 held-out facts" in progress.notes[0]


def test_heldout_entity_matches_by_id_before_name_and_ambiguous_names_are_counted(align, tmp_path):
    names = {"Ada": "Ben", "e1": "Ada", "e2": "Cy", "e3": "Cy", "e4": "Di"}
    rows = [(key, "name", name) for key, name in names.items()]
    rows += [("e1", "r", "e2"), ("e4", "alias", "Diana")]
    path = write_facts(tmp_path / "heldout.csv", [("Ada", "r", "Diana"), ("Ada", "r", "Cy")])
    run = align(rows, ["Ben met Di."], heldout=path)
    facts = get_rows_with_ids(run, "facts")
    assert [(f["head"], f["tail"]) for f in facts if f["split"] == "test"] == [("Ada", "e4")]
    assert run.funnel["heldout_facts_not_in_the_kb"] == 1


def test_relations_are_selected_by_fact_count_or_by_name(align, progress):
    facts = [*FACTS, (FACTS[0][0], "rare", FACTS[0][2]), ("A1", "absent", "B1")]
    assert [r.id for r in align(facts, SENTENCES, progress=progress).relations()] == [
        "born_in",
        "works_in",
    ]
    assert "born_in (" in progress.notes[0]
    assert "absent, rare" in progress.notes[1]
    assert [r.id for r in align(facts, SENTENCES, relations="Born in").relations()] == ["born_in"]
    with pytest.raises(RelmineError, match=r'no relation "born"\. Did you mean "born_in"'):
        align(facts, SENTENCES, relations=["born"])


def test_declared_symmetric_and_inverse_relations_label_the_reverse_pair(align):
    facts = [("Ada", "knows", "Ben"), ("Ada", "parent", "Cy"), ("Di", "child", "Ben")]
    relations = {"knows": {"symmetric": True}, "parent": {"inverse_of": "child"}, "child": {}}
    run = align(facts, ["Ada met Ben, Cy and Di."], settings=Settings(relations=relations))
    assert get_labels(run)["Ben", "Ada"] == ["knows"]
    assert get_labels(run)["Cy", "Ada"] == ["child"]
    assert get_labels(run)["Ben", "Di"] == ["parent"]


def test_symmetric_and_inverse_relations_are_inferred_from_training_facts(align):
    names = generate_names(200, random.Random(0))
    pairs = list(zip(names[::2], names[1::2], strict=True))
    facts = [(a, "near", b) for a, b in pairs[:50]]
    facts += [(b, "near", a) for a, b in pairs[1:50]]
    facts += [(a, "owns", b) for a, b in pairs[50:]] + [(b, "of", a) for a, b in pairs[51:]]
    run = align(facts, [f"{a} and {b}." for a, b in pairs])
    assert get_labels(run)[pairs[0][::-1]] == ["near"]
    assert get_labels(run)[pairs[50][::-1]] == ["of"]
    assert {r.id for r in run.relations() if r.symmetric} == {"near"}


@pytest.mark.parametrize("date", ["12 March 1950", "March 12, 1950", "1950-03-12"])
def test_date_aligns_in_any_format(align, date):
    run = align([("Ada", "born", "1950-03-12")], [f"Ada was born on {date}, not on 1 May 1951."])
    assert get_labels(run) == {("Ada", "1950-03-12"): ["born"], ("Ada", "1951-05-01"): []}


def test_number_does_not_link_to_the_entity_with_that_id(align):
    facts = [("7", "name", "Ada"), ("8", "name", "Ben"), ("8", "age", "40"), ("7", "age", "30")]
    run = align(facts, ["Ben is 40 and has 7 cats."])
    kinds = run.table("entities")["kind"].to_pylist()
    assert [kinds[tail] for tail in run.table("bags")["tail"].to_pylist()] == ["number"] * 2


def test_title_case_kb_matches_lowercase_text(align):
    facts = [("Aspirin", "treats", "Tension Headache"), ("Insulin", "treats", "Diabetes")]
    run = align(facts, ["We gave aspirin for tension headaches, and insulin for diabetes."])
    assert run.funnel["matched_facts"] == 2


def test_pairs_of_a_long_list_are_capped_and_counted(align):
    names = generate_names(200, random.Random(0))
    facts = [(a, "next", b) for a, b in zip(names[::2], names[1::2], strict=True)]
    stats = align(facts, [", ".join(names) + "."]).funnel
    assert stats["pairs_in_sentences"] == MAX_PAIRS_PER_SENTENCE
    assert stats["pairs_over_the_cap"] == 200 * 199 - MAX_PAIRS_PER_SENTENCE


def test_spacy_pipeline_provides_sentences_and_entity_ids(align, tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer", config={"punct_chars": [";"]})
    patterns = [("the firm", "Norva"), ("Telk", ""), ("Zed", "")]
    ruler = nlp.add_pipe("entity_ruler")
    ruler.add_patterns([{"label": "ORG", "pattern": p, "id": i} for p, i in patterns])
    nlp.to_disk(tmp_path / "nlp")
    text = "So the firm grew. It bought Telk and Zed; Telk left."
    run = align([("Norva", "bought", "Telk")], [text], nlp=tmp_path / "nlp")
    assert get_labels(run) == {("Norva", "Telk"): ["bought"], ("Telk", "Norva"): []}
    assert run.funnel["mentions_outside_the_kb"] == 1


def test_inspect_reports_outcomes_frequent_names_and_sample_bags(align, progress):
    facts = [("Ada", "r", tail) for tail in ("Ben", "Cy", "Di", "Eve", "Q42")]
    run = align(facts, ["Ada met Ben. Then Cy came.", "Di slept."], progress=progress)
    result = relmine.inspect(run)
    assert [summary.facts for summary in result.losses] == [1, 1, 1, 1, 0, 1]
    assert {name.text for name in result.busiest_names} == {"Ada", "Ben"}
    assert "Only 1 of 5 facts" in str(progress.notes)
    assert "1 where an entity is never mentioned" in str(progress.notes)
    sample = relmine.inspect(align(FACTS, SENTENCES), relation="born_in", samples=3).relations
    assert [len(relation.bags) for relation in sample] == [3]
    assert all((bag.head, "born_in", bag.tail) in FACTS for bag in sample[0].bags)


@pytest.mark.parametrize(
    ("facts", "text", "message"),
    [
        ([], "Ada.", "no triples"),
        ([("e", "name", "Ada")], "Ada.", "no facts"),
        ([("Q1", "r", "Q2")], "Ada.", "No entity has a name"),
        ([("Ada", "r", "Ben")], " ", "no sentences"),
        ([("Ada", "r", "Ben")], "Nothing here.", "None of the KB's names .such as Ada, Ben."),
        ([("Ada", "r", "Ben")], "Ada slept. Ben woke.", "no sentence mentions two entities"),
        ([("Ada", "r", "Ben"), ("Cy", "r", "Di")], "Ada met Cy.", "No fact has both.*2 where"),
    ],
)
def test_empty_stage_raises_with_the_cause(align, tmp_path, facts, text, message):
    with pytest.raises(RelmineError, match=message):
        align(facts, [text])
    assert not (tmp_path / "run").exists()


def test_non_run_directory_is_not_overwritten(align, write):
    user_file = write("run/tables/notes.txt", "notes")
    with pytest.raises(RelmineError, match="not empty"):
        align(FACTS, SENTENCES)
    assert user_file.read_text() == "notes"


def test_align_imports_neither_torch_nor_spacy(trained, tmp_path):
    program = (
        "import sys, relmine; relmine.align(kb=sys.argv[1], text=sys.argv[2], out=sys.argv[3]);"
        "print({'torch', 'spacy'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program, trained.kb, trained.text, tmp_path / "run"]
    assert subprocess.check_output(command, text=True).strip() == "set()"


def test_sentence_past_the_length_limit_is_skipped_and_counted(align, progress):
    facts, sentences = make_world(people=10, noise_pairs=0)
    long_line = " and ".join(f"{head} met {tail}" for head, _, tail in facts) + " and then" * 3000
    run = align(facts, [long_line, *sentences], progress=progress)
    assert run.funnel["sentences_too_long"] == 1
    assert max(map(len, run.table("sentences")["text"].to_pylist())) < 100
    assert "over 20,000 characters" in str(progress.notes)
