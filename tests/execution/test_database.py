import os
import signal
import threading

import duckdb
import pytest

from relmine import RelmineError
from relmine.execution import database
from relmine.execution.database import open_temp_database


def execute_query(query):
    with open_temp_database() as db:
        return db.execute(query).fetchall()


@pytest.mark.parametrize(("core_count", "expected"), [(1, 1), (2, 2), (64, 4)])
def test_thread_count_fits_the_memory_limit(monkeypatch, core_count, expected):
    monkeypatch.setitem(database._CONFIG, "threads", core_count)
    assert execute_query("SELECT current_setting('threads')") == [(expected,)]


def test_out_of_memory_does_not_mention_the_disk(monkeypatch):
    monkeypatch.setattr(database, "_MEMORY_MB", 20)
    with pytest.raises(RelmineError, match=r"^Out of memory .* 20 MB") as raised:
        execute_query("SELECT list(range::TEXT) FROM range(10000000)")
    assert "disk" not in str(raised.value)


def test_full_spill_directory_names_tmpdir(monkeypatch):
    monkeypatch.setattr(database, "_MEMORY_MB", 20)
    monkeypatch.setitem(database._CONFIG, "max_temp_directory_size", "1MB")
    with pytest.raises(RelmineError, match=r"^Cannot write temporary files .* TMPDIR"):
        execute_query("CREATE TABLE hashes AS SELECT md5(range::TEXT) FROM range(3000000)")


def test_unwritable_output_names_its_path(tmp_path):
    with pytest.raises(RelmineError, match=r"^File I/O failed: .*rows\.parquet") as raised:
        execute_query(f"COPY (SELECT 1) TO '{tmp_path / 'missing' / 'rows.parquet'}'")
    assert "TMPDIR" not in str(raised.value)


@pytest.mark.parametrize("error", [PermissionError("a"), RuntimeError("b"), duckdb.Error("c")])
def test_other_errors_propagate_unchanged(error):
    with pytest.raises(type(error)) as raised, open_temp_database():
        raise error
    assert raised.value is error


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_sigint_cancels_the_query_and_raises_keyboard_interrupt():
    def interrupt_query():
        with open_temp_database(small=True) as db:
            threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
            db.execute("SELECT sum(hash(range)) FROM range(2000000000)")

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupt_query()
    finally:
        signal.signal(signal.SIGINT, previous_handler)
