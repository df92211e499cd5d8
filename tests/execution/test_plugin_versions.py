import importlib
import os
import subprocess
import sys
import threading

import pytest

from relmine.data.registry import Registry
from relmine.execution.plugin_versions import hash_plugins

SCRIPT = """
from abc import ABC
from relmine.data.registry import Registry
from relmine.execution.plugin_versions import hash_plugins

WORDS = {"ada", "ben", "cy", "LAST"}

@Registry("parts", "part", {}).register("mine")
class Part(ABC):
    @property
    def size(self):
        return len(WORDS)

    def __repr__(self):
        return super().__repr__()

print(hash_plugins())
"""
register_part = Registry("parts", "part", {}).register("mine")


@pytest.fixture(autouse=True)
def empty_registrations(monkeypatch):
    monkeypatch.setattr("relmine.data.registry._registrations", {})


def test_hash_of_a_script_class_is_reproducible_and_covers_its_constants():
    def run_script(last_word, hash_seed):
        command = [sys.executable, "-c", SCRIPT.replace("LAST", last_word)]
        return subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": hash_seed})

    assert run_script("dee", "1") == run_script("dee", "2") != run_script("eve", "1")


def test_hash_changes_with_the_file_of_an_importable_plugin(write, tmp_path, monkeypatch):
    source = "LIMIT = 1\ndef get_limit():\n    return LIMIT\n"
    os.utime(path := write("limit_plugin.py", source), (1e9, 1e9))
    monkeypatch.syspath_prepend(tmp_path)
    register_part(importlib.import_module("limit_plugin").get_limit)
    original = hash_plugins()
    assert hash_plugins() == original
    # After an edit, the process may or may not have reloaded the module.
    path.write_text(source.replace("1", "2"))
    assert len({original, hash_plugins(), hash_plugins()}) == 3


def test_unpicklable_plugin_counts_as_changed():
    lock = threading.Lock()
    register_part(lambda: lock)
    assert hash_plugins() != hash_plugins()
