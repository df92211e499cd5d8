"""Loading the rules of a Python file, and distinguishing those that share a function name."""

import re
import runpy
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import CellType, FunctionType
from typing import Any

from relmine.data.errors import RelmineError
from relmine.weak_supervision.rules import REGISTRY_NAME, Against, Rule

_MAX_SUFFIX_LENGTH = 60


def load_rules(path: Path) -> list[Rule]:
    """Execute the file, and return each rule that it defines or imports by name."""
    if not path.is_file():
        raise RelmineError(f"{path}: no such file.")
    if path.suffix.lower() == ".toml":
        raise RelmineError(f"{path}: --rules takes Python. Pass a TOML file to --settings.")
    sys.path.insert(0, str(path.parent))
    try:
        namespace = runpy.run_path(str(path))
    except Exception as error:
        raise RelmineError(f"{locate_error(error, str(path))}: {error!r}") from error
    finally:
        sys.path.remove(str(path.parent))
    values = [*namespace.pop(REGISTRY_NAME, ()), *namespace.values()]
    for value in namespace.values():
        if isinstance(value, list | tuple | dict):
            values += value.values() if isinstance(value, dict) else value
    return list({id(value): value for value in values if isinstance(value, Rule)}.values())


def locate_error(error: Exception, file_name: str) -> str:
    """Return `file_name:line` for the last frame of `error` in that file."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == file_name]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
    return f"{file_name}:{line}" if line else file_name


def disambiguate_rules(rules: Sequence[Rule]) -> list[Rule]:
    """Give each rule a unique name, and each rule of a loop the values of its own iteration.

    A shared name gets the rule's parameters as a suffix, so it does not depend on the order.
    """
    groups = defaultdict(list)
    for rule in {id(rule): rule for rule in rules}.values():
        groups[rule.name].append(rule)
    unique_rules: list[Rule] = []
    name_counts: Counter[str] = Counter()
    for name, group in groups.items():
        loop_variables = _find_loop_variables(group)
        for rule in group:
            suffix = ", ".join(_format_values(_get_parameters(rule, loop_variables)))
            full_name = f"{name}[{suffix[:_MAX_SUFFIX_LENGTH]}]" if suffix and group[1:] else name
            name_counts[full_name] += 1
            if name_counts[full_name] > 1:
                full_name += f"#{name_counts[full_name]}"
            unique_rules.append(Rule(full_name, _bind_variables(rule, loop_variables)))
    return unique_rules


def _find_loop_variables(group: list[Rule]) -> set[str]:
    """The variables that had different values when the rules of `group` were defined."""
    first_values: dict[str, object] = {}
    return {
        name
        for rule in group
        for name, value in rule.bindings.items()
        if first_values.setdefault(name, value) is not value
    }


def _bind_variables(rule: Rule, names: set[str]) -> Callable[[Any], object]:
    """Python binds free variables late, which would give every rule the loop's last values."""
    function = rule.function
    values = {name: value for name, value in rule.bindings.items() if name in names}
    if not (values and isinstance(function, FunctionType)):
        return function
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    closure = tuple(CellType(values.pop(name)) if name in values else cell for name, cell in cells)
    return FunctionType(
        function.__code__,
        function.__globals__ | values,
        argdefs=function.__defaults__,
        closure=closure,
        kwdefaults=function.__kwdefaults__,
    )


def _get_parameters(rule: Rule, loop_variables: set[str]) -> list[object]:
    """The arguments that are bound to the function, and its closure and loop variables."""
    function = rule.function
    if not isinstance(function, FunctionType):  # A `functools.partial` has these attributes.
        return [getattr(function, "args", ()), getattr(function, "keywords", {})]
    names = loop_variables | set(function.__code__.co_freevars)
    variables = [value for name, value in rule.bindings.items() if name in names]
    return [function.__defaults__, function.__kwdefaults__, variables]


def _format_values(value: object) -> Iterator[str]:
    """Yield the strings, numbers and patterns in `value`; other objects have no stable text."""
    match value:
        case str() | int() | float():
            yield str(value)
        case re.Pattern():
            yield str(value.pattern)
        case Against(relation):
            yield f"not {relation}" if relation else "NA"
        case set() | frozenset():
            yield from sorted(text for member in value for text in _format_values(member))
        case list() | tuple() | dict():
            for member in value.values() if isinstance(value, dict) else value:
                yield from _format_values(member)
