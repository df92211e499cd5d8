"""A teacher behind an OpenAI-compatible server, such as llama.cpp, vLLM, Ollama or OpenAI."""

import json
import math
import re
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple, override

import numpy as np

from relmine.data.bags import FloatArray, IntArray
from relmine.lang.normalization import normalize_instance, normalize_texts
from relmine.weak_supervision.teachers.base import Question, Teacher
from relmine.weak_supervision.teachers.excerpts import select_excerpt
from relmine.weak_supervision.teachers.prompts import format_instruction
from relmine.weak_supervision.teachers.server_client import ServerClient, is_loopback
from relmine.weak_supervision.teachers.server_errors import Cause, RequestError
from relmine.weak_supervision.teachers.server_replies import Reply, parse_reply

_CONCURRENCY = 4
# The seconds for which requests in flight may still finish.
_ERROR_TIMEOUT = 30.0
_INTERRUPT_TIMEOUT = 5.0
_ANSWER_TOKENS = 8
_REASONING_TOKENS = 2048
_WINDOW_SIZES = (200, 50)  # in words; the second is for a context that the first exceeds
_MAX_LISTED_MODELS = 20
_WORD = re.compile(r"\S{1,12}")  # The length limit bounds a window of text without spaces.
# Servers parse control tokens, such as "<|im_end|>" and "[INST]", in a message's text too.
# A space after the bracket makes them ordinary text, and the prompt's "</text>" as well.
_CONTROL_TOKEN_START = re.compile(r"<(?=[^\s<>]{1,40}>)|\[(?=/?[A-Z_]{3,}\])")
# In the order in which they are dropped if the server rejects a request and names no parameter.
_PARAMETERS: dict[str, Any] = {
    "chat_template_kwargs": {"enable_thinking": False},
    "reasoning_effort": "none",
    "top_logprobs": 20,
    "logprobs": True,
    "temperature": 0,
    "max_tokens": None,  # Each request sets the value.
}


class _Model(NamedTuple):
    name: str
    fingerprint: str


class ServerTeacher(Teacher):
    def __init__(self, url: str, model_name: str | None) -> None:
        self._client, self._model_name = ServerClient(url), model_name
        origin = f"{self._client.url.scheme}://{self._client.url.netloc.decode()}"
        # vLLM names a model after its local path.
        short_name = re.sub(r"^([/\\.~]|\w:[/\\])(.*[/\\](?=.))?", "", model_name or "")
        self.name = f"{short_name} at {origin}" if short_name else origin
        self._parameters: dict[str, Any] | None = None  # those that the server has accepted
        self._token_limit = _ANSWER_TOKENS
        self._checked_disconnect_count = 0

    @cached_property
    def identity(self) -> str:  # type: ignore[override]
        prompt = _build_prompt(Question("{text}", "{claim}", (0, 1, 1, 2)), _WINDOW_SIZES[0])
        return json.dumps([self._model.fingerprint, prompt, _WINDOW_SIZES])

    @override
    def close(self) -> None:
        self._client.close()

    @override
    def iterate_answers(self, questions: list[Question]) -> Iterator[tuple[IntArray, FloatArray]]:
        if not questions:
            return
        self._check_model()
        remaining, cancelled = enumerate(questions), threading.Event()
        pending: dict[Future[Reply], int] = {}
        try:
            while True:
                # Requests start only while the caller iterates, so few answers are ever unsaved.
                limit = 1 if self._parameters is None else _CONCURRENCY
                for index, question in islice(remaining, limit - len(pending)):
                    pending[_start_thread(partial(self._ask_question, question, cancelled))] = index
                if not pending:
                    return
                for future in wait(pending, return_when=FIRST_COMPLETED).done:
                    reply = future.result()
                    yield _build_batch(pending.pop(future), reply)
        except (Exception, KeyboardInterrupt) as error:
            cancelled.set()
            timeout = _ERROR_TIMEOUT if isinstance(error, Exception) else _INTERRUPT_TIMEOUT
            for future in wait(pending, timeout).done:
                if not future.exception():
                    yield _build_batch(pending[future], future.result())
            raise
        finally:
            cancelled.set()

    @cached_property
    def _model(self) -> _Model:
        return self._fetch_model()

    def _fetch_model(self, cancelled: threading.Event | None = None) -> _Model:
        name, url = self._model_name, self._client.url
        try:
            entries = self._client.request_json("models", cancelled=cancelled).get("data")
        except RequestError as error:
            # A gateway may have no list, and a restricted key may not be allowed to read it.
            causes = (Cause.NOT_FOUND, Cause.UNAUTHORIZED, Cause.BAD_REQUEST, Cause.NOT_JSON)
            if not (name and error.cause in causes):
                raise self._client.build_error(error) from None
            entries = None
        models = {
            entry["id"]: entry
            for entry in (entries if isinstance(entries, list) else [])
            if isinstance(entry, dict) and isinstance(entry.get("id"), str)
        }
        if not name:
            if len(models) != 1:
                raise self._client.build_error(self._describe_choices(sorted(models)))
            (name,) = models
        entry = models.get(name) or models.get(f"{name}:latest")
        if entry is None and len(models) == 1:  # llama.cpp serves its model under any name.
            (entry,) = models.values()
        if entry is None:
            return _Model(name, json.dumps([str(url), name]))
        host = "localhost" if is_loopback(url.host) else url.host
        return _Model(name, json.dumps([host, name, entry["id"], *_get_version_fields(entry)]))

    def _describe_choices(self, names: list[str]) -> str:
        if not names:
            return "the server lists no model. Load one, or name it with --zero-shot-model."
        choices = ", ".join(map(self._client.quote_text, names[:_MAX_LISTED_MODELS]))
        suffix = ", ..." if len(names) > _MAX_LISTED_MODELS else "."
        return (
            f"the server has {len(names)} models. Pass one as --zero-shot-model: {choices}{suffix}"
        )

    def _check_model(self, cancelled: threading.Event | None = None) -> None:
        """Keep the answers of one model from being cached under the identity of another."""
        disconnect_count = self._client.disconnect_count
        if self._model != self._fetch_model(cancelled):
            raise self._client.build_error("the server has changed its model. Run again.")
        self._checked_disconnect_count = disconnect_count

    def _ask_question(self, question: Question, cancelled: threading.Event) -> Reply:
        for window_size in _WINDOW_SIZES:
            try:
                reply = self._request_reply(_build_prompt(question, window_size), cancelled)
                break
            except RequestError as error:
                if error.cause is not Cause.CONTEXT_LENGTH or window_size == _WINDOW_SIZES[-1]:
                    raise self._client.build_error(error) from None
        if self._client.disconnect_count != self._checked_disconnect_count:
            self._check_model(cancelled)
        return reply

    def _request_reply(self, prompt: str, cancelled: threading.Event) -> Reply:
        token_limit = self._token_limit
        reply = self._request_completion(prompt, token_limit, cancelled)
        if reply.is_truncated and math.isnan(reply.log_odds) and token_limit < _REASONING_TOKENS:
            if not reply.text:  # The model reasons first, and will do so for each question.
                self._token_limit = _REASONING_TOKENS
            reply = self._request_completion(prompt, _REASONING_TOKENS, cancelled)
        return reply

    def _request_completion(
        self, prompt: str, token_limit: int, cancelled: threading.Event
    ) -> Reply:
        """Request a completion. Until one succeeds, drop the parameters that the server rejects."""
        parameters = _PARAMETERS if self._parameters is None else self._parameters
        while True:
            body = {key: token_limit if v is None else v for key, v in parameters.items()}
            body |= {"model": self._model.name, "messages": [{"role": "user", "content": prompt}]}
            try:
                completion = self._client.request_json("chat/completions", body, cancelled)
            except RequestError as error:
                if error.cause in (Cause.CONTENT_FILTER, Cause.TOKEN_LIMIT):
                    is_truncated = error.cause is Cause.TOKEN_LIMIT
                    return Reply("", math.nan, is_truncated)
                fallback = _reduce_parameters(parameters, error)
                if fallback is None or self._parameters is not None:
                    raise
                parameters = fallback
            else:
                self._parameters = parameters
                return parse_reply(completion)


