"""Pairs with an entity outside the KB: sources, label models and annotations."""

import random
import re
import shutil

import numpy as np
import pytest
from reviews import add_annotations
from world import generate_names, get_rows_with_ids, write_facts, write_jsonl, write_texts

import relmine
from relmine import Entity, Evidence, Fact, Settings
from relmine.annotation.keys import build_exact_keys
from relmine.annotation.store import AnnotationStore
from relmine.data.mention_types import TaggedSpan
from relmine.data.progress import SILENT
from relmine.models import recognizer
from relmine.storage.run_directory import Run
from relmine.training.human_labels import add_human_labels
from relmine.weak_supervision.aggregation import LabelModelComparison, build_training_set
from relmine.weak_supervision.label_models import predict_probabilities
from relmine.weak_supervision.teachers.cached import CachedTeacher
from relmine.weak_supervision.vote_store import VoteStore

NAMES = generate_names(160, random.Random(0))
PEOPLE, TOWNS = NAMES[:80], NAMES[80:]
PAIRS = list(zip(PEOPLE, TOWNS, strict=True))
KB_PAIRS, NIL_PAIRS = PAIRS[:20], PAIRS[20:]
BIRTH_RULE = {"relation": "born_in", "phrases": ["{head} was born in {tail}"]}


def tag_names(texts):
    pattern = re.compile(rf"\b(?:{'|'.join(NAMES)})\b")
    return [
        TaggedSpan(index, *match.span(), "person" if match[0] in PEOPLE else "location")
        for index, text in enumerate(texts)
        for match in pattern.finditer(text)
    ]


def align_with_recognizer(directory, facts, **options):
    kb = write_facts(directory / "kb.csv", facts)
    texts = [f"{person} was born in {town}." for person, town in PAIRS]
    text = write_texts(directory / "text.jsonl", texts)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recognizer, "load_recognizer", lambda *_, **__: tag_names)
        return relmine.align(kb=kb, text=text, out=directory / "run", ner="mock", **options)


@pytest.fixture(scope="module")
def aligned_run(tmp_path_factory):
    facts = [(person, "born_in", town) for person, town in KB_PAIRS]
    return align_with_recognizer(tmp_path_factory.mktemp("nil"), facts, dev_fraction=0.2)


@pytest.fixture
def run(aligned_run, tmp_path):
    return Run(shutil.copytree(aligned_run.path, tmp_path / "run"))


def list_nil_pairs(run, split):
    bags = get_rows_with_ids(run, "bags")
    pairs = {(bag["head"], bag["tail"]) for bag in bags if bag["split"] == split}
    return [pair for pair in NIL_PAIRS if pair in pairs]


def list_positive_pairs(run, training_set):
    """Omit appended bags, whose entities are not the run's."""
    ids, bags = run.table("entities")["id"].to_pylist(), training_set.bags
    indices = np.flatnonzero(bags.is_positive[: len(run.bags("train"))])
    return {(ids[bags.head[index]], ids[bags.tail[index]]) for index in indices}


def test_rules_see_nil_entities_and_label_their_pairs(run):
    @relmine.rule
    def nil_person(candidate):
        head = candidate.head
        is_match = (head.id, head.name, head.types) == ("", head.text, {"person"})
        return "born_in" if is_match else None

    @relmine.rule
    def reversed_pair(candidate):
        return None if candidate.head_first else "born_in"

    settings = Settings(rules={"typed": BIRTH_RULE | {"head_types": ["person"]}})
    result = relmine.label(run, rules=[nil_person, reversed_pair], settings=settings)
    votes = {source.name: source.votes for source in result.sources}
    nil_pairs = list_nil_pairs(run, "train")
    assert votes["nil_person"] == len(nil_pairs) == votes["typed"] - votes["kb"] > 0
    assert votes["types"] == votes["reversed_pair"]
    assert list_positive_pairs(run, build_training_set(run, SILENT)) - {*KB_PAIRS} == {*nil_pairs}


