"""The teacher in `run` and `label`: its choice, its cache, and the other sources."""

import json

import numpy as np
import pytest
from mock_server import MockServer, build_completion, get_prompt
from planted_teacher import (
    DESCRIPTIONS,
    FACTS,
    SENTENCES,
    answer_correctly,
    compute_f1,
    extract_facts,
    is_entailed,
    load_training_facts,
    select_split,
    write_inputs,
)
from typer.testing import CliRunner
from world import CUES

import relmine
from relmine import RelmineError, Settings
from relmine.cli.app import app
from relmine.weak_supervision.teachers.base import TeacherUnavailableError
from relmine.weak_supervision.vote_store import VoteStore

BIRTH_RULE = {"relation": "born_in", "phrases": ["{head} was born in {tail}"]}
FEW_SENTENCES = SENTENCES[:400]

pytestmark = pytest.mark.usefixtures("few_rounds")


def raise_unavailable(_):
    raise TeacherUnavailableError("The teacher cannot be downloaded.")


def get_source_names(result):
    return {source.name for source in result.sources}


def test_cli_runs_from_descriptions_with_a_server(tmp_path, write, monkeypatch):
    def build_reply(body):
        text, _, question = get_prompt(body).rpartition("Does this say")
        return build_completion("Yes" if is_entailed(text, question.split('"')[1]) else "No")

    inputs, key = write_inputs(tmp_path), "sk-test-0123456789abcdef"
    tables = (f'[relations.{name}]\ndescription = "{text}"' for name, text in DESCRIPTIONS.items())
    inputs["settings"] = write("relations.toml", "\n".join(tables))
    monkeypatch.setenv("RELMINE_API_KEY", key)
    with MockServer() as server:
        server.build_reply = build_reply
        options = [f"--{name}={value}" for name, value in inputs.items()]
        options += ["--model=mintz", "--workers=1", "--zero-shot-budget=200"]
        result = CliRunner().invoke(app, ["run", *options, f"--zero-shot={server.url}/v1#{key}"])
        assert result.exit_code == 0, result.output
    assert "agreement" in result.stdout.lower()
    assert 150 < len(server.bodies) <= 200 + 5  # A few requests probe the server.
    assert key in server.headers[-1]["Authorization"]
    run = relmine.Run(inputs["out"])
    assert compute_f1(extract_facts(run), FACTS) > 0.9
    assert VoteStore(run).load_teacher_choice() == f"{server.url}/v1"
    files = [path for path in run.path.rglob("*") if path.is_file()]
    assert [path for path in files if key.encode() in path.read_bytes()] == []
    # The server has stopped, and the run's labels do not need it.
    assert "yes from" in CliRunner().invoke(app, ["label", str(run.path)]).stdout


def test_interrupted_label_asks_nothing_twice_and_has_the_same_result(
    copy_aligned_run, planted_teacher
):
    def answer_until_interrupted(question):
        if len(planted_teacher.questions) > 100:
            raise KeyboardInterrupt
        return answer_correctly(question)

    expected_run, run = copy_aligned_run(3), copy_aligned_run(3)
    relmine.label(expected_run, zero_shot_budget=200)
    expected_questions, planted_teacher.questions = planted_teacher.questions, []
    planted_teacher.answer = answer_until_interrupted
    with pytest.raises(KeyboardInterrupt):
        relmine.label(run, zero_shot_budget=200)
    planted_teacher.answer = answer_correctly
    relmine.label(run, zero_shot_budget=200)
    assert sorted(planted_teacher.questions) == sorted(expected_questions)
    labels, expected = (VoteStore(each).load_teacher_labels() for each in (run, expected_run))
    np.testing.assert_equal(vars(labels.train), vars(expected.train))
    np.testing.assert_equal(vars(labels.held_out), vars(expected.held_out))


def test_second_run_asks_nothing_and_follows_its_own_arguments(tmp_path, planted_teacher):
    inputs = write_inputs(tmp_path, FACTS[::3], FEW_SENTENCES) | {"model": "mintz", "workers": 1}
    options = {"zero_shot": "planted", "zero_shot_budget": 100}
    first = relmine.run(**inputs, **options)
    planted_teacher.answer = raise_unavailable
    assert relmine.run(**inputs, **options).teacher_agreement == first.teacher_agreement
    assert first.teacher_agreement
    assert relmine.run(**inputs).teacher_agreement is None  # The baseline has no default teacher.
    assert not list((inputs["out"] / "votes").iterdir())


