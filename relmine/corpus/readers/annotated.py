"""Formats that provide mentions: PubTator, DocRED and spaCy's DocBin."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate, product
from pathlib import Path
from typing import Any, NamedTuple

from relmine.corpus.readers.pubtator_ids import TAXON_PREFIX, parse_ids
from relmine.corpus.readers.spans import is_span_of
from relmine.corpus.spacy_pipeline import add_spacy_annotations, import_spacy
from relmine.data.errors import RelmineError, build_json_error, build_line_error, build_record_error
from relmine.data.records import Document, Mention
from relmine.data.settings.inputs import Columns
from relmine.storage.decompression import open_bytes
from relmine.storage.files import (
    MAX_DOCUMENT_LENGTH,
    Lines,
    build_length_error,
    join_lines,
    peek_first_line,
    read_lines,
)

PUBTATOR_TEXT = re.compile(r"([^|\s]+)\|([ta])\|(.*)")
_NON_SPACE = re.compile(r"\S")
_OFFSET = re.compile(r"-?\d+")
_NOVELTY_VALUES = ("novel", "no", "none")
_VALUE_TYPES = ("TIME", "NUM")


class AnnotatedDocument(NamedTuple):
    """A document with the facts that it states."""

    document: Document
    facts: list[tuple[str, str, str]]  # head, relation and tail, by id
    types: dict[str, str]  # of entities, where the format pairs only certain types
    symmetric_relations: frozenset[str] = frozenset()  # `facts` has both directions of these


def is_annotated(path: Path) -> bool:
    """Return whether the file is PubTator or DocRED."""
    first_line, _ = peek_first_line(read_lines(path))
    is_docred = first_line[:1] == "[" or first_line == "{" or '"vertexSet"' in first_line
    return is_docred or bool(PUBTATOR_TEXT.match(first_line))


def read_annotated(path: Path) -> Iterator[AnnotatedDocument]:
    first_line, lines = peek_first_line(read_lines(path))
    if PUBTATOR_TEXT.match(first_line):
        yield from read_pubtator(path, lines)
        return
    source = join_lines(path, lines)
    offset = record_number = 0
    # The file holds one array, one object, or one object on each line.
    while value_start := _NON_SPACE.search(source, offset):
        try:
            content, offset = json.JSONDecoder().raw_decode(source, value_start.start())
        except (ValueError, RecursionError) as error:
            raise build_json_error(path, error) from error
        for record in content if isinstance(content, list) else [content]:
            record_number += 1
            try:
                document = parse_docred_document(
                    record, f"{path.name}:{record_number}"
                ).replace_invalid_strings()
                yield AnnotatedDocument(document, _parse_docred_facts(record, document.id), {})
            except ValueError as error:
                raise build_record_error(path, record_number, error) from error


def read_pubtator(path: Path, lines: Lines) -> Iterator[AnnotatedDocument]:
    """The text is the title, a line break and the abstract, as the offsets assume."""
    identifier, text = "", ""
    mentions: list[Mention] = []
    relation_rows: list[list[str]] = []
    for line_number, raw_line in lines:
        line = raw_line.rstrip("\r\n")
        if text_match := PUBTATOR_TEXT.match(line):
            if text_match[2] == "t" or text_match[1] != identifier:
                if identifier:
                    yield _build_pubtator_document(identifier, text, mentions, relation_rows)
                identifier, text, mentions, relation_rows = text_match[1], text_match[3], [], []
            else:
                text += "\n" + text_match[3]
                if len(text) > MAX_DOCUMENT_LENGTH:
                    raise build_length_error(path, line_number, MAX_DOCUMENT_LENGTH)
        elif line.strip():
            fields = [field.strip() for field in line.split("\t")]
            if fields[0] != identifier or len(fields) < 4:
                raise build_line_error(
                    path, line_number, "not a PubTator line of the document above it."
                )
            if not (_OFFSET.fullmatch(fields[1]) and _OFFSET.fullmatch(fields[2])):
                relation_rows.append(fields[1:])
                continue
            try:
                mentions += _parse_mentions(text, *fields[1:6])
            except ValueError as error:
                raise build_line_error(path, line_number, str(error)) from error
    if identifier:
        yield _build_pubtator_document(identifier, text, mentions, relation_rows)


def _parse_mentions(
    text: str, start_field: str, end_field: str, quote: str, entity_type: str = "", ids: str = ""
) -> list[Mention]:
    start, end = int(start_field), int(end_field)
    if not 0 <= start < end <= len(text):
        raise ValueError(f"offsets {start} and {end} lie outside {len(text)} characters.")
    if _normalize_quote(text[start:end]) != _normalize_quote(quote):
        raise ValueError(
            f"offsets {start} and {end} give {text[start:end][:80]!r}, but the line quotes "
            f"{quote[:80]!r}. Offsets count characters, from 0, in the title, one separator "
            "and the abstract."
        )
    return [Mention(start, end, key, entity_type) for key in parse_ids(ids, entity_type)]


def _normalize_quote(text: str) -> list[str]:
    """Annotation tools write spaces for line breaks and for double quotation marks."""
    return text.replace('"', " ").casefold().split()


def _build_pubtator_document(
    identifier: str, text: str, mentions: list[Mention], relation_rows: list[list[str]]
) -> AnnotatedDocument:
    """A relation row is a relation, two ids and, only if the pair is unordered, its novelty."""
    types = {mention.id: mention.type or "" for mention in mentions if mention.id}
    facts, symmetric_relations = [], set()

    def resolve_ids(field: str) -> list[str]:
        keys = [field] if field in types else [key or field for key in parse_ids(field)]
        taxa = {key for key in keys if key not in types and TAXON_PREFIX + key in types}
        return [TAXON_PREFIX + key if key in taxa else key for key in keys]

    for relation, head_field, tail_field, *extra_fields in relation_rows:
        pairs = list(product(resolve_ids(head_field), resolve_ids(tail_field)))
        if extra_fields and extra_fields[0].lower() in _NOVELTY_VALUES:
            symmetric_relations.add(relation)
            pairs += [pair[::-1] for pair in pairs]
        facts += [(head, relation, tail) for head, tail in pairs]
    document = Document(identifier, text, None, tuple(mentions) or None, wrapped=False)
    return AnnotatedDocument(document, facts, types, frozenset(symmetric_relations))


def parse_docred_document(record: dict[str, Any], default_title: str) -> Document:
    """Tokens are joined by spaces. The mentions of one entity share the id TITLE#INDEX."""
    try:
        title = record.get("title") or default_title
        tokens = [token for sentence in record["sents"] for token in sentence]
        first_tokens = [0, *accumulate(map(len, record["sents"]))]
        offsets = [0, *accumulate(len(token) + 1 for token in tokens)]
        text, mentions = " ".join(tokens), []
        for index, entity in enumerate(record["vertexSet"]):
            for mention in entity:
                start, end = (
                    first_tokens[mention["sent_id"]] + position for position in mention["pos"]
                )
                sentence = mention["sent_id"]
                if (
                    sentence < 0
                    or not first_tokens[sentence] <= start < end <= first_tokens[sentence + 1]
                ):
                    raise IndexError(f"pos {mention['pos']} lies outside its sentence")
                span_text = text[offsets[start] : offsets[end] - 1]
                if not is_span_of(span_text, mention.get("name") or span_text):
                    raise ValueError(
                        f"pos {mention['pos']} of sentence {sentence} gives "
                        f"{span_text[:80]!r}, but the mention's name is {mention['name'][:80]!r}."
                    )
                if mention.get("type") not in _VALUE_TYPES:
                    mentions.append(Mention(offsets[start], offsets[end] - 1, f"{title}#{index}"))
        starts = tuple(offsets[token_index] for token_index in first_tokens[:-1])
        return Document(title, text, title, tuple(mentions), starts)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise ValueError(f"not a DocRED document ({error!r}).") from error


def _parse_docred_facts(record: dict[str, Any], title: str) -> list[tuple[str, str, str]]:
    try:
        ids = {index: f"{title}#{index}" for index in range(len(record["vertexSet"]))}
        return [
            (ids[label["h"]], str(label["r"]), ids[label["t"]])
            for label in record.get("labels") or ()
        ]
    except (KeyError, TypeError) as error:
        raise ValueError(f"a label needs r, and h and t within vertexSet ({error!r}).") from error


def read_docbin(path: Path, name: str, columns: Columns) -> Iterator[Document]:
    spacy = import_spacy(str(path))
    with open_bytes(path) as stream:
        data = stream.read()
    try:
        docs = spacy.tokens.DocBin().from_bytes(data).get_docs(spacy.vocab.Vocab())
        for doc_number, doc in enumerate(docs, 1):
            yield add_spacy_annotations(Document(f"{name}:{doc_number}", doc.text), doc)
    except (ValueError, KeyError) as error:
        raise RelmineError(f"{path}: not a spaCy DocBin ({error}).") from error
