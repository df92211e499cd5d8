"""The HTTP client of an OpenAI-compatible server: its URL, API key and retries.

The `openai` package is not used: it takes headers from OPENAI_* variables, reads bodies of any
size, and its retry delays cannot be interrupted from another thread.
"""

import ipaddress
import json
import os
import re
import threading
import time
from concurrent.futures import CancelledError
from functools import cached_property
from typing import Any

import httpx2
import tenacity

from relmine.data.errors import RelmineError
from relmine.weak_supervision.teachers.base import ALTERNATIVES_HINT, TeacherUnavailableError
from relmine.weak_supervision.teachers.server_errors import Cause, RequestError, classify_response

_CONNECT_TIMEOUT = 10.0
_RESPONSE_TIMEOUT = 300.0  # A server on a CPU may have to load the model first.
_MAX_BODY_BYTES = 32 << 20
_MAX_RETRY_AFTER = 120.0
_MAX_QUOTE_LENGTH = 300
_KEY_FRAGMENT_LENGTH = 8
_backoff = tenacity.wait_exponential_jitter(multiplier=0.5, max=15, jitter=0.25)


class ServerClient:
    def __init__(self, url: str) -> None:
        self.url = parse_base_url(url)
        # OPENAI_API_KEY is often set for other programs, so it goes only to its issuer.
        is_openai = (self.url.scheme, self.url.netloc) == ("https", b"api.openai.com")
        use_openai_key = is_openai and os.environ.get("OPENAI_API_KEY")
        self._key_variable = "OPENAI_API_KEY" if use_openai_key else "RELMINE_API_KEY"
        self._key = os.environ.get(self._key_variable, "").strip()
        if not re.fullmatch(r"[ -~]*", self._key):
            raise RelmineError(f"{self._key_variable} has a character outside printable ASCII.")
        self._has_connected = False
        self.disconnect_count = 0

    def request_json(
        self, path: str, body: object = None, cancelled: threading.Event | None = None
    ) -> dict[str, Any]:
        """GET `path`, or POST `body` to it. Raise `RequestError` after the last retry."""
        cancelled = cancelled or threading.Event()
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(RequestError),
            stop=_should_stop,
            wait=lambda state: max(_backoff(state), _get_error(state).retry_after),
            sleep=cancelled.wait,  # type: ignore[arg-type]
            reraise=True,
        )
        return retrying(self._send_request, path, body, cancelled)

    def close(self) -> None:
        """Close the connections. A later request opens new ones."""
        if client := vars(self).pop("_http", None):
            client.close()

    def build_error(self, problem: str | RequestError) -> RelmineError:
        prefix = f"--zero-shot {self.url}: "
        if isinstance(problem, str):
            return RelmineError(prefix + problem)
        key_advice = f"Check {self._key_variable}" if self._key else "Set RELMINE_API_KEY"
        parts = [problem.status and f"HTTP {problem.status}", self.quote_text(problem.message)]
        detail = ": ".join(part for part in parts if part)
        message = prefix + problem.cause.template.format(detail=detail, key_advice=key_advice)
        if problem.cause is Cause.UNREACHABLE:
            return TeacherUnavailableError(f"{message}\n{ALTERNATIVES_HINT}")
        return RelmineError(message)

    def quote_text(self, text: str) -> str:
        """Return the server's `text` as one short line, without the key or a masked part of it."""
        size = min(len(self._key), _KEY_FRAGMENT_LENGTH)
        fragments = {self._key[i : i + size] for i in range(len(self._key) - size + 1)} - {""}
        text = text[: 10 * _MAX_QUOTE_LENGTH]
        text = text.replace(self._key, "***") if self._key else text
        words = "".join(c if c.isprintable() else " " for c in text).split()
        line = " ".join(
            "[redacted]" if any(part in word for part in ("***", *fragments)) else word
            for word in words
        )
        return line if len(line) <= _MAX_QUOTE_LENGTH else f"{line[:_MAX_QUOTE_LENGTH]}..."

    @cached_property
    def _http(self) -> httpx2.Client:
        try:
            return httpx2.Client(
                base_url=self.url,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
                timeout=httpx2.Timeout(_RESPONSE_TIMEOUT, connect=_CONNECT_TIMEOUT),
                follow_redirects=False,
                # An explicit transport disables the proxy variables.
                transport=httpx2.HTTPTransport() if is_loopback(self.url.host) else None,
            )
        except ImportError, OSError, ValueError, httpx2.InvalidURL:
            # The exception's message may quote a proxy's password.
            raise self.build_error(
                "the value of HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, NO_PROXY or SSL_CERT_FILE is "
                "unusable. Correct it or unset it."
            ) from None

    def _send_request(self, path: str, body: object, cancelled: threading.Event) -> dict[str, Any]:
        if cancelled.is_set():
            raise CancelledError
        try:
            with self._http.stream("GET" if body is None else "POST", path, json=body) as response:
                content = _read_body(response)
        except httpx2.ReadTimeout, httpx2.WriteTimeout:
            raise RequestError(Cause.TIMEOUT, f"{_RESPONSE_TIMEOUT:g} s") from None
        except httpx2.RequestError as error:
            self.disconnect_count += 1
            cause = Cause.DISCONNECTED if self._has_connected else Cause.UNREACHABLE
            raise RequestError(cause, str(error) or type(error).__name__) from None
        self._has_connected = True
        try:
            document = json.loads(content)
        except ValueError, RecursionError:
            document = None
        if response.is_success and isinstance(document, dict) and not document.get("error"):
            return document
        raise classify_response(response, document, content)


def parse_base_url(url: str) -> httpx2.URL:
    """Return the URL that "chat/completions" and "models" are relative to.

    >>> str(parse_base_url("http://localhost:8080/"))
    'http://localhost:8080/v1'
    """
    # No message quotes `url`, which may contain a password.
    try:
        parsed = httpx2.URL(url.strip())
        is_valid = parsed.scheme in ("http", "https") and 0 < (parsed.port or 80) < 1 << 16
        is_valid = is_valid and bool(parsed.host.encode("idna"))
    except httpx2.InvalidURL, ValueError:
        is_valid = False
    if not is_valid:
        raise RelmineError("--zero-shot: the URL is not of the form http(s)://HOST[:PORT][/PATH].")
    if parsed.userinfo or parsed.query:
        raise RelmineError(
            "--zero-shot: the URL must have no user name, password or query string. "
            "Put the API key in the environment variable RELMINE_API_KEY."
        )
    path = parsed.raw_path.decode().rstrip("/?")
    if path.endswith("/chat/completions"):
        path = path.removesuffix("/chat/completions")
    else:
        path = re.sub(r"/(models|completions|responses)$", "", path)
        path += "" if re.search(r"/v\d", path) else "/v1"
    return parsed.copy_with(raw_path=path.encode() or b"/", fragment=None)


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified  # Servers log "http://0.0.0.0:8000".


def _read_body(response: httpx2.Response) -> bytes:
    """Return the body, or an empty JSON object if it exceeds `_MAX_BODY_BYTES`."""
    deadline, content = time.monotonic() + _RESPONSE_TIMEOUT, bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if len(content) > _MAX_BODY_BYTES:
            return b"{}"
        if time.monotonic() > deadline:  # The client's timeout applies to each read.
            raise httpx2.ReadTimeout("")
    return bytes(content)


def _get_error(state: tenacity.RetryCallState) -> RequestError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, RequestError)
    return error


def _should_stop(state: tenacity.RetryCallState) -> bool:
    error = _get_error(state)
    return state.attempt_number >= error.cause.max_attempts or error.retry_after > _MAX_RETRY_AFTER
