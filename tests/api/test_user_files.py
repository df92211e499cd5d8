"""Commands preserve users' files, and accept the paths that users pass."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner
from world import make_world, write_facts, write_texts

import relmine
from relmine import RelmineError
from relmine.cli.app import app
from relmine.storage.generated_files import is_generated

RULES = {"birth": {"relation": "born_in", "phrases": ["was born in"]}}


@pytest.fixture
def inputs(tmp_path):
    facts, sentences = make_world(people=60, noise_pairs=60)
    kb = write_facts(tmp_path / "kb.csv", facts)
    return {"kb": kb, "text": write_texts(tmp_path / "text.jsonl", sentences)}


def test_align_train_and_evaluate_preserve_user_files(inputs, write, tmp_path):
    run = tmp_path / "run"
    relmine.run(**inputs, out=run, model="mintz")
    kb = write("run/tables/kb.csv", inputs["kb"].read_bytes())
    names = ["gold/labels.jsonl", "evaluation/notes/a.md", "model/README.md", "scores/mintz/a.npy"]
    paths = [write(f"run/{name}", name) for name in names]
    relmine.run(kb=kb, text=inputs["text"], out=run, model="mintz", seed=1)
    assert [path.read_text() for path in paths] == names
    assert kb.read_bytes() == inputs["kb"].read_bytes()


def test_every_file_in_a_replaced_directory_is_listed_as_generated(trained):
    run = trained.run
    directories = [run.tables, run.model, run.evaluation, *run.models.glob("[!.]*")]
    for directory in [*directories, *run.scores.glob("[!.]*")]:
        files = [path.relative_to(directory) for path in directory.rglob("*") if path.is_file()]
        assert files
        assert [file for file in files if not is_generated(directory, file)] == []


def test_extract_replaces_edited_output_only_with_overwrite(trained, names, tmp_path):
    path = tmp_path / "facts.csv"
    command = ["extract", str(trained.run.model), f"{names[0]} was born in {names[1]}."]
    command += ["--out", str(path)]
    assert [CliRunner().invoke(app, command).exit_code for _ in range(2)] == [0, 0]
    original = path.read_bytes()
    path.write_bytes(edited := original.replace(b"\r\n", b",note\r\n"))
    result = CliRunner().invoke(app, command)
    assert (result.exit_code, path.read_bytes()) == (2, edited)
    assert "--overwrite" in result.stderr
    assert CliRunner().invoke(app, [*command, "--overwrite"]).exit_code == 0
    assert path.read_bytes() == original


def test_empty_input_is_an_error_and_preserves_the_output(trained, names, write, tmp_path):
    path = tmp_path / "facts.jsonl"
    relmine.extract(trained.run, documents=f"{names[0]} was born in {names[1]}.", out=path)
    expected = path.read_bytes()
    (tmp_path / "empty").mkdir()
    blank_files = [write("blank.txt", " \n\n"), write("blank.jsonl", '{"text": ""}\n')]
    for source in ({"text": tmp_path / "empty"}, {"text": blank_files}, {"documents": [""]}, {}):
        with pytest.raises(RelmineError, match=r"no text|no file"):
            relmine.extract(trained.run, **source, out=path)
        assert path.read_bytes() == expected != b""


@pytest.mark.parametrize("out", ["run:2027-01", "~/run", "a=1/it's [b]* %20?"])
def test_pipeline_works_in_directory_with_special_name(inputs, tmp_path, monkeypatch, out):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    result = relmine.run(**inputs, out=out, model="mintz", settings=relmine.Settings(rules=RULES))
    assert relmine.inspect(out).losses[-1].facts > 100
    facts = relmine.extract(f"{out}/model", text=inputs["text"], out=f"{out}/facts.jsonl")
    options = {"facts": f"{out}/facts.jsonl", "sheet": f"{out}/sheet.csv", "status": "known"}
    assert relmine.review(out, queue="informative", **options).sheet_facts
    assert (result.auc > 0.9, len(facts) > 100) == (True, True)
    assert (Path(out).expanduser() / "sheet.csv").is_file()
    assert not (tmp_path / "~").exists()


def test_run_applies_the_rules_of_its_settings(inputs, tmp_path):
    run = tmp_path / "run"
    relmine.run(**inputs, out=run, model="mintz", settings=relmine.Settings(rules=RULES))
    assert json.loads((run / "model/model.json").read_text())["training"]["votes"]
    assert "birth" in {source.name for source in relmine.label(run).sources if source.votes}
    relmine.run(**inputs, out=run, model="mintz")
    assert "birth" not in {source.name for source in relmine.label(run).sources}


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on file size")
@pytest.mark.parametrize("suffix", [".jsonl", ".ttl"])
def test_full_disk_error_names_the_output(inputs, tmp_path, suffix):
    relmine.align(**inputs, out=tmp_path / "run")
    relmine.train(tmp_path / "run", model="mintz")
    program = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000));"
        "from relmine.cli.app import app; app()"
    )
    path = tmp_path / f"facts{suffix}"
    arguments = ["extract", tmp_path / "run", "--text", inputs["text"], "--out", path]
    result = subprocess.run([sys.executable, "-Bc", program, *arguments], capture_output=True)
    assert (result.returncode, path.exists()) == (2, False)
    assert re.search(f"{tmp_path}/.*{path.name}: cannot be written", result.stderr.decode())


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_full_standard_output_gives_one_line(inputs):
    with Path("/dev/full").open("wb") as stdout:
        command = [sys.executable, "-m", "relmine", "kb", inputs["kb"], "--json"]
        result = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert result.stderr.splitlines()[-1].startswith("Error: Standard output cannot be written")
