import json
import random
from dataclasses import replace

import numpy as np
import pytest
from reviews import SAVED_RUN, copy_saved_run
from typer.testing import CliRunner
from world import CUES, NOISE, make_world

import relmine
from relmine import Document, Extractor, RelmineError
from relmine.cli.app import app
from relmine.cli.explanations import render_explanation
from relmine.cli.terminal import print_result
from relmine.data.bags import DOCUMENT_WINDOW
from relmine.extraction import shard_scorer

MODEL = SAVED_RUN / "models" / "mintz"
FACTS, _ = make_world(people=60, noise_pairs=60)
PERSON, _, TOWN = FACTS[0]


@pytest.fixture
def render(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")

    def render(explanation):
        print_result(explanation, render_explanation, as_json=False)
        return " ".join(capsys.readouterr().out.split())

    return render


def list_pairs(explanation):
    return [pair for sentence in explanation.sentences for pair in sentence.pairs]


def assert_agrees_with_extraction(extractor, document, **options):
    explanation = extractor.explain(document, **options)
    facts = extractor.extract(document, **options)
    assert facts
    assert list(explanation.facts) == facts
    statements = {
        (pair.head, item.relation, pair.tail, item.combined_score, pair.head_span[0]): item.score
        for pair in list_pairs(explanation)
        for item in pair.relations
        if item.outcome == "fact"
    }
    identities = [(fact.head, fact.relation, fact.tail, fact.score) for fact in facts]
    assert {key[:4] for key in statements} == set(identities)
    for identity, fact in zip(identities, facts, strict=True):
        for evidence in fact.evidence:
            assert statements[*identity, evidence.start + evidence.head[0]] == evidence.score
    spans = [item.span[0] for sentence in explanation.sentences for item in sentence.mentions]
    assert spans == [document.offset + item.start for item in extractor.mentions(document)]


@pytest.mark.parametrize(("seed", "min_score"), [(0, None), (1, None), (2, 0.02), (3, 0.6)])
def test_explanation_agrees_with_extraction(extractor, trained, seed, min_score):
    rng = random.Random(seed)
    templates = [*CUES.values(), *NOISE, "{} never works in {}.", "And then {} works in {}."]
    pairs = [fact[::2] for fact in trained.facts[:6]] + [("Zezeze", trained.facts[0][2])]
    text = " ".join(rng.choice(templates).format(*rng.choice(pairs)) for _ in range(25))
    assert_agrees_with_extraction(extractor, Document("d", text, offset=seed), min_score=min_score)


def test_explanation_agrees_with_typed_extraction(typed_extractor):
    text = (
        "Ada Voss works in Lyon. She was born in Bergen. And then she works in Lyon. "
        "Norva was born in Bergen. Ben Ito never works in Bergen. Ada Voss works in Lyon."
    )
    assert_agrees_with_extraction(typed_extractor, Document("d", text))


@pytest.mark.parametrize("window", [2, DOCUMENT_WINDOW])
def test_explanation_agrees_with_extraction_across_sentences(monkeypatch, window):
    model = shard_scorer.load_model(MODEL, None)
    model.window = window
    monkeypatch.setattr(shard_scorer, "load_model", lambda *args, **kwargs: model)
    extractor = Extractor.load(MODEL)
    document = Document("d", f"Hello. {PERSON} left. Nobody works in {TOWN}.", offset=50)
    assert_agrees_with_extraction(extractor, document, min_score=1e-6)
    sentences = extractor.explain(document).sentences
    assert [(item.reason, len(item.pairs)) for item in sentences] == [
        ("fewer_than_two_mentions", 0),
        (None, 0),
        (None, 2),
    ]


def test_mention_has_type_link_rule_and_antecedent(typed_extractor, render):
    explanation = typed_extractor.explain(f"Ada Voss builds pumps. She was born in {TOWN}.")
    first, second = explanation.sentences
    assert (first.reason, second.reason) == ("fewer_than_two_mentions", None)
    pronoun, town = second.mentions
    assert (pronoun.text, pronoun.span, pronoun.rule) == ("She", (23, 26), "pronoun")
    assert (pronoun.entity.id, pronoun.entity.type, town.entity.id) == (None, "person", TOWN)
    assert pronoun.antecedent == explanation.facts[0].evidence[0].head_antecedent
    output = render(explanation)
    assert output.startswith("Facts")
    assert 'She person Ada Voss (not in the KB) pronoun, from "Ada Voss"' in output


@pytest.mark.parametrize(
    ("text", "outcome", "description"),
    [
        ("Ada Voss once visited Bergen.", "below_threshold", "below the threshold"),
        ("Ada Voss works in Norva.", "argument_types", "location or other, not organization"),
        ("Unless Ada Voss works in Bergen.", "hedged", 'negated or hedged: "Unless"'),
    ],
)
def test_dropped_statement_has_its_reason(typed_extractor, render, text, outcome, description):
    explanation = typed_extractor.explain(text)
    (pair,) = (pair for pair in list_pairs(explanation) if pair.head.name == "Ada Voss")
    best = pair.relations[0]
    assert (explanation.facts, pair.outcome, best.outcome) == ((), outcome, outcome)
    assert (best.score >= best.threshold) == (outcome != "below_threshold")
    assert description in render(explanation)


def test_inverse_of_symmetric_fact_is_duplicate(monkeypatch):
    model = shard_scorer.load_model(MODEL, None)
    model.relations[:] = [replace(relation, symmetric=True) for relation in model.relations]
    monkeypatch.setattr(shard_scorer, "load_model", lambda *args, **kwargs: model)
    text = f"{PERSON} works in {TOWN}. {TOWN} works in {PERSON}."
    explanation = Extractor.load(MODEL).explain(text)
    outcomes = [sentence.pairs[0].outcome for sentence in explanation.sentences]
    assert (len(explanation.facts), sorted(outcomes)) == (1, ["duplicate", "fact"])


def test_fact_rejected_in_review_is_reported(tmp_path, progress, render):
    run = copy_saved_run(tmp_path / "run", with_review=True)
    extractor, text = Extractor.load(run), (run.path / "new.txt").read_text("utf-8")
    facts, explanation = extractor.extract(text, progress=progress), extractor.explain(text)
    rejected = [pair for pair in list_pairs(explanation) if pair.outcome == "rejected_in_review"]
    assert len(rejected) == progress.funnels["extraction"]["skipped_as_rejected_in_review"] == 1
    assert list(explanation.facts) == facts
    assert "rejected in review" in render(explanation)


def test_distant_mentions_are_reported(extractor, names, render):
    explanation = extractor.explain(f"{names[0]} {'and then ' * 200}works in {names[1]}.")
    assert {pair.outcome for pair in list_pairs(explanation)} == {"too_far_apart"}
    assert "the mentions are too far apart" in render(explanation)


def test_sentence_limits_are_reported(render):
    people = ", ".join(head for head, _, _ in FACTS[:36:2])
    text = f"{people} met. {PERSON} {'and then ' * 2500}{TOWN}. {PERSON} works in {TOWN}. Hello."
    explanation = Extractor.load(MODEL).explain(text)
    reasons = [sentence.reason for sentence in explanation.sentences]
    assert reasons == ["pair_cap", "too_long", None, "fewer_than_two_mentions"]
    assert len(render(explanation)) < 3000


def test_command_equals_function_and_uses_title():
    arguments = ["explain", str(MODEL), f"It works in {TOWN}.", "--title", PERSON, "--json"]
    result = CliRunner().invoke(app, [*arguments, "--min-score", "0.25"])
    explanation = relmine.explain(MODEL, arguments[2], title=PERSON, min_score=0.25)
    assert json.loads(result.stdout) == json.loads(json.dumps(explanation.as_dict()))
    assert explanation.facts[0].head.id == PERSON
    assert list_pairs(explanation)[0].relations[0].threshold == 0.25


def test_markup_and_control_codes_are_printed_as_text():
    result = CliRunner().invoke(app, ["explain", str(MODEL), f"[/b] \x1b[31m {PERSON} [red]met."])
    assert (result.exit_code, "\x1b" in result.stdout) == (0, False)
    assert f"[/b] [31m {PERSON} [red]met." in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "The text is empty"),
        ([str(MODEL / "model.json")], "is a file"),
        (["a", "--min-score", "0.5", "--precision", "0.5"], "only one"),
        (["a", "--min-score", "30"], "--min-score"),
        (["a", "--precision", "90"], "--precision"),
    ],
)
def test_invalid_arguments_exit_with_message(arguments, message):
    result = CliRunner().invoke(app, ["explain", str(MODEL), *arguments])
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_min_score_replaces_every_threshold(typed_extractor):
    texts = ["Ada Voss works in Bergen.", "Ben Ito once visited Bergen."]
    scores = [fact.score for fact in typed_extractor.extract(texts, min_score=0)]
    assert len(scores) == 4  # The types exclude the reverse pairs.
    assert len(typed_extractor.extract(texts, min_score=scores[1])) == np.sum(
        np.array(scores) >= scores[1]
    )
    assert typed_extractor.extract(texts, min_score=1) == []


def test_explicit_threshold_option_overrides_the_other_setting(write):
    text = f"{PERSON} works in {TOWN}."
    settings = write("precision.toml", "[extract]\nprecision = 0.999")
    assert relmine.extract(MODEL, documents=text, settings=settings, min_score=0.3)
    assert Extractor.load(MODEL, precision=0.999).extract(text, min_score=0.3)
    with pytest.raises(RelmineError, match=r"--precision|precision of"):
        Extractor.load(MODEL, min_score=0.3).extract(text, precision=0.999999)
    with pytest.raises(RelmineError, match="only one"):
        relmine.extract(MODEL, documents=text, precision=0.5, min_score=0.5)
    settings = write("both.toml", "[extract]\nprecision = 0.5\nmin_score = 0.5")
    with pytest.raises(RelmineError, match="only one"):
        relmine.extract(MODEL, documents=text, settings=settings)


def test_long_sentence_without_spaces_is_truncated(typed_extractor, render):
    output = render(typed_extractor.explain("東京" * 300))
    assert (output.count("東"), output.count("…")) == (200, 1)
