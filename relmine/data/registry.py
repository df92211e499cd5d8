"""Registries of named components: built-in, registered from Python, or from entry points."""

import pkgutil
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, cast

from relmine.data.errors import RelmineError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

type Registrations = dict[tuple[str, str], Any]  # components by entry-point group and name

_GROUP_PREFIX = "relmine."
_registrations: Registrations = {}


class Registry[Component]:
    """Maps names to components of one kind. A component's module is imported on first use.

    A name is only ever looked up, never imported, so a name in a saved file cannot run code.
    """

    def __init__(
        self, kind: str, label: str, built_in: Mapping[str, str], base_class: str | None = None
    ) -> None:
        """`kind` completes the entry-point group, and `label` names one component in errors.

        `built_in` maps each name to "module:attribute". `base_class` names, in the same form, the
        class that a plug-in has to extend.
        """
        self.group, self._label, self._built_in = _GROUP_PREFIX + kind, label, built_in
        self._base_class = base_class

    @property
    def names(self) -> list[str]:
        """The built-in names in their declared order, then those of plug-ins."""
        registered = {name for group, name in _registrations if group == self.group}
        installed = _find_entry_points().select(group=self.group).names
        return [*self._built_in, *sorted((registered | installed) - self._built_in.keys())]

    def __contains__(self, name: str) -> bool:
        return name in self._built_in or name in self.names

    def register[T](self, name: str) -> Callable[[T], T]:
        """Return a decorator that registers a component as `name`."""
        if name in self._built_in:
            raise RelmineError(f'"{name}" is a built-in {self._label}. Choose another name.')

        def add_component(component: T) -> T:
            _registrations[self.group, name] = component
            return component

        return add_component

    def check(self, name: str) -> None:
        """Raise `RelmineError` unless `name` is known. Nothing is imported."""
        if name not in self:
            raise RelmineError(
                f'Unknown {self._label} "{name}". Valid: {", ".join(filter(None, self.names))}. '
                "If it is a plug-in, install its package or register it first."
            )

    def get(self, name: str) -> Component:
        self.check(name)
        if name in self._built_in:
            return cast(Component, pkgutil.resolve_name(self._built_in[name]))
        plugin = _load_plugin(self.group, name)
        base_class = self._base_class and pkgutil.resolve_name(self._base_class)
        if base_class and not (isinstance(plugin, type) and issubclass(plugin, base_class)):
            raise RelmineError(
                f'The {self._label} "{name}" is {plugin!r}. Register a subclass of '
                f"relmine.{base_class.__name__}."
            )
        return cast(Component, plugin)


def get_registrations() -> Registrations:
    """Return the components that were registered from Python, to send to a worker process."""
    return dict(_registrations)


def restore_registrations(registrations: Registrations) -> None:
    """Replace the registrations, since a Dask worker outlives the job that made them."""
    _registrations.clear()
    _registrations.update(registrations)


def list_installed_plugins() -> list[tuple[str, str, str]]:
    """Return the group, name and module of each entry point, without importing it."""
    return sorted((entry.group, entry.name, entry.module) for entry in _find_entry_points())


@cache
def _find_entry_points() -> EntryPoints:
    from importlib.metadata import EntryPoints, entry_points

    return EntryPoints(entry for entry in entry_points() if entry.group.startswith(_GROUP_PREFIX))


def _load_plugin(group: str, name: str) -> Any:
    if (group, name) in _registrations:
        return _registrations[group, name]
    entries = _find_entry_points().select(group=group, name=name)
    if len(targets := sorted({entry.value for entry in entries})) > 1:
        raise RelmineError(
            f'Several packages provide "{name}" in {group}: {", ".join(targets)}. Uninstall one.'
        )
    try:
        return entries[name].load()
    except Exception as error:  # Importing a plug-in can raise anything.
        raise RelmineError(
            f'The plug-in "{name}" ({targets[0]}) cannot be loaded: {error!r}'
        ) from error
