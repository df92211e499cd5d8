"""Kill each stage at random times, rerun it, and compare its files with an uninterrupted run's.

Usage: python scripts/check_kills.py stages|verdicts [KILLS]
"""

import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path

from measurement import (
    DEMO,
    RELMINE,
    REPOSITORY,
    WIKIDATA_RULES,
    get_data_directory,
    read_benchmark_relations,
    time_call,
)
from server_client import Client, start_server, write_synthetic_facts

import relmine
from relmine.models.directory import compute_fingerprint
from relmine.storage.hashing import hash_file
from relmine.storage.run_directory import WORK_DIRECTORY

# With a checkpoint every second, some kills occur while one is being written.
FREQUENT_CHECKPOINTS_PROGRAM = (
    "from unittest.mock import patch;"
    "patch('relmine.training.loop._CHECKPOINT_INTERVAL', 1).start();"
    "from relmine.cli.app import app; app()"
)


def build_commands(encoder: Path) -> dict[str, list[object]]:
    """Only the small run is trained. The large one has enough shards to start a process pool."""
    data = get_data_directory()
    text_paths = sorted((data / "wikipedia" / "simple").rglob("*.xz"))
    large_inputs = ["--kb", data / "wikidata", "--relations", read_benchmark_relations()]
    large_inputs += [f"--text={path}" for path in text_paths[:14]]
    small_inputs = ["--kb", DEMO / "kb.ttl", "--text", DEMO / "text.txt"]
    checkpointing_relmine = [sys.executable, "-c", FREQUENT_CHECKPOINTS_PROGRAM]
    return {
        "align": [*RELMINE, "align", *large_inputs, "--out", "large"],
        "label": [*RELMINE, "label", "large", "--rules", WIKIDATA_RULES, "--zero-shot=none"],
        "align the demo": [*RELMINE, "align", *small_inputs, "--out", "run"],
        "train": [*checkpointing_relmine, "train", "run", "--encoder", encoder],
        "evaluate": [*RELMINE, "evaluate", "run", "--predictions", "scores.csv"],
        "extract": [*RELMINE, "extract", "run", "--text", DEMO / "text.txt", "--out", "f.jsonl"],
    }


def hash_files(directory: Path) -> dict[str, str]:
    """Hash every file, including hidden ones, except the shard cache of `align`."""
    hashes = {}
    for path in directory.rglob("*"):
        name = path.relative_to(directory).as_posix()
        if path.is_file() and f"{WORK_DIRECTORY}/align" not in name:
            # A model's fingerprint excludes the training timestamp in model.json.
            is_description = path.name == "model.json"
            hashes[name] = compute_fingerprint(path.parent) if is_description else hash_file(path)
    return hashes


def check_stages(temp_directory: Path, kill_count: int) -> None:
    sys.path.insert(0, str(REPOSITORY / "tests"))
    from world import make_encoder

    rng, commands = random.Random(0), build_commands(make_encoder(temp_directory / "encoder"))
    reference_directory, killed_directory, spill_directory = (
        temp_directory / name for name in ("reference", "killed", "tmp")
    )
    environment = os.environ | {"TMPDIR": str(spill_directory)}

    def run_command(command: list[object], directory: Path, timeout: float | None = None) -> bool:
        """Return whether `command` finished. After `timeout` seconds it receives SIGKILL."""
        directory.mkdir(exist_ok=True)
        options = {"cwd": directory, "env": environment, "timeout": timeout}
        with suppress(subprocess.TimeoutExpired):
            result = subprocess.run([*map(str, command)], capture_output=True, **options)
            if result.returncode:
                sys.exit(f"{command} failed:\n{result.stderr.decode()}")
            return True
        return False

    spill_directory.mkdir()
    kills_per_stage = -(-kill_count // len(commands))
    for stage, command in commands.items():
        _, seconds = time_call(run_command, command, reference_directory)
        remaining_kills = kills_per_stage
        while remaining_kills:
            timeout = rng.uniform(0.2, 1) * seconds
            if run_command(command, killed_directory, timeout):
                seconds = min(seconds, timeout * 1.1)  # A resumed command finishes sooner.
            else:
                remaining_kills -= 1
        run_command(command, killed_directory)
        actual, expected = hash_files(killed_directory), hash_files(reference_directory)
        mismatches = [name for name in actual | expected if actual.get(name) != expected.get(name)]
        mismatches += [path.name for path in spill_directory.glob(".relmine-*")]
        if mismatches:
            sys.exit(f"{stage}: these files differ or were not removed: {mismatches}")
        summary = f"after {kills_per_stage} kills, all {len(actual)} files are the same"
        print(f"{stage}: {summary}", flush=True)


def check_annotations(temp_directory: Path, kill_count: int) -> None:
    run = relmine.align(kb=DEMO / "kb.ttl", text=DEMO / "text.txt", out=temp_directory / "run")
    relmine.train(run, model="mintz")
    facts_path = write_synthetic_facts(temp_directory / "f.jsonl", 5000)
    rng, acknowledged = random.Random(0), {}
    for _ in range(kill_count):
        with start_server(run.path, "--facts", facts_path) as (process, url):
            (client := Client(url)).fetch_next_key()
            threading.Timer(rng.uniform(0.1, 0.8), process.kill).start()
            with suppress(OSError, HTTPException):
                while True:
                    key, decision = client.fetch_next_key(), rng.choice(["accept", "reject"])
                    client.submit_annotation(key, decision)
                    acknowledged[key] = decision
        with closing(sqlite3.connect(run.path / "review.sqlite")) as db:
            missing = acknowledged.items() - set(db.execute("SELECT key, verdict FROM standing"))
            if missing or db.execute("PRAGMA integrity_check").fetchone() != ("ok",):
                sys.exit(f"review.sqlite is corrupt, or lacks {len(missing)} annotations.")
    print(f"After {kill_count} kills, all {len(acknowledged):,} acknowledged annotations exist.")


def main() -> None:
    checks = {"stages": (check_stages, 54), "verdicts": (check_annotations, 20)}
    run_check, default_kill_count = checks[sys.argv[1]]
    with tempfile.TemporaryDirectory() as temp_directory:
        run_check(Path(temp_directory), int(sys.argv[2]) if sys.argv[2:] else default_kill_count)


if __name__ == "__main__":
    main()
