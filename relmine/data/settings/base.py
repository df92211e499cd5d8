"""The base classes and field types of all settings."""

import difflib
import os
import re
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from relmine.data.errors import RelmineError


def check_device_name(name: str) -> str:
    """Return `name`. Raise `ValueError` unless it has the form of a supported torch device."""
    if not re.fullmatch(r"cpu|mps|cuda(:(0|[1-9][0-9]?))?", name):
        raise ValueError(f'expected cpu, cuda, cuda:N or mps, not "{name}".')
    return name


def _expand_path(value: object) -> object:
    return os.path.expanduser(value) if isinstance(value, str | os.PathLike) else value  # noqa: PTH111


NameOrPath = Annotated[str, BeforeValidator(_expand_path)]
Seed = Annotated[
    int, Field(ge=0, lt=2**32, description="The random seed. The same seed gives the same result.")
]
Device = Annotated[
    Annotated[str, AfterValidator(check_device_name)] | None,
    Field(description="cpu, cuda, cuda:N or mps. Default: cuda if it is available, or else cpu."),
]
LanguageCode = Annotated[str, Field(description="The language of the names and the text.")]
Precision = Annotated[
    float | None,
    Field(description="Use the threshold with this estimated precision. Default: the best F1."),
]
# These two do not affect a result, and may be private, so `dump_record` omits them.
Scheduler = Annotated[
    str | None, Field(exclude=True, description="The address of a Dask scheduler to run on.")
]
WorkDirectory = Annotated[
    NameOrPath | None,
    Field(exclude=True, description="A directory or URL that caches shards for all workers."),
]


class Section(BaseModel):
    """A table of the settings file."""

    model_config = ConfigDict(
        frozen=True, strict=True, validate_by_name=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, values: Any) -> Any:
        valid_keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in values if isinstance(values, dict) else ():
            if key not in valid_keys and key not in cls.model_fields:
                matches = difflib.get_close_matches(key, valid_keys, n=1)
                hint = f'Did you mean "{matches[0]}"? ' if matches else ""
                raise ValueError(f'unknown setting "{key}". {hint}Valid: {", ".join(valid_keys)}.')
        return values


class StageSettings(Section):
    """One stage's settings. Each field is also a Python keyword and a command-line option."""

    def get_explicit_values(self) -> dict[str, Any]:
        """Return the fields that were set, as opposed to those that have their defaults."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def override(self, **values: Any) -> Self:
        """Return a validated copy with `values` set. A value of None leaves its field unchanged."""
        values = {name: value for name, value in values.items() if value is not None}
        try:
            return self.model_validate(self.get_explicit_values() | values, strict=False)
        except ValidationError as error:
            raise build_settings_error(error, _format_option) from error

    def dump_record(self) -> dict[str, Any]:
        """Return the settings as JSON values, to save with the stage's output."""
        return self.model_dump(mode="json")


def _format_option(key: str) -> str:
    return f"--{key.replace('_', '-')}" if key else "keyword"


def build_settings_error(error: ValidationError, format_key: Callable[[str], str]) -> RelmineError:
    """Return one line for each problem in `error`. `format_key` says where its key was set."""
    lines = []
    for problem in error.errors():
        key, message = ".".join(map(str, problem["loc"])), problem["msg"]
        if problem["type"] == "value_error":
            message = message.removeprefix("Value error, ")
        else:
            message += f", not {problem['input']!r:.60}."
        lines.append(f"{format_key(key)}: {message}")
    return RelmineError("\n".join(lines))
