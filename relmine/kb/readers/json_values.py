"""Parsing a file of concatenated JSON values, each of which may span lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from relmine.data.errors import build_line_error
from relmine.kb.readers.nesting import JSON_TOO_DEEP
from relmine.storage.files import join_lines

_NON_SPACE = re.compile(r"\S")


def parse_json_values(
    path: Path,
    lines: Iterable[tuple[int, str]],
    format_name: str,
    object_hook: Callable[[dict[str, Any]], Any] | None = None,
) -> Iterator[tuple[int, Any]]:
    """Yield each value with its first line number. Any error is fatal: no line can be skipped."""
    text, decoder = join_lines(path, lines), json.JSONDecoder(object_hook=object_hook)
    line_number, start, end = 1, 0, 0
    while match := _NON_SPACE.search(text, end):
        line_number += text.count("\n", start, start := match.start())
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            problem = f"not valid {format_name}: {error.msg}."
            raise build_line_error(path, error.lineno, problem) from error
        except (ValueError, TypeError) as error:
            problem = f"not valid {format_name}: {error}."
            raise build_line_error(path, line_number, problem) from error
        except RecursionError as error:
            raise build_line_error(path, line_number, JSON_TOO_DEEP) from error
        yield line_number, value
