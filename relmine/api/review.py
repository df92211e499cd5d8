"""`review`: annotating facts in a spreadsheet, and exporting the accepted ones."""

from relmine.annotation.queues import QueueName, open_current_batch
from relmine.annotation.sheet import (
    check_sheet_name,
    check_sheet_overwrite,
    export_sheet,
    import_sheet,
)
from relmine.annotation.store import AnnotationStore
from relmine.annotation.summary import ReviewSummary
from relmine.api.options import accept_settings
from relmine.data.errors import RelmineError, check_choice
from relmine.data.progress import SILENT, Progress
from relmine.data.records import Status
from relmine.data.settings import Settings
from relmine.extraction.fact_files import check_output, save_facts
from relmine.extraction.review_batches import add_facts_batch, add_prediction_batch, is_batch_file
from relmine.storage.paths import PathLike, to_local_path
from relmine.storage.run_directory import Run


@accept_settings("evaluate.nlp", "evaluate.device")
def review(
    run: PathLike,
    *,
    facts: PathLike | None = None,
    sheet: PathLike | None = None,
    size: int = 100,
    queue: QueueName = "sample",
    relation: str | None = None,
    status: Status | None = None,
    verdicts: PathLike | None = None,
    out: PathLike | None = None,
    overwrite: bool = False,
    settings: Settings,
    progress: Progress = SILENT,
) -> ReviewSummary:
    """Add `facts`, import `verdicts`, write a `sheet`, and write the accepted facts to `out`.

    Each step is optional. `facts` is JSON Lines from `extract`; the default is the model's
    predictions on the run, which use `nlp` and `device`. `sheet` gets the next `size` facts of
    `queue`, and `verdicts` is such a sheet, filled in. An edited file at `sheet` or `out` is
    replaced only with `overwrite`.
    """
    sheet, out = (to_local_path(path) if path else None for path in (sheet, out))
    store = AnnotationStore(to_local_path(run))
    if not store.path.exists():
        Run(run)  # Validates the directory. An existing store needs no manifest.
    check_choice("queue", queue, QueueName)
    if size < 1:
        raise RelmineError(f"--size has to be at least 1, not {size}.")
    check_choice("status", status or "new", Status)
    if sheet:
        check_sheet_name(sheet)
    if out:
        check_output(out, overwrite)
    if sheet and out and sheet.resolve() == out.resolve():
        raise RelmineError(f"--sheet and --out are both {out}. Pass two different paths.")

    store.refresh_rejections(progress)
    if facts:
        add_facts_batch(Run(run), to_local_path(facts), progress)
    if out and not overwrite and is_batch_file(store, out):
        raise RelmineError(f"{out} has the facts under review. Pass another path to --out.")
    if verdicts:
        import_sheet(to_local_path(verdicts), store, progress)
    if sheet:
        check_sheet_overwrite(sheet, store, overwrite)  # before the slow scoring below
    if sheet and not facts:
        add_prediction_batch(Run(run), settings.evaluate.nlp, settings.evaluate.device, progress)
    view = open_current_batch(store, relation, status)
    fact_count = export_sheet(sheet, view, queue, size, overwrite, progress) if sheet else 0
    if out:
        save_facts(store.fetch_accepted_facts(), out, overwrite, store.load_rdf_terms())
    counts = store.count_answers()
    reviewed = view.estimate_precision() if view else None
    return ReviewSummary(
        counts["accept"], counts["reject"], counts["skip"], reviewed, sheet, fact_count, out
    )
