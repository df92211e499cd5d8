"""The interface of a teacher."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from relmine.data.bags import FloatArray, IntArray
from relmine.data.errors import RelmineError

ALTERNATIVES_HINT = (
    "--zero-shot takes a model's name or directory, or the URL of an OpenAI-compatible server. "
    "With --zero-shot none, the labels come from the KB and --rules alone."
)


class TeacherUnavailableError(RelmineError):
    """A teacher cannot be loaded or contacted."""


class Question(NamedTuple):
    """Whether `text` states `claim`."""

    text: str
    claim: str
    spans: Sequence[int]  # the head's start and end in `text`, then the tail's


class Teacher(ABC):
    name: str  # for messages and saved records, so it has no secret and no local path
    identity: str  # differs wherever the answers may: the model, its version and the prompt

    def prepare(self, question_count: int) -> None:  # noqa: B027
        """Do the slow work that precedes the first of up to `question_count` questions."""

    def close(self) -> None:  # noqa: B027
        """Free the model or the connections. `prepare` may be called again."""

    @abstractmethod
    def iterate_answers(self, questions: list[Question]) -> Iterator[tuple[IntArray, FloatArray]]:
        """Yield batches, in any order: indices into `questions`, and the log-odds of "yes".

        NaN is a reply that says neither yes nor no.
        """
