import asyncio
import json
import socket
import threading

import pytest
from fastapi.testclient import TestClient

import relmine
from relmine import Document, Mention, RelmineError
from relmine.data.settings.extract import ExtractSettings
from relmine.web import auth, batching, json_limits
from relmine.web.served_model import ServedModel
from relmine.web.server import create_app

TOKEN = "0123456789abcdef"


def create_client(extractor, base_url="http://127.0.0.1:8000", is_api_open=True):
    model = ServedModel(lambda: extractor)
    return TestClient(
        create_app(
            model,
            None,
            TOKEN,
            is_api_open=is_api_open,
            add_predictions=False,
            settings=ExtractSettings(),
        ),
        base_url,
    )


@pytest.fixture
def client(extractor):
    return create_client(extractor)


def test_response_has_the_json_lines_schema(client, extractor, names):
    texts = [f"{names[0]} works in {names[2]}.", f"And then {names[0]} works in {names[2]}. \ud83d"]
    body = json.dumps({"texts": [texts[0], {"text": texts[1], "id": 7, "title": "\ud83d"}]})
    response = client.post("/extract", content=body, headers={"content-type": "application/json"})
    (fact,) = extractor.extract([texts[0], Document("7", texts[1])])
    assert response.json() == {"facts": [json.loads(json.dumps(fact.as_dict()))]}
    single_result = client.post("/extract", json={"texts": [{"text": texts[0], "id": 7}]}).json()
    assert single_result["facts"][0]["evidence"][0]["doc"] == "7"
    assert client.post("/extract", json={"texts": []}).json() == {"facts": []}
    assert client.get("/health").json() == {"status": "ok"}
    assert set(client.get("/openapi.json").json()["paths"]) == {"/extract", "/explain", "/health"}


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ('{"text": "a"}', 422),
        ('{"texts": "a"}', 422),
        ('{"texts": ["a"], "precision": 0.9}', 422),
        ("{", 422),
        ("[" * 100_000, 400),
        (json.dumps({"texts": [""] * 10_001}), 413),
        (" " * (auth.MAX_REQUEST_BYTES + 1), 413),
        ((b" " * (1 << 20) for _ in range(11)), 413),
        ('{"texts": [' + "1," * 1_000_000 + "1]}", 413),
        ('{"texts": [' + '"",' * 1_000_000 + '""]}', 413),
        ('{"texts": ["\\\\", [' + "{}," * 1_000_000 + "{}]]}", 413),
        ("[" * 2_000_000, 413),
        (json.dumps({"texts": [1] * 10_000}), 422),
        (json.dumps({"texts": [], **dict.fromkeys(range(90_000))}), 422),
        (json.dumps({"texts": [], "k" * 1_000_000: 1}), 422),
        (json.dumps({"texts": [], "\ud83d": 1}), 422),
        (json.dumps({"texts": [{"text": "a", "id": "i" * 1_000_000}]}), 422),
        ('{"texts": [' + "9" * 1_000_000 + "]}", 400),
        ("[" + ",".join(["9" * 4000] * 1000) + "]", 413),
        ('{"texts": [], "precision": NaN}', 422),
        ('{"texts": []}'.encode("utf-16"), 400),
        (b'{"texts": ["\xff"]}', 400),
    ],
    ids=range(22),
)
def test_invalid_request_gets_a_short_error(client, body, status):
    response = client.post("/extract", content=body, headers={"content-type": "application/json"})
    assert response.status_code == status
    assert 10 < len(response.json()["detail"]) < 400


def test_punctuation_inside_strings_does_not_count_as_json_values():
    assert not json_limits.has_too_many_values(json.dumps({"texts": ['",[{\\' * 500_000]}).encode())


def test_forms_are_limited_in_size(client):
    client.headers["authorization"] = f"Bearer {TOKEN}"
    assert client.post("/try", data={"text": "北" * 100_000}).status_code == 200
    assert client.post("/try", data={"text": "&" * 1_000_000}).status_code == 413
    assert client.post("/verdicts", data={"key": "k" * 5000}).status_code == 413
    assert client.post("/extract", data={"texts": "a"}).status_code == 422


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:8000", "origin": "http://localhost:8000"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "site.example:8000"}, 403),
        ({"host": "127.0.0.1.site.example"}, 403),
        ({"origin": "http://site.example"}, 403),
        ({"origin": "http://127.0.0.1:8001"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "script"}, 403),
    ],
)
def test_cross_origin_requests_are_forbidden(client, headers, status):
    assert client.post("/extract", json={"texts": []}, headers=headers).status_code == status
    response = client.get("/try", headers=headers | {"authorization": f"Bearer {TOKEN}"})
    assert response.status_code == status
    assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
    assert "access-control-allow-origin" not in response.headers


