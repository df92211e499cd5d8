"""Which teacher a run gets, and what it records of the choice."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
from reviews import copy_saved_run

from relmine import RelmineError
from relmine.data.settings.label import DEFAULT_TEACHER, LabelSettings
from relmine.weak_supervision.teachers.base import Question, TeacherUnavailableError
from relmine.weak_supervision.teachers.local import LocalTeacher
from relmine.weak_supervision.teachers.selection import select_teacher
from relmine.weak_supervision.teachers.server import ServerTeacher

QUESTION = Question("Kalomi was born in Nupera.", "Kalomi is from Nupera.", (0, 6, 19, 25))
OTHER_QUESTION = QUESTION._replace(claim="Kalomi works in Nupera.")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.delenv("RELMINE_ZERO_SHOT")
    return copy_saved_run(tmp_path / "run")


@pytest.fixture
def select(run, progress):
    return lambda previous=None, **settings: select_teacher(
        run, LabelSettings(**settings), previous, progress
    )


def cache_answer(teacher, teacher_class):
    """Cache the answer 2 to `QUESTION`, with no model and no request."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teacher_class, "prepare", lambda *_: None)
        patch.setattr(teacher_class, "iterate_answers", lambda *_: [([0], np.float32([2]))])
        teacher.ask([QUESTION], "Asking")


@pytest.mark.parametrize(
    ("option", "previous", "variable", "expected"),
    [
        ("a/option", "a/previous", "a/variable", ("a/option", False)),
        (None, "a/previous", "a/variable", ("a/previous", False)),
        (None, None, "a/variable", ("a/variable", False)),
        (None, None, "", (DEFAULT_TEACHER, True)),
        (None, DEFAULT_TEACHER, "", (DEFAULT_TEACHER, True)),
        (DEFAULT_TEACHER, "none", "none", (DEFAULT_TEACHER, False)),
        ("None", "a/previous", "a/variable", None),
        (None, "none", "a/variable", None),
        (None, None, "none", None),
    ],
)
def test_order_of_choices(select, monkeypatch, option, previous, variable, expected):
    monkeypatch.setenv("RELMINE_ZERO_SHOT", variable)
    teacher = select(previous, zero_shot=option)
    assert (teacher and (teacher.choice, teacher.is_default)) == expected


def test_imported_run_has_no_default(run, select, progress, monkeypatch):
    run.manifest["settings"]["command"] = "import"
    monkeypatch.setenv("RELMINE_ZERO_SHOT", "a/variable")
    assert (select(), progress.notes) == (None, [])
    assert select(zero_shot="a/option").name == "a/option"


def test_other_language_has_a_note_and_no_default(run, select, progress):
    run.manifest["settings"]["lang"] = "de"
    assert select() is None
    assert select(zero_shot="a/option").name == "a/option"
    (note,) = progress.notes
    assert '"de". Pass --zero-shot a multilingual' in note


def test_previous_url_is_contacted_only_if_it_is_given_again(select, unvisited_url, monkeypatch):
    monkeypatch.setattr(ServerTeacher, "identity", "served model")
    teacher = select(zero_shot=unvisited_url, zero_shot_model="small")
    cache_answer(teacher, ServerTeacher)
    monkeypatch.setenv("RELMINE_ZERO_SHOT", f"{unvisited_url}other")
    previous = select(teacher.choice)
    assert (previous.name, previous.identity) == (teacher.name, "served model")
    assert previous.ask([QUESTION], "Asking").tolist() == [2]
    with pytest.raises(TeacherUnavailableError, match="only to an address that you give"):
        previous.ask([OTHER_QUESTION], "Asking")
    monkeypatch.setenv("RELMINE_ZERO_SHOT", unvisited_url)
    monkeypatch.setattr(ServerTeacher, "identity", "next model")
    assert select(teacher.choice).identity == "next model"


def test_directory_is_identified_by_its_files(select, write, tmp_path, monkeypatch):
    directory = write("nli/config.json", "{}").parent
    monkeypatch.chdir(tmp_path)
    teacher = select(zero_shot="nli")
    assert (teacher.name, teacher.choice) == ("nli", str(directory.resolve()))
    cache_answer(teacher, LocalTeacher)
    shutil.move(directory, "moved")
    write("moved/.cache/download.metadata", "")
    for choice in teacher.choice, str(tmp_path / "moved"):
        assert select(choice).ask([QUESTION], "Asking").tolist() == [2]
    with pytest.raises(TeacherUnavailableError, match="nli is missing"):
        select(teacher.choice).ask([OTHER_QUESTION], "Asking")
    write("moved/config.json", "{ }")
    assert select(zero_shot="moved").identity != teacher.identity


def test_load_failure_names_the_alternatives(select, encoder):
    teacher = select(zero_shot=str(encoder))
    with pytest.raises(TeacherUnavailableError, match=r"(?s)neither an ent.*URL.*none.*--rules"):
        teacher.ask([QUESTION], "Asking")


def test_record_and_error_have_no_secret(select):
    settings = LabelSettings(zero_shot="https://ada:se@cret@example.org/v1?key=se@cret#secret")
    assert settings.dump_record()["zero_shot"] == "https://example.org/v1"
    with pytest.raises(RelmineError, match=r"--zero-shot ftp://example\.org/: a URL starts"):
        select(zero_shot="ftp://ada:secret@example.org/")


def test_selection_does_not_import_torch(run):
    code = (
        "import sys, relmine.weak_supervision.teachers.selection as s;"
        "teacher = s.select_teacher(s.Run(sys.argv[1]), s.LabelSettings(), None, s.Progress());"
        "teacher.ask([], teacher.identity); teacher.close(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code, run.path], check=False).returncode == 0
