"""The public API of labelling functions: `rule`, `against` and `NA`."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from types import CodeType, FunctionType
from typing import Any

REGISTRY_NAME = "__relmine_rules__"  # the global that lists the rules defined by a module


@dataclass(frozen=True)
class Against:
    """A negative vote. Its `repr` is part of the version of each rule that reads one."""

    relation: str | None  # None for every relation


NA = Against(None)


def against(relation: str) -> Against:
    """Return a vote that the pair does not have this relation."""
    return Against(relation)


@dataclass(frozen=True)
class Rule:
    name: str
    function: Callable[[Any], object]
    bindings: dict[str, object] = field(default_factory=dict, compare=False, repr=False)

    def __call__(self, candidate: Any) -> object:
        return self.function(candidate)


def rule(function: Callable[[Any], object]) -> Rule:
    """Mark a labelling function.

    It takes a `Candidate`, and returns a relation's name, `against(name)`, `NA`, a list of these,
    or None to abstain.
    """
    name = getattr(getattr(function, "func", function), "__name__", type(function).__name__)
    new_rule = Rule(name, function, get_bindings(function))
    # A loop rebinds one name, so the module that is being executed keeps a list.
    frame = inspect.currentframe()
    while frame and frame.f_code.co_name != "<module>":
        frame = frame.f_back
    if frame:
        frame.f_globals.setdefault(REGISTRY_NAME, []).append(new_rule)
    return new_rule


def get_bindings(function: object) -> dict[str, object]:
    """Return the current values of the global and closure variables that `function` reads."""
    if not isinstance(function, FunctionType):
        return {}
    code, namespace = function.__code__, function.__globals__
    bindings = {name: namespace[name] for name in _iterate_names(code) if name in namespace}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # The variable is not assigned yet.
            bindings[name] = cell.cell_contents
    return bindings


def _iterate_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)
