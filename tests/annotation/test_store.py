import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from reviews import add_annotations, copy_saved_run
from world import generate_facts, write_jsonl

import relmine
from relmine import Entity, RelmineError
from relmine.annotation import schema
from relmine.annotation.keys import build_exact_keys
from relmine.annotation.store import AnnotationStore

ACCEPTED_TEXT, REJECTED_TEXT = "Vosipe works in Kazenu.", "Vosipe works in Vozelo."


@pytest.fixture
def run(tmp_path):
    """A run with a format 1 review, which has one accepted and one rejected fact."""
    return copy_saved_run(tmp_path / "run", with_review=True)


def dump_tables(path):
    with closing(sqlite3.connect(path)) as db:
        tables = ("verdicts", "batches", "facts", "sizes", "pragma_user_version")
        return {table: db.execute(f"SELECT * FROM {table}").fetchall() for table in tables}


def reject_fact(run, fact, tmp_path):
    relmine.review(run, facts=write_jsonl(tmp_path / "rejected.jsonl", [fact]))
    add_annotations(AnnotationStore(run.path), build_exact_keys(fact, False), "reject", "ada")


def extract_from_copy(model_directory, tmp_path, text):
    shutil.rmtree(tmp_path / "copy", ignore_errors=True)
    return relmine.extract(shutil.copytree(model_directory, tmp_path / "copy"), documents=text)


def test_migration_keeps_every_row(run):
    store = AnnotationStore(run.path)
    with closing(sqlite3.connect(store.path)) as db, db:
        insert = "INSERT INTO verdicts SELECT NULL, key, ?, time, ?, fact FROM verdicts LIMIT ?, 1"
        db.executemany(insert, [("reject", 1, 0), ("skip", 0, 1)])
    before = dump_tables(store.path)
    result = relmine.review(run)
    assert (result.accepted, result.rejected, result.skipped) == (1, 1, 0)
    assert dump_tables(store.path) == before | {
        "verdicts": [(*row, "unknown") for row in before["verdicts"]],
        "pragma_user_version": [(2,)],
    }
    facts = relmine.extract(run, documents=[ACCEPTED_TEXT, REJECTED_TEXT])
    assert [fact.tail.name for fact in facts] == ["Kazenu"]


def test_failed_migration_leaves_format_1_unchanged(run, monkeypatch):
    def raise_error(*_):
        raise sqlite3.OperationalError("database or disk is full")

    store = AnnotationStore(run.path)
    before = store.path.read_bytes()
    monkeypatch.setattr(schema, "insert_aliases", raise_error)
    with pytest.raises(RelmineError, match="disk is full"):
        store.export_rejections()
    assert store.path.read_bytes() == before


def test_extraction_reads_format_1_without_modifying_it(run):
    before = AnnotationStore(run.path).path.read_bytes()
    (run.model / "rejected.json").unlink()
    assert relmine.extract(run, documents=REJECTED_TEXT) == []
    assert AnnotationStore(run.path).path.read_bytes() == before


def test_format_1_rejections_apply_to_a_copied_model(run, tmp_path):
    facts = extract_from_copy(run.model, tmp_path, [ACCEPTED_TEXT, REJECTED_TEXT])
    assert [fact.tail.name for fact in facts] == ["Kazenu"]


@pytest.mark.parametrize("has_review", [True, False])
def test_concurrent_first_writes_create_or_migrate_once(tmp_path, has_review):
    store = AnnotationStore(copy_saved_run(tmp_path / "run", with_review=has_review).path)

    def add_batch_row(number):
        with store.open_transaction(write=True) as db:
            db.execute("INSERT INTO batches (name) VALUES (?)", [number])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_batch_row, range(4)))
    assert len(dump_tables(store.path)["batches"]) == 4 + has_review


def test_copied_models_follow_each_rejection_and_undo(run, tmp_path):
    store, text = AnnotationStore(run.path), "Vosipe works in Kazenu."
    (fact,) = relmine.extract(run, documents=text)
    reject_fact(run, fact, tmp_path)
    for model_directory in (run.model, run.models / "mintz"):
        assert extract_from_copy(model_directory, tmp_path, text) == []
    assert all(key.isalnum() for key in json.loads((run.model / "rejected.json").read_text()))
    with store.open_writer("ada") as writer:
        writer.undo_annotation(writer.fetch_decision(build_exact_keys(fact, False)[0]).number)
    assert extract_from_copy(run.model, tmp_path, [text, REJECTED_TEXT]) == [fact]
    assert relmine.extract(run, documents=text) == [fact]


def test_rejection_of_a_name_applies_after_it_joins_the_kb(tmp_path):
    run = copy_saved_run(tmp_path / "run")
    (fact,) = relmine.extract(run, documents=REJECTED_TEXT)
    reject_fact(run, replace(fact, head=Entity(None, "VOSIPE")), tmp_path)
    assert relmine.extract(run, documents=REJECTED_TEXT) == []
    assert extract_from_copy(run.model, tmp_path, REJECTED_TEXT) == []


def test_model_omits_rejections_of_other_relations(tmp_path):
    run = copy_saved_run(tmp_path / "run")
    reject_fact(run, next(generate_facts(1, relations=["diagnosed_with"])), tmp_path)
    assert not (run.model / "rejected.json").exists()


def test_new_store_keeps_existing_rejections_of_a_model(run, tmp_path):
    AnnotationStore(run.path).path.unlink()
    reject_fact(run, relmine.extract(run, documents=ACCEPTED_TEXT)[0], tmp_path)
    assert relmine.extract(run, documents=[ACCEPTED_TEXT, REJECTED_TEXT]) == []
    assert extract_from_copy(run.model, tmp_path, [ACCEPTED_TEXT, REJECTED_TEXT]) == []


@pytest.mark.parametrize("content", ["", '{"a": 1}'])
def test_damaged_rejections_file_is_an_error_until_review_rewrites_it(run, tmp_path, content):
    (run.model / "rejected.json").write_text(content)
    with pytest.raises(RelmineError, match=r"rejected.json is unreadable or damaged"):
        extract_from_copy(run.model, tmp_path, REJECTED_TEXT)
    relmine.review(run)
    assert extract_from_copy(run.model, tmp_path, REJECTED_TEXT) == []


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda _: b"\n", lambda data: bytes(len(data)), lambda data: data[:8192]],
    ids=["empty", "newline", "zeroed", "truncated"],
)
def test_damaged_review_is_an_error_and_is_not_replaced(run, tmp_path, damage):
    path = AnnotationStore(run.path).path
    path.write_bytes(content := damage(path.read_bytes()))
    with pytest.raises(RelmineError, match=r"review\.sqlite"):
        relmine.review(run, facts=write_jsonl(tmp_path / "facts.jsonl", generate_facts(1)))
    with pytest.raises(RelmineError, match=r"review\.sqlite"):
        relmine.extract(run, documents=REJECTED_TEXT)
    assert path.read_bytes() == content


@pytest.mark.parametrize("manifest", ['{"format": "relm', None])
def test_accepted_facts_export_without_a_manifest_tables_or_model(run, tmp_path, manifest):
    path = run.path / "manifest.json"
    path.write_text(manifest) if manifest else path.unlink()
    shutil.rmtree(run.tables)
    (run.model / "model.json").write_text("{")
    assert relmine.review(run, out=tmp_path / "accepted.jsonl").accepted == 1
    assert json.loads((tmp_path / "accepted.jsonl").read_text())["tail"]["name"] == "Kazenu"
