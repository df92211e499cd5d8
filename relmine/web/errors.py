"""Error responses: a page for a browser, and JSON for other clients."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from starlette.exceptions import HTTPException

from relmine.data.errors import RelmineError
from relmine.web.rendering import render_page

_EXAMPLE_BODIES = {"/extract": '{"texts": ["..."]}', "/explain": '{"text": "..."}'}


def install_error_handlers(app: FastAPI) -> None:
    for error_type in (HTTPException, RelmineError, RequestValidationError):
        app.add_exception_handler(error_type, _handle_error)


async def _handle_error(request: Request, error: Exception) -> Response:
    status, detail, headers = 422, str(error), None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        # The default response repeats the input, which may be megabytes.
        detail = "; ".join(
            f"{'.'.join(map(str, problem['loc'])):.80}: {problem['msg']}"
            for problem in error.errors()[:3]
        )
        if example := _EXAMPLE_BODIES.get(request.scope["path"]):
            detail += f". Send {example}, with Content-Type: application/json."
    detail = detail.encode(errors="replace").decode()[:2000]
    if "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"detail": detail}, status, headers)
    response = render_page(request, "message.html", message=detail)
    response.status_code = status
    return response
