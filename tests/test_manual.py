"""The commands and the code in the manual run as written, and its links resolve."""

import csv
import json
import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

import relmine
from relmine.cli.app import app
from relmine.lang.language import get_language

ROOT = Path(__file__).parents[1]
CODE_BLOCK_PATTERN = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
TRIPLE_COLUMNS = ("head", "relation", "tail")


def read_page(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def list_code_blocks(page_name, *languages):
    """Return the language and the code of each fenced block in one of `languages`."""
    blocks = CODE_BLOCK_PATTERN.findall(read_page(page_name))
    return [(language, code) for language, code in blocks if language in languages]


def execute_python_blocks(page_name):
    namespace = {"__name__": "__main__"}
    for _, code in list_code_blocks(page_name, "python"):
        exec(compile(code, page_name, "exec"), namespace)
    return namespace


def read_prose(path):
    return CODE_BLOCK_PATTERN.sub("", path.read_text("utf-8"))


def list_anchors(path):
    """Return the anchor that GitHub generates for each heading of the page at `path`."""
    headings = re.findall(r"^#+ (.+)$", read_prose(path), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def get_triple(row):
    return tuple(row[column] for column in TRIPLE_COLUMNS)


def fill_in_sheet(path, verdicts_by_triple):
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {get_triple(row) for row in rows} == verdicts_by_triple.keys()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(row | {"verdict": verdicts_by_triple[get_triple(row)]} for row in rows)


@pytest.fixture(autouse=True)
def tutorial_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples" / "tutorial", tmp_path / "tutorial"))


def test_tutorial_commands_produce_the_accepted_facts():
    # The first block copies the data and changes directory, as `tutorial_directory` does.
    _, *blocks = list_code_blocks("tutorial.md", "sh", "csv")
    for language, code in blocks:
        if language == "csv":
            rows = csv.DictReader(code.splitlines())
            fill_in_sheet(Path("check.csv"), {get_triple(row): row["verdict"] for row in rows})
            continue
        for line in code.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            assert program == "relmine"
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output

    metrics = json.loads(Path("run/evaluation/metrics.json").read_text("utf-8"))
    assert (metrics["model"], metrics["comparison"]["reference"]) == ("neural", "mintz")
    assert metrics["facts"] == 30
    assert min(model["auc"] for model in metrics["models"].values()) > 0.85
    facts = map(json.loads, Path("accepted.jsonl").read_text("utf-8").splitlines())
    assert {(fact["head"]["name"], fact["relation"], fact["tail"]["name"]) for fact in facts} == {
        ("Nora Whitlock", "founded", "Maple Dairy"),
        ("Maple Dairy", "based_in", "Thornsea"),
        ("Maple Dairy", "makes", "Copper Sun"),
        ("Adam Rusk", "founded", "Teasel Creamery"),
        ("Teasel Creamery", "based_in", "Cawdale"),
        ("Corrie Farm", "makes", "Young Drover"),
    }


def test_python_api_page_names_every_public_name():
    documented_names = set(re.findall(r"`(?:relmine\.)?(\w+)[`(]", read_page("python-api.md")))
    assert set(relmine.__all__) - documented_names == set()


def test_python_api_examples_run(capsys):
    namespace = execute_python_blocks("python-api.md")
    output = capsys.readouterr().out
    assert "Oscar Bell founded Gorse Dairy Oscar Bell founded Gorse Dairy." in output
    assert "knowledge base {" in output
    assert '"owns"' in output
    assert (namespace["run"].models / "regularized").is_dir()


def test_plugin_examples_train_load_and_score(encoder, monkeypatch):
    monkeypatch.setattr(relmine, "train", partial(relmine.train, encoder=encoder))
    namespace = execute_python_blocks("extending.md")
    models = relmine.evaluate(namespace["run"]).models
    assert {"cnn", "phrases", "neighbors"} <= models.keys()
    assert min(models["phrases"].auc, models["neighbors"].auc) > 0.5
    assert namespace["labeling"].label_models.chosen == "fraction"
    assert [(fact.head.name, fact.relation, fact.tail.name) for fact in namespace["log_facts"]] == [
        ("Mara Quill", "founded", "Alder Dairy")
    ]
    assert (namespace["firms"].entities, namespace["firms"].facts) == (2, 1)
    dutch = get_language("nl-BE")
    assert dutch.is_hedged("Norva koopt niet Telk.", (0, 5, 17, 21))
    assert not dutch.is_hedged("Norva koopt Telk.", (0, 5, 12, 16))


def test_glossary_is_in_alphabetical_order():
    terms = re.findall(r"^\| \[?([^]|]+?)(?:\]| \|)", read_page("glossary.md"), re.MULTILINE)[2:]
    assert "Bag" in terms
    assert terms == sorted(set(terms), key=str.lower)


def test_relative_links_resolve_to_files_and_headings():
    links = [
        (page, target)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\((?!https?:)([^)]+)\)", read_prose(page))
    ]
    assert (ROOT / "README.md", "docs/tutorial.md") in links
    broken_links = []
    for page, target in links:
        relative_path, _, anchor = target.partition("#")
        path = page.parent / relative_path if relative_path else page
        if not path.exists() or (anchor and anchor not in list_anchors(path)):
            broken_links.append(f"{page.name}: {target}")
    assert broken_links == []
