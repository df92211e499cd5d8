"""A teacher that runs in this process. It imports torch only when its model is loaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, override

from relmine.data.bags import FloatArray, IntArray
from relmine.data.progress import SILENT, Progress
from relmine.storage.hashing import hash_file, hash_values
from relmine.weak_supervision.teachers.base import Question, Teacher

if TYPE_CHECKING:
    from relmine.weak_supervision.teachers.scorer import Scorer

_PROMPT_VERSION = 3  # Answers to another version are not reused.
_WARM_UP_QUESTION = Question("a b", "a b", (0, 1, 2, 3))


class LocalTeacher(Teacher):
    """An entailment or instruction model. `source` is a Hub name or a directory."""

    def __init__(self, source: str, device: str | None = None, progress: Progress = SILENT) -> None:
        self._source, self._device, self._progress = source, device, progress
        self._scorer: Scorer | None = None
        path = Path(source)
        self.name = path.resolve().name if path.is_dir() else source
        # A Hub model's revision is omitted, since it is unknown until the model is downloaded.
        model_id = _hash_model_files(path) if (path / "config.json").is_file() else source
        self.identity = hash_values(model_id, _PROMPT_VERSION)

    @override
    def prepare(self, question_count: int) -> None:
        """Load the model, and run it once, since the first call is slower than the others."""
        list(self._get_scorer(question_count).iterate_answers([_WARM_UP_QUESTION]))

    @override
    def iterate_answers(self, questions: list[Question]) -> Iterator[tuple[IntArray, FloatArray]]:
        return self._get_scorer(len(questions)).iterate_answers(questions)

    @override
    def close(self) -> None:
        if self._scorer:
            from relmine.weak_supervision.teachers.loading import release_device_memory

            self._scorer = None
            release_device_memory()

    def _get_scorer(self, question_count: int) -> Scorer:
        if self._scorer is None:
            from relmine.weak_supervision.teachers.loading import load_scorer

            self._scorer = load_scorer(self._source, self._device, question_count, self._progress)
        return self._scorer


def _hash_model_files(directory: Path) -> str:
    """Subdirectories are omitted: git and `hf download` write their own state there."""
    files = sorted(path for path in directory.iterdir() if path.is_file())
    return hash_values(*((path.name, hash_file(path)) for path in files))
