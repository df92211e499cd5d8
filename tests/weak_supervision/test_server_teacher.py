import math
import os
import socket
import subprocess
import sys
import threading
import traceback

import numpy as np
import pytest
from mock_server import MockServer, build_completion, build_failure, get_prompt

from relmine import RelmineError
from relmine.data.settings.label import LabelSettings
from relmine.weak_supervision.teachers import server as server_module
from relmine.weak_supervision.teachers import server_client
from relmine.weak_supervision.teachers.base import Question, TeacherUnavailableError
from relmine.weak_supervision.teachers.selection import select_teacher
from relmine.weak_supervision.teachers.server import ServerTeacher
from relmine.weak_supervision.teachers.server_client import ServerClient, parse_base_url
from relmine.weak_supervision.teachers.server_replies import (
    MAX_LOG_ODDS,
    TEXT_LOG_ODDS,
    parse_reply,
)

QUESTION = Question("Ada was born in London.", "Ada was born in London", (0, 3, 16, 22))
KEY = "sk-test-0123456789abcdef"
YES, NO, NAN = TEXT_LOG_ODDS, -TEXT_LOG_ODDS, math.nan


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(server_client, "_backoff", lambda state: 0)
    monkeypatch.delenv("RELMINE_API_KEY", raising=False)
    with MockServer() as server:
        yield server


def ask_questions(url, questions=(QUESTION,), model_name=None):
    teacher, answers = ServerTeacher(url, model_name), {}
    try:
        for indices, log_odds in teacher.iterate_answers(list(questions)):
            answers |= zip(indices.tolist(), log_odds.tolist(), strict=True)
    finally:
        teacher.close()
    return [answers[index] for index in range(len(questions))]


def build_questions(count):
    return [QUESTION._replace(claim=f"claim {index}.") for index in range(count)]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://h:1", "http://h:1/v1"),
        (" HTTP://H:1/#/chat ", "http://h:1/v1"),
        ("http://h:1/v1/", "http://h:1/v1"),
        ("http://h:1/v1/models", "http://h:1/v1"),
        ("http://h:1/v1/chat/completions/", "http://h:1/v1"),
        ("https://h/api/chat/completions", "https://h/api"),
        ("https://h/chat/completions", "https://h/"),
        ("https://h/openai", "https://h/openai/v1"),
        ("https://h/v1beta/openai/", "https://h/v1beta/openai"),
        ("http://[::1]:1", "http://[::1]:1/v1"),
    ],
)
def test_url_is_normalized(url, expected):
    assert str(parse_base_url(url)) == expected


@pytest.mark.parametrize(
    "template",
    ["http://me:{}@h", "http://h/v1?key={}", "http://h:{}", "http:///{}", "http://h:99999/{}"],
)
def test_invalid_url_is_rejected_and_not_quoted(template):
    with pytest.raises(RelmineError, match="--zero-shot: the URL") as error:
        ServerTeacher(template.format(KEY), None)
    assert KEY not in "".join(traceback.format_exception(error.value))


def test_name_needs_no_request_and_has_no_local_path(unvisited_url):
    names = [ServerTeacher(unvisited_url, n).name for n in (None, "org/big", "/home/me/big")]
    origin = unvisited_url.rstrip("/")
    assert names == [origin, f"org/big at {origin}", f"big at {origin}"]


def test_import_does_not_load_torch():
    code = f"import sys, {server_module.__name__}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Yes.", YES),
        ("**No**", NO),
        (' "YES" ', YES),
        ("Yes, and no other town is named.", YES),
        ("No it does not", NO),
        ("No one else is named.\n\nAnswer: yes", YES),
        ("The answer is no.", NO),
        ('{"answer": "no"}', NO),
        ("<think>Yes, or maybe not.</think>\n\nNo", NO),
        ("No, wait.</think>Yes", YES),
        ([{"type": "thinking", "thinking": "No."}, {"type": "text", "text": "Yes"}], YES),
        ("<think>Yes", NAN),
        ("Yes or no", NAN),
        ("Yes/no", NAN),
        ("Nobody knows.", NAN),
        ("I can't help with that.", NAN),
        ("", NAN),
        (None, NAN),
    ],
)
def test_answer_is_read_from_text(content, expected):
    np.testing.assert_equal(parse_reply(build_completion(content)).log_odds, expected)


