"""A user's spaCy pipeline, for sentences, entities or KB ids."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from relmine.data.errors import RelmineError
from relmine.data.records import Document, Mention
from relmine.storage.hashing import hash_directory

_VALUE_LABELS = {"DATE", "TIME", "PERCENT", "MONEY", "QUANTITY", "ORDINAL", "CARDINAL"}


def import_spacy(required_by: str) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise RelmineError(
            f"{required_by} needs spaCy: install relmine's `spacy` extra."
        ) from error
    return spacy


def load_spacy(name: str) -> Any:
    try:
        return import_spacy("--nlp").load(name)
    except (OSError, ValueError, ImportError) as error:
        raise RelmineError(f"--nlp {name}: spaCy cannot load it. {error}") from error


def get_pipeline_version(name: str | None) -> str | None:
    """Return a string that changes whenever the pipeline `name` does."""
    if name and Path(name).is_dir():
        return hash_directory(Path(name))
    return name and f"{name} {import_spacy('--nlp').util.get_package_version(name)}"


def resolve_pipeline_name(name: str | None) -> str | None:
    """Make `name` absolute if it is a directory, for a process with another working directory."""
    return str(Path(name).absolute()) if name and Path(name).is_dir() else name


def load_pipeline(name: str) -> Callable[[list[Document]], list[Document]]:
    """Return a function that adds the pipeline's annotations to documents."""
    nlp = load_spacy(name)

    def annotate_documents(documents: list[Document]) -> list[Document]:
        nlp.max_length = max(nlp.max_length, *(len(document.text) for document in documents))
        docs = nlp.pipe((document.text for document in documents), batch_size=32)
        return [
            add_spacy_annotations(document, doc)
            for document, doc in zip(documents, docs, strict=True)
        ]

    return annotate_documents


def add_spacy_annotations(document: Document, doc: Any) -> Document:
    """Return `document` with the sentences and entities of `doc`, where it has none."""
    if document.sentences is None and doc.has_annotation("SENT_START"):
        document = document._replace(sentences=tuple(sentence.start_char for sentence in doc.sents))
    if document.mentions is None and doc.has_annotation("ENT_IOB"):
        mentions = (
            Mention(
                span.start_char, span.end_char, span.kb_id_.removeprefix("NIL") or span.id_ or None
            )
            for span in doc.ents
            if span.label_ not in _VALUE_LABELS
        )
        document = document._replace(mentions=tuple(mentions))
    return document
