"""Loading N-Triples, compared with rdflib's parser. Both times cover an entire process."""

import gzip
import random
import string
import sys
from collections.abc import Iterator
from pathlib import Path

from measurement import RELMINE, format_command_row, get_data_directory, measure_command

import relmine

RDFLIB_PROGRAM = "import rdflib, sys; rdflib.Graph().parse(sys.argv[1], format='nt')"
ENTITY_PREFIX = "<http://www.wikidata.org/entity/Q"
PROPERTY_PREFIX = "<http://www.wikidata.org/prop/direct/P"
LABEL = "<http://www.w3.org/2000/01/rdf-schema#label>"


def write_synthetic_kb(path: Path, line_count: int) -> Path:
    """Of each entity's ten lines, relmine keeps eight: a name, a type and six facts."""
    rng, entity_count = random.Random(0), line_count // 10
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)).title() for _ in range(20_000)]
    with path.open("w", encoding="utf-8") as file:
        for index in range(entity_count):
            subject, name = f"{ENTITY_PREFIX}{index}>", " ".join(rng.choices(words, k=2))
            file.write(
                f'{subject} {LABEL} "{name}"@en .\n{subject} {LABEL} "{name} \\u00E9"@fr .\n'
                f'{subject} <http://schema.org/description> "a thing called {name}"@en .\n'
                f"{subject} {PROPERTY_PREFIX}31> {ENTITY_PREFIX}{rng.randrange(500)}> .\n"
            )
            file.writelines(
                f"{subject} {PROPERTY_PREFIX}{rng.randrange(100, 300)}> "
                f"{ENTITY_PREFIX}{rng.randrange(entity_count)}> .\n"
                for _ in range(6)
            )
    return path


def generate_rows(run: relmine.Run, temp_directory: Path) -> Iterator[str]:
    wikidata_path = temp_directory / "wikidata.nt"
    compressed = (get_data_directory() / "wikidata" / "kb.nt.gz").read_bytes()
    wikidata_path.write_bytes(gzip.decompress(compressed))
    for path in (wikidata_path, write_synthetic_kb(temp_directory / "generated.nt", 2_000_000)):
        result = measure_command(*RELMINE, "kb", path, "--json")
        rdflib_result = measure_command(sys.executable, "-c", RDFLIB_PROGRAM, path)
        input_name = f"{path.stem}, {result.json['funnel']['triples']:,} lines"
        notes = f"{rdflib_result.seconds / result.seconds:.1f} times rdflib"
        yield format_command_row("kb", input_name, result, notes)
    path = write_synthetic_kb(temp_directory / "dump.nt", 20_000_000)
    result = measure_command(*RELMINE, "kb", path)
    yield format_command_row("kb", "generated, 20,000,000 lines", result)
