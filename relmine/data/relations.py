"""The relation record, and lookup by id, last IRI segment or label."""

import difflib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from relmine.data.errors import RelmineError

RUN_RELATIONS_HINT = (
    "A run has only the relations that `align` selected; set them with --relations."
)
_KB_RELATIONS_HINT = (
    "`relmine kb` lists the KB's relations; a predicate whose objects are only text is not one."
)
_PLACEHOLDER = re.compile(r"\{(head|tail)\}")
_BRACES = re.compile(r"\{+[^{}]*\}+|[{}]")


@dataclass(frozen=True)
class Relation:
    id: str
    label: str
    symmetric: bool | None = None  # None until it is declared, or inferred from the facts
    inverse_of: str | None = None
    single_valued: bool | None = None  # None until it is declared, or inferred from the facts
    transitive: bool | None = None  # None until it is declared, or inferred from facts and text
    descriptions: tuple[str, ...] = ()  # the user's sentences with {head} and {tail}; any may hold
    ontology_descriptions: tuple[str, ...] = ()  # likewise, rewritten from an ontology's comment

    @classmethod
    def from_dict(cls, row: Mapping[str, Any]) -> Self:
        """Build a relation from a stored `row`, which may lack fields and have other keys."""
        values = {field.name: row[field.name] for field in fields(cls) if field.name in row}
        values |= {key: tuple(value) for key, value in values.items() if isinstance(value, list)}
        return cls(**values)


def check_description(description: str) -> str:
    """Return `description`. Raise `ValueError` unless its only braces are {head} and {tail}."""
    found = _BRACES.findall(description)
    example = 'Example: "{head} works for {tail}."'
    for text in found:
        if not _PLACEHOLDER.fullmatch(text):
            raise ValueError(
                f'"{description}" has {text}, but the only placeholders are {{head}} and {{tail}}. '
                + example
            )
    if missing := [text for text in ("{head}", "{tail}") if text not in found]:
        raise ValueError(f'"{description}" lacks {" and ".join(missing)}. {example}')
    return description


def fill_description(description: str, head: str, tail: str) -> str:
    """Replace the placeholders in one pass, so that those inside a name remain.

    >>> fill_description("{head} works for {tail}.", "{tail}", "Acme")
    '{tail} works for Acme.'
    """
    return _PLACEHOLDER.sub(lambda match: head if match[1] == "head" else tail, description)


def get_last_segment(iri: str) -> str:
    """Return the short name of a relation or type.

    >>> get_last_segment("http://www.wikidata.org/prop/direct/P17")
    'P17'
    """
    return re.split(r"[/#]", iri.rstrip("/#"))[-1] if re.match(r"/|\w+:/", iri) else iri


def build_relation_titles(labels: Mapping[str, str]) -> dict[str, str]:
    """Map each id to a display title: the code, if any, and the label; or the id if ambiguous.

    >>> build_relation_titles({"http://x.org/P19": "born in", "/a/role": "role", "/b/role": "role"})
    {'http://x.org/P19': 'P19 born in', '/a/role': '/a/role', '/b/role': '/b/role'}
    """
    titles = {}
    for relation_id, label in labels.items():
        code = get_last_segment(relation_id)
        titles[relation_id] = (
            f"{code} {label}" if code != label and re.search(r"\d", code) else label
        )
    title_counts = Counter(titles.values())
    return {
        relation_id: title if title_counts[title] == 1 else relation_id
        for relation_id, title in titles.items()
    }


def match_relations(name: str, relations: Iterable[Relation]) -> list[Relation]:
    """Return the relations whose id is `name` or, failing that, whose last segment or label is."""
    relations = list(relations)
    exact_matches = [relation for relation in relations if relation.id == name]
    return exact_matches or [
        relation
        for relation in relations
        if _normalize_name(name) in map(_normalize_name, _get_names(relation))
    ]


def find_equivalent_index(other: Relation, relations: list[Relation]) -> int:
    """Return the index of the only match for `other`, from another KB or model, or else -1."""
    candidates = (match_relations(name, relations) for name in (other.id, *_get_names(other)))
    matches = next(filter(None, candidates), [])
    return relations.index(matches[0]) if len(matches) == 1 else -1


def find_relation(
    name: str, relations: Iterable[Relation], advice: str = _KB_RELATIONS_HINT
) -> Relation:
    """Return the only match for `name`. Raise if there is none, with `advice`, or several."""
    relations = list(relations)
    matches = match_relations(name, relations)
    if len(matches) == 1:
        return matches[0]
    if matches:
        ids = "\n  ".join(relation.id for relation in matches)
        raise RelmineError(f'"{name}" names several relations. Give one of these ids:\n  {ids}')
    known_names = sorted({spelling for relation in relations for spelling in _get_names(relation)})
    suggestions = difflib.get_close_matches(name, known_names, n=1)
    examples = [relation.label for relation in relations[:8]]
    hint = (
        f'Did you mean "{suggestions[0]}"?' if suggestions else f"There are: {', '.join(examples)}."
    )
    raise RelmineError(f'There is no relation "{name}". {hint} {advice}')


def _get_names(relation: Relation) -> tuple[str, str]:
    return get_last_segment(relation.id), relation.label


def _normalize_name(name: str) -> str:
    return name.replace("_", " ").casefold()