def test_token_is_accepted_as_a_header_or_a_cookie(extractor):
    client = create_client(extractor, "http://site.example", is_api_open=False)
    assert client.post("/extract", json={"texts": []}).status_code == 401
    for token, status in (("", 401), (TOKEN[::-1], 401), (TOKEN, 200)):
        assert (
            client.get("/try", headers={"authorization": f"Bearer {token}"}).status_code == status
        )
    assert client.get("/health").status_code == 200
    assert client.get("/?token=wrong").status_code == 401
    assert client.get(f"/?token={TOKEN}").url.path == "/try"


def test_serve_raises_for_a_missing_or_short_token_and_a_port_in_use(trained):
    with pytest.raises(RelmineError, match="needs a token"):
        relmine.serve(trained.run, host="0.0.0.0")
    with pytest.raises(RelmineError, match="too short"):
        relmine.serve(trained.run, token="secret")
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(RelmineError, match="--port"),
    ):
        relmine.serve(trained.run, port=listener.getsockname()[1])


def test_queued_requests_share_a_batch_with_separate_results(extractor, names, monkeypatch):
    batcher = batching.RequestBatcher(ServedModel(lambda: extractor))
    batch_sizes, unblocked, extract_each = [], threading.Event(), extractor.extract_each

    def record_batch_size(groups, **options):
        batch_sizes.append(len(groups))
        return extract_each(groups, **options)

    monkeypatch.setattr(batching, "MAX_QUEUED_REQUESTS", 4)
    monkeypatch.setattr(extractor, "extract_each", record_batch_size)
    text = f"{names[0]} works in {names[2]}."
    invalid_document = Document("", "a", None, (Mention(0, 9),))

    async def send_requests():
        groups = ([text], ["", text], [invalid_document], [], [])
        requests = [batcher.extract_facts(texts, None) for texts in groups]
        asyncio.get_running_loop().call_later(0.05, unblocked.set)
        blocker = batcher.run_with_model(lambda _: unblocked.wait())
        return await asyncio.gather(blocker, *requests, return_exceptions=True)

    _, first, second, failed, empty, rejected = asyncio.run(send_requests())
    assert batch_sizes[0] == 4
    for facts, expected_docs in ((first, ["0"]), (second, ["1"])):
        assert [evidence.doc for fact in facts for evidence in fact.evidence] == expected_docs
    assert (type(failed), empty, rejected.status_code) == (RelmineError, [], 429)


def test_explain_returns_the_explanation(client, extractor, names):
    text = f"It works in {names[2]}. \ud83d"
    body = json.dumps({"text": text, "title": names[0], "min_score": 0.25})
    response = client.post("/explain", content=body, headers={"content-type": "application/json"})
    explanation = extractor.explain(text, title=names[0], min_score=0.25)
    assert explanation.facts
    assert response.json() == json.loads(json.dumps(explanation.as_dict()))
    assert client.post("/explain", json={"text": ""}).json() == {"facts": [], "sentences": []}


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"texts": ["a"]}, 422),
        ({"text": "a", "min_score": 0}, 422),
        ({"text": "a", "min_score": 0.5, "precision": 0.5}, 422),
        ({"text": "a", "title": "t" * 3000}, 422),
        ({"text": "a" * 10_001}, 413),
        ({"text": "a" * (1 << 20)}, 413),
    ],
    ids=range(6),
)
def test_invalid_explain_request_gets_a_short_error(client, body, status):
    response = client.post("/explain", json=body)
    assert response.status_code == status
    assert 10 < len(response.json()["detail"]) < 400


def test_explain_requires_the_token_and_a_queue_slot(extractor, monkeypatch):
    client = create_client(extractor, "http://site.example", is_api_open=False)
    assert client.post("/explain", json={"text": "a"}).status_code == 401
    client.headers["authorization"] = f"Bearer {TOKEN}"
    assert client.post("/explain", json={"text": "a"}).status_code == 200
    monkeypatch.setattr(batching, "MAX_QUEUED_REQUESTS", 0)
    assert client.post("/explain", json={"text": "a"}).status_code == 429


def test_min_score_selects_the_facts(client, names):
    body = {"texts": [f"{names[0]} works in {names[2]}."]}
    (fact,) = client.post("/extract", json=body | {"min_score": 0.5}).json()["facts"]
    response = client.post("/extract", json=body | {"min_score": (fact["score"] + 1) / 2})
    assert response.json() == {"facts": []}
