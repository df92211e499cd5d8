"""Measure time, memory and held-out metrics of `relmine run` on a real KB and Wikipedia.

Usage: python scripts/bench_run.py wikidata|freebase OUT [options of `relmine run`]
"""

import sys

from measurement import (
    RELMINE,
    format_evaluation,
    get_data_directory,
    measure_command,
    read_benchmark_relations,
)


def main() -> None:
    name, run_directory, *options = sys.argv[1:]
    data = get_data_directory()
    if name == "wikidata":
        options += ["--relations", read_benchmark_relations()]
    inputs = ["--kb", data / name, "--text", data / "wikipedia"]
    result = measure_command(
        *RELMINE, "run", *inputs, "--out", run_directory, "--json", *options, capture_stderr=False
    )
    print(f"{name}: {result}\n{format_evaluation(result.json)}")


if __name__ == "__main__":
    main()
