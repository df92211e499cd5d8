"""KB readers that are defined outside the package."""

import gzip
import io
import json
import re
import zipfile

import pytest

import relmine
from relmine import RelmineError, kb_readers
from relmine.data import registry
from relmine.kb.triples import LABEL, LITERAL, Triple

FACTS = "founded(Ada Voss, Norva).\nalias(Norva, Norva AS).\nborn(Ada Voss, 12 March 1950).\n"


def read_facts(file):
    for line_number, line in file.read_lines():
        if match := re.fullmatch(r"(\w+)\((.*),(.*)\)\.", line.strip()):
            yield match[2], match[1], match[3]
        else:
            file.skip_line(line_number, "expected relation(head, tail).")


@pytest.fixture(autouse=True)
def isolated_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registrations", {})
    yield
    registry._find_entry_points.cache_clear()


def test_plugin_rows_are_interpreted_like_table_cells(write, read_kb):
    kb_readers.register(".facts")(read_facts)
    kb = read_kb(write("kb.FACTS.gz", gzip.compress(FACTS.encode())))
    assert kb.facts == {("Ada Voss", "founded", "Norva"), ("Ada Voss", "born", "1950-03-12")}
    assert kb.names["Norva"] == {"Norva", "Norva AS"}


def test_directory_discovery_includes_a_registered_suffix(write):
    directory = write("kb/a.facts", FACTS).parent
    write("kb/b.csv", "Ben Ito,founded,Telk\n")
    summary = relmine.kb(directory)
    assert (summary.facts, summary.funnel["skipped_files"]) == (1, 1)
    kb_readers.register(".facts")(read_facts)
    summary = relmine.kb(directory)
    assert (summary.facts, summary.funnel["skipped_files"]) == (3, 0)


def test_align_uses_an_entry_point_reader(write, tmp_path, monkeypatch):
    write("site/kb_plugin-1.dist-info/METADATA", "Name: kb-plugin\nVersion: 1\n")
    entry_points = "[relmine.kb_readers]\n.pairs = kb_plugin:read_pairs\n"
    write("site/kb_plugin-1.dist-info/entry_points.txt", entry_points)
    source = (
        "def read_pairs(file):\n"
        "    for _, line in file.read_lines():\n"
        "        head, tail = line.split('->')\n"
        "        yield head, 'founded', tail\n"
    )
    monkeypatch.syspath_prepend(write("site/kb_plugin.py", source).parent)
    registry._find_entry_points.cache_clear()
    run = relmine.align(
        kb=write("kb/firms.pairs", "Ada Voss -> Norva\nBen Ito -> Telk\n").parent,
        text=write("text.txt", "Ada Voss founded Norva. Ben Ito founded Telk."),
        relations="founded",
        out=tmp_path / "run",
    )
    assert run.funnel["matched_facts"] == 2


def test_plugin_bad_lines_are_counted_or_raised(write):
    kb_readers.register(".facts")(read_facts)
    path = write("kb.facts", FACTS + "invalid\nfounded(Ben Ito, ).\n")
    summary = relmine.kb(path)
    assert (summary.facts, summary.skipped) == (2, 2)
    assert summary.bad_lines[0] == f"{path}:4: expected relation(head, tail)."
    assert "empty head, relation or tail" in summary.bad_lines[1]
    with pytest.raises(RelmineError, match=r"kb\.facts:4: expected"):
        relmine.kb(path, strict=True)


def test_plugin_reads_a_format_that_detection_rejects(write):
    @kb_readers.register(".kbz")
    def read_archive(file):
        with file.open_bytes() as stream, zipfile.ZipFile(io.BytesIO(stream.read())) as archive:
            return json.loads(archive.read("facts.json"))

    with zipfile.ZipFile(path := write("kb.kbz", b""), "w") as archive:
        archive.writestr("facts.json", json.dumps([["Ada", "founded", "Norva"]]))
    assert relmine.kb(path).facts == 1


def test_plugin_overrides_an_ambiguous_suffix_but_not_a_built_in_reader(write):
    kb_readers.register(".txt")(read_facts)
    assert relmine.kb(write("kb.txt", FACTS)).facts == 2
    with pytest.raises(RelmineError, match="built-in KB reader"):
        kb_readers.register(".csv")


def test_plugin_yields_triples_with_language_tags(write, read_kb):
    labels = [
        Triple("Q1", LABEL, "Vienna", LITERAL, "@en"),
        Triple("Q1", LABEL, "Wien", LITERAL, "@de"),
    ]
    kb_readers.register(".facts")(lambda file: [("Q1", "near", "Q2"), *labels])
    kb = read_kb(write("kb.facts", ""))
    assert (kb.names, kb.other_languages) == ({"Q1": {"Vienna"}}, {"de": 1})


@pytest.mark.parametrize("row", [("Ada", "born", 1950), ("Ada", "Norva"), "abc", None])
def test_invalid_plugin_row_raises(write, row):
    kb_readers.register(".facts")(lambda file: [row])
    with pytest.raises(RelmineError, match=r"kb\.facts: its reader yielded .* three strings"):
        relmine.kb(write("kb.facts", ""))


@pytest.mark.parametrize("suffix", ["facts", ".Facts", ".facts.gz"])
def test_invalid_plugin_suffix_raises(write, suffix):
    kb_readers.register(suffix)(read_facts)
    with pytest.raises(RelmineError, match=f'"{suffix}" matches no file'):
        relmine.kb(write("kb.facts", FACTS))
