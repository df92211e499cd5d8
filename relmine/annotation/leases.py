"""Assigning different facts to reviewers who work at the same time."""

import threading
import time
from typing import NamedTuple

from relmine.annotation.queues import BatchView, QueueName
from relmine.data.records import Fact

TIMEOUT_SECONDS = 600


class _Lease(NamedTuple):
    key: str
    expires_at: float


class LeaseTable:
    """A reviewer holds the fact on their page until it is annotated or the lease expires."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._by_reviewer: dict[str, _Lease] = {}

    def acquire_next(
        self, reviewer: str, view: BatchView, queue: QueueName
    ) -> tuple[str, Fact] | None:
        """Renew the reviewer's lease, or lease the first fact of `queue` that nobody holds."""
        with self._lock:
            now = time.monotonic()
            leases = {
                holder: lease
                for holder, lease in self._by_reviewer.items()
                if lease.expires_at > now
            }
            self._by_reviewer = leases
            pending = dict(view.fetch_pending(queue, len(leases) + 1))
            previous = leases.pop(reviewer, None)
            held_keys = {lease.key for lease in leases.values()}
            candidates = [previous.key] if previous and previous.key in pending else []
            for key in (*candidates, *pending):
                if key not in held_keys:
                    self.acquire_key(reviewer, key)
                    return key, pending[key]
        return None

    def acquire_key(self, reviewer: str, key: str) -> None:
        with self._lock:
            self._by_reviewer[reviewer] = _Lease(key, time.monotonic() + TIMEOUT_SECONDS)

    def release_key(self, key: str) -> None:
        with self._lock:
            self._by_reviewer = {
                holder: lease for holder, lease in self._by_reviewer.items() if lease.key != key
            }