def _reduce_parameters(parameters: dict[str, Any], error: RequestError) -> dict[str, Any] | None:
    """Return the parameters to try after `error`, or None if they are not its cause."""
    # OpenAI denies the log probabilities of some models with 403.
    if error.cause is not Cause.BAD_REQUEST and error.status not in (403, 500):
        return None
    names = [w for w in re.findall(r"\w+", f"{error.parameter} {error.message}") if w in parameters]
    if error.cause is Cause.BAD_REQUEST:
        names += parameters
    if not names or names[0] == "max_completion_tokens":
        return None
    name = names[0]
    reduced = {key: value for key, value in parameters.items() if key != name}
    if name == "max_tokens":
        reduced["max_completion_tokens"] = None
    elif name == "top_logprobs" and parameters[name] > 5:  # the limit of some hosted models
        return parameters | {name: 5}
    elif name == "logprobs":
        reduced.pop("top_logprobs", None)
    return reduced


def _get_version_fields(entry: dict[str, Any]) -> list[object]:
    """Return the fields of a listed model that differ between two models of the same name."""
    meta = entry["meta"] if isinstance(entry.get("meta"), dict) else {}
    # Ollama's "created" is the time of the model's download. Elsewhere it may be the request's.
    created = entry.get("created") if entry.get("owned_by") == "library" else None
    return [meta.get("n_params"), meta.get("size"), entry.get("root"), created]


def _build_prompt(question: Question, window_size: int) -> str:
    text, spans = normalize_instance(question.text, question.spans)
    excerpt = select_excerpt(text, spans, [m.span() for m in _WORD.finditer(text)], window_size)
    excerpt, claim = (
        _CONTROL_TOKEN_START.sub(r"\g<0> ", part)
        for part in (excerpt, *normalize_texts([question.claim]))
    )
    return format_instruction(f"<text>\n{excerpt}\n</text>", claim)


def _build_batch(index: int, reply: Reply) -> tuple[IntArray, FloatArray]:
    return np.array([index], np.int64), np.array([reply.log_odds], np.float32)


def _start_thread[Result](function: Callable[[], Result]) -> Future[Result]:
    """Call `function` in a daemon thread. An executor's threads would block exit after Ctrl-C."""
    future: Future[Result] = Future()

    def run_function() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run_function, daemon=True).start()
    return future
