"""Dagster's real web server and daemon, on a free loopback port."""

import socket
import subprocess
from contextlib import contextmanager

import httpx

from mdm_platform_tests.support.serving import PATIENCE_SECONDS, eventually


class Dagster:
    def __init__(self, port, process, log):
        self._address, self._process, self._log = f"http://127.0.0.1:{port}", process, log

    def ask(self, query, **variables):
        assert self._process.poll() is None, self._log.read_text()
        request = {"query": query, "variables": variables}
        answer = httpx.post(f"{self._address}/graphql", json=request, timeout=PATIENCE_SECONDS, trust_env=False).json()
        assert "errors" not in answer, answer
        [result] = answer["data"].values()
        return result

    def assets(self):
        try:
            return {"/".join(node["assetKey"]["path"]) for node in self.ask("{ assetNodes { assetKey { path } } }")}
        except httpx.ConnectError:
            return set()


def dagster_ui(command, folder, log):
    return started([*command, "ui", "--project", folder], folder, log)


@contextmanager
def started(command, folder, log, environment=None):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [*command, "--port", str(port)]
    with (
        log.open("w") as output,
        subprocess.Popen(arguments, stdout=output, stderr=output, cwd=folder, env=environment) as process,
    ):
        try:
            dagster = Dagster(port, process, log)
            eventually(dagster.assets)
            yield dagster
        finally:
            process.terminate()
