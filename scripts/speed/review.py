"""The latency from an annotation to the next page, with 100,000 facts and 5,000 annotations."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measurement import RELMINE, format_command_row, format_row, measure_command, time_call
from server_client import Client, start_server, write_synthetic_facts

import relmine

QUERIES = ("queue=sample", "queue=informative", "relation=rare", "queue=informative&relation=rare")


def accept_and_fetch_next(client: Client, key: str, query: str) -> str:
    client.submit_annotation(key, "accept")
    return client.fetch_next_key(query)


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    ignore = shutil.ignore_patterns(".*", "review.*")
    run_copy = shutil.copytree(run, temp_directory / "run", ignore=ignore)
    facts_path = write_synthetic_facts(temp_directory / "facts.jsonl", 100_000)
    sheet_path = temp_directory / "sheet.csv"
    options = ["--facts", facts_path, "--sheet", sheet_path, "--size", 5000]
    result = measure_command(*RELMINE, "review", run_copy, *options)
    yield format_command_row("review", "100,000 facts in", result)

    sheet_path.write_text(sheet_path.read_text("utf-8").replace("\n,", "\nyes,"), "utf-8")
    relmine.review(run_copy, verdicts=sheet_path)
    with start_server(run_copy, "--facts", facts_path) as (process, url):
        client, latencies = Client(url), []
        for query in QUERIES:
            key = client.fetch_next_key(query)
            for _ in range(40):
                key, seconds = time_call(accept_and_fetch_next, client, key, query)
                latencies.append(seconds)
        gigabytes = process.memory_info().rss / 1e9
    input_name = "an annotation and the next of those"
    notes = f"median; the slowest took {max(latencies):.3f}"
    yield format_row("review", "HTTP", input_name, np.median(latencies), gigabytes, notes)
