"""The callback interface through which a stage reports its status without printing."""

import re
from collections.abc import Mapping

_DISPLAY_WORDS = {"kb": "KB", "na": "NA", "heldout": "held-out"}
_DROPPED_COUNT_KEY = re.compile(
    "skipped|housekeeping|text_values|other_|empty|repeated|unsettled|outside|over_|too_|"
    "parts_of|not_in|unlearned|_and_|implied|hedged|searched|tied|"
    "tagged_names|untagged|rejected_|short_forms"
)


class Progress:
    """Receives status events and ignores them. Subclass it to display or log them."""

    def advance(self, task: str, done: float | None, detail: str = "") -> None:
        """`done` is the completed fraction of `task`, from 0 to 1, or None where it is unknown."""

    def funnel(self, stage: str, counts: Mapping[str, int]) -> None:
        """`stage` has ended. `counts` has the numbers of its input, dropped and output items."""

    def finish(self) -> None:
        """The last task has ended, and the remaining work reports no progress."""

    def note(self, message: str) -> None:
        """Report a message for the user, such as the relations that were selected."""


SILENT = Progress()


def select_visible_counts(counts: Mapping[str, int]) -> dict[str, int]:
    """Omit the counts of dropped items that are zero."""
    return {
        name: count
        for name, count in counts.items()
        if count or not _DROPPED_COUNT_KEY.search(name)
    }


def format_count_name(name: str) -> str:
    """Return the display name of a key in the stage statistics."""
    words = "skipped bad lines" if name == "skipped" else name.replace("_", " ")
    return " ".join(_DISPLAY_WORDS.get(word, word) for word in words.split())
