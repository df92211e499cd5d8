"""Starting `relmine serve` on the loopback interface, and an HTTP client for it."""

import http.client
import json
import re
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil
from measurement import RELMINE

import relmine


@contextmanager
def start_server(*arguments: object) -> Iterator[tuple[psutil.Popen, str]]:
    """Yield the server's process and its URL, which includes the token."""
    command = [*RELMINE, "serve", "--port", "0", *map(str, arguments)]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stderr.readline())[0]
        finally:
            if process.poll() is None:
                process.kill()


class Client:
    def __init__(self, url: str) -> None:
        """`url` is the one that `start_server` yields."""
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc)
        self._headers = {
            "authorization": f"Bearer {url.partition('token=')[2]}",
            "cookie": f"relmine-reviewer={secrets.token_hex(8)}",
        }

    def send_request(self, path: str, body: str | None = None, subtype: str = "json") -> bytes:
        headers = self._headers | {"content-type": f"application/{subtype}"}
        self._connection.request("POST" if body else "GET", path, body, headers)
        response = self._connection.getresponse()
        if response.status >= 400:
            raise RuntimeError(f"{path}: {response.status} {response.read()}")
        return response.read()

    def extract_facts(self, text: str) -> bytes:
        return self.send_request("/extract", json.dumps({"texts": [text]}))

    def fetch_next_key(self, query: str = "") -> str:
        return re.search(r'name="key" value="(\w+)"', self.send_request(f"/?{query}").decode())[1]

    def submit_annotation(self, key: str, decision: str) -> None:
        form = urlencode({"key": key, "verdict": decision})
        self.send_request("/verdicts", form, "x-www-form-urlencoded")


def write_synthetic_facts(path: Path, fact_count: int) -> Path:
    """Write a JSON Lines file in which every thousandth fact has the relation "rare"."""
    with path.open("w", encoding="utf-8") as file:
        for index in range(fact_count):
            head, tail = (relmine.Entity(None, f"{role} {index:06}") for role in ("Head", "Tail"))
            text, score = f"{head.name} met {tail.name}, " + "and so on " * 15, index / fact_count
            evidence = relmine.Evidence("doc", text, 0, (0, 11), (16, 27), score)
            relation = f"r{index % 24}" if index % 1000 else "rare"
            fact = relmine.Fact(head, relation, relation, tail, score, "new", (evidence, evidence))
            print(json.dumps(fact.as_dict()), file=file)
    return path
