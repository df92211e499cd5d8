"""An OpenAI-compatible server on a loopback port."""

import json
import math
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def build_completion(content, tokens=None, finish_reason="stop", **message):
    """`tokens` has, for each token, its alternatives' probabilities. The first is the token."""
    entries = [
        [{"token": token, "logprob": math.log(p)} for token, p in alternatives.items()]
        for alternatives in tokens or []
    ]
    logprobs = tokens and {"content": [top[0] | {"top_logprobs": top} for top in entries]}
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return {"choices": [choice | {"logprobs": logprobs}]}


def build_failure(status, message="", headers=None, **fields):
    return status, {"error": {"message": message, **fields}}, headers or {}


class MockHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.headers.append(self.headers)
        models = self.server.models if self.path == "/v1/models" else build_failure(404)
        self.send_reply({"data": models} if isinstance(models, list) else models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.headers.append(self.headers)
        self.server.bodies.append(body)
        is_valid = self.path == "/v1/chat/completions"
        self.send_reply(self.server.build_reply(body) if is_valid else build_failure(404))

    def send_reply(self, reply):
        if reply is None:  # closes the connection
            return
        status, body, headers = reply if isinstance(reply, tuple) else (200, reply, {})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.models, self.bodies, self.headers = [{"id": "small"}], [], []
        self.set_replies(build_completion("Yes"))
        threading.Thread(target=self.serve_forever, args=(0.002,), daemon=True).start()

    def set_replies(self, *replies):
        """Send `replies` in order, and then repeat the last."""
        remaining = iter(replies)
        self.build_reply = lambda body: next(remaining, replies[-1])

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def get_prompt(body):
    return body["messages"][-1]["content"]