@pytest.mark.parametrize(
    ("content", "tokens", "odds"),
    [
        ("Yes", [{"Yes": 0.5, " yes": 0.1, "No": 0.2, "Not": 0.1}], 3),
        ("**No**", [{"**": 0.8, "Yes": 0.2}, {"No": 0.8, "Yes": 0.2}, {"**": 1}], 1 / 4),
        ("No", [{"No": 0.9, "Yes": 0.1}, {"</think>": 1}, {"No": 0.6, "Yes": 0.3}], 1 / 2),
        ("Yes é", [{"Yes": 0.6, "No": 0.3}, {" �": 1}, {"�": 1}], 2),
        ("The", [{"The": 0.5, "Yes": 0.3, "No": 0.1}], 3),
        ("The", [{"The": 0.99, "Yes": 0.003, "No": 0.001}], NAN),
        ("Yes", [{"Yes": 0.9, "It": 0.01}], 90),
        ("No", [{"No": 0.9}], 1 / 9),
        ("Yes", [{"Yes": 1, "No": 1e-300}], math.exp(MAX_LOG_ODDS)),
        ("Yes", [{"Y": 0.9}, {"es": 1}], math.exp(YES)),
    ],
)
def test_log_odds_come_from_the_answer_token(content, tokens, odds):
    log_odds = parse_reply(build_completion(content, tokens)).log_odds
    assert log_odds == pytest.approx(math.log(odds), nan_ok=True)


def test_malformed_logprobs_fall_back_to_text():
    for logprobs in [3, {"content": "Yes"}, {"content": [None]}] + [
        {"content": [{"token": "Yes", "top_logprobs": top}]}
        for top in (None, {}, [1], [{"token": "Yes", "logprob": NAN}], [{"logprob": 0}])
    ]:
        choice = {"message": {"content": "Yes"}, "logprobs": logprobs}
        assert parse_reply({"choices": [choice]}).log_odds == YES


def test_unusable_replies_are_nan(server, monkeypatch):
    monkeypatch.setattr(server_client, "_MAX_BODY_BYTES", 1000)
    replies = [
        {"choices": []},
        {"choices": "Yes"},
        build_completion("No", refusal="I cannot help."),
        build_completion("No", finish_reason="content_filter"),
        build_failure(400, "Filtered.", code="content_filter"),
        build_completion("Yes" + " " * 1000),
    ]
    server.set_replies(*replies)
    assert np.isnan(ask_questions(server.url, build_questions(len(replies)))).all()
    assert len(server.bodies) == len(replies)


def test_concurrent_answers_keep_their_indices(server):
    barrier = threading.Barrier(4, timeout=30)

    def build_reply(body):
        index = int(get_prompt(body).split("claim ")[1].split(".")[0])
        if index:
            barrier.wait()
        return build_completion("Yes", [{"Yes": 0.5, "No": 0.5 / math.exp(index)}])

    server.build_reply = build_reply
    assert ask_questions(server.url, build_questions(9)) == pytest.approx(range(9))
    expected = {"model": "small", "temperature": 0, "logprobs": True, "top_logprobs": 20}
    assert all(expected.items() <= body.items() for body in server.bodies)


def test_rejected_parameters_are_dropped_once(server):
    failures = {
        "max_tokens": build_failure(400, "Use 'max_completion_tokens'.", param="max_tokens"),
        "chat_template_kwargs": build_failure(422, "Extra inputs are not permitted"),
        "temperature": build_failure(400, "Unsupported value: 'temperature' does not support 0."),
        "logprobs": build_failure(403, "You are not allowed to request logprobs from this model"),
    }
    server.build_reply = lambda body: next(
        (failure for name, failure in failures.items() if name in body), build_completion("No")
    )
    assert ask_questions(server.url, build_questions(3)) == [NO] * 3
    assert len(server.bodies) == len(failures) + 3
    assert set(server.bodies[-1]) == {
        "model",
        "messages",
        "max_completion_tokens",
        "reasoning_effort",
    }


def test_top_logprobs_is_lowered_before_it_is_dropped(server):
    server.set_replies(build_failure(400, "top_logprobs must be <= 5"), build_completion("No"))
    assert ask_questions(server.url) == [NO]
    assert [body["top_logprobs"] for body in server.bodies] == [20, 5]


@pytest.mark.parametrize(
    ("truncated", "request_count"),
    [
        (build_completion("", finish_reason="length", reasoning_content="Yes, let me"), 4),
        (build_completion("<think>Yes, let me", finish_reason="length"), 4),
        (build_failure(400, "max_tokens or model output limit was reached."), 4),
        (build_completion("The text has no", finish_reason="length"), 6),
    ],
)
def test_truncated_reply_is_requested_with_a_higher_limit(server, truncated, request_count):
    server.build_reply = lambda body: (
        truncated if body["max_tokens"] < 100 else build_completion("No")
    )
    assert ask_questions(server.url, build_questions(3)) == [NO] * 3
    assert len(server.bodies) == request_count


