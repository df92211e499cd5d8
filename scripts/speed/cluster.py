"""Two Dask workers compared with the local pool. They alternate, since a machine's speed drifts."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from distributed import LocalCluster
from measurement import RELMINE, Measurement, format_row, measure_command

import relmine
from speed.scale import measure_align, write_wikipedia_copy

EXTRACTED_FILE_COUNT = 6


def compare_with_pool(
    measure_job: Callable[..., Measurement], output_path: Path, repetitions: int
) -> tuple[float, str]:
    """Return Dask's mean seconds and a note. Like the pool, each repetition starts new workers."""
    pool_seconds = dask_seconds = 0.0
    for _ in range(repetitions):
        pool_seconds += measure_job("--workers", 2).seconds
        expected = output_path.read_bytes()
        with LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster:
            dask_seconds += measure_job("--scheduler", cluster.scheduler_address).seconds
        if output_path.read_bytes() != expected:
            sys.exit(f"Dask's {output_path.name} differs from the local pool's.")
    notes = f"{pool_seconds / dask_seconds:.0%} of the local pool's rate, and the same output"
    return dask_seconds / repetitions, notes


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    text_directory = write_wikipedia_copy(temp_directory / "text")
    measure_job = partial(measure_align, temp_directory, text_directory)
    instances_path = temp_directory / "run/tables/instances.parquet"
    seconds, notes = compare_with_pool(measure_job, instances_path, 2)
    yield format_row("align", "Dask", "Wikipedia, uncompressed", seconds, None, notes)

    files = sorted(text_directory.iterdir())[-EXTRACTED_FILE_COUNT:]
    facts_path, inputs = temp_directory / "facts.jsonl", [f"--text={path}" for path in files]
    command = [*RELMINE, "extract", run.model, "--out", facts_path, *inputs]
    seconds, notes = compare_with_pool(partial(measure_command, *command), facts_path, 1)
    megabytes = sum(path.stat().st_size for path in files) / 1e6
    yield format_row("extract", "Dask", f"{megabytes:.0f} MB of it", seconds, None, notes)
