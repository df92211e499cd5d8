"""The settings that say how to read a knowledge base and text, and the pattern rules."""

import io
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from relmine.data.relations import check_description
from relmine.data.settings.base import Section


def validate_encoding(name: str) -> str:
    """Return `name`. Raise `ValueError` unless it names a text encoding."""
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f'unknown encoding "{name}". Examples: cp1252, mac_roman, gbk.') from None
    return name


class RelationSettings(Section):
    """One relation to learn. With no definition, it is the KB's relation of the same name.

    If the KB has no such relation, one that has a description or argument types is created without
    facts.
    """

    descriptions: list[str] = Field(default=[], alias="description")
    sources: list[str] = Field(default=[], alias="from")
    path: str | None = None
    sparql: str | None = None
    symmetric: bool | None = None
    transitive: bool | None = None
    inverse_of: str | None = None
    single_valued: bool | None = None
    head_types: list[str] = []
    tail_types: list[str] = []

    @property
    def allows_no_facts(self) -> bool:
        """Whether this table says enough to create a relation that the KB lacks."""
        return bool(self.descriptions or self.head_types or self.tail_types)

    @property
    def restricts_selection(self) -> bool:
        """Whether this table limits a run to the settings' relations. A described one does not."""
        return bool(self.sources or self.path or self.sparql or not self.descriptions)

    @model_validator(mode="after")
    def _check_single_definition(self) -> Self:
        if sum(map(bool, (self.sources, self.path, self.sparql))) > 1:
            raise ValueError("give only one of from, path and sparql.")
        return self

    @field_validator("descriptions", mode="before")
    @classmethod
    def _wrap_single_description(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("descriptions")
    @classmethod
    def _check_descriptions(cls, descriptions: list[str]) -> list[str]:
        """Collapse white space, since a TOML string may span lines, and drop repetitions."""
        return [*dict.fromkeys(check_description(" ".join(text.split())) for text in descriptions)]

    @field_validator("head_types")
    @classmethod
    def _check_head_types(cls, names: list[str]) -> list[str]:
        for name in names:
            if name.casefold() in ("date", "number"):
                raise ValueError(f'"{name}" is valid only in tail_types: a value is never a head.')
        return names


class RuleSettings(Section):
    """A labelling function without Python. It votes where any pattern and both types match."""

    relation: str | None = None
    against: str | None = None
    phrases: list[str] = []
    regex: list[str] = []
    tokens: list[list[str | dict[str, Any]]] = []
    head_types: list[str] = []
    tail_types: list[str] = []

    @model_validator(mode="after")
    def _check_single_vote(self) -> Self:
        if bool(self.relation) == bool(self.against):
            raise ValueError("give either relation or against.")
        if not (self.phrases or self.regex or self.tokens or self.head_types or self.tail_types):
            raise ValueError("give phrases, regex, tokens, head_types or tail_types.")
        return self


class Columns(Section):
    """Columns of tables, by their header or by their number from 1."""

    head: str | int | None = None
    relation: str | int | None = None
    tail: str | int | None = None
    head_name: str | int | None = None
    tail_name: str | int | None = None
    text: str | int | None = None
    id: str | int | None = None
    title: str | int | None = None


class Predicates(Section):
    """What predicates mean, as patterns in which `*` matches anything."""

    relations: list[str] = []
    names: list[str] = []
    aliases: list[str] = []
    types: list[str] = []
    redirects: list[str] = []
    ignore: list[str] = []


class InputSettings(Section):
    """The top-level keys and the tables of the settings file that belong to no single stage."""

    encoding: Annotated[str, AfterValidator(validate_encoding)] | None = None
    block_names: list[str] = []
    prefixes: dict[str, str] = {}
    columns: Columns = Columns()
    predicates: Predicates = Predicates()
    relations: dict[str, RelationSettings] = {}
    rules: dict[str, RuleSettings] = {}
