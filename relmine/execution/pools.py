"""Worker pools that run a shard function: loky processes on this machine, or a Dask cluster."""

import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache, partial
from typing import Any, NamedTuple

from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.registry import get_registrations, restore_registrations
from relmine.execution.memory import pause_garbage_collection, restore_malloc_thresholds
from relmine.storage.hashing import hash_source_code

type ShardFunctionFactory = Callable[[], Callable[[Any], Any]]

_CONNECT_TIMEOUT = 20  # seconds
_worker_state = threading.local()


class WorkerPool(NamedTuple):
    submit: Callable[[Any], Any]  # takes a shard and returns a future
    get_result: Callable[[Any], Any]
    get_size: Callable[[], int]


class _Job(NamedTuple):
    """The data from which a worker builds the shard function."""

    id: str
    source_hash: str
    registrations: bytes  # the plug-ins that were registered from Python, pickled
    prepare: bytes  # a `ShardFunctionFactory`, pickled


def count_cores() -> int:
    import loky

    return int(loky.cpu_count())


@contextmanager
def open_process_pool(prepare: ShardFunctionFactory, process_count: int) -> Iterator[WorkerPool]:
    # Unlike multiprocessing, loky does not import the user's script again in each worker.
    import loky

    create_task = _create_task_factory(prepare)
    pool = loky.ProcessPoolExecutor(
        process_count, initializer=_exit_with_parent, initargs=(os.getpid(),)
    )
    try:
        yield WorkerPool(
            lambda shard: pool.submit(create_task(shard)), Future.result, lambda: process_count
        )
    except loky.BrokenProcessPool as error:
        raise RelmineError(
            "A worker process died, perhaps for lack of memory. Run the command again with fewer "
            "--workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


@contextmanager
def open_dask_pool(
    prepare: ShardFunctionFactory, address: str, progress: Progress
) -> Iterator[WorkerPool]:
    """Connect to the scheduler at `address`. It reassigns the shards of a worker that dies."""
    try:
        import distributed
    except ImportError as error:
        raise RelmineError("--scheduler needs Dask: install relmine's `dask` extra.") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise RelmineError(
            f"--scheduler {address}: no Dask scheduler answers ({error})."
        ) from error
    create_task = _create_task_factory(prepare)
    connection_errors = (distributed.KilledWorker, distributed.client.CancelledError, OSError)

    @contextmanager
    def report_failure() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            # A client that has lost its scheduler raises exceptions of many types.
            if isinstance(error, RelmineError) or (
                client.status == "running" and not isinstance(error, connection_errors)
            ):
                raise
            raise RelmineError(
                f"The Dask cluster at {address} failed ({type(error).__name__}: {error}). Check "
                "that its scheduler and workers are running, and run the command again to resume."
            ) from error

    @report_failure()
    def submit(shard: Any) -> Any:
        return client.submit(create_task(shard), key=f"relmine-{uuid.uuid4().hex}")

    @report_failure()
    def get_result(future: Any) -> Any:
        return future.result()

    @lru_cache(1)
    @report_failure()
    def count_threads(time_bucket: float) -> int:  # The argument expires the cached count.
        return int(sum(client.nthreads().values()))

    with client:
        if not count_threads(0):
            progress.note(f"Waiting for a worker to join {address}.")
        yield WorkerPool(submit, get_result, lambda: count_threads(time.monotonic() // 5))


def _create_task_factory(prepare: ShardFunctionFactory) -> Callable[[Any], Callable[[], Any]]:
    """Return a function from a shard to its task. A scheduler forwards the pickles unopened."""
    import cloudpickle

    try:
        job = _Job(
            id=uuid.uuid4().hex,
            source_hash=hash_source_code(),
            registrations=cloudpickle.dumps(get_registrations()),
            prepare=cloudpickle.dumps(prepare),
        )
    except Exception as error:  # A user's rule or plug-in can refer to any object.
        raise RelmineError(
            f"The job cannot be sent to other processes: {error}. Make each rule and registered "
            "plug-in picklable, or pass --workers 1."
        ) from error
    return lambda shard: partial(_run_task, job, cloudpickle.dumps(shard))


def _run_task(job: _Job, pickled_shard: bytes) -> Any:
    """Prepare on first use, so that an error reaches the caller and does not break the pool."""
    import cloudpickle

    with pause_garbage_collection():
        if getattr(_worker_state, "job_id", None) != job.id:
            if job.source_hash != hash_source_code():
                raise RelmineError("A worker has another version of relmine. Install the same one.")
            _worker_state.job_id = _worker_state.function = None
            restore_malloc_thresholds()
            try:
                restore_registrations(cloudpickle.loads(job.registrations))
                _worker_state.function = cloudpickle.loads(job.prepare)()
            except ImportError as error:
                raise RelmineError(f"A worker lacks a module: {error}") from error
            _worker_state.job_id = job.id
        return _worker_state.function(cloudpickle.loads(pickled_shard))


def _exit_with_parent(parent_pid: int) -> None:
    """Ignore SIGINT, which the parent process handles, and exit if the parent is killed."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch_parent, daemon=True).start()