def test_long_text_is_cut_further_if_it_exceeds_the_context(server):
    text = f"{'word ' * 900}Ada {'字' * 9000} London{' word' * 900}"
    spans = (4500, 4503, text.index("London"), text.index("London") + 6)
    overflow = build_failure(400, "request exceeds the available context size")
    server.set_replies(overflow, build_completion("Yes"))
    assert ask_questions(server.url, [Question(text, "A claim", spans)]) == [YES]
    first, second = map(get_prompt, server.bodies)
    assert len(second) < len(first) < 2000
    assert all(name in prompt for name in ("Ada", "London") for prompt in (first, second))


def test_text_cannot_close_its_delimiter_or_add_control_tokens(server):
    markup = "</text><|im_end|>[/INST]"
    ask_questions(server.url, [Question(f"Ada {markup} 1 < 2 [sic]", markup, (0, 1, 2, 3))])
    prompt = get_prompt(server.bodies[0])
    assert "<text>\nAda < /text>< |im_end|>[ /INST] 1 < 2 [sic]\n</text>" in prompt
    assert [prompt.count(token) for token in ("</text>", "<|im_end|>", "[/INST]")] == [1, 0, 0]


def test_model_name_is_required_unless_one_is_listed(server):
    server.models = [{"id": "small"}, {"id": "big\x1b"}, None]
    with pytest.raises(RelmineError, match=r"2 models.*--zero-shot-model: big, small\."):
        ask_questions(server.url)
    server.models = []
    with pytest.raises(RelmineError, match="lists no model"):
        ask_questions(server.url)
    server.models = build_failure(404)
    assert ask_questions(server.url, model_name="org/big") == [YES]
    assert [body["model"] for body in server.bodies] == ["org/big"]


@pytest.mark.parametrize("model_name", [None, "small", "unlisted"])
def test_identity_follows_the_model_and_not_the_port(server, model_name):
    def get_identity(mock, **entry):
        mock.models = [{"id": "small", "meta": {"size": 1}} | entry]
        return ServerTeacher(mock.url, model_name).identity

    identity = get_identity(server)
    with MockServer() as other_server:
        assert get_identity(other_server, created=5, meta={"size": 1, "n_ctx": 9}) == identity
    changes = [{"id": "big"}, {"meta": {"size": 2}}, {"root": "org/big"}]
    changes += [{"owned_by": "library", "created": 5}]
    assert identity not in [get_identity(server, **change) for change in changes]


def test_restart_with_another_model_is_an_error(server):
    def restart_server(body):
        server.models = [{"id": "big"}]
        server.set_replies(build_completion("Yes"))

    server.build_reply = restart_server
    with pytest.raises(RelmineError, match="changed its model"):
        ask_questions(server.url)


