import shutil
from dataclasses import replace

import pytest
from reviews import add_annotations, copy_saved_run
from world import generate_facts, write_jsonl

import relmine
from relmine import RelmineError
from relmine.annotation.store import AnnotationStore
from relmine.data.records import Antecedent
from relmine.models.directory import compute_fingerprint


@pytest.fixture
def run(tmp_path):
    return copy_saved_run(tmp_path / "run")


@pytest.fixture
def sheet(run, tmp_path):
    facts = write_jsonl(tmp_path / "facts.jsonl", generate_facts(4, compute_fingerprint(run.model)))
    return relmine.review(run, facts=facts, sheet=tmp_path / "sheet.csv", size=1).sheet


def set_answer(sheet, word):
    """Fill in the only row, and return its key."""
    header, row = sheet.read_text("utf-8").splitlines()
    sheet.write_text(f"{header}\n{word},{row.partition(',')[2]}\n", "utf-8")
    return row.split(",")[-2]


def test_sheet_shows_the_antecedent_of_a_pronoun(run, tmp_path):
    (fact,) = generate_facts(1)
    antecedent = Antecedent("H0 is a poet.", 0, (0, 2))
    evidence = replace(fact.evidence[0], text="He met T0.", start=14, head_antecedent=antecedent)
    facts = write_jsonl(tmp_path / "facts.jsonl", [replace(fact, evidence=(evidence,))])
    sheet = relmine.review(run, facts=facts, sheet=tmp_path / "sheet.csv").sheet
    assert ",H0 is a poet. ... [He] met {T0}.," in sheet.read_text("utf-8")


@pytest.mark.parametrize("word", ["skip", "yes"])
@pytest.mark.parametrize("name", ["sheet.csv", "sheet (1).csv"])
@pytest.mark.parametrize("reviewer", ["browser:ada", "sheet:other.csv", "unknown"])
def test_reading_a_sheet_again_keeps_a_later_rejection(run, sheet, word, name, reviewer):
    key = set_answer(sheet, word)
    relmine.review(run, verdicts=sheet)
    add_annotations(AnnotationStore(run.path), [key], "reject", reviewer)
    result = relmine.review(run, verdicts=sheet.rename(sheet.with_name(name)))
    assert (result.accepted, result.rejected, result.skipped) == (0, 1, 0)


def test_sheet_reports_a_conflict_with_the_page(run, sheet, progress):
    key = set_answer(sheet, "yes")
    add_annotations(AnnotationStore(run.path), [key], "reject", "browser:ada")
    assert relmine.review(run, verdicts=sheet, progress=progress).rejected == 1
    assert progress.funnels["sheet"]["skipped_as_conflicting"] == 1
    assert "sheet.csv:2: " in progress.notes[0]
    assert key in progress.notes[0]


def test_edited_row_replaces_the_annotation_of_a_sheet(run, sheet):
    for word, accepted_count in (("yes", 1), ("no", 0), ("yes", 1), ("skip", 1)):
        set_answer(sheet, word)
        assert relmine.review(run, verdicts=sheet).accepted == accepted_count


def test_corrected_copy_replaces_the_annotation_of_a_sheet(run, sheet):
    set_answer(sheet, "yes")
    relmine.review(run, verdicts=sheet)
    set_answer(copy := shutil.copy(sheet, sheet.with_name("corrected.csv")), "no")
    assert relmine.review(run, verdicts=copy).rejected == 1


@pytest.mark.parametrize("encoding", ["cp1250", "mac_roman", "gbk", "shift_jis", "utf-16"])
def test_sheet_is_read_in_any_encoding(run, sheet, encoding):
    set_answer(sheet, "no")
    text = sheet.read_text("utf-8-sig").replace(" met ", " Łódź Zürich ポ北京… ")
    sheet.write_text(text, encoding, errors="ignore")
    assert relmine.review(run, verdicts=sheet).rejected == 1


def test_sheet_is_replaced_only_if_no_edit_is_lost(run, sheet):
    relmine.review(run, sheet=sheet, size=1)
    key = set_answer(sheet, "yes")
    with pytest.raises(RelmineError, match="--overwrite"):
        relmine.review(run, sheet=sheet)
    assert relmine.review(run, verdicts=sheet, sheet=sheet, size=1).accepted == 1
    assert key not in sheet.read_text("utf-8")


@pytest.mark.parametrize(
    ("original", "edited"),
    [
        ("batch\n", "batch,notes\n"),
        (",1\n", ",1,ask Ben\n"),
        (" met ", " left "),
        (",1\n", ",1\n,x\n"),
    ],
)
def test_sheet_with_other_edits_needs_overwrite(run, sheet, original, edited):
    set_answer(sheet, "yes")
    sheet.write_text(content := sheet.read_text("utf-8").replace(original, edited), "utf-8")
    with pytest.raises(RelmineError, match="--overwrite"):
        relmine.review(run, verdicts=sheet, sheet=sheet)
    assert sheet.read_text("utf-8") == content
    assert relmine.review(run, sheet=sheet, overwrite=True).sheet_facts == 3


def test_edited_export_needs_overwrite(run, sheet, tmp_path):
    set_answer(sheet, "yes")
    for _ in range(2):
        path = relmine.review(run, verdicts=sheet, out=tmp_path / "accepted.csv").out
    original = path.read_bytes()
    path.write_bytes(edited := original.replace(b"\r\n", b",checked\r\n"))
    with pytest.raises(RelmineError, match="--overwrite"):
        relmine.review(run, out=path)
    assert path.read_bytes() == edited
    assert relmine.review(run, out=path, overwrite=True).out.read_bytes() == original


def test_export_does_not_replace_the_facts_under_review(run, tmp_path):
    path = tmp_path / "extracted.jsonl"
    relmine.extract(run, documents="Vosipe works in Kazenu.", out=path)
    with pytest.raises(RelmineError, match="facts under review"):
        relmine.review(run, facts=path, out=path)


def read_keys(sheet):
    return {row.split(",")[-2] for row in sheet.read_text("utf-8").splitlines()[1:]}


def test_sheets_get_different_facts(run, sheet, progress):
    second = relmine.review(run, sheet=sheet.with_name("b.csv"), size=2, progress=progress).sheet
    assert len(read_keys(sheet) | read_keys(second)) == 3
    assert "sheet.csv are left out" in progress.notes[0]
    expected = read_keys(second)
    assert read_keys(relmine.review(run, sheet=second, size=2).sheet) == expected


def test_deleted_sheet_releases_its_facts(run, sheet):
    expected = read_keys(sheet)
    sheet.unlink()
    assert read_keys(relmine.review(run, sheet=sheet.with_name("b.csv"), size=1).sheet) == expected


def test_sheet_repeats_facts_only_if_all_are_assigned(run, sheet, progress):
    relmine.review(run, sheet=sheet)
    second = relmine.review(run, sheet=sheet.with_name("b.csv"), progress=progress).sheet
    assert read_keys(second) == read_keys(sheet)
    assert "b.csv repeats them" in progress.notes[0]


def test_size_must_be_positive(run, sheet):
    with pytest.raises(RelmineError, match="--size has to be at least 1, not -1"):
        relmine.review(run, sheet=sheet, size=-1)
