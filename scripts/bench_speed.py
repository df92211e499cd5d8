"""Print the table of time, memory and speedups for each feature, interface and input size.

Usage: python scripts/bench_speed.py RUN [PART...]
RUN is the trained run of `bench_run.py wikidata`. Peers are installed from PyPI into .peers.
"""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import relmine

PARTS = ("kb", "align", "stages", "snorkel", "opennre", "extract", "review", "cluster", "scale")


def main() -> None:
    run = relmine.Run(Path(sys.argv[1]).resolve())
    print("| Feature | Interface | Input | Seconds | GB | Notes |\n" + "| --- " * 6 + "|")
    for part in sys.argv[2:] or PARTS:
        with tempfile.TemporaryDirectory() as temp_directory:
            for row in import_module(f"speed.{part}").generate_rows(run, Path(temp_directory)):
                print(row, flush=True)


if __name__ == "__main__":
    main()
