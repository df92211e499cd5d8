"""The commands that have no peer to compare with, on the demo and on the Wikidata run."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from measurement import (
    DEMO,
    RELMINE,
    WIKIDATA_RULES,
    format_command_row,
    format_row,
    get_data_directory,
    measure_command,
    time_call,
)

import relmine

RULE_SETTINGS = '[rules.birth]\nrelation = "born in"\nphrases = ["{head} * born in {tail}"]\n'
NO_TEACHER = "--zero-shot=none"  # bench_teacher.py times the teacher.


def generate_demo_rows(temp_directory: Path) -> Iterator[str]:
    """Time each command as a subprocess, then its Python function in this process."""
    cli_run, python_run = temp_directory / "cli", temp_directory / "python"
    kb, text, settings = DEMO / "kb.ttl", DEMO / "text.txt", temp_directory / "rule.toml"
    settings.write_text(RULE_SETTINGS)
    steps = {
        "kb": ([kb], lambda: relmine.kb(kb)),
        "align": (
            ["--kb", kb, "--text", text, "--out", cli_run],
            lambda: relmine.align(kb=kb, text=text, out=python_run),
        ),
        "inspect": ([cli_run], lambda: relmine.inspect(cli_run)),
        "train": ([cli_run], None),
        "evaluate": ([cli_run], lambda: relmine.evaluate(cli_run)),
        "distill": ([cli_run, "--rounds", 1, NO_TEACHER], None),
        "label": (
            [cli_run, "--settings", settings, NO_TEACHER],
            lambda: relmine.label(python_run, settings=settings, zero_shot="none"),
        ),
    }
    for command, (arguments, function) in steps.items():
        result = measure_command(*RELMINE, command, *arguments)
        yield format_command_row(command, "the demo", result)
        if function:
            yield format_row(command, "Python", "the demo", time_call(function)[1], None)


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    yield format_command_row("--help", "", measure_command(*RELMINE, "--help"))
    yield from generate_demo_rows(temp_directory)
    for name, file_names in (
        ("gids", ("dev.tsv", "test.tsv")),
        ("wiki-bags", ("train.jsonl.gz", "test.jsonl.gz")),
    ):
        train, test = (get_data_directory() / name / file_name for file_name in file_names)
        options = ["--train", train, "--test", test, "--out", temp_directory / name]
        yield format_command_row("import", name, measure_command(*RELMINE, "import", *options))
    ignore = shutil.ignore_patterns(".*", "votes")
    run_copy = shutil.copytree(run, temp_directory / "run", ignore=ignore)
    for command in ("inspect", "evaluate"):
        result = measure_command(*RELMINE, command, run_copy)
        yield format_command_row(command, "the Wikidata run", result)
    options = ["--rules", WIKIDATA_RULES, NO_TEACHER, "--json"]
    result = measure_command(*RELMINE, "label", run_copy, *options)
    input_name = f"20 rules, {result.json['funnel']['pairs_in_sentences']:,} candidates"
    yield format_command_row("label", input_name, result)
