"""relmine replaces and deletes only the files that it wrote."""

import json
import os

import pytest

from relmine import RelmineError
from relmine.storage.output_files import write_output
from relmine.storage.staging import remove_generated_files, write_atomically


def write_text(path, text, content_type="facts", overwrite=False):
    with write_output(path, content_type, overwrite) as staging_path:
        staging_path.write_text(text)


def list_files(directory):
    return {
        path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize("edited", ["a,b\n1,2\n3,4\n5,6\n", "a,b\n1,2\n", "a,b\n1,2\n3,5\n"])
def test_edited_output_is_replaced_only_with_overwrite(tmp_path, edited):
    path = tmp_path / "facts.csv"
    write_text(path, "first")
    write_text(path, "a,b\n1,2\n3,4\n")
    status = path.stat()
    path.write_text(edited)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    with pytest.raises(RelmineError, match=r"facts\.csv exists.*--overwrite"):
        write_text(path, "new")
    assert path.read_text() == edited
    write_text(path, "forced", overwrite=True)
    write_text(path, "new")
    assert path.read_text() == "new"


def test_edit_made_while_output_is_written_is_preserved(tmp_path):
    write_text(path := tmp_path / "facts.csv", "first")
    with pytest.raises(RelmineError, match="--overwrite"), write_output(path, "facts", False):
        path.write_text("edited")
    assert path.read_text() == "edited"


def test_empty_file_is_replaced_and_other_content_type_is_not(write):
    write_text(path := write("out.csv", ""), "first")
    with pytest.raises(RelmineError, match="not a file of predictions"):
        write_text(path, "second", "predictions")


def test_replacing_directory_preserves_user_files(write, tmp_path):
    user_files = {"tables/kb.parquet", "tables/backup/bags.parquet", "tables/.notes"}
    for name in (*user_files, "tables/bags.parquet", "tables/votes.parquet"):
        write(name, "old")
    with write_atomically(tmp_path / "tables", is_directory=True) as staging_directory:
        (staging_directory / "bags.parquet").write_text("new")
    assert list_files(tmp_path) == user_files | {"tables/bags.parquet"}
    assert (tmp_path / "tables/bags.parquet").read_text() == "new"


def test_replacing_model_removes_its_checksummed_files(write, tmp_path):
    description = {"format": "relmine-model", "checksums": {"trees/forest.npz": "0"}}
    write("model/model.json", json.dumps(description))
    write("model/trees/forest.npz", "old"), write("model/notes.md", "old")
    with write_atomically(tmp_path / "model", is_directory=True) as staging_directory:
        (staging_directory / "model.json").write_text("new")
    assert list_files(tmp_path) == {"model/model.json", "model/notes.md"}


def test_metadata_is_saved_in_the_sidecar_and_does_not_block_replacement(tmp_path):
    with write_output(path := tmp_path / "facts.csv", "facts", False, {"top": 3}) as staging_path:
        staging_path.write_text("first")
    _, metadata = (tmp_path / ".relmine-facts.csv.sha256").read_text().splitlines()
    assert json.loads(metadata) == {"top": 3}
    write_text(path, "second")
    assert path.read_text() == "second"


def test_removing_generated_files_preserves_user_files(write, tmp_path):
    user_files = {"gold/labels.jsonl", "gold/a.jsonl/notes.md", "gold/report.html"}
    for name in (*user_files, "gold/a.jsonl/report.html", "evaluation/metrics.json"):
        write(name, "old")
    remove_generated_files(tmp_path / "gold")
    remove_generated_files(tmp_path / "evaluation")
    assert list_files(tmp_path) == user_files
    assert [path.name for path in tmp_path.iterdir()] == ["gold"]
