"""An interrupted command resumes, produces the same result, and leaves no temporary files."""

import json
import os
import subprocess
import sys
import threading

import pytest
from world import make_world, write_facts, write_texts

import relmine
from relmine import RelmineError
from relmine.corpus.readers import read_documents
from relmine.storage import staging
from relmine.storage.run_directory import RUN_TABLE_LAYOUTS, WORK_DIRECTORY, lock_run
from relmine.training import loop

FACTS, SENTENCES = make_world()

# This script exits without cleanup after sys.argv[2] renames.
KILLED_SCRIPT = """
import os, sys
from pathlib import Path
from relmine.storage.staging import write_entries_atomically

remaining = int(sys.argv[2])
def count_renames(event, arguments):
    global remaining
    if event == "os.rename" and (remaining := remaining - 1) < 0:
        os._exit(9)

sys.addaudithook(count_renames)
with write_entries_atomically(Path(sys.argv[1])) as new:
    (new / "tables").mkdir()
    (new / "tables" / "a").write_text("new")
    (new / "manifest").write_text("new")
"""


class InterruptingProgress(relmine.Progress):
    """Raises `KeyboardInterrupt` after `event_count` progress events of `task`."""

    def __init__(self, task, event_count):
        self.task, self.remaining, self.notes = task, event_count, []

    def note(self, message):
        self.notes.append(message)

    def advance(self, task, done, detail=""):
        self.remaining -= task.startswith(self.task)
        if self.remaining < 0:
            raise KeyboardInterrupt


@pytest.fixture(autouse=True)
def small_shards(monkeypatch):
    monkeypatch.setattr("relmine.corpus.sharding._SHARD_CHARACTERS", 5000)
    monkeypatch.setattr("relmine.extraction.pipeline._SHARD_CHARACTERS", 20_000)
    monkeypatch.setattr("relmine.weak_supervision.candidates._SHARD_SIZE", 200)


def pop_reuse_counts(progress):
    (note,) = (note for note in progress.notes if "shards had been done" in note)
    progress.notes.clear()
    return int(note.split()[0]), int(note.split()[2])


def list_temporary_files(directory):
    return [
        path.name
        for path in directory.rglob(".*")
        if path.name not in (WORK_DIRECTORY, ".relmine-busy")
    ]


@pytest.mark.parametrize(("renames", "content"), list(enumerate(["old", *["new"] * 4])))
def test_kill_between_renames_leaves_all_old_or_all_new_files(write, tmp_path, renames, content):
    files = [write(name, "old") for name in ("tables/a", "manifest")]
    user_file = write("tables/notes.txt", "the user's")
    command = [sys.executable, "-c", KILLED_SCRIPT, tmp_path, str(renames)]
    assert subprocess.run(command).returncode == 9
    staging.recover_staging_directories(tmp_path)
    assert [file.read_text() for file in files] == [content] * 2
    assert user_file.read_text() == "the user's"
    assert list_temporary_files(tmp_path) == []


def test_align_resumes_and_reuses_only_valid_shards(align, tmp_path, progress, monkeypatch):
    monkeypatch.setattr("relmine.linking.corpus_statistics.SAMPLE_LENGTH", 2000)
    expected = align(FACTS, SENTENCES, out="complete", workers=1)
    with pytest.raises(KeyboardInterrupt):
        align(FACTS, SENTENCES, workers=1, progress=InterruptingProgress("Linking", 5))
    damaged = next((tmp_path / "run").rglob("shard-*"))
    damaged.write_bytes(damaged.read_bytes()[:-30])
    run = align(FACTS, SENTENCES, workers=1, progress=progress)
    assert pop_reuse_counts(progress)[0] == 5
    assert all(run.table(name) == expected.table(name) for name in RUN_TABLE_LAYOUTS)

    extended_sentences = [*SENTENCES, "{2} was born in {0}.".format(*FACTS[0])]
    extended = align(FACTS, extended_sentences, workers=1, progress=progress)
    reused_count, shard_count = pop_reuse_counts(progress)
    assert (reused_count, len(list(run.path.rglob("shard-*")))) == (shard_count - 1, shard_count)
    uncached = align(FACTS, extended_sentences, out="new", workers=1)
    assert extended.table("instances") == uncached.table("instances")

    settings = relmine.Settings(block_names=[FACTS[0][0]])
    for changed_options in ({"settings": settings}, {"window": 2}):
        align(FACTS, extended_sentences, workers=1, progress=progress, **changed_options)
    assert "shards" not in str(progress.notes)
    assert list_temporary_files(tmp_path) == []


