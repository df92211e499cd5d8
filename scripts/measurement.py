"""Locating the benchmark data, and measuring the time and memory of a command."""

import json
import os
import platform
import re
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

import relmine
from relmine.corpus.corpus import Corpus
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import Columns
from relmine.execution.pools import count_cores

RELMINE = [sys.executable, "-m", "relmine"]
REPOSITORY = Path(__file__).resolve().parent.parent
DEMO = REPOSITORY / "examples" / "demo"
WIKIDATA_RULES = REPOSITORY / "examples" / "wikidata" / "rules.py"


def get_data_directory() -> Path:
    if not (directory := os.environ.get("RELMINE_DATA")):
        sys.exit("Set RELMINE_DATA to the directory of benchmark data; see docs/benchmarks.md.")
    return Path(directory)


def describe_cpu() -> str:
    """Return the CPU's name, the number of usable cores and, on Linux, whether it has bf16."""
    path = Path("/proc/cpuinfo")
    info = path.read_text() if path.exists() else ""
    match = re.search(r"^model name\s*: (.+)", info, re.MULTILINE)
    name = match[1] if match else platform.processor() or platform.machine()
    bf16_support = f", native bf16: {'yes' if 'bf16' in info else 'no'}" if info else ""
    return f"CPU: {name}, cores: {count_cores()}{bf16_support}"


def get_redocred_path() -> Path:
    return get_data_directory() / "re-docred" / "dev_revised.json.gz"


def open_corpus(paths: Path | Iterable[Path]) -> Corpus:
    return Corpus(paths, Columns(), SILENT)


def install_peer(name: str, *packages: str) -> Path:
    """Install `packages` into the virtual environment .peers/`name`, and return its Python."""
    directory = REPOSITORY / ".peers" / name
    python = directory / "bin" / "python"
    if not (directory / ".installed").exists():
        venv.create(directory, with_pip=True)
        options = ["--quiet", "--constraint", REPOSITORY / "constraints.txt"]
        subprocess.run([python, "-m", "pip", "install", *options, *packages], check=True)
        (directory / ".installed").touch()
    return python


def read_benchmark_relations() -> str:
    """Return the relations of wiki-bags, as a value for `--relations`."""
    relations = json.loads((get_data_directory() / "wiki-bags" / "rel2id.json").read_text())
    return ",".join(relation for relation in relations if relation != "NA")


def import_benchmark(name: str, run_directory: Path, seed: int = 0) -> relmine.Run:
    """If the benchmark has no dev file, `seed` selects a tenth of train as dev."""
    data, format_cdr_path = get_data_directory(), "bc5cdr/CDR_{}Set.PubTator.txt.gz".format
    files_by_split = {
        "wiki-bags": {split: [f"wiki-bags/{split}.jsonl.gz"] for split in ("train", "dev", "test")},
        "gids": {"train": ["gids/dev.tsv"], "test": ["gids/test.tsv"]},
        "semeval": {
            split: [f"wrench/semeval/{stem}.json"]
            for split, stem in (("train", "train"), ("dev", "valid"), ("test", "test"))
        },
        "cdr": {
            "train": [format_cdr_path("Training"), format_cdr_path("Development")],
            "test": [format_cdr_path("Test")],
        },
    }[name]
    paths = {split: [data / file for file in files] for split, files in files_by_split.items()}
    return relmine.import_bags(**paths, out=run_directory, seed=seed)


def format_metrics(metrics: dict, *names: str) -> str:
    return ", ".join(f"{name} {100 * (metrics[name] or 0):.1f}" for name in names)


def format_evaluation(evaluation: dict) -> str:
    names = ("auc", "max_f1", "f1", "macro_f1", "precision", "recall", "recall_of_all_heldout")
    names += ("top_class",) * (evaluation["facts"] == evaluation["bags"])
    scores = {name: evaluation[name] for name in names}
    scores |= {f"p@{rank}": value for rank, value in evaluation["p_at"].items()}
    metrics = ", ".join(f"{name} {100 * value:.1f}" for name, value in scores.items() if value)
    return f"{metrics}; {evaluation['facts']:,} facts in {evaluation['bags']:,} bags"


@dataclass(frozen=True)
class Measurement:
    seconds: float
    gigabytes: float  # the peak resident memory, summed over the process and its children
    output: str

    @property
    def json(self) -> dict:
        return json.loads(self.output.splitlines()[-1])

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure_command(*command: object, capture_stderr: bool = True) -> Measurement:
    start_time, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen(
        [str(argument) for argument in command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if capture_stderr else None,
        text=True,
    )
    while True:
        with suppress(psutil.Error):
            process_tree = [process, *process.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(node.memory_info().rss for node in process_tree))
        with suppress(subprocess.TimeoutExpired):
            stdout, stderr = process.communicate(timeout=0.1)
            break
    if process.returncode:
        sys.exit(f"{command} failed:\n{stderr}")
    return Measurement(time.perf_counter() - start_time, peak_bytes / 1e9, stdout)


def measure_call(function: Callable, *arguments: object) -> Measurement:
    """Call `function` in a new process. The result's `json` is its return value."""
    program = (
        f"import json, sys; sys.path.insert(0, {str(REPOSITORY / 'scripts')!r});"
        f"from {function.__module__} import {function.__name__} as function;"
        "print(json.dumps(function(*sys.argv[1:])))"
    )
    return measure_command(sys.executable, "-c", program, *arguments)


def time_call[Result](function: Callable[..., Result], *arguments: object) -> tuple[Result, float]:
    """Return the result of `function(*arguments)`, and the elapsed seconds."""
    start_time = time.perf_counter()
    return function(*arguments), time.perf_counter() - start_time


def format_row(
    feature: str,
    interface: str,
    input_name: str,
    seconds: float,
    gigabytes: float | None,
    notes: str = "",
) -> str:
    memory = f"{gigabytes:.1f}" if gigabytes and gigabytes > 0.05 else ""
    return f"| {feature} | {interface} | {input_name} | {seconds:.3g} | {memory} | {notes} |"


def format_command_row(feature: str, input_name: str, result: Measurement, notes: str = "") -> str:
    return format_row(feature, "CLI", input_name, result.seconds, result.gigabytes, notes)
