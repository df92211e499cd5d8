"""The model directory: checksums, identity, and which earlier models a training keeps."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from world import make_world, write_facts, write_texts

import relmine
from relmine import RelmineError
from relmine.data.progress import SILENT
from relmine.data.settings.train import TrainSettings
from relmine.models.directory import compute_fingerprint, load_model, read_description, save_model
from relmine.models.model_registry import get_configuration_key, list_trained_models, replace_model
from relmine.training.saving import build_training_record


@pytest.fixture(scope="module")
def baseline_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("baseline")
    facts, sentences = make_world(people=30, noise_pairs=30)
    kb = write_facts(directory / "kb.csv", facts)
    text = write_texts(directory / "text.jsonl", sentences)
    run = relmine.align(kb=kb, text=text, out=directory / "run")
    relmine.train(run, model="mintz")
    return run


@pytest.fixture
def run(baseline_run, tmp_path):
    return relmine.Run(shutil.copytree(baseline_run.path, tmp_path / "run"))


def update_description(directory, **changes):
    path = directory / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_description_has_version_time_and_checksums(run):
    description = read_description(run.model)
    assert description["relmine_version"] == relmine.__version__
    age = datetime.now(UTC) - datetime.fromisoformat(description["trained_at"])
    assert timedelta(0) <= age < timedelta(days=1)
    files = {path.name for path in run.model.iterdir()}
    assert set(description["checksums"]) == files - {"model.json", "rejected.json"}


def test_every_changed_or_missing_file_is_rejected(run):
    for name in read_description(run.model)["checksums"]:
        path = run.model / name
        content = path.read_bytes()
        path.write_bytes(content + b" ")  # JSON stays valid.
        with pytest.raises(RelmineError, match=f"{name} does not match its checksum"):
            relmine.Extractor.load(run.model)
        path.unlink()
        with pytest.raises(RelmineError, match=f"{name} is missing"):
            relmine.Extractor.load(run.model)
        path.write_bytes(content)


def test_secondary_model_files_have_checksums(run, tmp_path):
    model = load_model(run.model)
    model.secondary_model = load_model(run.model)
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        save_model(model, tmp_path / name, {})
    assert compute_fingerprint(tmp_path / "first") == compute_fingerprint(tmp_path / "second")
    assert "trained_at" not in read_description(tmp_path / "first/partner")
    path = tmp_path / "first/partner/weights.safetensors"
    path.write_bytes(path.read_bytes()[:-8] + bytes(8))
    with pytest.raises(RelmineError, match=r"weights\.safetensors does not match"):
        load_model(tmp_path / "first")


def test_added_files_and_rejections_leave_the_model_valid(run):
    expected = compute_fingerprint(run.model)
    (run.model / "notes.txt").write_text("notes")
    (run.model / "rejected.json").write_text("[]")
    assert relmine.Extractor.load(run.model).fingerprint == expected


def test_fingerprint_depends_on_the_files_and_not_on_the_time(run):
    expected = compute_fingerprint(run.model)
    update_description(run.model, trained_at="2001-01-01T00:00:00+00:00")
    assert compute_fingerprint(run.model) == expected
    relmine.train(run, model="mintz")
    assert compute_fingerprint(run.model) == expected
    update_description(run.model, checksums={"weights.safetensors": "0" * 64})
    assert compute_fingerprint(run.model) != expected


def test_models_of_all_seeds_are_kept(run):
    first = compute_fingerprint(run.model)
    relmine.train(run, model="mintz", seed=1)
    assert compute_fingerprint(run.models / "mintz") == first
    for seed in (2, 1):
        relmine.train(run, model="mintz", seed=seed)
    assert sorted(path.name for path in run.models.iterdir()) == ["mintz", "mintz-seed2"]
    assert list(list_trained_models(run, SILENT)) == ["mintz-seed1", "mintz", "mintz-seed2"]


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("minutes", [1, 2.5, 30]),
        ("encoder", ["one/bert", "two/bert", "three/bert"]),
        ("encoder_hash", ["a", "b", "c"]),
        ("overrides", [{"epochs": 1}, {"epochs": 2}, {"epochs": 2, "dropout": 0}]),
        ("device", ["cuda", "mps", "xpu"]),
        ("gold", [["a.jsonl"], ["b.jsonl"], ["a.jsonl", "b.jsonl"]]),
    ],
)
def test_model_replaces_only_one_with_the_same_settings(run, key, values):
    model = load_model(run.model)
    shutil.rmtree(run.model)
    for value in [*values, *values, values[1]]:
        with replace_model(run, SILENT) as directory:
            save_model(model, directory, {"run": run.fingerprint, key: value})
    directories = list_trained_models(run, SILENT).values()
    saved_values = [read_description(directory)["training"][key] for directory in directories]
    assert (saved_values[0], sorted(saved_values, key=str)) == (values[1], sorted(values, key=str))
    assert len(list(run.models.iterdir())) == 2


def test_local_encoders_with_one_name_have_different_records(write):
    paths = [write(f"{name}/final/model.safetensors", name).parent for name in ("a", "b")]
    first, second = (build_training_record(TrainSettings(encoder=path)) for path in paths)
    assert first["encoder"] == second["encoder"] == "final"
    assert first != second


def test_named_model_keeps_its_path_when_later_models_are_trained(run):
    relmine.train(run, model="mintz", name="strong-l2", l2_penalty=5)
    fingerprint = compute_fingerprint(run.model)
    assert compute_fingerprint(run.models / "strong-l2") == fingerprint
    relmine.train(run, model="mintz", l2_penalty=5)
    relmine.train(run, model="mintz", l2_penalty=0.5)
    assert compute_fingerprint(run.models / "strong-l2") == fingerprint
    names = ["mintz-l2_penalty0.5", "mintz", "mintz-l2_penalty5", "strong-l2"]
    assert list(list_trained_models(run, SILENT)) == names


@pytest.mark.parametrize("change", [{"seed": 1}, {"l2_penalty": 1}, {"model": "pcnn"}])
def test_name_of_a_model_with_other_settings_is_rejected_before_training(run, change):
    settings = {"model": "mintz", "name": "first", "encoder": "no/such-download"}
    relmine.train(run, **settings)
    relmine.train(run, **settings)
    fingerprint = compute_fingerprint(run.models / "first")
    with pytest.raises(RelmineError, match="Choose another --name"):
        relmine.train(run, **settings | change)
    assert compute_fingerprint(run.models / "first") == fingerprint
    assert sorted(path.name for path in run.models.iterdir()) == ["first", "mintz"]


def test_named_model_is_not_replaced_after_aligning_again(run):
    relmine.train(run, model="mintz", name="first")
    kb, text = (run.manifest["inputs"][key][0]["path"] for key in ("kb", "text"))
    relmine.align(kb=kb, text=text, out=run.path, relations="born_in")
    with pytest.raises(RelmineError, match="other data"):
        relmine.train(run, model="mintz", name="first")


def test_gold_files_with_one_name_have_different_configurations(write):
    paths = [write(f"{version}/train.jsonl", version) for version in ("v1", "v2")]
    records = [build_training_record(TrainSettings(model="mintz"), [path]) for path in paths]
    assert len({get_configuration_key({"kind": "mintz", "training": r}) for r in records}) == 2


@pytest.mark.parametrize("name", ["../model", ".hidden", "a/b", "a b", "", "x.", "Mintz"])
def test_unsafe_or_reserved_name_is_rejected(run, name):
    with pytest.raises(RelmineError, match="--name"):
        relmine.train(run, model="mintz", name=name)


@pytest.mark.parametrize("key", ["kind", "aggregator"])
def test_component_name_in_the_description_is_never_imported(copied, monkeypatch, key):
    (copied.model / "payload.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(copied.model)
    update_description(copied.model, **{key: "payload:Payload"})
    with pytest.raises(RelmineError, match=r'Unknown .* "payload:Payload"\. Valid: attention'):
        load_model(copied.model)
