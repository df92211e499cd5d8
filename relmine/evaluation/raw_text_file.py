"""Reading a raw-text gold file: documents whose passages are annotated for some relations."""

import json
import re
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, ValidationError, model_validator

from relmine.corpus.readers.records import read_json_lines
from relmine.data.errors import RelmineError, build_line_error
from relmine.data.progress import Progress
from relmine.data.records import Document
from relmine.data.settings.inputs import Columns
from relmine.storage.files import peek_first_line, read_lines

type Span = tuple[StrictInt, StrictInt]  # character offsets in the document; the end is exclusive

_PASSAGES_KEY = re.compile(r'[{,]\s*"passages"\s*:')


class GoldFact(BaseModel):
    """One annotated pair of mentions. Ids and names are those of the entities, if known."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    relation: str
    head: Span
    tail: Span
    head_id: str | None = None
    tail_id: str | None = None
    head_name: str | None = None
    tail_name: str | None = None


class GoldPassage(BaseModel):
    """A span of a document, with every fact of `relations` that it states."""

    start: StrictInt = Field(ge=0)
    end: StrictInt
    relations: list[str]
    facts: list[GoldFact]

    @model_validator(mode="after")
    def check_facts(self) -> Self:
        if self.start >= self.end:
            raise ValueError(f"start {self.start} is not less than end {self.end}")
        for fact in self.facts:
            if fact.relation not in self.relations:
                raise ValueError(f'"relations" lacks "{fact.relation}", which one of its facts has')
            for start, end in (fact.head, fact.tail):
                if not self.start <= start < end <= self.end:
                    raise ValueError(
                        f"[{start}, {end}] is not a span within the passage, [{self.start}, "
                        f"{self.end}]. Offsets count characters from the start of the document"
                    )
        return self


class _Annotations(BaseModel):
    passages: list[GoldPassage]


class GoldDocument(NamedTuple):
    document: Document
    passages: list[GoldPassage]


def is_raw_text_file(path: Path) -> bool:
    first_line, _ = peek_first_line(read_lines(path))
    return bool(_PASSAGES_KEY.search(first_line))


def read_raw_text_file(path: Path, columns: Columns | None = None) -> list[GoldDocument]:
    """Read one document from each line. Its id, title and text are those that `extract` reads."""
    columns = columns or Columns()
    documents: dict[str, GoldDocument] = {}
    for line_number, line in read_lines(path):
        for document in read_json_lines(path, path.name, [(line_number, line)], columns):
            try:
                if document.id in documents:
                    raise ValueError(f'an earlier document has the id "{document.id}".')
                documents[document.id] = GoldDocument(document, _parse_passages(line, document))
            except ValueError as error:
                raise build_line_error(path, line_number, str(error)) from error
    if not documents:
        raise RelmineError(f"{path}: the file has no documents.")
    return list(documents.values())


def _parse_passages(line: str, document: Document) -> list[GoldPassage]:
    try:
        passages = _Annotations.model_validate(json.loads(line)).passages
    except ValidationError as error:
        problem = error.errors()[0]
        key, message = ".".join(map(str, problem["loc"])), problem["msg"]
        raise ValueError(f"{key}: {message.removeprefix('Value error, ')}.") from error
    for index, passage in enumerate(passages):
        if passage.end > len(document.text):
            raise ValueError(
                f"passages.{index}: end is {passage.end}, but the text has "
                f"{len(document.text)} characters."
            )
    return passages


def report_shifted_offsets(path: Path, documents: list[GoldDocument], progress: Progress) -> None:
    """Warn of mentions with outer whitespace, as when offsets count bytes or an edited text."""
    mentions = [
        (document.id, text)
        for document, passages in documents
        for passage in passages
        for fact in passage.facts
        for span in (fact.head, fact.tail)
        if (text := document.text[slice(*span)]) != text.strip()
    ]
    if mentions:
        document_id, text = mentions[0]
        progress.note(
            f"{path}: {len(mentions):,} mentions start or end with whitespace, such as "
            f'{text!r:.60} in document "{document_id}". Check that offsets count characters.'
        )


def list_annotated_relations(documents: list[GoldDocument]) -> list[str]:
    passages = (passage for document in documents for passage in document.passages)
    return sorted({relation for passage in passages for relation in passage.relations})


def find_symmetric_relations(documents: list[GoldDocument]) -> set[str]:
    """Return the relations that have facts, each of which is also annotated in reverse."""
    facts = {
        (document.id, fact.relation, fact.head, fact.tail)
        for document, passages in documents
        for passage in passages
        for fact in passage.facts
    }
    asymmetric = {
        relation
        for document_id, relation, head, tail in facts
        if (document_id, relation, tail, head) not in facts
    }
    return {relation for _, relation, _, _ in facts} - asymmetric
