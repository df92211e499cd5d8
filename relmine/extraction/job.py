"""One extraction job: checking its input, streaming its facts, and writing its output file."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from relmine.corpus.corpus import Corpus
from relmine.data.errors import RelmineError
from relmine.data.progress import Progress
from relmine.data.records import Document, Fact
from relmine.data.settings import Settings
from relmine.extraction.fact_files import check_output, save_facts
from relmine.storage.paths import PathLike
from relmine.storage.run_directory import WORK_DIRECTORY
from relmine.storage.staging import lock_directory


def open_corpus(
    paths: list[Path], output_path: Path | None, settings: Settings, progress: Progress
) -> Corpus:
    """Return the corpus of `paths`, without `output_path` if one of its directories has it."""
    corpus = Corpus(paths, settings.columns, progress)
    if output_path:
        resolved_output = output_path.resolve()
        if resolved_output in {path.resolve() for path in paths}:
            raise RelmineError(f"{output_path} is both --text and --out. Write to another path.")
        corpus.files = [path for path in corpus.files if path.resolve() != resolved_output]
    return corpus


def run_extraction(
    model_path: PathLike,
    texts: Iterator[str | Document],
    output_path: Path | None,
    overwrite: bool,
    receive: Callable[[Fact], None],
    settings: Settings,
    progress: Progress,
) -> None:
    """Pass each fact in `texts` to `receive`, and write it to `output_path` if there is one."""
    if output_path:
        check_output(output_path, overwrite)
    texts = _require_text(texts)

    def stream_facts() -> Iterator[Fact]:
        for fact in extractor.stream(texts, progress=progress):
            receive(fact)
            yield fact

    with _open_work_directory(output_path) if output_path else nullcontext() as work_directory:
        progress.advance("Loading the model", None)
        # The import is slow, so it follows the input checks and the progress event.
        from relmine.extraction.extractor import Extractor

        work = settings.extract.work or work_directory
        extractor = Extractor.load(model_path, settings=settings, work=work)
        if output_path:
            metadata = {"model": extractor.fingerprint, "settings": _dump_settings(settings)}
            save_facts(stream_facts(), output_path, overwrite, extractor.rdf_terms, metadata)
        else:
            for _ in stream_facts():
                pass


def _dump_settings(settings: Settings) -> dict[str, Any]:
    """Return the settings that affect the extracted facts, keyed as in the settings file."""
    record = settings.model_dump(mode="json", include={"encoding", "columns", "block_names"})
    return record | {"extract": settings.extract.dump_record()}


def _require_text(documents: Iterator[str | Document]) -> Iterator[str | Document]:
    """Return the same documents, or raise immediately if all are empty."""
    consumed = []
    for document in documents:
        consumed.append(document)
        if str(document.text if isinstance(document, Document) else document).strip():
            return chain(consumed, documents)
    raise RelmineError(
        f"The input has no text ({len(consumed):,} empty documents), so nothing was written. "
        "Check --text, or what is piped to standard input."
    )


@contextmanager
def _open_work_directory(output_path: Path) -> Iterator[Path]:
    """Yield a locked shard cache directory. It persists after an interruption, for resuming."""
    directory = output_path.with_name(f"{WORK_DIRECTORY}-{output_path.name}")
    with lock_directory(directory, output_path):
        try:
            yield directory
        except RelmineError:
            if not any(directory.glob("shard-*")):
                shutil.rmtree(directory, ignore_errors=True)
            raise
    shutil.rmtree(directory, ignore_errors=True)
