"""Hashing a labelling function, so that its votes are recomputed only when it changes."""

import inspect
import re
import sys
import sysconfig
import uuid
from collections.abc import Iterator, Mapping
from functools import partial
from types import CodeType, FunctionType, ModuleType

from relmine.storage.hashing import hash_bytes
from relmine.weak_supervision.rules import Against, Rule, get_bindings

_LIBRARY_DIRECTORIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib"))


def compute_rule_version(rule: Rule) -> str:
    """Hash the function's bytecode and, recursively, the helpers and constants that it reads."""
    return hash_bytes("\0".join(_serialize_value(rule.function, set())).encode())


def _serialize_value(value: object, visited_ids: set[int]) -> Iterator[str]:
    yield type(value).__name__
    children: list[object] = []
    if value is None or isinstance(value, str | bytes | int | float | Against):
        yield repr(value)
    elif isinstance(value, re.Pattern):
        children = [value.pattern, value.flags]
    elif isinstance(value, set | frozenset):
        yield from sorted("\0".join(_serialize_value(member, visited_ids)) for member in value)
    elif isinstance(value, list | tuple | Mapping):
        children = list(value.items() if isinstance(value, Mapping) else value)
    elif isinstance(value, CodeType):
        children = [value.co_code, value.co_consts, value.co_names]
    elif isinstance(value, Rule):
        children = [value.function]
    elif isinstance(value, partial):
        children = [value.func, value.args, value.keywords]
    elif _is_library(value):
        yield getattr(value, "__qualname__", None) or getattr(value, "__name__", "")
    elif isinstance(value, FunctionType):
        if id(value) not in visited_ids:
            visited_ids.add(id(value))
            bindings = get_bindings(value)
            children = [value.__code__, value.__defaults__, value.__kwdefaults__, bindings]
    else:
        yield uuid.uuid4().hex  # A value with no stable serialisation always counts as changed.
    for child in children:
        yield from _serialize_value(child, visited_ids)


def _is_library(value: object) -> bool:
    """Whether `value` is a module, class or function of Python, relmine or an installed package."""
    if not isinstance(value, ModuleType | type | FunctionType) and not inspect.isbuiltin(value):
        return False
    module = inspect.getmodule(value)
    if module is None or getattr(value, "__closure__", None):
        return False
    package, path = module.__name__.partition(".")[0], getattr(module, "__file__", None) or ""
    return package in {"relmine", *sys.builtin_module_names} or path.startswith(
        _LIBRARY_DIRECTORIES
    )