def test_kb_silence_on_nil_pairs_is_no_evidence(run):
    result = relmine.label(run)
    assert [suggestion.bags == suggestion.labelled for suggestion in result.suggestions] == [True]
    assert result.funnel["tied_or_unvoted_bags"] == 2 * len(list_nil_pairs(run, "train"))

    relmine.label(run, settings=Settings(rules={"birth": BIRTH_RULE}), label_model="generative")
    comparison = LabelModelComparison.from_record(run, VoteStore(run).load_record(), SILENT)
    is_nil = comparison.is_nil[comparison.bags.bag[comparison.matrix.cell_instance]]
    uncorrected = predict_probabilities(comparison.label_model, comparison.matrix)
    # The rule equals the KB on its pairs, so they count as one source with the prior accuracy.
    assert comparison.probabilities[is_nil] == pytest.approx(0.75, abs=0.01)
    assert uncorrected[is_nil].max() < 0.7


def test_label_table_matches_nil_names(run, write):
    person, town = list_nil_pairs(run, "train")[0]
    table = write("votes.csv", f"head,relation,tail\n{person},born_in,{town}\n")
    relmine.label(run, labels=[table])
    assert list_positive_pairs(run, build_training_set(run, SILENT)) - {*KB_PAIRS} == {
        (person, town)
    }


def test_zero_shot_asks_only_about_type_compatible_cells(run, monkeypatch):
    claims, kb_claims = [], {f"{person} born in {town}." for person, town in KB_PAIRS}

    def ask(_, questions, *__):
        claims.extend(question.claim for question in questions)
        # A teacher that cannot tell the KB's matches from other pairs is not asked further.
        return np.array([4.0 if question.claim in kb_claims else 1.0 for question in questions])

    monkeypatch.setattr(CachedTeacher, "ask", ask)
    settings = Settings(relations={"born_in": {"description": "{head} born in {tail}."}})
    relmine.label(run, zero_shot="mock", zero_shot_budget=45, settings=settings)
    nil_claims = {f"{person} born in {town}." for person, town in NIL_PAIRS}
    assert set(claims) - nil_claims <= kb_claims
    assert len(nil_claims.intersection(claims)) >= 15


def test_run_without_facts_labels_nil_pairs_of_the_declared_types(tmp_path):
    relations = {"born_in": {"head_types": ["person"], "tail_types": ["location"]}}
    rules = {"any_order": {"relation": "born_in", "regex": ["was born in"]}}
    settings = Settings(relations=relations, rules=rules)
    run = align_with_recognizer(tmp_path, [(PEOPLE[0], "name", PEOPLE[0])], settings=settings)
    relmine.label(run, settings=settings)
    positive_pairs = list_positive_pairs(run, build_training_set(run, SILENT))
    assert set(PAIRS) >= positive_pairs >= set(list_nil_pairs(run, "train")) != set()


def test_annotations_relabel_nil_bags_and_may_be_calibration_pairs(run, tmp_path, progress):
    dev_bag = next(bag for bag in get_rows_with_ids(run, "bags") if bag["split"] == "dev")
    pairs = [list_nil_pairs(run, split)[0] for split in ("train", "calibration")]
    facts = []
    for head, tail in [*pairs, (dev_bag["head"], dev_bag["tail"])]:
        text, names = f"{head} of {tail}", (Entity(None, head.upper()), Entity(None, tail))
        evidence = Evidence("doc", text, 0, (0, len(head)), (len(head) + 4, len(text)), 0.5)
        facts.append(Fact(names[0], "born_in", "born_in", names[1], 0.5, "new", (evidence,)))
    relmine.review(run, facts=write_jsonl(tmp_path / "facts.jsonl", facts))
    keys = [build_exact_keys(fact, False)[0] for fact in facts]
    add_annotations(AnnotationStore(run.path), keys, "accept", "browser:ada")

    training_set, count = add_human_labels(run, build_training_set(run, SILENT), [], progress)
    assert (count, progress.funnels["review"]["skipped_as_dev_or_test_pairs"]) == (2, 1)
    assert list_positive_pairs(run, training_set) - {*KB_PAIRS} == {pairs[0]}
    assert training_set.bags.is_positive[-2:].all()
