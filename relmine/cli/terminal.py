"""Printing progress and errors to stderr, and results to stdout."""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, is_dataclass
from typing import Any, override

import typer
from rich import progress as bars
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from relmine.data.errors import RelmineError
from relmine.data.progress import Progress, format_count_name, select_visible_counts

_LOG_INTERVAL_SECONDS = 30  # between progress lines, if stderr is not a terminal


def escape_text(text: object, style: str = "") -> Text:
    """Return `text` with markup disabled and control codes as spaces. Offsets are preserved."""
    return Text(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", str(text)), style)


def render_statistics(stage: str, counts: Mapping[str, int]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right", min_width=14)
    table.add_row(escape_text(stage.capitalize(), "bold"))
    for name, count in counts.items():
        table.add_row(f"{count:,}", format_count_name(name))
    return table


class _TerminalProgress(Progress):
    def __init__(self, console: Console, bar: bars.Progress) -> None:
        self._console, self._bar = console, bar
        self._task = ""
        self._start_time = self._last_log_time = 0.0

    @override
    def advance(self, task: str, done: float | None, detail: str = "") -> None:
        now = time.monotonic()
        if task != self._task:
            self.finish()
            self._task, self._start_time, self._last_log_time = task, now, now
            self._bar.add_task(task, total=None if done is None else 1, detail="")
        if done and now - self._start_time > 1:
            remaining = round((now - self._start_time) * (1 - done) / done)
            detail = f"{done:.0%}, {remaining // 60}:{remaining % 60:02} left  {detail}".rstrip()
        self._bar.update(self._bar.task_ids[0], completed=done, detail=detail)
        if not self._console.is_terminal and now - self._last_log_time > _LOG_INTERVAL_SECONDS:
            self._last_log_time = now
            self._console.print(escape_text(f"{task}: {detail}"))

    @override
    def funnel(self, stage: str, counts: Mapping[str, int]) -> None:
        self.finish()
        self._console.print(render_statistics(stage, select_visible_counts(counts)))

    @override
    def note(self, message: str) -> None:
        self._console.print(escape_text(message, "yellow"), soft_wrap=True)

    @override
    def finish(self) -> None:
        self._task = ""
        for task_id in self._bar.task_ids:
            self._bar.remove_task(task_id)


@contextmanager
def report_progress() -> Iterator[Progress]:
    """Display a command's progress. A user error prints its message and exits with status 2."""
    console = Console(stderr=True, highlight=False)
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TextColumn("{task.fields[detail]}", markup=False),
    )
    is_disabled = not console.is_terminal
    try:
        with bars.Progress(*columns, console=console, transient=True, disable=is_disabled) as bar:
            yield _TerminalProgress(console, bar)
    except (RelmineError, OSError, MemoryError) as error:
        message = "Out of memory." if isinstance(error, MemoryError) else error
        console.print(escape_text("Error: ", "bold red") + escape_text(message), soft_wrap=True)
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        console.print("Interrupted. Run the same command again to resume.")
        raise typer.Exit(130) from None


def print_result[Result](
    result: Result, render: Callable[[Result], Iterable[RenderableType]], as_json: bool
) -> None:
    try:
        if as_json:
            print(json.dumps(result, default=_encode_json_value), flush=True)
        else:
            console = Console(highlight=False)
            for renderable in render(result):
                soft_wrap = isinstance(renderable, Text) and not console.is_terminal
                console.print(renderable, soft_wrap=soft_wrap)
    except BrokenPipeError:
        raise  # Typer exits without a message.
    except OSError as error:
        # Python would try to flush the buffer again at exit, and print that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        with report_progress():
            raise RelmineError(f"Standard output cannot be written ({error}).") from error


def _encode_json_value(value: Any) -> Any:
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)
