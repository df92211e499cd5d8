"""What `label` learns from a planted teacher."""

import math

import numpy as np
import pytest
from planted_teacher import (
    DESCRIPTIONS,
    FACTS,
    SENTENCES,
    answer_correctly,
    compute_f1,
    draw_noise,
    extract_facts,
    is_entailed,
    load_training_facts,
    select_split,
    write_inputs,
)
from world import get_rows_with_ids

import relmine
from relmine import RelmineError
from relmine.weak_supervision.vote_store import VoteStore


def test_descriptions_alone_give_a_model_that_finds_the_facts(copy_aligned_run, planted_teacher):
    run = copy_aligned_run()
    summary = relmine.label(run, zero_shot_budget=300).teacher
    assert [relation.descriptions for relation in summary.relations] == [
        [description] for description in DESCRIPTIONS.values()
    ]
    assert compute_f1(load_training_facts(run), select_split(run, FACTS, "train")) > 0.9
    relmine.train(run, model="mintz")
    assert compute_f1(extract_facts(run), FACTS) > 0.95
    agreement = relmine.evaluate(run).teacher_agreement
    assert agreement.teacher == "planted"
    assert agreement.teacher_yes > 5
    assert agreement.f1 > 0.9


def test_questions_find_far_more_facts_than_random_ones(copy_aligned_run, planted_teacher):
    run = copy_aligned_run()
    relmine.label(run, zero_shot_budget=200)
    cell_count = len(VoteStore(run).load_teacher_labels().train.instance)
    random_rate = len(select_split(run, FACTS, "train")) / cell_count
    rate = np.mean([is_entailed(*question[:2]) for question in planted_teacher.questions])
    assert rate > 3 * random_rate


@pytest.mark.parametrize(("step", "budget"), [(None, 9), (3, 9), (3, 150)])
def test_budget_is_never_exceeded(copy_aligned_run, planted_teacher, step, budget):
    run = copy_aligned_run(step)
    summary = relmine.label(run, zero_shot_budget=budget).teacher
    questions = [question[:2] for question in planted_teacher.questions]
    assert budget / 2 < len(questions) == len(set(questions)) == summary.questions <= budget


@pytest.mark.usefixtures("few_rounds")
def test_budget_counts_each_description(copy_aligned_run, planted_teacher):
    descriptions = [DESCRIPTIONS["born_in"], *(f"{{head}} met {{tail}} {n}." for n in range(9))]
    relations = {
        "born_in": {"description": descriptions},
        "works_in": {"description": descriptions},
    }
    settings = relmine.Settings(relations=relations)
    run = copy_aligned_run(3)
    relmine.label(run, settings=settings, zero_shot_budget=300)
    assert len(planted_teacher.questions) <= 300
    labels = VoteStore(run).load_teacher_labels()
    assert labels.held_out.is_answered.any()
    assert (
        sum(relation.questions - relation.kb_matches for relation in labels.summary.relations) > 9
    )


@pytest.mark.usefixtures("few_rounds")
def test_wording_and_direction_follow_the_facts(tmp_path, planted_teacher, progress):
    """The label "birthplace" suggests the opposite direction to that of its facts."""
    facts = [
        (tail, "birthplace", head) if relation == "born_in" else (head, relation, tail)
        for head, relation, tail in FACTS
    ]
    run = relmine.align(**write_inputs(tmp_path, facts[::3]), workers=1)
    summary = relmine.label(run, zero_shot_budget=700, progress=progress).teacher
    wordings = {relation.label: relation.descriptions for relation in summary.relations}
    for wording in wordings["birthplace"]:
        assert is_entailed("Ada was born in York.", wording.format(head="York", tail="Ada"))
    assert wordings["works_in"] == [DESCRIPTIONS["works_in"]]
    assert any(wordings["birthplace"][0] in note for note in progress.notes)
    assert compute_f1(load_training_facts(run), select_split(run, facts, "train")) > 0.9


def test_planted_bias_is_measured_against_the_kb(copy_aligned_run, planted_teacher):
    """The teacher's log-odds for "works in" are too high: most of its "no" are above 0."""

    def answer_with_bias(question):
        is_true = is_entailed(*question[:2])
        return 5 * is_true - 2.5 + 3.5 * ("works" in question.claim) + draw_noise(question) / 2

    planted_teacher.answer, run = answer_with_bias, copy_aligned_run(3)
    settings = relmine.Settings(relations={k: {"description": v} for k, v in DESCRIPTIONS.items()})
    born, works = relmine.label(run, settings=settings, zero_shot_budget=500).teacher.relations
    assert max(born.threshold + 0.5, 0) < works.threshold < 6
    labels = VoteStore(run).load_teacher_labels().train
    assert works.confirmed < np.sum(labels.log_odds[labels.relation == 1] > 0)
    assert compute_f1(load_training_facts(run), select_split(run, FACTS, "train")) > 0.7


@pytest.mark.parametrize(("mean", "deviation"), [(0, 3), (-2, 1), (-6, 0)])
def test_random_teacher_does_no_harm(copy_aligned_run, planted_teacher, mean, deviation):
    planted_teacher.answer = lambda question: mean + deviation * draw_noise(question)
    run = copy_aligned_run(3)
    relmine.train(run, model="mintz")
    kb_f1 = compute_f1(extract_facts(run), FACTS)
    relmine.label(run, zero_shot_budget=400)
    relmine.train(run, model="mintz")
    assert compute_f1(extract_facts(run), FACTS) > kb_f1 - 0.05 > 0.5


