"""The registry of text readers, keyed by lower-case file suffix.

A plug-in reader is a function from a path to an iterable of `Document`s. A built-in reader takes
`(path, name, columns)`: the file's name for document ids, and the `[columns]` settings.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from relmine.data.errors import RelmineError
from relmine.data.records import Document
from relmine.data.registry import Registry
from relmine.data.settings.inputs import Columns
from relmine.storage.paths import COMPRESSION_SUFFIXES, get_format_suffix

_BUILT_IN_READERS = {
    "": "detection:read_text",
    ".txt": "detection:read_text",
    ".text": "detection:read_text",
    ".pubtator": "detection:read_text",
    ".html": "detection:read_html",
    ".htm": "detection:read_html",
    ".xhtml": "detection:read_html",
    ".md": "detection:read_markdown",
    ".markdown": "detection:read_markdown",
    ".json": "detection:read_json",
    ".jsonl": "detection:read_json_lines",
    ".ndjson": "detection:read_json_lines",
    ".csv": "records:read_csv",
    ".tsv": "records:read_csv",
    ".parquet": "records:read_parquet",
    ".spacy": "annotated:read_docbin",
}
_DEFAULT_SUFFIX = ".txt"

text_readers = Registry[Callable[..., Iterable[Document]]](
    "text_readers",
    "text reader",
    {suffix: f"{__name__}.{target}" for suffix, target in _BUILT_IN_READERS.items()},
)


def list_reader_suffixes() -> set[str]:
    """Return each suffix that has a reader. Raise for a plug-in's name that no file can match."""
    suffixes = set(text_readers.names)
    for suffix in suffixes - _BUILT_IN_READERS.keys():
        is_suffix = re.fullmatch(r"\.[^.]+", suffix) and suffix == suffix.lower()
        if not is_suffix or suffix in COMPRESSION_SUFFIXES:
            raise RelmineError(
                f'The text reader "{suffix}" matches no file. Name it after one lower-case format '
                'suffix, with its dot, such as ".pdf".'
            )
    return suffixes


def read_documents(path: Path, columns: Columns, name: str) -> Iterator[Document]:
    """Read `path` by its suffix, or as text if that has no reader. Ids are built from `name`."""
    suffix = get_format_suffix(path)
    if suffix not in text_readers:
        suffix = _DEFAULT_SUFFIX
    if suffix in _BUILT_IN_READERS:
        return iter(text_readers.get(suffix)(path, name, columns))
    return _read_with_plugin(path, suffix)


def _read_with_plugin(path: Path, suffix: str) -> Iterator[Document]:
    """Validate a plug-in's documents, and add the path to its errors."""
    try:
        for document in text_readers.get(suffix)(path):
            if not (isinstance(document, Document) and isinstance(document.text, str)):
                raise TypeError(f"expected a Document whose text is a string, not {document!r:.60}")
            yield document.replace_invalid_strings()
    except RelmineError:
        raise
    except Exception as error:  # A plug-in can raise anything.
        raise RelmineError(
            f'{path}: the text reader "{suffix}" failed ({type(error).__name__}: {error}).'
        ) from error
