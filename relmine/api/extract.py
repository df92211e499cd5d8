"""`extract`: find facts in new text, each with its evidence."""

from collections.abc import Callable, Iterable
from itertools import chain

from relmine.api.options import accept_settings
from relmine.data.progress import SILENT, Progress
from relmine.data.records import Document, Fact
from relmine.data.settings import Settings
from relmine.evaluation.target_precision import check_precision
from relmine.extraction.job import open_corpus, run_extraction
from relmine.storage.paths import PathLike, Paths, to_local_path, to_path_list


@accept_settings("extract")
def extract(
    model: PathLike,
    *,
    text: Paths = (),
    documents: Iterable[str | Document] = (),
    out: PathLike | None = None,
    overwrite: bool = False,
    receive: Callable[[Fact], None] | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> list[Fact]:
    """Return the facts in `documents` and in the files of `text`, best first.

    With `out`, they are also written to that .jsonl, .csv, .nt, .ttl or .trig file. Replacing a
    file that is not an unedited earlier output requires `overwrite`. With `receive`, each fact is
    passed to it and none is returned, so memory is bounded. Finished shards are cached beside
    `out` until it is complete, or permanently in `work`. Other keywords are `[extract]` settings.
    """
    check_precision(settings.extract.precision)
    output_path = None if out is None else to_local_path(out)
    corpus = open_corpus(to_path_list(text), output_path, settings, progress)
    texts = chain([documents] if isinstance(documents, str) else documents, corpus)
    facts: list[Fact] = []
    receive = receive or facts.append
    run_extraction(model, texts, output_path, overwrite, receive, settings, progress)
    return facts
