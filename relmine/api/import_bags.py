"""`import`: labelled rows or annotated documents to a run directory."""

from relmine.api.options import accept_settings
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import Settings
from relmine.importers.run_import import import_run
from relmine.linking.windows import check_window
from relmine.storage.paths import PathLike, Paths, to_path_list
from relmine.storage.run_directory import Run


@accept_settings("import_bags")
def import_bags(
    *,
    train: Paths,
    test: Paths,
    out: PathLike,
    dev: Paths | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> Run:
    """Write the run directory `out` from rows (OpenNRE, NYT10, WRENCH) or documents.

    Documents are PubTator or DocRED. Without `dev`, `dev_fraction` of the training pairs or
    documents become dev. One that two splits share stays only in the later split, unless
    `keep_shared` is set. A pair may span a document, unless `window` limits its sentences. Of
    WRENCH's training rows only the votes are read or, with `train_gold`, only the gold labels.
    Each `[import]` setting is also a keyword.
    """
    if settings.import_bags.window is not None:
        check_window(settings.import_bags.window)
    paths_by_split = {"train": train, "dev": dev, "test": test}
    files = {split: to_path_list(paths) for split, paths in paths_by_split.items() if paths}
    return import_run(files, out, settings.import_bags, progress)