@pytest.mark.usefixtures("few_rounds")
def test_teacher_that_confirms_nothing_leaves_no_label(copy_aligned_run, planted_teacher):
    planted_teacher.answer, run = lambda _: -6, copy_aligned_run()
    summary = relmine.label(run, zero_shot_budget=60).teacher
    assert [relation.confirmed for relation in summary.relations] == [0, 0]
    with pytest.raises(RelmineError, match="no fact is left for training"):
        relmine.train(run, model="mintz")


@pytest.mark.usefixtures("few_rounds")
def test_unusable_replies_are_ignored(copy_aligned_run, planted_teacher, progress):
    run = copy_aligned_run()
    planted_teacher.answer = lambda _: math.nan
    with pytest.raises(RelmineError, match="neither yes nor no"):
        relmine.label(run, zero_shot_budget=300)
    planted_teacher.answer = lambda q: math.nan if draw_noise(q) > 0.5 else answer_correctly(q)
    relmine.label(run, zero_shot_budget=300, progress=progress)
    assert any("are ignored" in note for note in progress.notes)
    labels = VoteStore(run).load_teacher_labels()
    assert np.isfinite([*labels.train.posterior, *labels.held_out.posterior]).all()
    assert compute_f1(load_training_facts(run), select_split(run, FACTS, "train")) > 0.9


@pytest.mark.usefixtures("few_rounds")
def test_relations_without_a_candidate_or_a_fact_leave_the_others_intact(tmp_path, planted_teacher):
    inputs = write_inputs(tmp_path, sentences=SENTENCES[:400])
    relations = {
        "born_in": {"description": DESCRIPTIONS["born_in"]},
        "born_on": {"description": "{head} was born on {tail}.", "tail_types": ["date"]},
        "spouse": {"symmetric": True},
    }
    inputs["settings"] = relmine.Settings(relations=relations)
    run = relmine.align(**inputs, dev_fraction=1e-9, workers=1)
    assert not len(run.bags("calibration", "dev"))
    summaries = {r.label: r for r in relmine.label(run, zero_shot_budget=200).teacher.relations}
    assert summaries["born_on"].questions == summaries["spouse"].confirmed == 0
    assert summaries["spouse"].questions > 0
    relmine.train(run, model="mintz")
    expected = {(h, r, t) for h, r, t in FACTS if f"{h} was born in {t}." in SENTENCES[:400]}
    assert compute_f1(extract_facts(run, SENTENCES[:400]), expected) > 0.9


def test_run_without_a_training_candidate_asks_nothing(tmp_path, planted_teacher):
    inputs = write_inputs(tmp_path, sentences=SENTENCES[:20])
    relations = {"born_on": {"tail_types": ["date"]}}
    run = relmine.align(**inputs | {"settings": relmine.Settings(relations=relations)}, workers=1)
    assert relmine.label(run).teacher.questions == len(planted_teacher.questions) == 0


@pytest.mark.usefixtures("few_rounds")
def test_votes_on_dev_match_their_sentences(copy_aligned_run, planted_teacher):
    run = copy_aligned_run(1)
    relmine.label(run, zero_shot_budget=500)
    store, bags = VoteStore(run), run.bags("dev")
    votes = store.load_votes(store.load_record().sources, "dev", bags)["zero-shot"]
    assert votes.is_positive.sum() > 5
    assert all(
        "works" in text or "born" in text
        for text in bags.get_instance_texts(votes.instance[votes.is_positive])
    )


@pytest.mark.usefixtures("few_rounds")
def test_held_out_facts_and_answers_do_not_affect_training_labels(
    copy_aligned_run, planted_teacher, tmp_path
):
    run = copy_aligned_run(3)
    relmine.label(run, zero_shot_budget=400)
    bags = get_rows_with_ids(run, "bags")
    test_pairs = {frozenset((bag["head"], bag["tail"])) for bag in bags if bag["split"] == "test"}
    asked_pairs = {
        frozenset((text[spans[0] : spans[1]], text[spans[2] : spans[3]]))
        for text, _, spans in planted_teacher.questions
    }
    assert len(test_pairs) > 20
    assert not test_pairs & asked_pairs

    held_out_facts = select_split(run, FACTS, "dev", "test")
    swapped = {"born_in": "works_in", "works_in": "born_in"}
    facts = [(h, swapped[r] if (h, r, t) in held_out_facts else r, t) for h, r, t in FACTS[::3]]
    edited_run = relmine.align(**write_inputs(tmp_path, facts), workers=1)
    dev_texts = set(run.bags("dev").get_instance_texts())
    planted_teacher.answer = lambda q: answer_correctly(q) * (-1 if q.text in dev_texts else 1)
    relmine.label(edited_run, zero_shot_budget=400)
    labels, edited = (VoteStore(each).load_teacher_labels() for each in (run, edited_run))
    assert labels.summary.relations == edited.summary.relations
    np.testing.assert_equal(vars(labels.train), vars(edited.train))
    assert not np.allclose(labels.held_out.posterior, edited.held_out.posterior)
