"""Aligning with ten times the text, and with five million names."""

import random
import shutil
import string
from collections.abc import Iterator
from pathlib import Path

from measurement import (
    RELMINE,
    Measurement,
    format_command_row,
    get_data_directory,
    measure_command,
    read_benchmark_relations,
)

import relmine
from relmine.storage.decompression import open_bytes
from speed.kb import ENTITY_PREFIX, LABEL, PROPERTY_PREFIX

SUFFIX_WORDS = ["again", "too", "then", "also", "later", "indeed", "still", "once", "there"]
NAME_COUNT, FIRST_ENTITY_ID = 5_000_000, 1_000_000_000


def measure_align(temp_directory: Path, text_directory: Path, *options: object) -> Measurement:
    run_directory = temp_directory / "run"
    shutil.rmtree(run_directory, ignore_errors=True)
    inputs = ["--kb", get_data_directory() / "wikidata", "--text", text_directory, *options]
    inputs += ["--relations", read_benchmark_relations()]
    return measure_command(*RELMINE, "align", *inputs, "--out", run_directory, "--json")


def write_wikipedia_copy(directory: Path, suffix_word: str = "") -> Path:
    """Append `suffix_word` to each sentence, so that no sentence duplicates another copy's."""
    directory.mkdir(exist_ok=True)
    for index, path in enumerate(sorted((get_data_directory() / "wikipedia").rglob("*.xz"))):
        with open_bytes(path) as stream:
            text = stream.read()
        for terminator in (b". ", b".\n") if suffix_word else ():
            text = text.replace(terminator, f" {suffix_word}".encode() + terminator)
        (directory / f"{suffix_word or 'a'}-{index:04}").write_bytes(text)
    return directory


def write_synthetic_names(path: Path) -> Path:
    """Each entity has one fact, and a name of two or three words from 300,000 random ones."""
    rng, letters = random.Random(0), string.ascii_lowercase
    words = ["".join(rng.choices(letters, k=rng.randint(4, 9))).title() for _ in range(300_000)]
    with path.open("w", encoding="utf-8") as file:
        for entity_id in range(FIRST_ENTITY_ID, FIRST_ENTITY_ID + NAME_COUNT):
            name = " ".join(rng.choices(words, k=2 + (entity_id % 4 == 0)))
            head = f"{ENTITY_PREFIX}{entity_id}>"
            relation = f"{PROPERTY_PREFIX}{1000 + entity_id % 50}>"
            tail = f"{ENTITY_PREFIX}{FIRST_ENTITY_ID + rng.randrange(NAME_COUNT)}>"
            file.write(f'{head} {LABEL} "{name}"@en .\n{head} {relation} {tail} .\n')
    return path


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    text_directory = write_wikipedia_copy(temp_directory / "text")
    baseline = measure_align(temp_directory, text_directory)
    yield format_command_row("align", "Wikipedia, uncompressed", baseline)

    names_path = write_synthetic_names(temp_directory / "names.nt")
    result = measure_align(temp_directory, text_directory, "--kb", names_path)
    yield format_command_row("align", f"the same, with {NAME_COUNT:,} more names", result)

    for word in SUFFIX_WORDS:
        write_wikipedia_copy(text_directory, word)
    result = measure_align(temp_directory, text_directory)
    pair_count, baseline_pair_count = (
        measurement.json["funnel"]["pairs_in_sentences"] for measurement in (result, baseline)
    )
    time_ratio, pair_ratio = result.seconds / baseline.seconds, pair_count / baseline_pair_count
    notes = f"{time_ratio:.1f} times as long, for {pair_ratio:.1f} times the instances"
    yield format_command_row("align", "ten times the text", result, notes)
