"""`relmine align` on all the Wikipedia text, compared with spaCy's sentencizer and PhraseMatcher.

relmine's time covers the entire process, without the recogniser, which has its own row.
spaCy's covers only splitting and matching, in one process per core, with the text in memory and the
same names already added.
"""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measurement import (
    RELMINE,
    format_command_row,
    get_data_directory,
    measure_command,
    open_corpus,
    read_benchmark_relations,
)

import relmine
from relmine.linking.gazetteer import Gazetteer


def match_with_spacy(files: list[Path], names: list[str]) -> tuple[int, float]:
    """Return the number of characters, and the seconds spent on them."""
    import spacy
    from spacy.matcher import PhraseMatcher

    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    matcher = PhraseMatcher(nlp.vocab)
    matcher.add("name", list(nlp.tokenizer.pipe(names)))
    texts = [document.text for document in open_corpus(files)]
    start_time = time.perf_counter()
    for doc in nlp.pipe(texts):
        matcher(doc)
    return sum(map(len, texts)), time.perf_counter() - start_time


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    data, core_count = get_data_directory(), os.cpu_count()
    command = [*RELMINE, "align", "--kb", data / "wikidata", "--text", data / "wikipedia"]
    command += ["--relations", read_benchmark_relations(), "--out", temp_directory]
    uncached, cached = (measure_command(*command, "--ner", "none") for _ in range(2))
    tagged = measure_command(*command)
    names = Gazetteer.load(temp_directory / "tables").names
    files = open_corpus(data / "wikipedia").files
    with ProcessPoolExecutor(core_count) as pool:
        partitions = [files[core::core_count] for core in range(core_count)]
        results = list(pool.map(match_with_spacy, partitions, [names] * core_count))
    rate = sum(characters for characters, _ in results) / uncached.seconds / 1e6
    speedup = rate / (sum(characters / seconds for characters, seconds in results) / 1e6)
    notes = f"{rate:.1f} million characters a second; {speedup:.1f} times spaCy's matching"
    yield format_command_row("align", "Wikipedia", uncached, notes)
    yield format_command_row("align", "the same again", cached, "every shard is reused")
    yield format_command_row("align", "the same, with the recogniser", tagged, "it tags a sample")
