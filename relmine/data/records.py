"""The public input and output records."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

Status = Literal["new", "known", "conflict"]

_SURROGATE = re.compile("[\ud800-\udfff]")


class Mention(NamedTuple):
    """A span of a document's text that names an entity. `id` is the KB's, if it is known."""

    start: int
    end: int
    id: str | None = None
    type: str | None = None  # such as "person", or PubTator's "Disease"


class Document(NamedTuple):
    """An input text. If `mentions` is set, no other mentions are detected."""

    id: str
    text: str
    title: str | None = None
    mentions: tuple[Mention, ...] | None = None
    sentences: tuple[int, ...] | None = None  # start offsets, if they are known
    offset: int = 0  # the start of `text`, if it is one chunk of a very long document
    wrapped: bool = True  # whether a sentence may continue after a line break

    def replace_invalid_strings(self) -> Document:
        """Convert id and title to strings. Replace lone surrogates, which JSON allows."""
        identifier, text, title = (
            _SURROGATE.sub("\ufffd", str(part)) for part in (self.id, self.text, self.title or "")
        )
        return self._replace(id=identifier, text=text, title=title or None)


@dataclass(frozen=True)
class Entity:
    id: str | None  # None outside the KB
    name: str
    type: str | None = field(default=None, compare=False)  # None if unknown


@dataclass(frozen=True)
class Antecedent:
    """The sentence that names an entity. It begins at `start`, and `span` is the name in `text`."""

    text: str
    start: int
    span: tuple[int, int]

    @property
    def name(self) -> str:
        return self.text[slice(*self.span)]

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        fields: dict[str, Any] = record | {"span": tuple(record["span"])}
        return cls(**fields)


@dataclass(frozen=True)
class Evidence:
    """A sentence. `head` and `tail` are spans of `text`, which begins at `start` in `doc`.

    A span that only refers to its entity, such as a pronoun, has an antecedent, unless `text`
    names the entity too.
    """

    doc: str
    text: str
    start: int
    head: tuple[int, int]
    tail: tuple[int, int]
    score: float
    head_antecedent: Antecedent | None = None
    tail_antecedent: Antecedent | None = None

    @property
    def antecedents(self) -> dict[str, Antecedent]:
        """The antecedents that are set, by role: "head" or "tail"."""
        by_role = {"head": self.head_antecedent, "tail": self.tail_antecedent}
        return {role: antecedent for role, antecedent in by_role.items() if antecedent}

    def quote_antecedents(self) -> list[Quote]:
        """Return each antecedent sentence once, in order. An absent role has an empty span."""
        spans_by_sentence: dict[tuple[int, str], dict[str, tuple[int, int]]] = {}
        for role, item in self.antecedents.items():
            empty_spans = dict.fromkeys(("head", "tail"), (item.span[0], item.span[0]))
            spans_by_sentence.setdefault((item.start, item.text), empty_spans)[role] = item.span
        return [Quote(text, **spans) for (_, text), spans in sorted(spans_by_sentence.items())]

    def as_dict(self) -> dict[str, Any]:
        antecedents = self.antecedents.items()
        return vars(self) | {f"{role}_antecedent": dict(vars(item)) for role, item in antecedents}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        fields = dict(record)
        for role in ("head", "tail"):
            fields[role] = tuple(record[role])
            if antecedent := record.get(f"{role}_antecedent"):
                fields[f"{role}_antecedent"] = Antecedent.from_dict(antecedent)
        return cls(**fields)


@dataclass(frozen=True)
class Fact:
    head: Entity
    relation: str  # its id
    label: str  # the relation's display name
    tail: Entity
    score: float
    status: Status
    evidence: tuple[Evidence, ...]  # best first
    tail_kind: Literal["entity", "date", "number"] = "entity"
    model: str | None = field(default=None, compare=False)  # the extracting model's fingerprint

    def as_dict(self) -> dict[str, Any]:
        """Return the fact as a record of the JSON Lines output."""
        entities = {"head": dict(vars(self.head)), "tail": dict(vars(self.tail))}
        return vars(self) | entities | {"evidence": [item.as_dict() for item in self.evidence]}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        evidence = tuple(map(Evidence.from_dict, record["evidence"]))
        entities = {role: Entity(**record[role]) for role in ("head", "tail")}
        fields: dict[str, Any] = record | entities | {"evidence": evidence}
        return cls(**fields)


@dataclass(frozen=True)
class Quote:
    text: str
    head: tuple[int, int]
    tail: tuple[int, int]
