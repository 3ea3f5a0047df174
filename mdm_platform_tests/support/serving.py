"""The server, in this process or as `mdm serve`."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
from fastapi.testclient import TestClient

from mdm_platform.config.loading import load_project
from mdm_platform.web.access import Access
from mdm_platform.web.app import create_app

PATIENCE_SECONDS = 600


def client_for(folder, **access):
    app = create_app(load_project(folder), Access(local_name="steward", **access))
    return TestClient(app, base_url="http://localhost")


def eventually(attempt):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := attempt()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.2)
    return result


@contextmanager
def served(folder, log, env=None, command=(sys.executable, "-m", "mdm_platform"), options=()):
    """Yields the address of a real server on a free loopback port."""
    arguments = [*command, "serve", "--port", "0", *options]
    with (
        log.open("w") as output,
        subprocess.Popen(arguments, cwd=folder, stdout=output, stderr=output, env=env) as server,
    ):

        def announced():
            assert server.poll() is None, log.read_text()
            return re.search(r"Serving (\S+) ", log.read_text())

        try:
            address = eventually(announced)[1]
            eventually(lambda: httpx.get(f"{address}/health", timeout=PATIENCE_SECONDS, trust_env=False).is_success)
            yield address
        finally:
            server.terminate()
