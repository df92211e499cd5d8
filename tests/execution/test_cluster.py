"""A real Dask scheduler with two worker processes, and two training processes, all on loopback."""

import json
import os
import socket
import subprocess
import sys

import dask
import pytest
from distributed import Client, LocalCluster
from world import make_world

import relmine
from relmine import RelmineError, text_readers
from relmine.execution.shards import WorkerConfig, map_shards
from relmine.storage.run_directory import RUN_TABLE_LAYOUTS

FACTS, SENTENCES = make_world()
RULES = """
import re
import relmine

CUE = re.compile("born in")

@relmine.rule
def birth(c):
    return c.head_first and CUE.search(c.between) and "born_in"
"""


class WorkerKiller(relmine.Progress):
    """Kills one worker when `task` reports progress."""

    def __init__(self, cluster, task):
        with Client(cluster) as client:
            client.wait_for_workers(2)
            self.pending_pids = [*client.run(os.getpid).values()][:1]
        self.task = task

    def advance(self, task, done, detail=""):
        if task == self.task and (done is not None or detail) and self.pending_pids:
            os.kill(self.pending_pids.pop(), 9)


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_cluster_results_equal_local_results_when_a_worker_is_killed(
    cluster, align, trained, write, tmp_path, monkeypatch
):
    monkeypatch.setattr("relmine.corpus.sharding._SHARD_CHARACTERS", 3000)
    monkeypatch.setattr("relmine.extraction.pipeline._SHARD_CHARACTERS", 6000)
    monkeypatch.setattr("relmine.weak_supervision.candidates._SHARD_SIZE", 200)
    remote_options = {"scheduler": cluster.scheduler_address}
    work, killer = (tmp_path / "shared").as_uri(), WorkerKiller(cluster, "Linking names")
    local = align(FACTS, SENTENCES, out="local", workers=1)
    remote = align(FACTS, SENTENCES, work=work, progress=killer, **remote_options)
    assert killer.pending_pids == []
    assert all(remote.table(name) == local.table(name) for name in RUN_TABLE_LAYOUTS)

    label_options = {"rules": write("rules.py", RULES)}
    label_options["settings"] = relmine.Settings(
        rules={"work": {"relation": "works_in", "phrases": ["works"]}}
    )
    assert relmine.label(remote, **label_options, **remote_options) == relmine.label(
        local, **label_options
    )

    killer = WorkerKiller(cluster, "Reading")
    facts = relmine.extract(
        trained.run, text=trained.text, work=work, progress=killer, **remote_options
    )
    assert killer.pending_pids == []
    expected = relmine.extract(trained.run, text=trained.text, workers=1)
    assert len(facts) > 200
    assert facts == expected

    with pytest.raises(RelmineError, match="cannot see"):
        align(FACTS, SENTENCES, out="unseen", work="memory://work", **remote_options)


def test_worker_uses_the_plugins_of_the_current_job(cluster, monkeypatch):
    monkeypatch.setattr("relmine.data.registry._registrations", registrations := {})
    workers = WorkerConfig(1, cluster.scheduler_address)
    text_readers.register(".pid")(lambda shard: os.getpid())
    process_ids = list(map_shards(lambda: text_readers.get(".pid"), range(8), workers))
    assert len(process_ids) == 8
    assert os.getpid() not in process_ids

    registrations.clear()
    assert not any(map_shards(lambda: lambda shard: ".pid" in text_readers, range(8), workers))


@pytest.mark.parametrize("shard_count", [0, 20])
def test_dead_scheduler_gives_error_with_its_address(shard_count):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "1s"}),
        LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp://", **options
        ) as cluster,
    ):
        address = cluster.scheduler_address

        def generate_shards():
            yield from range(shard_count + 1)
            cluster.close()
            yield from range(100)

        with pytest.raises(RelmineError, match=f"Dask cluster at {address} failed"):
            list(map_shards(lambda: str, generate_shards(), WorkerConfig(1, address)))


def test_align_reads_text_from_a_url(trained, tmp_path):
    import fsspec

    fsspec.filesystem("memory").pipe("/corpus/inner/t.jsonl", trained.text.read_bytes())
    run = relmine.align(kb=trained.kb, text="memory://corpus", out=tmp_path / "run")
    assert run.table("instances") == trained.run.table("instances")


def test_two_processes_train_one_model(copied, encoder):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    launch = f"--multi_gpu --num_processes 2 --main_process_ip 127.0.0.1 --main_process_port {port}"
    command = [sys.executable, "-m", "accelerate.commands.launch", *launch.split(), "-m", "relmine"]
    result = subprocess.run(
        [*command, "train", copied, "--encoder", encoder, "--json"],
        env=os.environ
        | {"CUDA_VISIBLE_DEVICES": "", "GLOO_SOCKET_IFNAME": socket.if_nameindex()[0][1]},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    (summary,) = (json.loads(line) for line in result.stdout.splitlines() if line[:1] == "{")
    assert summary["dev_auc"] > 0.95
