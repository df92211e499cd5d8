"""Reading Wikidata's JSON: the dump (one entity per line) and `{"entities": ...}` responses."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from relmine.kb.readers.json_values import parse_json_values
from relmine.kb.readers.kb_file import KbFile
from relmine.kb.triples import (
    ALIAS,
    LABEL,
    LITERAL,
    OWL,
    WIKIDATA_ENTITY,
    WIKIDATA_PROPERTY,
    XSD,
    Triple,
)

_YEAR, _MONTH, _DAY = 9, 10, 11  # Wikidata's precisions
_TIME_DATATYPES = {_YEAR: XSD + "gYear", _MONTH: XSD + "gYearMonth", _DAY: XSD + "date"}
_TIME = re.compile(r"\+?(-?)0*(\d{4,}?)(-\d\d)(-\d\d)T.*")
_SAMPLE_LINE_COUNT = 4
_PARSE_ERRORS = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def read_wikidata(file: KbFile) -> Iterator[Triple]:
    lines = file.read_lines()
    sample = list(islice(lines, _SAMPLE_LINE_COUNT))
    if any(_is_complete_object(line) for _, line in sample):
        documents = _parse_dump_lines(file, chain(sample, lines))
    else:
        documents = parse_json_values(file.path, chain(sample, lines), "JSON")
    for line_number, document in documents:
        for key, entity in _list_entities(document):
            try:
                if "missing" in entity:
                    file.skip_line(line_number, f"Wikidata reports the entity {key} as missing.")
                    continue
                triples = list(_convert_entity(key, entity))
                # JSON allows other types and lone surrogates, which Arrow rejects.
                "".join(triple.s + triple.p + triple.o + triple.tag for triple in triples).encode()
            except _PARSE_ERRORS as error:
                file.skip_line(line_number, _describe_error(error))
            else:
                yield from triples


def _describe_error(error: Exception) -> str:
    return f"not a complete Wikidata entity ({error!r:.100})."


def _parse_dump_line(line: str) -> Any:
    """Return a list of the line's values, ignoring the enclosing array's brackets and comma."""
    content = line.strip().removeprefix("[").removesuffix("]").removesuffix(",")
    return json.loads(f"[{content}]")


def _is_complete_object(line: str) -> bool:
    try:
        return isinstance(_parse_dump_line(line)[0], dict)
    except _PARSE_ERRORS:
        return False


def _parse_dump_lines(file: KbFile, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, Any]]:
    for line_number, line in lines:
        try:
            yield line_number, _parse_dump_line(line)
        except _PARSE_ERRORS as error:
            file.skip_line(line_number, _describe_error(error))


def _list_entities(document: Any) -> Iterator[tuple[str | None, Any]]:
    """Yield each entity, with its key if it is in a response."""
    for item in document if isinstance(document, list) else [document]:
        if isinstance(item, dict) and isinstance(entities := item.get("entities"), dict):
            yield from entities.items()
        else:
            yield None, item


def _convert_entity(key: str | None, entity: dict[str, Any]) -> Iterator[Triple]:
    subject = WIKIDATA_ENTITY + entity["id"]
    # A response has a redirect's target under the id that was requested.
    requested_id = entity.get("redirects", {}).get("from", key)
    if requested_id and requested_id != entity["id"]:
        yield Triple(WIKIDATA_ENTITY + requested_id, OWL + "sameAs", subject)
    # The dump writes an empty mapping as an empty list.
    for lang, label in (entity.get("labels") or {}).items():
        yield Triple(subject, LABEL, label["value"], LITERAL, "@" + lang)
    for lang, aliases in (entity.get("aliases") or {}).items():
        for alias in aliases:
            yield Triple(subject, ALIAS, alias["value"], LITERAL, "@" + lang)
    for property_id, statements in (entity.get("claims") or {}).items():
        for statement in statements:
            claim = statement["mainsnak"]
            if statement.get("rank") != "deprecated" and "datavalue" in claim:
                yield _convert_claim(subject, WIKIDATA_PROPERTY + property_id, claim["datavalue"])


def _convert_claim(subject: str, predicate: str, data: dict[str, Any]) -> Triple:
    value = data["value"]
    match data["type"]:
        case "wikibase-entityid":
            id_prefix = "P" if value.get("entity-type") == "property" else "Q"
            target = value.get("id") or f"{id_prefix}{value['numeric-id']}"
            return Triple(subject, predicate, WIKIDATA_ENTITY + target)
        case "time" if value["precision"] >= _YEAR and (time := _TIME.fullmatch(value["time"])):
            # A Julian date is not converted, because texts also use the Julian date.
            precision = min(value["precision"], _DAY)
            lexical = "".join(time.groups()[: 2 + precision - _YEAR])
            return Triple(subject, predicate, lexical, LITERAL, _TIME_DATATYPES[precision])
        case "quantity":
            return Triple(subject, predicate, value["amount"], LITERAL, XSD + "decimal")
        case "monolingualtext":
            return Triple(subject, predicate, value["text"], LITERAL, "@" + value["language"])
        case _:
            # An external id, a coordinate, a decade or a century is counted as a text value.
            return Triple(subject, predicate, "", LITERAL)
