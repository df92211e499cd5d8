import re
import subprocess
import sys

import pytest


class Server:
    """`relmine serve` in a subprocess, on a free port of loopback."""

    def __init__(self, *arguments):
        command = [sys.executable, "-m", "relmine", "serve", "--port", 0, *arguments]
        self._process = subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
        first_line = self._process.stderr.readline()
        match = re.search(r"(http://[\d.:]+)/\?token=\S+", first_line)
        assert match, first_line + self._process.stderr.read()
        self.login_url, self.url = match[0], match[1]

    def kill(self):
        self._process.kill()
        self._process.communicate()


@pytest.fixture
def start_server():
    servers = []

    def start_server(*arguments):
        servers.append(Server(*arguments))
        return servers[-1]

    yield start_server
    for server in servers:
        if server._process.poll() is None:
            server.kill()
