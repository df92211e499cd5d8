"""`kb`: summarize a knowledge base."""

from relmine.api.options import accept_settings
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import Settings
from relmine.execution.database import open_temp_database
from relmine.kb.load import KbSources, load_kb
from relmine.kb.summary import KbSummary, summarize_kb


@accept_settings("align.lang", "align.strict")
def kb(sources: KbSources, *, settings: Settings, progress: Progress = SILENT) -> KbSummary:
    """Load files, directories or rdflib graphs, and count their entities, facts and relations.

    Bad lines are skipped and counted. With `strict`, the first raises `RelmineError`.
    """
    lang = settings.align.lang
    with open_temp_database() as db:
        knowledge_base = load_kb(db, sources, settings, lang, settings.align.strict, progress)
        summary = summarize_kb(db, knowledge_base, lang)
    progress.funnel("knowledge base", summary.funnel)
    if summary.problem:
        progress.note(summary.problem)
    return summary
