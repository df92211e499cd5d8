"""The corpus: the input files that have a reader, and their documents."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from relmine.corpus import readers
from relmine.corpus.readers import markup
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.records import Document
from relmine.data.settings.inputs import Columns
from relmine.storage.discovery import find_files
from relmine.storage.paths import Paths, get_format_suffix, is_url, to_path_list

_OFFICE_SUFFIXES = {".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".xls", ".xlsx", ".epub"}
_OFFICE_MESSAGE = (
    "relmine does not read PDF or Office files. Convert them to text with pdftotext or pandoc."
)


class Corpus:
    """The documents in files and directories. It can be iterated more than once."""

    def __init__(self, paths: Paths, columns: Columns, progress: Progress) -> None:
        paths, suffixes = to_path_list(paths), readers.list_reader_suffixes()
        files, unknown_files = find_files(paths, suffixes | _OFFICE_SUFFIXES | markup.XML_SUFFIXES)
        unsupported = {
            path: advice
            for path in files
            if get_format_suffix(path) not in suffixes and (advice := _explain_unsupported(path))
        }
        self.files = [path for path in files if path not in unsupported]
        named_paths = set(paths)
        for path, advice in unsupported.items():
            if not self.files or path in named_paths:
                raise RelmineError(f"{path}: {advice}")
        if skipped := [*unsupported, *unknown_files]:
            advice = unsupported.get(skipped[0], "Give a file by name to read it as plain text.")
            progress.note(f"Skipped {len(skipped):,} files, such as {skipped[0]}. {advice}")
        self.skipped_file_count = len(skipped)
        self.columns = columns

    def __iter__(self) -> Iterator[Document]:
        return chain.from_iterable(map(self.read_file, self.files))

    def read_file(self, path: Path) -> Iterator[Document]:
        name = str(path) if is_url(path) else path.as_posix()
        return readers.read_documents(path, self.columns, name)


def _explain_unsupported(path: Path) -> str | None:
    """Return why `path` cannot be read, or None. Raise for XML that is a corpus of articles."""
    suffix = get_format_suffix(path)
    if suffix not in markup.XML_SUFFIXES:
        return _OFFICE_MESSAGE if suffix in _OFFICE_SUFFIXES else None
    markup_format = markup.detect_markup_format(markup.read_head(path), suffix)
    if markup_format == markup.GENERIC_XML:  # A directory of texts may hold a sitemap or a KB.
        return markup.explain_xml(markup_format)
    markup.reject_xml(path, markup_format)
    return None
