"""Map a function over a stream of shards: in this process, in a process pool, or on Dask."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Any

from relmine.data.errors import RelmineError, StaleInputError
from relmine.data.progress import SILENT, Progress
from relmine.execution.memory import pause_garbage_collection
from relmine.execution.pools import WorkerPool, open_dask_pool, open_process_pool
from relmine.execution.shard_cache import ShardCache, ShardSource

_MIN_POOL_SHARDS = 12  # Fewer shards finish before worker processes would have started.


@dataclass(frozen=True)
class WorkerConfig:
    """`count` local processes or, if `scheduler` is an address, that Dask scheduler's workers."""

    count: int = 1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.count < 1:
            raise RelmineError(f"--workers is 1 or more, not {self.count}.")


@dataclass
class _Task:
    shard: Any
    key: str
    result: Any
    future: Any = None


def map_shards[Shard, Result](
    prepare: Callable[[], Callable[[Shard], Result]],
    shards: Iterable[Shard | ShardSource[Shard]],
    workers: WorkerConfig,
    shard_cache: ShardCache[Shard, Result] | None = None,
    local_function: Callable[[Shard], Result] | None = None,
    progress: Progress = SILENT,
) -> Iterator[Result]:
    """Yield each shard's result, in order. `prepare` builds the shard function once a process.

    `local_function` is the shard function for this process, if it is already built. This process
    handles a shard whose worker raises `StaleInputError`. Results in `shard_cache` are reused, and
    a `ShardSource` requires one. Few shards are in flight, so memory does not grow with the input.
    """
    get_local_function = cache(lambda: local_function or prepare())
    pool, miss_count = None, 0
    tasks: deque[_Task] = deque()

    def finish_task(task: _Task) -> Result:
        if (result := task.result) is None:
            if pool:
                with suppress(StaleInputError):
                    result = pool.get_result(task.future)
            if result is None:
                with pause_garbage_collection():
                    result = get_local_function()(task.shard)
            if shard_cache:
                shard_cache.put(task.key, result)
        return result  # type: ignore[no-any-return]

    def start_pool() -> WorkerPool | None:
        if workers.scheduler and miss_count:
            return stack.enter_context(open_dask_pool(prepare, workers.scheduler, progress))
        if workers.count > 1 and miss_count >= _MIN_POOL_SHARDS:
            get_local_function.cache_clear()
            return stack.enter_context(open_process_pool(prepare, workers.count))
        return None

    with ExitStack() as stack:
        look_up = shard_cache.look_up if shard_cache else lambda shard: [(shard, "", None)]
        for lookup_result in chain.from_iterable(map(look_up, shards)):
            tasks.append(_Task(*lookup_result))
            miss_count += tasks[-1].result is None
            if pool := pool or start_pool():
                for task in tasks:
                    if task.result is None and task.future is None:
                        task.future = pool.submit(task.shard)
            while len(tasks) >= max(_MIN_POOL_SHARDS, 4 * pool.get_size() if pool else 0):
                yield finish_task(tasks.popleft())
        while tasks:
            yield finish_task(tasks.popleft())
    if shard_cache and shard_cache.hit_count:
        counts = f"{shard_cache.hit_count:,} of {shard_cache.lookup_count:,}"
        progress.note(f"{counts} shards had been done before.")
