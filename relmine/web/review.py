"""The review page, its forms and its exports."""

import io
import re
import secrets
import threading
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request
from fastapi.responses import RedirectResponse, Response
from pydantic import BaseModel, Field

from relmine.annotation.batches import list_batches
from relmine.annotation.leases import LeaseTable
from relmine.annotation.queues import BatchView, QueueName
from relmine.annotation.records import Answer
from relmine.annotation.store import BROWSER_PREFIX, AnnotationStore
from relmine.data.progress import SILENT
from relmine.data.records import Status
from relmine.data.settings.extract import ExtractSettings
from relmine.extraction.fact_files import write_facts
from relmine.extraction.review_batches import add_prediction_batch, needs_prediction_batch
from relmine.models.directory import compute_fingerprint
from relmine.storage.run_directory import Run
from relmine.web.rendering import render_page

_REVIEWER_COOKIE, _REVIEWER_COOKIE_SECONDS = "relmine-reviewer", 365 * 24 * 3600


class ReviewFilters(BaseModel):
    queue: QueueName = "sample"
    relation: str = ""
    status: Status | Literal[""] = ""
    batch: int = Field(0, ge=0, lt=2**63)  # 0 for the most recently opened batch
    show: str = Field("", exclude=True)  # the key of a fact to show before the queue
    conflict: bool = Field(False, exclude=True)  # whether annotating `show` met a conflict


def _get_browser_id(request: Request) -> str | None:
    browser_id = request.cookies.get(_REVIEWER_COOKIE, "")
    return browser_id if re.fullmatch("[0-9a-f]{16}", browser_id) else None


def _get_reviewer(request: Request) -> str:
    return BROWSER_PREFIX + (_get_browser_id(request) or "anonymous")


def _redirect_to_queue(filters: ReviewFilters, **parameters: str) -> Response:
    return RedirectResponse(f"/?{urlencode(filters.model_dump() | parameters)}", 303)


def create_router(run: Run, add_predictions: bool, settings: ExtractSettings) -> APIRouter:
    router, store, scoring_lock = APIRouter(), AnnotationStore(run.path), threading.Lock()
    leases = LeaseTable()

    @router.get("/")
    def show_next_fact(request: Request, filters: Annotated[ReviewFilters, Query()]) -> Response:
        if add_predictions and needs_prediction_batch(run):
            if "prepare" not in request.query_params:
                query = urlencode(filters.model_dump() | {"show": filters.show, "prepare": ""})
                return render_page(request, "preparing.html", query=query)
            with scoring_lock:  # Scoring is lazy, since a client of the API does not need it.
                add_prediction_batch(Run(run), settings.nlp, settings.device, SILENT)
        batches, fingerprint = list_batches(store), compute_fingerprint(run.model)
        if not batches:
            message = "There are no facts to review. Start the server with --facts FILE."
            return render_page(request, "message.html", message=message)
        batch = next((batch for batch in batches if batch.number == filters.batch), batches[0])
        filters.batch = batch.number  # The forms return to it even if another batch is opened.
        view = BatchView(store, batch, filters.relation, filters.status)
        browser_id = _get_browser_id(request) or secrets.token_hex(8)
        reviewer, key = BROWSER_PREFIX + browser_id, filters.show
        if fact := view.fetch_fact(key):
            leases.acquire_key(reviewer, key)
        else:
            key, fact = leases.acquire_next(reviewer, view, filters.queue) or ("", None)
        response = render_page(
            request,
            "review.html",
            key=key,
            fact=fact,
            disagreement=view.fetch_disagreement(key, filters.queue),
            filters=filters,
            query=urlencode(filters.model_dump()),
            batches=batches,
            is_current=batch.model in (fingerprint, None),
            relations=view.fetch_relation_labels(),
            pending_count=view.count_pending(filters.queue),
            reviewed=view.estimate_precision(),
            counts=store.count_answers(),
            last_annotation=store.fetch_last_annotation(reviewer),
            reviewer=reviewer,
            decision=store.fetch_decision(key),
            leased_facts=[] if fact else view.fetch_pending(filters.queue, 1),
        )
        response.set_cookie(_REVIEWER_COOKIE, browser_id, _REVIEWER_COOKIE_SECONDS, httponly=True)
        return response

    @router.post("/verdicts")
    def submit_annotation(
        request: Request,
        filters: Annotated[ReviewFilters, Query()],
        key: Annotated[str, Form()],
        verdict: Annotated[Answer, Form()],
        replaces: Annotated[int | None, Form()] = None,
    ) -> Response:
        """`replaces` is the number of the decision that the page showed, or 0 if it showed none."""
        with store.open_writer(_get_reviewer(request)) as writer:
            decision = writer.fetch_decision(key)
            is_change = decision and verdict not in ("skip", decision.answer)
            if decision and is_change and replaces not in (None, decision.number):
                return _redirect_to_queue(filters, show=key, conflict="1")
            # A repeated skip is recorded, to move the fact to the end of the skipped queue.
            if is_change or not decision or decision.reviewer != writer.reviewer:
                writer.add_annotation(key, verdict, filters.batch)
        leases.release_key(key)
        return _redirect_to_queue(filters)

    @router.post("/undo")
    def undo_annotation(
        request: Request,
        filters: Annotated[ReviewFilters, Query()],
        key: Annotated[str, Form()],
        number: Annotated[int, Form(ge=0, lt=2**63)],
    ) -> Response:
        with store.open_writer(_get_reviewer(request)) as writer:
            writer.undo_annotation(number)
        return _redirect_to_queue(filters, show=key)

    @router.get("/accepted.{extension}")
    def export_accepted_facts(extension: Literal["csv", "jsonl", "nt", "ttl", "trig"]) -> Response:
        write_facts(
            store.fetch_accepted_facts(),
            file := io.BytesIO(),
            f".{extension}",
            store.load_rdf_terms(),
        )
        headers = {"content-disposition": f'attachment; filename="accepted.{extension}"'}
        return Response(file.getvalue(), 200, headers, "application/octet-stream")

    return router
