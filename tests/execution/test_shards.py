import os
import threading

import pytest

from relmine import RelmineError, text_readers
from relmine.execution.shards import WorkerConfig, map_shards


def test_process_pool_preserves_order_and_propagates_errors():
    assert list(map_shards(lambda: abs, range(0, -40, -1), WorkerConfig(2))) == list(range(40))

    def prepare():
        raise RelmineError("no such pipeline")

    with pytest.raises(RelmineError, match="no such pipeline"):
        list(map_shards(prepare, range(40), WorkerConfig(2)))


def test_registered_plugin_runs_in_worker_processes(monkeypatch):
    monkeypatch.setattr("relmine.data.registry._registrations", {})
    text_readers.register(".pid")(lambda shard: os.getpid())
    process_ids = list(map_shards(lambda: text_readers.get(".pid"), range(20), WorkerConfig(2)))
    assert len(process_ids) == 20
    assert os.getpid() not in process_ids

    lock = threading.Lock()
    text_readers.register(".pid")(lambda shard: lock)
    with pytest.raises(RelmineError, match=r"cannot be sent.*plug-in picklable"):
        list(map_shards(lambda: abs, range(20), WorkerConfig(2)))
