"""The server's model, which is reloaded when training replaces it."""

import threading
from collections.abc import Callable

from relmine.extraction.extractor import Extractor
from relmine.models.directory import compute_fingerprint


class ServedModel:
    def __init__(self, load_extractor: Callable[[], Extractor]) -> None:
        self._load_extractor, self._lock = load_extractor, threading.Lock()
        self._extractor = load_extractor()

    def get_extractor(self) -> Extractor:
        """Return the model that is on disk. This blocks while a new one loads."""
        with self._lock:
            try:
                is_current = (
                    compute_fingerprint(self._extractor.path) == self._extractor.fingerprint
                )
            except FileNotFoundError:  # Between the two renames of a replacement, or deleted.
                is_current = True
            if not is_current:
                self._extractor = self._load_extractor()
            return self._extractor
