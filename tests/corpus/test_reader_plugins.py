"""Text readers that are defined outside the package."""

import os
import subprocess
import sys

import pytest

import relmine
from relmine import Document, RelmineError, text_readers
from relmine.corpus.corpus import Corpus
from relmine.data.progress import SILENT
from relmine.data.settings.inputs import Columns

KB = "Ada Voss,founded,Norva Labs\nBen Ito,founded,Telk Works\n"
TEXT = "a=Ada Voss founded Norva Labs.\nb=Ben Ito founded Telk Works.\n"
PLUGIN_MODULE = """
from relmine import Document

def read_log(path):
    for line in path.read_text().splitlines():
        key, text = line.split("=")
        yield Document(key, text.replace("founded", "VERB"))
"""
ALIGN_SCRIPT = """
import relmine

class PrintingProgress(relmine.Progress):
    def note(self, message):
        print(message)

run = relmine.align(kb="kb.csv", text="text", out="run", workers=1, progress=PrintingProgress())
print(run.table("sentences")["text"].to_pylist())
"""


@pytest.fixture(autouse=True)
def empty_registrations(monkeypatch):
    monkeypatch.setattr("relmine.data.registry._registrations", {})


def create_reader(verb):
    def read_log(path):
        for line in path.read_text().splitlines():
            key, text = line.split("=")
            yield Document(key, text.replace("founded", verb))

    return read_log


def read_corpus(path):
    return list(Corpus(path, Columns(), SILENT))


def test_align_discovers_plugin_files_and_reruns_a_changed_reader(write, tmp_path, progress):
    kb = write("kb.csv", KB)
    write("text/inner/news.LOG", TEXT), write("text/other.txt", "Ben Ito left Telk Works.")

    def align_with(verb):
        progress.notes.clear()
        text_readers.register(".log")(create_reader(verb))
        options = {"out": tmp_path / "run", "workers": 1, "progress": progress}
        sentences = relmine.align(kb=kb, text=tmp_path / "text", **options).table("sentences")
        texts = dict(zip(sentences["doc"].to_pylist(), sentences["text"].to_pylist(), strict=True))
        assert len(texts) == 3
        return texts["a"], "shards had been done" in str(progress.notes)

    assert align_with("built") == ("Ada Voss built Norva Labs.", False)
    assert align_with("built") == ("Ada Voss built Norva Labs.", True)
    assert align_with("leads") == ("Ada Voss leads Norva Labs.", False)


def test_entry_point_reader_is_cached_until_its_source_changes(write, tmp_path):
    write("kb.csv", KB), write("text/news.log", TEXT)
    write("site/logs-1.dist-info/METADATA", "Name: logs\nVersion: 1\n")
    write("site/logs-1.dist-info/entry_points.txt", "[relmine.text_readers]\n.log = logs:read_log")
    python_path = os.pathsep.join([str(tmp_path / "site"), *sys.path])

    def run_align():
        environment = os.environ | {"PYTHONPATH": python_path}
        command = [sys.executable, "-c", ALIGN_SCRIPT]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    write("site/logs/__init__.py", "from logs.reader import read_log")
    write("site/logs/reader.py", PLUGIN_MODULE.replace("VERB", "built"))
    assert "Ada Voss built Norva Labs." in run_align()
    assert "1 of 1 shards had been done" in run_align()
    write("site/logs/reader.py", PLUGIN_MODULE.replace("VERB", "manages"))
    assert "Ada Voss manages Norva Labs." in run_align()


@pytest.mark.parametrize("suffix", [".pdf", ".xml"])
def test_plugin_reads_a_format_that_is_otherwise_refused(write, tmp_path, suffix):
    write(f"a{suffix}", "<PubmedArticleSet></PubmedArticleSet>")
    text_readers.register(suffix)(lambda path: [Document(7, path.name)])
    assert read_corpus(tmp_path) == [Document("7", f"a{suffix}")]


@pytest.mark.parametrize(
    ("reader", "message"),
    [
        (lambda path: ["text"], "expected a Document"),
        (lambda path: [Document("d", b"text")], "expected a Document"),
        (lambda path: None, "not iterable"),
        (create_reader("built"), "ValueError: not enough values"),
    ],
)
def test_plugin_failure_names_the_file_and_the_reader(write, reader, message):
    text_readers.register(".log")(reader)
    with pytest.raises(RelmineError, match=rf'a\.log: the text reader "\.log" failed.*{message}'):
        read_corpus(write("a.log", "no separator"))


@pytest.mark.parametrize("name", ["log", ".LOG", ".log.gz", ".gz"])
def test_reader_name_that_is_no_format_suffix_is_refused(write, name):
    text_readers.register(name)(create_reader("built"))
    with pytest.raises(RelmineError, match=f'"{name}" matches no file'):
        read_corpus(write("a.log", TEXT))