def test_teacher_is_kept_until_it_is_excluded_or_turned_off(copy_aligned_run, planted_teacher):
    run, rules = copy_aligned_run(3), Settings(rules={"birth": BIRTH_RULE})
    kb_facts = load_training_facts(run)
    relmine.label(run, zero_shot_budget=100)
    teacher_facts, planted_teacher.answer = load_training_facts(run), raise_unavailable
    assert len(teacher_facts) > len(kb_facts)
    assert relmine.label(run, without="zero-shot").teacher is None
    assert relmine.label(run).teacher is None
    assert load_training_facts(run) == kb_facts
    result = relmine.label(run, settings=rules, without=[])
    assert get_source_names(result) >= {"birth", "kb", "zero-shot"}
    assert result.funnel["sources_that_ran"] == 1

    assert relmine.label(run, zero_shot="none").teacher is None
    assert "zero-shot" not in get_source_names(relmine.label(run))
    assert VoteStore(run).load_teacher_choice() == "none"
    assert len(list(run.votes.glob("*.parquet"))) == 1


def test_rules_decide_together_with_the_teacher(copy_aligned_run, planted_teacher):
    """One rule contradicts the teacher, and the other votes on pairs that it is not asked about."""
    rules = {
        "veto": {"against": "works_in", "phrases": ["{head} works in {tail}"]},
        "birth": BIRTH_RULE,
    }
    run = copy_aligned_run()
    relmine.label(run, settings=Settings(rules=rules), zero_shot_budget=100, label_model="vote")
    expected = {fact for fact in select_split(run, FACTS, "train") if fact[1] == "born_in"}
    assert compute_f1(load_training_facts(run), expected) > 0.95


def test_without_kb_drops_the_unconfirmed_matches(copy_aligned_run, planted_teacher):
    run = copy_aligned_run(3)
    kb_facts = load_training_facts(run)
    summary = relmine.label(run, zero_shot_budget=30, without="kb").teacher
    confirmed_count = sum(relation.kb_matches_confirmed for relation in summary.relations)
    assert len(load_training_facts(run) & kb_facts) <= confirmed_count < len(kb_facts) / 2


def test_edited_description_is_asked_about_and_kept(copy_aligned_run, planted_teacher):
    run, description = copy_aligned_run(), "{tail} is the birthplace of {head}."
    relmine.label(run, zero_shot_budget=60)
    planted_teacher.questions.clear()
    settings = Settings(relations={"born_in": {"description": description}})
    summary = relmine.label(run, settings=settings).teacher
    assert summary.relations[0].descriptions == [description]
    assert any("birthplace" in question.claim for question in planted_teacher.questions)
    for arguments in ({"settings": settings}, {}):
        result = relmine.label(run, **arguments)
        assert (result.teacher, result.funnel["sources_that_ran"]) == (summary, 0)


@pytest.mark.parametrize(("step", "rules"), [(3, {}), (None, {"birth": BIRTH_RULE})])
def test_unavailable_default_teacher_is_skipped_if_other_sources_exist(
    copy_aligned_run, planted_teacher, progress, step, rules
):
    run, planted_teacher.answer = copy_aligned_run(step), raise_unavailable
    assert relmine.label(run, settings=Settings(rules=rules), progress=progress).teacher is None
    assert "Continuing without a teacher. The teacher cannot be downloaded." in progress.notes
    assert load_training_facts(run)
    assert VoteStore(run).load_teacher_choice() is None


@pytest.mark.parametrize(("step", "zero_shot"), [(None, None), (3, "planted")])
def test_unavailable_teacher_is_an_error_if_it_is_required_or_explicit(
    copy_aligned_run, planted_teacher, step, zero_shot
):
    planted_teacher.answer = raise_unavailable
    with pytest.raises(RelmineError, match="cannot be downloaded"):
        relmine.label(copy_aligned_run(step), zero_shot=zero_shot)


