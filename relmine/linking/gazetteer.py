"""The linker's input, as plain data that is saved with a run and with a model."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.lang.language import has_plugin, require_language

GAZETTEER_FILE_NAME = "gazetteer.json"
_PLUGIN_KEY = "language_plugin"
_LEGACY_OPEN_DOMAIN_NAME_COUNT = 5000  # decides `open_domain` for a file without that key


@dataclass(frozen=True, repr=False)
class Gazetteer:
    """An entity is its index in `ids`. The field names are the keys of the saved file."""

    lang: str
    ids: list[str]
    labels: list[str | None]
    names: list[str]
    name_entities: list[int]
    any_case: list[int]  # entities whose names match in any letter case
    people: list[int]
    types: list[int]  # the index of each entity's most frequent type, or -1
    quoted_types: list[int]  # types whose names are quoted in the corpus
    link_heads: list[int]  # with link_tails: the pairs that have a training fact
    link_tails: list[int]
    values: list[int]  # entities that are dates or numbers
    value_kinds: list[str]  # "date" and "number", if some relation has them as objects
    blocked: list[str]
    common_words: list[str]  # words that the corpus mostly has in lower case
    proper_words: dict[str, int]  # each capitalized word's mid-sentence count in the sample
    open_domain: bool = False  # whether names often match the corpus by chance
    # In a model directory, these replace the corpus's words.
    common_names: list[int] = field(default_factory=list)  # indices of common words in `names`
    non_people: list[int] = field(default_factory=list)  # untyped, with a common word in the label
    had_rich_sample: bool = False  # whether the sample had nearly all common words

    def save(self, directory: Path) -> None:
        marker = {_PLUGIN_KEY: True} if has_plugin(self.lang) else {}
        content = json.dumps(vars(self) | marker, ensure_ascii=False, separators=(",", ":"))
        (directory / GAZETTEER_FILE_NAME).write_text(content, "utf-8")

    @classmethod
    def load(cls, directory: Path) -> Gazetteer:
        path = directory / GAZETTEER_FILE_NAME
        try:
            content = json.loads(path.read_bytes())
            if _PLUGIN_KEY in content:  # The default rules would link other mentions.
                del content[_PLUGIN_KEY]
                require_language(content["lang"])
            open_domain = len(content["names"]) >= _LEGACY_OPEN_DOMAIN_NAME_COUNT
            return cls(**{"open_domain": open_domain} | content)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise RelmineError(f"{path} is missing or damaged ({error}).") from error
