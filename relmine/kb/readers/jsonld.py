"""Preparing JSON-LD for a parser that must not fetch contexts."""

import json
import re
from pathlib import Path
from typing import Any

from relmine.data.errors import RelmineError
from relmine.kb.readers.json_values import parse_json_values
from relmine.kb.readers.nesting import check_json_depth
from relmine.storage.files import read_lines

_SCHEMA_ORG = re.compile(r"(https?)://(?:www\.)?schema\.org(?:/.*)?", re.IGNORECASE)


def load_jsonld(path: Path) -> bytes:
    """Return the documents of `path` as one JSON array with every context inline."""

    def resolve_context(context: Any) -> Any:
        if isinstance(context, list):
            return [resolve_context(item) for item in context]
        if isinstance(context, dict) and "@import" in context:
            return resolve_context(context.pop("@import")) | context
        if not isinstance(context, str):
            return context
        if not (match := _SCHEMA_ORG.fullmatch(context)):
            raise RelmineError(
                f'{path}: the @context "{context:.200}" is remote. Reading never uses the '
                "network: replace the URL with the content of that context."
            )
        namespace = f"{match[1].lower()}://schema.org/"
        return {"@vocab": namespace, "schema": namespace, "id": "@id", "type": "@type"}

    def inline_context(node: dict[str, Any]) -> dict[str, Any]:
        if "@context" in node:
            node["@context"] = resolve_context(node["@context"])
        return node

    documents = []
    for _, value in parse_json_values(path, read_lines(path), "JSON-LD", inline_context):
        documents += value if isinstance(value, list) else [value]
    check_json_depth(path, documents)
    return json.dumps(documents, separators=(",", ":")).encode()
