"""A model's `rejected.json`: the aliases of rejected facts, which are hashes and hold no text."""

import json
import sqlite3
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import TypeAdapter, ValidationError

from relmine.annotation.keys import normalize_relation
from relmine.data.errors import RelmineError
from relmine.storage.generated_files import HIDDEN_PREFIX
from relmine.storage.staging import create_staging_directory

FILE_NAME = "rejected.json"

_ALIAS_LIST = TypeAdapter(list[str])
_IS_REJECTED = """(
    SELECT verdict FROM verdicts WHERE verdicts.key = aliases.key AND undone = 0
    AND verdict <> 'skip' ORDER BY number DESC LIMIT 1) = 'reject'"""


@dataclass(frozen=True)
class Rejections:
    """The store's decisions on `decided_aliases`. A model's other aliases are left unchanged."""

    decided_aliases: set[str]
    relation_by_rejected: dict[str, str]  # the normalized relation of each rejected alias

    @classmethod
    def from_database(cls, db: sqlite3.Connection, keys: Collection[str] | None = None) -> Self:
        """Fetch the facts with `keys`, or all facts. Those that were never rejected are ignored."""
        condition = "" if keys is None else "AND key IN (SELECT value FROM json_each(:keys))"
        aliases_query = f"""
            SELECT alias FROM aliases
            WHERE key IN (SELECT key FROM verdicts WHERE verdict = 'reject' {condition})
        """
        rejected_query = f"""
            SELECT alias, relation FROM aliases WHERE alias IN ({aliases_query}) AND {_IS_REJECTED}
        """
        parameters = {"keys": json.dumps([*(keys or ())])}
        return cls(
            {alias for (alias,) in db.execute(aliases_query, parameters)},
            dict(db.execute(rejected_query, parameters)),
        )

    def update_file(self, model_directory: Path) -> None:
        """Atomically rewrite the model's file, with rejections of the model's relations only."""
        path = model_directory.resolve() / FILE_NAME
        saved_aliases = None
        with suppress(RelmineError):  # A damaged file is replaced.
            saved_aliases = read_aliases(model_directory)
        relations = _read_relation_names(model_directory)
        aliases = [alias for alias in saved_aliases or () if alias not in self.decided_aliases]
        aliases += (
            alias
            for alias, relation in self.relation_by_rejected.items()
            if relations is None or relation in relations
        )
        aliases.sort()  # The order would otherwise show which aliases belong to one fact.
        if aliases == saved_aliases:
            return
        try:
            # Staging beside the model directory keeps temporary files out of copies of it.
            with create_staging_directory(path.parent.parent) as staging_directory:
                (staging_directory / FILE_NAME).write_text(json.dumps(aliases), "utf-8")
                with suppress(FileNotFoundError):  # Training is replacing the model.
                    (staging_directory / FILE_NAME).replace(path)
        except OSError as error:
            raise RelmineError(
                f"The verdicts are saved, but {path} cannot be written ({error}), so a copy of "
                "this model lacks the latest rejections."
            ) from error


def read_aliases(model_directory: Path) -> list[str]:
    path = model_directory / FILE_NAME
    try:
        return _ALIAS_LIST.validate_json(path.read_bytes())
    except FileNotFoundError:
        return []
    except (OSError, ValidationError) as error:
        raise RelmineError(
            f"{path} is unreadable or damaged. Run `relmine review` on the model's run, which "
            "writes it again, and copy the model again if this is a copy."
        ) from error


def find_model_directories(run_directory: Path) -> list[Path]:
    descriptions = [*run_directory.glob("model/model.json")]
    descriptions += run_directory.glob("models/*/model.json")
    return [path.parent for path in descriptions if not path.parent.name.startswith(HIDDEN_PREFIX)]


def _read_relation_names(model_directory: Path) -> set[str] | None:
    """Return None if the model's description cannot be read."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        relations = json.loads((model_directory / "model.json").read_bytes())["relations"]
        return {normalize_relation(relation["id"]) for relation in relations}
    return None