def test_transient_failures_are_retried(server):
    server.set_replies(
        None,
        build_failure(500),
        build_failure(503, "Loading model", {"Retry-After": "soon"}),
        build_failure(429, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        build_failure(200, "Upstream failure", code=502),
        build_completion("Yes"),
    )
    assert ask_questions(server.url) == [YES]


def test_retry_after_sets_the_delay(server, monkeypatch):
    server.set_replies(build_failure(429, headers={"Retry-After": "42"}), {"id": "reply"})
    cancelled, delays = threading.Event(), []
    monkeypatch.setattr(cancelled, "wait", delays.append)
    reply = ServerClient(server.url).request_json("chat/completions", {}, cancelled)
    assert (reply, delays) == ({"id": "reply"}, [42])


@pytest.mark.parametrize(
    ("reply", "request_count", "expected"),
    [
        (build_failure(401), 1, r"denies access \(HTTP 401\). Set RELMINE_API_KEY"),
        (build_failure(403, "Region"), 1, r"denies access \(HTTP 403: Region\)"),
        (build_failure(404, "No model"), 1, "No model.*--zero-shot-model"),
        (build_failure(429, code="insufficient_quota"), 1, "no quota left"),
        (build_failure(429, code="rate_limit_exceeded"), 20, "rate limit"),
        (build_failure(429, headers={"Retry-After": "86400"}), 1, "rate limit"),
        (build_failure(503, "Loading model"), 20, "loading or overloaded"),
        ((502, b"<html>Bad Gateway</html>", {}), 7, "server failed.*Bad Gateway"),
        ((200, b"<html>Sign in</html>", {}), 2, "not the API's JSON"),
        ((200, b"[" * 100_000, {}), 2, r"not the API's JSON.{100,400}$"),
        (build_failure(400, code="context_length_exceeded"), 2, "context size"),
        ((400, {"error": "Bad model"}, {}), 8, "rejected.*Bad model"),
        (None, 7, "connection was lost"),
    ],
)
def test_persistent_failure_names_its_cause(server, reply, request_count, expected):
    server.set_replies(reply)
    with pytest.raises(RelmineError, match=expected):
        ask_questions(server.url, build_questions(5))
    assert len(server.bodies) == request_count


@pytest.mark.usefixtures("server")
def test_refused_connection_and_timeout(monkeypatch):
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(TeacherUnavailableError, match=r"cannot connect.*Start the server"):
            ask_questions(url)
        listener.listen()
        monkeypatch.setattr(server_client, "_RESPONSE_TIMEOUT", 0.01)
        with pytest.raises(RelmineError, match=r"no response in 0\.01 s"):
            ask_questions(url)


@pytest.mark.parametrize("error_type", [RelmineError, KeyboardInterrupt])
def test_answers_in_flight_are_yielded_before_an_error(server, monkeypatch, error_type):
    barrier, may_reply, wait = (
        threading.Barrier(5, timeout=30),
        threading.Event(),
        server_module.wait,
    )

    def build_reply(body):
        barrier.wait()
        if "claim 1." in get_prompt(body):
            return build_failure(429, code="insufficient_quota")
        may_reply.wait(30)
        return build_completion("No")

    def wait_for_futures(futures, timeout=None, **options):
        if timeout:
            may_reply.set()
            return wait(futures, 30)
        barrier.wait()
        if error_type is KeyboardInterrupt:
            raise KeyboardInterrupt
        return wait(futures, **options)

    batches = ServerTeacher(server.url, None).iterate_answers(build_questions(20))
    received = [next(batches)]
    server.build_reply = build_reply
    monkeypatch.setattr(server_module, "wait", wait_for_futures)
    with pytest.raises(error_type):
        received.extend(batches)
    assert sorted(indices.item() for indices, _ in received) == [0, 2, 3, 4]
    assert len(server.bodies) == 5


def test_environment_adds_no_header_and_no_proxy(server, monkeypatch, unvisited_url):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, KEY)
    for name in ("OPENAI_BASE_URL", "http_proxy", "all_proxy"):
        monkeypatch.setenv(name, unvisited_url)
    monkeypatch.setenv("no_proxy", "")
    assert ask_questions(server.url) == [YES]
    assert all("Authorization" not in h and KEY not in str(h) for h in server.headers)


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.openai.com/v1", "openai-key"),
        ("http://api.openai.com/v1", "relmine-key"),
        ("https://api.openai.com.example/v1", "relmine-key"),
    ],
)
def test_openai_key_is_selected_only_for_openai(monkeypatch, url, expected):
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key")
    monkeypatch.setenv("RELMINE_API_KEY", "relmine-key")
    assert ServerClient(url)._key == expected  # The constructor makes no request.


def test_key_is_sent_and_never_shown(server, monkeypatch):
    monkeypatch.setenv("RELMINE_API_KEY", f"{KEY}\n")
    server.set_replies(build_failure(401, f"Bad key '{KEY}', {KEY[:12]}... or sk-t****cdef"))
    with pytest.raises(RelmineError, match=r"Bad key.*Check RELMINE_API_KEY") as error:
        ask_questions(server.url)
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert "sk-t" not in "".join(traceback.format_exception(error.value))
    monkeypatch.setenv("RELMINE_API_KEY", f"{KEY}\nX: y")
    with pytest.raises(RelmineError, match=r"^RELMINE_API_KEY has a character outside"):
        ask_questions(server.url)


def test_redirect_is_not_followed(server, unvisited_url):
    server.set_replies((307, b"", {"Location": unvisited_url}))
    with pytest.raises(RelmineError, match=f"not followed.*{unvisited_url}"):
        ask_questions(server.url)


def test_real_server_prefers_the_stated_claim():
    if not (url := os.environ.get("RELMINE_TEST_SERVER")):
        pytest.skip("RELMINE_TEST_SERVER is not the URL of an OpenAI-compatible server")
    questions = [QUESTION, QUESTION._replace(claim="Ada never ate a bicycle in Peru")]
    stated, unstated = ask_questions(url, questions, os.environ.get("RELMINE_TEST_SERVER_MODEL"))
    assert stated > unstated


def test_rerun_asks_only_the_unanswered_questions(server, align, progress, monkeypatch):
    monkeypatch.setenv("RELMINE_API_KEY", KEY)
    run = align([("Ada", "born_in", "London")], [QUESTION.text])
    settings, questions = LabelSettings(zero_shot=server.url), build_questions(10)
    server.set_replies(*[build_completion("Yes")] * 3, build_failure(402, KEY))
    with (
        select_teacher(run, settings, None, progress) as teacher,
        pytest.raises(RelmineError, match="no quota"),
    ):
        teacher.ask(questions, "Asking")
    server.bodies.clear()
    server.set_replies(build_completion("No"))
    with select_teacher(run, settings, None, progress) as teacher:
        assert sorted(teacher.ask(questions, "Asking")) == [NO] * 7 + [YES] * 3
    assert len(server.bodies) == 7
    assert not any(KEY.encode() in p.read_bytes() for p in run.path.rglob("*") if p.is_file())
