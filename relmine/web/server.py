"""`serve`: the review pages and the extraction API."""

import ipaddress
import logging
import secrets
import socket
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from relmine.annotation.store import AnnotationStore
from relmine.api.options import accept_settings
from relmine.data.errors import RelmineError
from relmine.data.progress import SILENT, Progress
from relmine.data.settings import Settings
from relmine.data.settings.extract import ExtractSettings
from relmine.extraction.extractor import Extractor
from relmine.extraction.review_batches import add_facts_batch
from relmine.storage.paths import PathLike, to_local_path
from relmine.storage.run_directory import RUN_FORMAT, Run
from relmine.web import api, errors, review, views
from relmine.web.auth import AuthMiddleware, check_token
from relmine.web.batching import RequestBatcher
from relmine.web.served_model import ServedModel


@accept_settings("extract.known_only", "extract.nlp", "extract.device")
def serve(
    run: PathLike,
    *,
    facts: PathLike | None = None,
    port: int = 8000,
    host: str = "127.0.0.1",
    token: str | None = None,
    settings: Settings,
    progress: Progress = SILENT,
) -> None:
    """Serve until interrupted. `run` may be a model directory, which has no review.

    `facts` is JSON Lines from `extract`, to review. Any `host` but loopback needs a `token`, which
    then protects both the pages and the API. Without one, the pages get a random token, which is
    reported to `progress` as part of their URL, and the API is open on loopback.
    """
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        check_token(token, is_required=not ipaddress.ip_address(address[0]).is_loopback)
        listener = socket.create_server(address, family=family, backlog=1024)
    except OSError as error:
        raise RelmineError(
            f"Cannot listen on {host} port {port}: {error}. Try another --port or --host."
        ) from error
    with listener, ExitStack() as stack:
        # Otherwise each response on an open connection waits 40 ms for an acknowledgement.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        loaded_run = (
            Run(run) if facts or (to_local_path(run) / RUN_FORMAT.file_name).exists() else None
        )
        if loaded_run:
            AnnotationStore(loaded_run.path).refresh_rejections(progress)
        if loaded_run and facts:
            add_facts_batch(loaded_run, to_local_path(facts), progress)
        progress.advance("Loading the model", None)
        from relmine.models.devices import divide_cpu_threads

        # A small batch mostly uses one core. A user's spaCy pipeline may not be thread-safe.
        thread_count = 1 if settings.extract.nlp else 2
        stack.enter_context(divide_cpu_threads(thread_count))
        model = ServedModel(partial(Extractor.load, run, settings=settings, workers=1))
        page_token = token or secrets.token_hex(16)
        app = create_app(
            model,
            loaded_run,
            page_token,
            is_api_open=not token,
            add_predictions=not facts,
            settings=settings.extract,
            thread_count=thread_count,
        )
        url_host = f"[{host}]" if ":" in host else host
        url = f"http://{url_host}:{listener.getsockname()[1]}/"
        progress.finish()
        # A token that the user passed is long-lived, so it stays out of logs.
        message = f"Serving at {url}?token={'YOUR-TOKEN' if token else page_token} until Ctrl-C."
        if progress is SILENT and not token:  # The pages are unreachable without this URL.
            logging.getLogger("relmine").warning(message)
        progress.note(message)
        config = uvicorn.Config(app, log_level="warning", proxy_headers=False, ws="none")
        uvicorn.Server(config).run([listener])


def create_app(
    model: ServedModel,
    run: Run | None,
    token: str,
    *,
    is_api_open: bool,
    add_predictions: bool,
    settings: ExtractSettings,
    thread_count: int = 1,
) -> FastAPI:
    """Return the ASGI app. With `is_api_open`, only the pages need `token`.

    With `add_predictions`, a model that has no batch in the store scores the run's bags for review,
    using the `nlp` and `device` of `settings`.
    """
    # FastAPI's documentation pages load their scripts from a CDN.
    app = FastAPI(title="relmine", version=version("relmine"), docs_url=None, redoc_url=None)
    batcher = RequestBatcher(model, thread_count)
    app.include_router(api.create_router(batcher))
    app.include_router(views.create_router(batcher, run), include_in_schema=False)
    if run:
        app.include_router(
            review.create_router(run, add_predictions, settings), include_in_schema=False
        )
    app.mount("/static", StaticFiles(packages=[("relmine.web", "static")]))
    app.state.has_run = bool(run)
    app.state.has_kb = not run or run.funnel.get("entities") != 0
    errors.install_error_handlers(app)
    app.add_middleware(AuthMiddleware, token=token, is_api_open=is_api_open)
    return app
