"""The middleware that checks each request's host, origin, token and body size."""

import hmac
import ipaddress
import re
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from relmine.data.errors import RelmineError

MAX_REQUEST_BYTES = 10 << 20

# A character of pasted text can take nine bytes in a form.
_MAX_BODY_SIZES = {"/extract": MAX_REQUEST_BYTES, "/explain": 1 << 20, "/try": 1 << 20}
_DEFAULT_MAX_BODY_SIZE = 4096
_API_PATHS = ("/extract", "/explain", "/openapi.json", "/health")
_SECURITY_HEADERS = {
    "content-security-policy": "default-src 'self'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


def check_token(token: str | None, *, is_required: bool) -> None:
    hint = "Set RELMINE_TOKEN to 16 or more letters and digits, as `openssl rand -hex 16` prints."
    if is_required and not token:
        raise RelmineError(f"Other machines can reach this address, so it needs a token. {hint}")
    if token and not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
        raise RelmineError(
            f"The token is too short, or has punctuation other than . ~ - and _. {hint}"
        )


class AuthMiddleware:
    def __init__(self, app: ASGIApp, token: str, is_api_open: bool) -> None:
        self._app, self._token, self._is_api_open = app, token, is_api_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        size, max_size = 0, _MAX_BODY_SIZES.get(scope["path"], _DEFAULT_MAX_BODY_SIZE)
        size_error = f"A request to this path may have {max_size:,} bytes. Send less text at once."

        async def receive_with_limit() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > max_size:
                raise HTTPException(413, size_error)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        response = self._check_request(request := Request(scope))
        if not response and int(request.headers.get("content-length", 0)) > max_size:
            response = _build_error_response(413, size_error)
        await (response or self._app)(scope, receive_with_limit, send_with_headers)

    def _check_request(self, request: Request) -> Response | None:
        """Return an error or login response, or None to pass the request to the app."""
        headers = request.headers
        host = headers.get("host", "").lower()
        # DNS rebinding would otherwise let another site reach the open API.
        if self._is_api_open and not _is_loopback(host):
            return _build_error_response(
                403, "Without --token, the server answers only to localhost."
            )
        if headers.get("origin", f"//{host}").lower().partition("//")[2] != host or (
            headers.get("sec-fetch-site") in ("cross-site", "same-site")
            and (request.method, headers.get("sec-fetch-dest")) != ("GET", "document")
        ):
            return _build_error_response(403, "Other sites may not use this server.")
        if request.scope["path"] in (_API_PATHS if self._is_api_open else ("/health",)):
            return None
        # Browsers share cookies between ports, so two servers need different cookie names.
        cookie_name = "relmine-token-" + "".join(re.findall(r":(\d+)$", host))
        if self._matches_token(request.query_params.get("token", "")):
            response = RedirectResponse("/", 303)
            response.set_cookie(cookie_name, self._token, httponly=True, samesite="lax")
            return response
        bearer = headers.get("authorization", "").partition(" ")[2]
        if self._matches_token(bearer) or self._matches_token(request.cookies.get(cookie_name, "")):
            return None
        hint = (
            "The token is missing or wrong. Open the link that `relmine serve` printed when it "
            "last started, /?token=TOKEN, or send `Authorization: Bearer TOKEN`."
        )
        challenge = {"www-authenticate": "Bearer"}
        if "text/html" in headers.get("accept", ""):
            return PlainTextResponse(hint, 401, challenge)
        return _build_error_response(401, hint, challenge)

    def _matches_token(self, candidate: str) -> bool:
        return hmac.compare_digest(candidate.encode(), self._token.encode())


def _is_loopback(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _build_error_response(
    status: int, detail: str, headers: dict[str, str] | None = None
) -> Response:
    return JSONResponse({"detail": detail}, status, headers)
