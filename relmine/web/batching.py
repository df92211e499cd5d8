"""Dynamic batching: requests that queue while all threads are in use share the next batch."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from starlette.exceptions import HTTPException

from relmine.data.records import Document, Fact
from relmine.extraction.extractor import Extractor
from relmine.web.served_model import ServedModel

MAX_QUEUED_REQUESTS, MAX_QUEUED_CHARACTERS = 512, 20_000_000

_MAX_BATCH_CHARACTERS = 150_000  # A longer request runs in a batch of one.


class _Job(NamedTuple):
    texts: list[str | Document]
    threshold_options: dict[str, float | None]  # keywords of `extract_each`
    size: int  # characters, plus a fixed cost for each text
    result: Future[list[Fact]]


def _build_queue_error() -> HTTPException:
    return HTTPException(429, "The request queue is full. Try again.", {"retry-after": "1"})


class RequestBatcher:
    def __init__(self, model: ServedModel, thread_count: int = 1) -> None:
        self.model = model
        self._executor, self._lock = ThreadPoolExecutor(thread_count), threading.Lock()
        self._queue: list[_Job] = []
        self._call_count = 0  # of `run_with_model`, queued or running; only the event loop uses it

    async def extract_facts(
        self, texts: list[str | Document], precision: float | None, min_score: float | None = None
    ) -> list[Fact]:
        size = sum(len(item if isinstance(item, str) else item.text) + 100 for item in texts)
        job = _Job(texts, {"precision": precision, "min_score": min_score}, size, Future())
        with self._lock:
            queued_size = sum(queued_job.size for queued_job in self._queue)
            if len(self._queue) >= MAX_QUEUED_REQUESTS or (
                queued_size and queued_size + size > MAX_QUEUED_CHARACTERS
            ):
                raise _build_queue_error()
            self._queue.append(job)
        self._executor.submit(self._run_next_batch)
        return await asyncio.wrap_future(job.result)

    async def run_with_model[T](self, function: Callable[[Extractor], T]) -> T:
        """Call `function` with the current model, on one of the threads that run batches."""
        if self._call_count >= MAX_QUEUED_REQUESTS:
            raise _build_queue_error()
        self._call_count += 1
        try:
            return await asyncio.wrap_future(
                self._executor.submit(lambda: function(self.model.get_extractor()))
            )
        finally:
            self._call_count -= 1

    def _run_next_batch(self) -> None:
        """Run the oldest job with all compatible ones. One call for each job drains the queue."""
        jobs: list[_Job] = []
        with self._lock:
            deferred_jobs, size = [], 0
            for job in self._queue:
                if jobs and (
                    job.threshold_options != jobs[0].threshold_options
                    or size + job.size > _MAX_BATCH_CHARACTERS
                ):
                    deferred_jobs.append(job)
                elif job.result.set_running_or_notify_cancel():
                    jobs.append(job)
                    size += job.size
            self._queue = deferred_jobs
        if jobs:
            self._run_jobs(jobs)

    def _run_jobs(self, jobs: list[_Job]) -> None:
        try:
            groups = [job.texts for job in jobs]
            results = self.model.get_extractor().extract_each(groups, **jobs[0].threshold_options)
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].result.set_exception(error)
            for job in jobs if len(jobs) > 1 else ():  # An invalid request must not fail the rest.
                self._run_jobs([job])
        else:
            for job, facts in zip(jobs, results, strict=True):
                job.result.set_result(facts)
