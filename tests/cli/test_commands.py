import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from relmine.cli.app import app

DEMO = Path(__file__).parents[2] / "examples" / "demo"


def invoke_cli(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


def test_each_stage_prints_its_statistics_and_one_json_object(trained, encoder, write, tmp_path):
    run, text = tmp_path / "run", write("new.txt", "{0} was born in {2}.".format(*trained.facts[0]))
    stages = {
        ("kb", trained.kb): ("named entities", {"entities", "facts", "relations", "skipped"}),
        ("align", "--kb", trained.kb, "--text", trained.text, "--out", run): (
            "matched facts",
            {"funnel"},
        ),
        ("inspect", run): ("", {"losses", "busiest_names"}),
        ("train", run, "--encoder", encoder, "--minutes", 0.01): ("steps", {"dev_auc"}),
        ("evaluate", run): (
            "bags",
            {"auc", "max_f1", "f1", "macro_f1", "p_at", "facts", "bags", "per_relation"},
        ),
        ("extract", run / "model", "--text", text, "--out", tmp_path / "f.jsonl"): (
            "mentions",
            {"facts"},
        ),
    }
    for command, (statistic_name, keys) in stages.items():
        result = invoke_cli(*command, "--json")
        assert keys <= set(json.loads(result.stdout)), command
        assert statistic_name in result.stderr
        assert invoke_cli(*command).stdout.strip(), command


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["kb", "missing.nt"], "missing.nt: no such file"),
        (["kb", DEMO / "kb.ttl", "--lang", "english"], "not a language code"),
        (["train", DEMO], "is not a run "),
        (["extract", DEMO, "--text", DEMO / "new.txt", "--out", "f.jsonl"], "is not a model "),
        (["import", "--train", "a", "--test", "b", "--out", "c"], "a: cannot be read"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(arguments, message):
    result = invoke_cli(*arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


def test_markup_and_control_codes_in_names_are_escaped(align):
    run = align(
        [("head", "relation", "tail"), ("Ada[/b]", "[red]r", "Ben")], ["Ada[/b] met \x1b[2J Ben."]
    )
    output = invoke_cli("inspect", run.path).stdout
    assert "Ada[/b]" in output
    assert "[red]r" in output
    assert "\x1b" not in output


def test_unavailable_encoder_gives_offline_instructions(trained):
    command = [sys.executable, "-m", "relmine", "train", trained.run.path, "--encoder", "no/such"]
    offline = os.environ | {"HF_HUB_OFFLINE": "1"}
    result = subprocess.run(command, env=offline, capture_output=True, text=True)
    assert result.returncode == 2
    assert "--encoder DIRECTORY" in result.stderr
    assert "Traceback" not in result.stderr


def test_option_overrides_the_settings_file(copied, encoder, write):
    path = write("s.toml", f"[train]\nencoder = '{encoder}'\nsteps = 2\nbatch_size = 4")
    result = invoke_cli("train", copied.path, "--settings", path, "--steps", 3, "--json")
    statistics = json.loads(result.stdout)["funnel"]
    assert (statistics["steps"], statistics["bags_drawn"]) == (3, 12)


@pytest.mark.parametrize("command", ["train", "distill", "evaluate", "extract"])
def test_unavailable_device_is_rejected(copied, command):
    text = ["Kalomi works in Nupera."] * (command == "extract")
    result = invoke_cli(command, copied.path, *text, "--device", "cuda:99")
    assert result.exit_code == 2
    assert "--device cuda:99 is not available" in result.stderr


def test_help_imports_no_heavy_library():
    program = "import sys, relmine.cli.app; print({'torch', 'duckdb', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_demo_runs_with_the_default_encoder(tmp_path, monkeypatch):
    monkeypatch.delenv("RELMINE_NER")
    run, out = tmp_path / "run", tmp_path / "facts.jsonl"
    result = invoke_cli(
        "run", "--kb", DEMO / "kb.ttl", "--text", DEMO / "text.txt", "--out", run, "--json"
    )
    assert json.loads(result.stdout)["auc"] > 0.75
    invoke_cli("extract", run / "model", "--text", DEMO / "new.txt", "--out", out)
    facts = map(json.loads, out.read_text("utf-8").splitlines())
    triples = {(fact["head"]["name"], fact["label"], fact["tail"]["name"]) for fact in facts}
    assert ("Max Planck", "born in", "Kiel") in triples
    assert ("Max Planck", "born in", "Berlin") not in triples


def test_text_comes_from_an_argument_or_standard_input(trained, names):
    text, command = f"{names[0]} works in {names[2]}.", ["extract", str(trained.run.model)]
    assert "Found 1 fact: 1 new." in invoke_cli(*command, text).stdout
    for arguments, stdin, doc in (
        ([], text, "stdin"),
        (["--text", "-"], json.dumps({"text": text}), "stdin:1"),
    ):
        result = CliRunner().invoke(app, [*command, *arguments, "--json"], input=stdin)
        (fact,) = json.loads(result.stdout)["results"]
        assert (fact["tail"]["id"], fact["evidence"][0]["doc"]) == (names[2], doc)
    assert "Found 0 facts." in CliRunner().invoke(app, command, input="No names.").stdout
    assert "has no text" in CliRunner().invoke(app, command, input="").stderr
    assert "put --text before it" in invoke_cli(*command, trained.text).stderr
