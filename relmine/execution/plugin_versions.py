"""A hash of the active plug-ins, so that cached results are not reused after one changes."""

import io
import sys
import time
import uuid
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from relmine.data.registry import get_registrations, list_installed_plugins
from relmine.storage.files import get_file_version
from relmine.storage.hashing import hash_values

_IMPORT_TIME = time.time()


def hash_plugins() -> str:
    """Hash every installed or registered plug-in, without importing an entry point.

    Importable code is identified by the files of its top-level package. Other code, such as that
    of a script or notebook, is identified by its bytecode and the values that it refers to.
    """
    _hash_package_files.cache_clear()
    try:
        installed = [(*entry, _hash_package(entry[2])) for entry in list_installed_plugins()]
        _PluginPickler(registered := io.BytesIO()).dump(sorted(get_registrations().items()))
    except Exception:  # A plug-in can refer to any object. Treat an unpicklable one as changed.
        return uuid.uuid4().hex
    return hash_values(installed, registered.getvalue())


class _PluginPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes bytes to be hashed. They are the same in each process, but cannot be loaded."""

    def persistent_id(self, value: object) -> list[str] | None:
        """Sort sets, whose iteration order differs between processes."""
        return sorted(map(repr, value)) if isinstance(value, set | frozenset) else None

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, ModuleType):
            return str, (value.__name__, _hash_package(value.__name__))
        reduction = super().reducer_override(value)
        if reduction is NotImplemented:
            # A pickle holds only the name of an importable class or function.
            if isinstance(value, type | FunctionType) and (
                package_hash := _hash_package(value.__module__)
            ):
                return str, (value.__module__, value.__qualname__, package_hash)
        elif isinstance(value, type):  # cloudpickle would give this class a random id.
            members = {name: member for name, member in vars(value).items() if name != "_abc_impl"}
            return str, (value.__qualname__,), (value.__bases__, members)
        return reduction


def _hash_package(module_name: str) -> str:
    """Return "" for relmine, the standard library and a module with no files."""
    package_name = module_name.partition(".")[0]
    if package_name in ("__main__", "relmine") or package_name in sys.stdlib_module_names:
        return ""
    return _hash_package_files(package_name)


@cache
def _hash_package_files(package_name: str) -> str:
    """Hash sizes and modification times, not content: a package can be as large as torch."""
    if not (spec := find_spec(package_name)):
        return ""
    paths = [Path(spec.origin)] if spec.has_location and spec.origin else []
    for directory in spec.submodule_search_locations or ():
        paths += (path for path in Path(directory).rglob("*") if path.parent.name != "__pycache__")
    versions = {str(path): get_file_version(path) for path in paths if path.is_file()}
    if any(modified > _IMPORT_TIME for _, modified in versions.values()):
        return uuid.uuid4().hex  # This process may be running the old code or the new.
    return hash_values(sorted(versions.items()))
