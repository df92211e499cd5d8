"""Exposing the fields of a stage's settings as keyword arguments."""

from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from inspect import Parameter, signature
from typing import Any, cast

from relmine.data.settings import get_stage_fields
from relmine.storage.encoding import use_encoding
from relmine.storage.settings_file import load_settings


def accept_settings[Result](
    *selectors: str,
) -> Callable[[Callable[..., Result]], Callable[..., Result]]:
    """Decorate a command that has the parameter `settings: Settings`.

    Callers may then pass `settings` as a path or None too, and each field that `selectors` name
    as a keyword, which overrides the file. The `encoding` setting applies to all that is read.
    """

    def decorate(command: Callable[..., Result]) -> Callable[..., Result]:
        fields = get_stage_fields(*selectors)

        @wraps(command)
        def run_command(*args: Any, settings: Any = None, **kwargs: Any) -> Result:
            overrides = {name: kwargs.pop(name) for name in fields.keys() & kwargs.keys()}
            settings = load_settings(settings).override(selectors, overrides)
            with use_encoding(settings.encoding):
                return command(*args, settings=settings, **kwargs)

        declared = signature(command, annotation_format=Format.FORWARDREF)
        parameters = dict(declared.parameters)
        parameters["settings"] = parameters["settings"].replace(default=None)
        for name, field in fields.items():
            parameters[name] = Parameter(name, Parameter.KEYWORD_ONLY, default=field.default)
        cast(Any, run_command).__signature__ = declared.replace(parameters=[*parameters.values()])
        return run_command

    return decorate
