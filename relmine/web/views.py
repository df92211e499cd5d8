"""The pages for trying the model, reading its report and browsing the bags."""

import json
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from relmine.api.inspect import inspect
from relmine.data.progress import SILENT
from relmine.data.records import Mention
from relmine.distant.inspection import Inspection
from relmine.evaluation.templating import replace_reviewed_section
from relmine.extraction.extractor import Extractor
from relmine.extraction.review_batches import estimate_model_precision
from relmine.models.model_registry import list_trained_models
from relmine.storage.run_directory import Run
from relmine.web.batching import RequestBatcher
from relmine.web.rendering import render_page

_MAX_TEXT_LENGTH = 100_000  # characters
_BAGS_PER_PAGE = 25
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'self'"
)


def create_router(batcher: RequestBatcher, run: Run | None) -> APIRouter:
    router = APIRouter()

    @router.get("/try")
    def show_try_form(request: Request) -> Response:
        return _render_try_page(request, None, batcher.model.get_extractor())

    @router.post("/try")
    async def submit_try_form(
        request: Request, text: Annotated[str, Form(max_length=2 * _MAX_TEXT_LENGTH)] = ""
    ) -> Response:
        return await batcher.run_with_model(partial(_render_try_page, request, text))

    if run:
        _add_run_pages(router, run)
    else:
        router.get("/")(lambda: RedirectResponse("/try"))
    return router


def _render_try_page(request: Request, text: str | None, extractor: Extractor) -> Response:
    """Render the form and, unless `text` is None, its mentions and facts."""
    return render_page(
        request,
        "try.html",
        text=text or "",
        facts=None if text is None else extractor.extract([text]),
        segments=list(_split_at_mentions(text, extractor.mentions(text))) if text else [],
        labels=sorted(extractor.relations.values()),
        max_length=_MAX_TEXT_LENGTH,
    )


def _has_current_report(run: Run) -> bool:
    """Return whether RUN/evaluation describes RUN/model, and not an `evaluate --model` choice."""
    try:
        model_name = json.loads((run.evaluation / "metrics.json").read_bytes()).get("model")
    except OSError, ValueError:
        return False
    model_directory = list_trained_models(Run(run), SILENT).get(model_name, run.model)
    return model_directory == run.model and (run.evaluation / "report.html").exists()


def _add_run_pages(router: APIRouter, run: Run) -> None:
    report_path = run.evaluation / "report.html"

    @router.get("/report")
    def show_report_frame(request: Request) -> Response:
        if _has_current_report(run):
            return render_page(request, "report.html")
        message = "This model has no report yet. Run `relmine evaluate`, and load this page again."
        return render_page(request, "message.html", message=message)

    @router.get("/report.html")
    def get_report() -> Response:
        if not _has_current_report(run):
            return RedirectResponse("/report")
        content = replace_reviewed_section(
            report_path.read_text("utf-8"), estimate_model_precision(run, run.model)
        )
        return HTMLResponse(content, headers={"content-security-policy": _REPORT_POLICY})

    @lru_cache(16)
    def inspect_run(fingerprint: str, relation: str | None, sample_count: int) -> Inspection:
        """`fingerprint` is only part of the cache key, so that a new alignment is a miss."""
        return inspect(run, relation=relation, samples=sample_count)

    @router.get("/bags")
    def show_bags(
        request: Request, relation: str = "", part: Annotated[int, Query(ge=1, le=400)] = 1
    ) -> Response:
        # One extra bag shows whether there is a next page.
        sample_count = _BAGS_PER_PAGE * part + 1 if relation else 0
        current_run = Run(run)
        inspection = inspect_run(current_run.fingerprint, relation or None, sample_count)
        template = "relation.html" if relation else "bags.html"
        return render_page(
            request,
            template,
            inspection=inspection,
            described_relations=[row for row in current_run.relations() if row.descriptions],
            page_number=part,
            page_size=_BAGS_PER_PAGE,
        )


def _split_at_mentions(text: str, mentions: list[Mention]) -> Iterator[tuple[str, Mention | None]]:
    offset = 0
    for mention in sorted(mentions, key=lambda mention: mention.start):
        if mention.start >= offset:
            yield text[offset : mention.start], None
            yield text[mention.start : mention.end], mention
            offset = mention.end
    yield text[offset:], None
