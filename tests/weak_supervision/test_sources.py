"""A run's set of sources: rules defined in a loop, removed rules, and an additional KB."""

import shutil

import pytest
from world import make_world, write_facts, write_texts

import relmine
from relmine import RelmineError

HEADER = """
import functools
import relmine

CUES = [("was born in", "born_in"), ("works in", "works_in")]
"""
LOOPS = {
    "default arguments": """
for phrase, relation in CUES:
    @relmine.rule
    def cue(c, phrase=phrase, relation=relation):
        return c.head_first and c.between == phrase and relation
""",
    "late-bound globals": """
for phrase, relation in CUES:
    @relmine.rule
    def cue(c):
        return c.head_first and c.between == phrase and relation
""",
    "late-bound closure": """
def define_rules():
    for phrase, relation in CUES:
        @relmine.rule
        def cue(c):
            return c.head_first and c.between == phrase and relation
define_rules()
""",
    "factory": """
def make_rule(phrase, relation):
    @relmine.rule
    def cue(c):
        return c.head_first and c.between == phrase and relation
    return cue
RULES = [make_rule(*pair) for pair in CUES]
""",
    "partial": """
def cue(phrase, relation, c):
    return c.head_first and c.between == phrase and relation
for pair in CUES:
    relmine.rule(functools.partial(cue, *pair))
""",
}
BORN, WORKS = "cue[was born in, born_in]", "cue[works in, works_in]"
WORKS_RULE = '[rules.works]\nrelation = "works_in"\nphrases = ["works in"]\n'
BORN_RULE = '[rules.born]\nrelation = "born_in"\nphrases = ["born in"]\n'
FACTS, SENTENCES = make_world(people=30, noise_pairs=10)


@pytest.fixture(scope="module")
def aligned_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sources")
    names = [(entity, "name", entity) for fact in FACTS for entity in fact[::2]]
    kb = write_facts(directory / "kb.csv", FACTS[:30] + names)
    text = write_texts(directory / "text.jsonl", SENTENCES)
    return relmine.align(kb=kb, text=text, out=directory / "run")


@pytest.fixture
def run(aligned_run, tmp_path):
    return relmine.Run(shutil.copytree(aligned_run, tmp_path / "run"))


def get_votes(result):
    """Map each source that is not built in to the vote of its first example."""
    return {
        source.name: source.examples and source.examples[0].vote
        for source in result.sources
        if source.name not in ("kb", "types", "negation")
    }


@pytest.mark.parametrize("loop", LOOPS)
def test_each_rule_of_a_loop_is_a_source_with_a_stable_name_and_version(run, write, loop):
    result = relmine.label(run, rules=write("rules.py", HEADER + LOOPS[loop]))
    assert get_votes(result) == {BORN: "born_in", WORKS: "works_in"}
    edited_header = HEADER.replace("CUES = [", 'CUES = [("once visited", "NA"), ')
    result = relmine.label(run, rules=write("rules.py", edited_header + LOOPS[loop]))
    assert get_votes(result) == {BORN: "born_in", WORKS: "works_in", "cue[once visited, NA]": "NA"}
    assert result.funnel["sources_that_ran"] == 1


def test_rules_of_a_loop_keep_their_values_in_worker_processes(run, write):
    path = write("rules.py", HEADER + LOOPS["late-bound globals"])
    assert get_votes(relmine.label(run, rules=path, workers=2)) == {
        BORN: "born_in",
        WORKS: "works_in",
    }


def test_redefined_rule_is_a_second_source_and_unimported_rule_is_ignored(run, write):
    definition = "@relmine.rule\ndef {}(c):\n    return {!r}\n".format
    write("more_rules.py", HEADER + definition("used", "NA") + definition("unused", "NA"))
    source = HEADER + "from more_rules import used\n" + definition("always", "born_in")
    path = write("rules.py", source + definition("always", "works_in"))
    expected = {"used": "NA", "always": "born_in", "always#2": "works_in"}
    assert get_votes(relmine.label(run, rules=path)) == expected


def test_rules_deleted_from_their_files_are_removed_with_their_votes(run, write, progress):
    rules_path = write("rules.py", HEADER + LOOPS["factory"])
    settings_path = write("settings.toml", WORKS_RULE + BORN_RULE)
    relmine.label(run, rules=rules_path, settings=settings_path)
    user_file = write("run/votes/user.parquet", "user data")

    result = relmine.label(run, settings=write("settings.toml", WORKS_RULE), progress=progress)
    assert get_votes(result).keys() == {BORN, WORKS, "works"}
    assert "Removed these sources and their votes: born." in progress.notes
    assert get_votes(relmine.label(run, rules=write("rules.py", HEADER))).keys() == {"works"}
    assert len(list(run.votes.glob("*.parquet"))) == 2
    assert get_votes(relmine.label(run, settings=write("settings.toml", ""))) == {}
    assert list(run.votes.iterdir()) == [user_file]
    trained = relmine.train(run, model="mintz")
    assert trained.funnel["positive_bags"] == run.funnel["train_facts"]
    with pytest.raises(RelmineError, match="has no function marked"):
        relmine.label(run, rules=rules_path)


def test_stale_votes_are_removed_by_a_file_with_no_rules(run, write, align, progress):
    relmine.label(run, settings=write("settings.toml", WORKS_RULE))
    run = align(FACTS, SENTENCES)
    assert (
        get_votes(relmine.label(run, settings=write("settings.toml", ""), progress=progress)) == {}
    )
    assert any("--settings were on earlier bags" in note for note in progress.notes)
    assert list(run.votes.iterdir()) == []


def test_emptied_table_of_labels_removes_its_annotators(run, write):
    header = "head,relation,tail,annotator\n"
    path = write("votes.csv", header + ",".join([*FACTS[40], "ann"]))
    assert get_votes(relmine.label(run, labels=path)).keys() == {"votes.csv ann"}
    assert get_votes(relmine.label(run, labels=write("votes.csv", header))) == {}


def test_additional_kb_is_read_with_the_settings(run, write, tmp_path):
    relmine.label(run, settings=write("rules.toml", WORKS_RULE))
    rows = [(tail, head, f"x_{relation}") for head, relation, tail in FACTS]
    kb = write_facts(tmp_path / "more.csv", [("where", "who", "how"), *rows])
    settings = """
        columns = {head = "who", relation = "how", tail = "where"}
        relations.%s.from = ["x_born_in", "only_in_the_first_kb"]
        relations.chain.path = "only_in_the_first_kb/x_born_in"
        relations.unlisted.single_valued = true
    """
    for relation in ("born_in", "works_in"):
        result = relmine.label(run, kb=kb, settings=write("columns.toml", settings % relation))
        assert get_votes(result) == {"more.csv": relation, "works": "works_in"}
    result = relmine.label(run, kb=kb, settings=write("rules.toml", settings % "born_in"))
    assert get_votes(result) == {"more.csv": "born_in"}
