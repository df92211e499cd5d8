"""Unusual input does not affect other documents, and a model may be replaced during loading."""

import base64
import random
import shutil

import pytest
from typer.testing import CliRunner

import relmine
from relmine import Extractor
from relmine.cli.app import app
from relmine.linking.gazetteer import Gazetteer
from relmine.storage.staging import write_atomically


def get_triples(facts):
    return [(fact.head.name, fact.relation, fact.tail.name) for fact in facts]


def test_long_line_is_counted_and_other_documents_are_extracted(
    trained, extractor, names, progress
):
    clauses = " and then ".join(
        f"{head} was born in {tail}" for head, _, tail in trained.facts[2:18:2]
    )
    texts = [f"{clauses} {'and then ' * 105_000}", f"{names[0]} was born in {names[1]}."]
    facts = extractor.extract(texts, progress=progress)
    assert get_triples(facts) == [(names[0], "born_in", names[1])]
    assert progress.funnels["extraction"]["sentences_too_long"] == 1


@pytest.mark.parametrize("name", ["page.md", "page.txt"])
def test_base64_image_is_counted_and_its_document_is_extracted(
    trained, names, write, progress, name
):
    image = base64.b64encode(random.Random(0).randbytes(300_000)).decode()
    text = f"![](data:image/svg+xml;base64,{image})\n\n{names[0]} was born in {names[1]}.\n"
    facts = relmine.extract(trained.run, text=write(name, text), progress=progress)
    assert get_triples(facts) == [(names[0], "born_in", names[1])]
    assert progress.funnels["extraction"]["skipped_embedded_objects"] == 1


def test_lone_surrogate_is_not_treated_as_question_mark(extractor, names):
    (fact,) = extractor.extract(f"{names[0]} was born in {names[1]} \ud83d")
    assert fact.evidence[0].text.endswith("\ufffd")


@pytest.mark.parametrize("is_in_kb", [True, False])
def test_extract_applies_block_names(trained, names, tmp_path, is_in_kb):
    person = names[0] if is_in_kb else "Zezeze"
    options = {"documents": f"{person} works in {names[1]}.", "work": tmp_path / "work"}
    assert {fact.head.name for fact in relmine.extract(trained.run, **options)} == {person}
    settings = relmine.Settings(block_names=[person.lower()])
    assert relmine.extract(trained.run, **options, settings=settings) == []


def test_model_replaced_during_loading_is_reloaded(copied, names, monkeypatch):
    load_gazetteer, pending = Gazetteer.load, [copied.models / "mintz"]
    expected = Extractor.load(pending[0]).fingerprint

    def replace_model_and_load(directory):
        if pending:
            with write_atomically(copied.model, is_directory=True) as staging_directory:
                shutil.copytree(pending.pop(), staging_directory, dirs_exist_ok=True)
        return load_gazetteer(directory)

    monkeypatch.setattr(Gazetteer, "load", replace_model_and_load)
    (fact,) = Extractor.load(copied).extract(f"{names[0]} was born in {names[1]}.")
    assert fact.model == expected


def test_keyboard_interrupt_prints_message_and_exits_with_130(trained, monkeypatch):
    def raise_interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(Extractor, "load", raise_interrupt)
    result = CliRunner().invoke(app, ["extract", str(trained.run.model), "Text."])
    assert (result.exit_code, result.stderr.split(".")[0]) == (130, "Interrupted")
