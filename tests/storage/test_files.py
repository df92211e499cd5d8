import bz2
import gzip
import lzma
import os
import random
from compression import zstd

import pytest
from xopen import xopen

import relmine
from relmine import RelmineError
from relmine.data.progress import Progress
from relmine.storage import files
from relmine.storage.discovery import find_files
from relmine.storage.encoding import use_encoding
from relmine.storage.files import read_lines
from relmine.storage.hashing import describe_file
from relmine.storage.staging import write_atomically

TEXT = "Zürich’s café\r\nsecond line\n"


def read_text(path):
    return "".join(line for _, line in read_lines(path))


@pytest.mark.parametrize("setting", [None, "cp1250"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_unicode_files_are_read_with_or_without_the_setting(write, encoding, setting):
    with use_encoding(setting):
        assert read_text(write("a.txt", TEXT, encoding)) == TEXT


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Zürich", "cp1252"),
        ("Łódź", "cp1250"),
        ("Zürich", "mac_roman"),
        ("北京", "gbk"),
        ("Москва", "cp1251"),
        ("東京", "shift_jis"),
    ],
)
@pytest.mark.parametrize("line_count", [1, 30_000])
def test_legacy_encoding_requires_the_setting(write, name, encoding, line_count):
    text = "Ada,born_in,York\r\n" * line_count + f"Ben,born_in,{name}\r\n"
    path = write("kb.csv", text, encoding)
    with pytest.raises(RelmineError, match=rf'kb\.csv:{line_count + 1}: .*UTF-8.*encoding = "'):
        read_text(path)
    with use_encoding(encoding):
        assert read_text(path) == text


def test_utf16_without_bom_requires_the_setting(write):
    path = write("a.txt", "York\n", "utf-16-le")
    with pytest.raises(RelmineError, match='encoding = "utf-16-le"'):
        read_text(path)
    with use_encoding("utf-16-le"):
        assert read_text(path) == "York\n"


@pytest.mark.parametrize("setting", [None, "cp1252"])
def test_stray_byte_in_utf8_is_located(write, setting):
    path = write("a.txt", TEXT.encode() + b"It is Ada\x92s.\n")
    with (
        use_encoding(setting),
        pytest.raises(RelmineError, match=r":3: byte 0x92 after 'It is Ada'"),
    ):
        read_text(path)


def test_environment_variable_sets_the_encoding(write, monkeypatch):
    path = write("a.txt", "Łódź", "cp1250")
    monkeypatch.setenv("RELMINE_ENCODING", "cp1250")
    assert read_text(path) == "Łódź"
    monkeypatch.setenv("RELMINE_ENCODING", "polish")
    with pytest.raises(RelmineError, match='RELMINE_ENCODING: unknown encoding "polish"'):
        read_text(path)


@pytest.mark.parametrize("name", ["polish", "base64"])
def test_unknown_encoding_in_settings_is_refused(write, name):
    with pytest.raises(RelmineError, match=f'encoding.*unknown encoding "{name}"'):
        relmine.kb(write("kb.csv", "a,r,b"), settings=write("s.toml", f'encoding = "{name}"'))


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compressed_file_is_decompressed(tmp_path, suffix):
    with xopen(tmp_path / f"a.txt.{suffix}", "wb", threads=0) as file:
        file.write(TEXT.encode())
    assert read_text(tmp_path / f"a.txt.{suffix}") == TEXT


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
}


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize("name", ["kb.csv", "kb.nt", "kb.ttl"])
def test_truncated_or_damaged_archive_is_an_error(write, suffix, name):
    lines = (f"<urn:e{n}>\t<urn:knows>\t<urn:e{n * n}>\t.\n" for n in range(9000))
    data = COMPRESSORS[suffix]("".join(lines).encode())
    middle = len(data) // 2
    with pytest.raises(RelmineError, match=rf"{name}\.{suffix}: the compressed file is cut off"):
        relmine.kb(write(f"{name}.{suffix}", data[:middle]))
    with pytest.raises(RelmineError, match=rf"{name}\.{suffix}: the compressed file is (dam|cut)"):
        relmine.kb(write(f"{name}.{suffix}", data[:middle] + bytes(20) + data[middle + 20 :]))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_zero_byte_archive_is_an_error(write, suffix):
    assert read_text(write(f"a.txt.{suffix}", COMPRESSORS[suffix](b""))) == ""
    with pytest.raises(RelmineError, match="cut off"):
        read_text(write(f"a.txt.{suffix}", b""))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_damaged_second_stream_is_an_error(write, suffix):
    stream = COMPRESSORS[suffix](random.Random(0).randbytes(150_000).hex().encode())
    assert len(read_text(write(f"a.txt.{suffix}", stream * 2))) == 600_000
    with pytest.raises(RelmineError, match="damaged"):
        read_text(write(f"a.txt.{suffix}", stream + b"??" + stream[2:] + stream))


def test_file_truncated_during_the_read_is_an_error(write):
    lines = read_lines(path := write("a.txt", "Ada met Ben.\n" * 200_000))
    next(lines)
    os.truncate(path, 13 * 150_000)
    with pytest.raises(RelmineError, match=r"a\.txt: the file changed while it was being read"):
        list(lines)


class TruncatingProgress(Progress):
    """Truncates `path` when `task` reports progress."""

    def __init__(self, task, path):
        self._task, self._path = task, path

    def advance(self, task, *details):
        if task == self._task:
            os.truncate(self._path, 40)


