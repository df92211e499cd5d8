import shutil

import pytest
from reviews import copy_saved_run
from world import make_encoder, write_texts

import relmine
from relmine import RelmineError


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return copy_saved_run(tmp_path / "run")


@pytest.mark.parametrize(
    ("command", "keyword"),
    [("train", "encoder"), ("distill", "encoder"), ("label", "zero_shot")],
)
def test_pretrained_model_path_expands_home(run, tmp_path, command, keyword):
    (make_encoder(tmp_path / "encoder") / "model.safetensors").unlink()
    with pytest.raises(RelmineError) as error:
        getattr(relmine, command)("~/run", **{keyword: "~/encoder"})
    assert str(tmp_path / "encoder") in str(error.value)


def test_pipeline_path_expands_home(run, tmp_path):
    pipeline = pytest.importorskip("spacy").blank("en")
    pipeline.add_pipe("sentencizer")
    pipeline.to_disk(tmp_path / "pipeline")
    assert run.pipeline("~/pipeline") == str(tmp_path / "pipeline")
    assert relmine.extract("~/run/models/mintz", text="~/run/new.txt", nlp="~/pipeline")


def test_user_file_named_provenance_stops_train_before_training(run):
    (run.path / "provenance.json").write_text("{}")
    expected = (run.model / "model.json").read_bytes()
    with pytest.raises(RelmineError, match="not written by relmine"):
        relmine.train(run, model="mintz")
    assert (run.model / "model.json").read_bytes() == expected
    assert (run.path / "provenance.json").read_text() == "{}"


@pytest.mark.parametrize("has_other_input", [False, True])
def test_extract_refuses_to_replace_its_input(run, tmp_path, has_other_input):
    path = write_texts(tmp_path / "text.jsonl", ["Kalomi was born in Nupera."])
    backup = shutil.copy(path, tmp_path / "backup")
    text = ["~/text.jsonl", *[run.path / "new.txt"] * has_other_input]
    with pytest.raises(RelmineError, match="both --text and --out"):
        relmine.extract(run, text=text, out=path, overwrite=True)
    assert path.read_bytes() == backup.read_bytes()
