"""Rejecting JSON with too many values before it is parsed, since parsing blocks the event loop."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

MAX_VALUE_COUNT = 200_000


class LimitedJsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle_request = super().get_route_handler()

        async def handle_limited_request(request: Request) -> Response:
            body = await request.body()
            if b"\0" in body:  # `json.loads` would decode it as UTF-16 or UTF-32.
                raise HTTPException(400, "The request body has a NUL byte. Send JSON in UTF-8.")
            if has_too_many_values(body):
                detail = f"A request may have {MAX_VALUE_COUNT:,} JSON values. Send fewer texts."
                raise HTTPException(413, detail)
            return await handle_request(request)

        return handle_limited_request


def has_too_many_values(body: bytes) -> bool:
    """Count the commas and opening brackets outside strings, in linear time."""
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 4 * MAX_VALUE_COUNT:  # A value and its key have four quotes.
        return True
    structure = b"".join(unescaped.split(b'"')[::2]).translate(None, b" \t\r\n")
    if len(structure) > 10 * MAX_VALUE_COUNT:  # Long numbers take quadratic time to parse.
        return True
    return sum(map(structure.count, (b",", b"[", b"{"))) > MAX_VALUE_COUNT
