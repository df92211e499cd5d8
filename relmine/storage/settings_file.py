"""Reading the settings file."""

import tomllib
from typing import Any

from pydantic import ValidationError

from relmine.data.errors import RelmineError
from relmine.data.settings import Settings
from relmine.data.settings.base import build_settings_error
from relmine.storage.files import join_lines, read_lines
from relmine.storage.paths import PathLike, to_local_path


def load_settings(source: PathLike | Settings | dict[str, Any] | None) -> Settings:
    """Return the settings of a TOML file or of a dict with its structure, or else the defaults."""
    if source is None:
        return Settings().with_source(None)
    if isinstance(source, Settings):
        return source
    if isinstance(source, dict):
        return _validate_settings(source, "settings")
    path = to_local_path(source)
    try:
        content = tomllib.loads(join_lines(path, read_lines(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RelmineError(f"{path}: not valid TOML: {error}") from error
    return _validate_settings(content, str(path)).with_source(path.name)


def _validate_settings(content: dict[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(content)
    except ValidationError as error:
        raise build_settings_error(error, lambda key: f"{origin}: {key or 'top level'}") from error
