"""`explain`: show why a text gives its facts, and why it gives no others."""

from relmine.api.options import accept_settings
from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT, Progress
from relmine.data.records import Document
from relmine.data.settings import Settings
from relmine.evaluation.target_precision import check_precision
from relmine.extraction.explanation import Explanation
from relmine.storage.paths import PathLike


@accept_settings("extract.known_only", "extract.nlp", "extract.device")
def explain(
    model: PathLike,
    text: str | Document,
    *,
    title: str | None = None,
    precision: float | None = None,
    min_score: float | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> Explanation:
    """Return the facts that `extract` finds in one text, with every mention and pair.

    `title` is the document's title. The other keywords are `[extract]` settings.
    """
    check_precision(precision)
    extract_settings = settings.extract.override(precision=precision, min_score=min_score)
    if not str(text.text if isinstance(text, Document) else text).strip():
        raise RelmineError("The text is empty. Pass a sentence or a short document.")
    progress.advance("Loading the model", None)
    # The import is slow, so it follows the input checks and the progress event.
    from relmine.extraction.extractor import Extractor

    settings = settings.model_copy(update={"extract": extract_settings})
    explanation = Extractor.load(model, settings=settings).explain(text, title=title)
    progress.finish()
    return explanation