def test_text_truncated_during_align_is_an_error(write, tmp_path):
    kb = write("kb.csv", "Ada Voss,founded,Norva Labs\n")
    text = write("a.txt", "Ada Voss founded Norva Labs.\n" * 5)
    progress = TruncatingProgress("Preparing the names", text)
    with pytest.raises(RelmineError, match=r"a\.txt: the file changed"):
        relmine.align(kb=kb, text=text, out=tmp_path / "run", workers=1, progress=progress)


def test_align_reads_a_directory_of_mixed_encodings(write, tmp_path):
    kb = write("kb.csv", "Ada Voss,born_in,Łódź Górna\nBen Ito,born_in,Łódź Górna\n", "cp1250")
    write("text/a.txt", "Ada Voss was born in Łódź Górna.", "cp1250")
    write("text/b.txt", "Ben Ito was born in Łódź Górna.", "utf-8")
    options = {"relations": "born_in", "settings": write("s.toml", 'encoding = "cp1250"')}
    run = relmine.align(kb=kb, text=tmp_path / "text", out=tmp_path / "run", workers=1, **options)
    assert sorted(run.table("sentences")["text"].to_pylist()) == [
        "Ada Voss was born in Łódź Górna.",
        "Ben Ito was born in Łódź Górna.",
    ]


def test_encoding_applies_to_extract_and_label(write, tmp_path):
    pairs = [(f"Ada Ż{a}{b}k", f"Łódź G{b}{a}n") for a in "aeiou" for b in "bdklmnprst"]
    rows = "".join(f"{person},born_in,{city}\n" for person, city in pairs)
    sentences = "".join(f"{person} was born in {city}.\n\n" for person, city in pairs)
    kb, text = write("kb.csv", rows, "cp1250"), write("a.txt", sentences, "cp1250")
    run, settings = tmp_path / "run", write("s.toml", 'encoding = "cp1250"')
    relmine.align(kb=kb, text=text, out=run, relations="born_in", settings=settings, workers=1)
    relmine.train(run, model="mintz")
    facts = relmine.extract(run / "model", text=text, settings=settings, workers=1)
    assert {(fact.head.name, fact.tail.name) for fact in facts} == set(pairs)
    label_result = relmine.label(run, kb=write("other.csv", rows, "cp1250"), settings=settings)
    assert next(source.votes for source in label_result.sources if source.name == "other.csv") > 0


def test_line_over_max_length_is_refused(write, monkeypatch):
    monkeypatch.setattr(files, "MAX_LINE_LENGTH", 100)
    with pytest.raises(RelmineError, match=r"a\.txt:2: a line may have 100"):
        read_text(write("a.txt", "short\n" + "x" * 500))


def test_discovery_deduplicates_and_skips_hidden_files_and_runs(write, tmp_path):
    text, image, _ = write("d/a.TXT", "a"), write("d/b.png", "b"), write("d/.git/c.txt", "c")
    write("d/run/manifest.json", '{"format": "relmine-run"}'), write("d/run/tables/e.txt", "e")
    assert find_files([tmp_path / "d", text], {".txt"}) == ([text], [image])


def test_symbolic_links_are_followed_once(write, tmp_path):
    first = write("text/real/a.txt", "a")
    write("external/b.txt", "b"), write("sibling.txt", "c")
    links = {"alias": "text/real", "linked": "external", "twice": "external", "parent": "."}
    for name, target in links.items():
        (tmp_path / "text" / name).symlink_to(tmp_path / target)
    (tmp_path / "external/cycle").symlink_to(tmp_path / "text")
    assert find_files(tmp_path / "text", {".txt"}) == ([tmp_path / "text/linked/b.txt", first], [])


def test_broken_symbolic_link_is_an_error(write, tmp_path):
    write("text/a.txt", "a")
    (tmp_path / "text/unmounted").symlink_to(tmp_path / "missing")
    with pytest.raises(RelmineError, match="unmounted: cannot be read"):
        find_files(tmp_path / "text", {".txt"})


def test_unreadable_subdirectory_is_an_error(write, tmp_path, monkeypatch):
    write("text/a.txt", "a"), write("text/private/b.txt", "b")
    scandir = os.scandir

    def scan_directory(path):  # Permission bits do not stop a test that runs as root.
        if os.fspath(path).endswith("private"):
            raise PermissionError(13, "Permission denied", os.fspath(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scan_directory)
    with pytest.raises(RelmineError, match=r"private: cannot be read \(Permission denied"):
        find_files(tmp_path / "text", {".txt"})


def test_tilde_expands_in_input_and_settings_paths(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write("kb.csv", "Drug,Illness\naspirin,pain\n")
    write("s.toml", '[columns]\nhead = "Drug"\ntail = "Illness"')
    assert relmine.kb("~/kb.csv", settings="~/s.toml").facts == 1


def test_interrupted_atomic_write_preserves_old_directory(write, tmp_path):
    old_result = write("out/result.txt", "old")

    def interrupt_write():
        with write_atomically(tmp_path / "out", is_directory=True) as staging_directory:
            (staging_directory / "result.txt").write_text("new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupt_write()
    assert old_result.read_text() == "old"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_hashing_missing_file_raises_relmine_error(tmp_path):
    with pytest.raises(RelmineError, match=r"gone\.txt: cannot be read"):
        describe_file(tmp_path / "gone.txt")
