"""The causes of a failed request to an OpenAI-compatible server, and their retry limits."""

import contextlib
import re
import time
from email.utils import parsedate_to_datetime
from enum import Enum

import httpx2

_MAX_MESSAGE_LENGTH = 4000


class Cause(Enum):
    """The number of attempts, and the message after the last one."""

    UNREACHABLE = 2, "cannot connect ({detail}). Start the server, or check the URL and any proxy."
    DISCONNECTED = 7, "the connection was lost ({detail}). Restart the server and run again."
    TIMEOUT = 2, "no response in {detail}. Use a smaller model or a faster server."
    UNAVAILABLE = 20, "the server is loading or overloaded ({detail}). Run again when it is ready."
    SERVER_ERROR = 7, "the server failed ({detail}). Check its log and run again."
    RATE_LIMIT = 20, "the rate limit is exceeded ({detail}). Run again later."
    QUOTA = 1, "the account has no quota left ({detail}). Add credit and run again."
    UNAUTHORIZED = 1, "the server denies access ({detail}). {key_advice}."
    NOT_FOUND = 1, "no such endpoint or model ({detail}). Check the URL and --zero-shot-model."
    REDIRECT = 1, "redirects are not followed ({detail}). Pass the new URL if you trust it."
    NOT_JSON = 2, "the response is not the API's JSON ({detail}). Check the URL and any proxy."
    CONTEXT_LENGTH = 1, "the context is too short ({detail}). Raise the server's context size."
    TOKEN_LIMIT = 1, "the model reached the token limit ({detail}). Use one that reasons less."
    CONTENT_FILTER = 1, "the content filter rejects the request ({detail}). Use another server."
    BAD_REQUEST = 1, "the request is rejected ({detail}). Check the URL and --zero-shot-model."

    def __init__(self, max_attempts: int, template: str) -> None:
        self.max_attempts, self.template = max_attempts, template


# Servers disagree on the status of these, so the error's code, type and message decide.
_CAUSE_PATTERNS = {
    Cause.QUOTA: r"insufficient_quota",
    Cause.CONTEXT_LENGTH: r"context[ _](length|size|window)|maximum model length",
    Cause.TOKEN_LIMIT: r"output limit was reached",
    Cause.CONTENT_FILTER: r"content_filter|content_policy|invalid_prompt",
}
_STATUS_CAUSES = {
    401: Cause.UNAUTHORIZED,
    402: Cause.QUOTA,
    403: Cause.UNAUTHORIZED,
    404: Cause.NOT_FOUND,
    405: Cause.NOT_FOUND,
    408: Cause.SERVER_ERROR,
    413: Cause.CONTEXT_LENGTH,
    429: Cause.RATE_LIMIT,
    501: Cause.NOT_FOUND,
    503: Cause.UNAVAILABLE,
}


class RequestError(Exception):
    """`message` is the server's and may contain the API key, so `str()` and `repr()` omit it."""

    def __init__(
        self, cause: Cause, message: str, status: int = 0, retry_after: float = 0.0
    ) -> None:
        super().__init__(cause.name)
        self.cause, self.message = cause, message
        self.status, self.retry_after = status, retry_after
        self.parameter = ""  # the request parameter that the server names as invalid


def classify_response(response: httpx2.Response, document: object, content: bytes) -> RequestError:
    """Return the error for a response with the body `content`, which parses to `document`."""
    status = response.status_code
    if 300 <= status < 400:
        return RequestError(Cause.REDIRECT, response.headers.get("location", ""), status)
    details = document.get("error", document) if isinstance(document, dict) else None
    fields = details if isinstance(details, dict) else {"message": details}
    message = fields.get("message")
    if not isinstance(message, str):
        message = content[:_MAX_MESSAGE_LENGTH].decode(errors="replace")
    message = message[:_MAX_MESSAGE_LENGTH]
    if response.is_success and details is None:
        return RequestError(Cause.NOT_JSON, message, status)
    code = fields.get("code")
    if response.is_success and isinstance(code, int):
        status = code  # Gateways report an upstream failure in the body of a 200 response.
    summary = f"{code} {fields.get('type')} {message}".lower()
    default = Cause.SERVER_ERROR if status >= 500 else Cause.BAD_REQUEST
    cause = next(
        (cause for cause, pattern in _CAUSE_PATTERNS.items() if re.search(pattern, summary)),
        _STATUS_CAUSES.get(status, default),
    )
    error = RequestError(cause, message, status, _parse_retry_after(response.headers))
    error.parameter = str(fields.get("param") or "")
    return error


def _parse_retry_after(headers: httpx2.Headers) -> float:
    """Return the seconds of Retry-After, which is a number or a date. A bad value is 0."""
    value = headers.get("retry-after", "")
    with contextlib.suppress(ValueError):
        return max(0.0, float(value))
    with contextlib.suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return 0.0