def test_align_rereads_only_changed_or_uncached_files(tmp_path, monkeypatch):
    monkeypatch.setattr("relmine.corpus.file_groups._LARGE_FILE_SIZE", 1000)
    monkeypatch.setattr("relmine.distant.alignment.sample_text", lambda *args: "")
    opened = []

    def record_and_read(path, *args):
        opened.append(path.stem)
        return read_documents(path, *args)

    monkeypatch.setattr("relmine.corpus.readers.read_documents", record_and_read)
    files = [write_texts(tmp_path / f"{i}.jsonl", SENTENCES[i::3]) for i in range(3)]
    kb = write_facts(tmp_path / "kb.tsv", FACTS)

    def align_files(text, out="run", **options):
        opened.clear()
        run = relmine.align(kb=kb, text=text, out=tmp_path / out, workers=1, **options)
        return [run.fingerprint, *map(run.table, RUN_TABLE_LAYOUTS)], opened.copy()

    expected, _ = align_files(files, "complete")
    assert align_files(files[:2])[1] == ["0", "1"]
    assert align_files(files) == (expected, ["2"])
    for index in (tmp_path / "run").rglob("origin-*"):
        (index.parent / json.loads(index.read_text())[1]).unlink()
    assert align_files(files) == (expected, ["0", "1", "2"])
    assert align_files(files) == (expected, [])

    stat = files[1].stat()
    files[1].write_text(files[1].read_text().replace("born", "bred"))
    os.utime(files[1], ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert align_files(files) == (align_files(files, "changed")[0], ["1"])
    settings = relmine.Settings(columns={"text": "text"})
    assert align_files(files, settings=settings)[1] == ["0", "1", "2"]


def test_extract_resumes_and_reuses_shards(trained, tmp_path, progress):
    out, expected = tmp_path / "facts.jsonl", tmp_path / "expected.jsonl"
    options = {"model": trained.run, "text": trained.text, "workers": 1}
    relmine.extract(**options, out=expected, work=tmp_path / "work")
    with pytest.raises(KeyboardInterrupt):
        relmine.extract(**options, out=out, progress=InterruptingProgress("Reading", 2))
    assert not out.exists()
    relmine.extract(**options, out=out, progress=progress)
    assert (pop_reuse_counts(progress)[0], out.read_bytes()) == (2, expected.read_bytes())
    assert {path.name for path in tmp_path.iterdir()} == {
        ".relmine-facts.jsonl.sha256",
        ".relmine-expected.jsonl.sha256",
        "facts.jsonl",
        "expected.jsonl",
        "work",
    }

    options["text"] = [trained.text, write_texts(tmp_path / "more.jsonl", ["Nothing here."])]
    relmine.extract(**options, out=out, work=tmp_path / "work", progress=progress)
    reused_count, shard_count = pop_reuse_counts(progress)
    assert (reused_count, out.read_bytes()) == (shard_count - 1, expected.read_bytes())
    relmine.extract(**options, work=tmp_path / "work", known_only=True, progress=progress)
    assert "shards" not in str(progress.notes)


def test_label_resumes_from_cached_shards(copied, progress):
    rules = relmine.Settings(rules={"birth": {"relation": "born_in", "phrases": ["born in"]}})
    with pytest.raises(KeyboardInterrupt):
        relmine.label(copied, settings=rules, progress=InterruptingProgress("Running rules", 2))
    resumed = relmine.label(copied, settings=rules, progress=progress)
    assert pop_reuse_counts(progress)[0] == 3
    (votes,) = (source.votes for source in resumed.sources if source.name == "birth")
    assert votes == copied.bags("train").build_targets(["born_in"]).sum()


def test_training_resumes_to_the_same_weights(copied, trained, encoder, progress, monkeypatch):
    monkeypatch.setattr(loop, "_CHECKPOINT_INTERVAL", 0.4)
    with pytest.raises(KeyboardInterrupt):
        relmine.train(copied, encoder=encoder, progress=InterruptingProgress("Training", 170))
    other_progress = InterruptingProgress("Training", 0)
    with pytest.raises(KeyboardInterrupt):
        relmine.train(copied, encoder=encoder, seed=1, progress=other_progress)
    relmine.train(copied, encoder=encoder, progress=progress)
    assert "from a checkpoint" in str(progress.notes)
    assert "from a checkpoint" not in str(other_progress.notes)
    for name in ("weights.safetensors", "tagger.safetensors"):
        assert (copied.model / name).read_bytes() == (trained.run.model / name).read_bytes()
    assert not list(copied.path.rglob("checkpoints"))


def test_locked_run_rejects_second_command_and_keeps_staging_directory(copied):
    errors = []

    def run_second_command():
        staging.recover_staging_directories(copied.path)
        with pytest.raises(RelmineError, match="Another relmine command") as caught:
            relmine.train(copied, model="mintz")
        errors.append(caught.value)

    with lock_run(copied), staging.write_atomically(copied.path / "file") as path:
        path.write_text("complete")
        (thread := threading.Thread(target=run_second_command)).start()
        thread.join()
    assert (len(errors), (copied.path / "file").read_text()) == (1, "complete")


@pytest.mark.skipif(os.name == "nt", reason="needs a limit on file size")
@pytest.mark.parametrize("size_limit", [1000, 14_000])
def test_full_disk_reports_error_and_preserves_run(copied, tmp_path, size_limit):
    facts, sentences = make_world(people=400, seed=1)
    kb, text = write_facts(tmp_path / "kb.csv", facts), write_texts(tmp_path / "t.jsonl", sentences)
    script = (
        f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size_limit}, {size_limit}));"
        "from relmine.cli.app import app; app()"
    )
    command = [sys.executable, "-Bc", script, "align", "--kb", kb, "--text", text, "--out", copied]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)
    assert relmine.Run(copied).fingerprint == copied.fingerprint
    assert list_temporary_files(tmp_path) == []


def test_predictions_do_not_replace_user_file(copied, write):
    with pytest.raises(RelmineError, match="not a file of predictions"):
        relmine.evaluate(copied, predictions=write("kb.csv", "head,relation,tail\na,b,c\n"))