def test_teacher_votes_of_an_earlier_release_are_kept(copy_aligned_run, planted_teacher):
    run = copy_aligned_run(3)
    relmine.label(run, zero_shot_budget=40)
    for path in (*run.votes.glob("*-cells.parquet"), run.votes / "teacher.txt"):
        path.unlink()
    fingerprint, planted_teacher.answer = VoteStore(run).fingerprint, None
    assert "zero-shot" in get_source_names(relmine.label(run))
    assert VoteStore(run).fingerprint == fingerprint
    assert relmine.train(run, model="mintz").funnel["positive_bags"]


def test_stale_labels_are_rejected_and_then_replaced(tmp_path, planted_teacher, progress):
    run = relmine.align(**write_inputs(tmp_path, sentences=SENTENCES[:60]), workers=1)
    relmine.label(run)
    run = relmine.align(**write_inputs(tmp_path, sentences=SENTENCES[:90]), workers=1)
    with pytest.raises(RelmineError, match="votes on earlier bags"):
        relmine.train(run, model="mintz")
    relmine.label(run, progress=progress)
    assert any("were on earlier bags" in note for note in progress.notes)
    assert len({question[:2] for question in planted_teacher.questions}) == len(
        planted_teacher.questions
    )
    assert set() < load_training_facts(run) <= set(FACTS)
    next(run.votes.glob("*-cells.parquet")).write_bytes(b"damaged")
    with pytest.raises(RelmineError, match=r"cells\.parquet is damaged"):
        relmine.train(run, model="mintz")


def test_imported_run_asks_only_an_explicit_teacher(write, tmp_path, planted_teacher):
    """The WRENCH files have votes for one of the two relations."""
    write("label.json", json.dumps(dict(enumerate(CUES))))
    paths = {}
    for split, facts in (("train", FACTS[:100]), ("dev", FACTS[100:130]), ("test", FACTS[130:])):
        rows = {}
        for index, (head, relation, tail) in enumerate(facts):
            text, label = CUES[relation].format(head, tail), index % 2
            data = {"text": text, "span1": [0, 6], "span2": [len(text) - 7, len(text) - 1]}
            rows[index] = {"label": label, "data": data, "weak_labels": [-label]}
        paths[split] = write(f"{split}.json", json.dumps(rows))
    run = relmine.import_bags(**paths, out=tmp_path / "run")
    assert relmine.label(run).teacher is None
    assert relmine.label(run, zero_shot="planted").teacher.relations[1].confirmed > 20
    relmine.train(run, model="mintz")
    assert relmine.evaluate(run).top_class == 1


def test_document_level_model_is_calibrated_on_the_teacher(
    write, tmp_path, planted_teacher, encoder
):
    """Only half of the training facts have a label, and dev has none."""

    def write_documents(name, facts, step):
        documents = [
            {
                "title": f"{name}{index}",
                "sents": [words := CUES[relation].format(head, tail).replace(".", " .").split()],
                "vertexSet": [
                    [{"name": words[start], "sent_id": 0, "pos": [start, start + 1], "type": "X"}]
                    for start in (0, len(words) - 2)
                ],
                "labels": [{"h": 0, "t": 1, "r": relation}] * bool(step and index % step < 2),
            }
            for index, (head, relation, tail) in enumerate(facts)
        ]
        return write(f"{name}.json", json.dumps(documents))

    run = relmine.import_bags(
        train=write_documents("train", FACTS[:60], 4),
        dev=write_documents("dev", FACTS[60:80], 0),
        test=write_documents("test", FACTS[80:100], 1),
        out=tmp_path / "run",
    )
    planted_teacher.answer = lambda q: answer_correctly(q._replace(text=q.text.replace(" .", ".")))
    relmine.label(run, zero_shot="planted", zero_shot_budget=200)
    relmine.train(run, encoder=encoder, steps=2)
    description = json.loads((run.model / "model.json").read_text())
    assert description["blend"]["weights"].keys() == {
        "own",
        "rival",
        "partner_own",
        "partner_rival",
    }
    assert any(description["held_out_answers"]["is_yes"])
