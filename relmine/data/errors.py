"""The errors that relmine raises for problems that the user can correct."""

from pathlib import Path
from typing import get_args


class RelmineError(Exception):
    """Invalid input or an empty stage. The message names the cause and the likely fix."""


class StaleInputError(RelmineError):
    """A directory was replaced after the job loaded it, so a worker cannot load that version."""


def build_line_error(path: Path, line_number: int, problem: str) -> RelmineError:
    """Return an error that locates `problem` at a line of an input file."""
    return RelmineError(f"{path}:{line_number}: {problem}")


def build_record_error(path: Path, record_number: int, problem: object) -> RelmineError:
    return RelmineError(f"{path}: record {record_number}: {problem}")


def build_json_error(path: Path, error: ValueError | RecursionError) -> RelmineError:
    """Return the error for a file that the `json` module failed to parse as a whole."""
    return build_line_error(path, getattr(error, "lineno", 1), f"not valid JSON: {error}")


def build_read_error(path: Path | str, cause: object) -> RelmineError:
    return RelmineError(f"{path}: cannot be read ({cause}).")


def build_write_error(path: Path, cause: object) -> RelmineError:
    return RelmineError(f"{path}: cannot be written ({cause}).")


def check_choice(option: str, value: str, literal: object) -> None:
    """Raise `RelmineError` unless `value` is a member of the `Literal` type `literal`."""
    if value not in get_args(literal):
        raise RelmineError(f'--{option} is one of {", ".join(get_args(literal))}, not "{value}".')
