"""Import a benchmark, then train and evaluate once for each seed.

Usage: python scripts/bench_imported.py wiki-bags|gids|cdr|semeval SEEDS [options of `train`]
SEEDS is a comma-separated list.
"""

import sys
import tempfile
from pathlib import Path

from measurement import RELMINE, format_evaluation, import_benchmark, measure_command


def main() -> None:
    name, seeds, *options = sys.argv[1:]
    for seed in seeds.split(","):
        with tempfile.TemporaryDirectory() as temp_directory:
            run = import_benchmark(name, Path(temp_directory, "run"), int(seed)).path
            training = measure_command(*RELMINE, "train", run, "--seed", seed, "--json", *options)
            print(f"{name}, seed {seed}: trained in {training}; {training.json}")
            evaluation = measure_command(*RELMINE, "evaluate", run, "--json").json
            print(format_evaluation(evaluation))
            print("baseline:", evaluation["models"]["mintz"], flush=True)


if __name__ == "__main__":
    main()
