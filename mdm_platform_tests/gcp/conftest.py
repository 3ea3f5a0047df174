"""Runs against emulators on loopback, or against the project in MDM_TEST_GCP_PROJECT and MDM_TEST_GCP_BUCKET."""

import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import google.auth
import pytest
from google.cloud import bigquery

from mdm_platform.config.cloud import Google
from mdm_platform.connectors.google.access import bigquery_resource, storage_resource
from mdm_platform_tests.support.cloud import Cloud
from mdm_platform_tests.support.googlesql import Statements

SCRIPTS = Path(__file__).parent / "emulators"
PYTHON = Path(__file__).parents[2] / ".tools/gcp-emulators/bin/python"
LOOPBACK = "127.0.0.1"


@contextmanager
def running(*arguments, **options):
    assert PYTHON.exists(), "Run `make test-gcp`, which installs the emulators."
    with subprocess.Popen([PYTHON, "-P", *map(str, arguments)], text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(log, *arguments):
    """Starts a server whose last argument is its port, and yields its address."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    with log.open("w") as output, running(*arguments, port, stdout=output, stderr=output) as process:
        deadline = time.monotonic() + 300
        while not is_listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield f"http://{LOOPBACK}:{port}"


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@pytest.fixture(scope="session")
def analyzer():
    with running(SCRIPTS / "analyzer.py", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture(scope="package")
def place(tmp_path_factory):
    """The project and the bucket to test in."""
    if project := os.environ.get("MDM_TEST_GCP_PROJECT"):
        yield project, os.environ["MDM_TEST_GCP_BUCKET"]
        return
    folder = tmp_path_factory.mktemp("emulators")
    storage = ["-m", "gcp_storage_emulator", "-d", folder, "start", "--in-memory", "--default-bucket", "landing"]
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(google.auth, "default", lambda *_, **__: pytest.fail("A client looked for real credentials."))
        for variable, arguments in {
            "BIGQUERY_EMULATOR_HOST": [SCRIPTS / "bigquery.py", folder],
            "STORAGE_EMULATOR_HOST": [*storage, "--host", LOOPBACK, "--port"],
        }.items():
            patch.setenv(variable, stack.enter_context(serving(folder / f"{variable}.log", *arguments)))
        yield "local", "landing"


@pytest.fixture
def statements(analyzer, monkeypatch):
    """The SQL that the product sends. A statement that BigQuery would refuse fails the test."""
    recorded, send = Statements(analyzer), bigquery.Client.query

    def query(client, sql, config=None, **options):
        if config and config.labels.get("tool") == "mdm-platform":
            recorded.record(client, sql)
        return send(client, sql, config, **options)

    monkeypatch.setattr(bigquery.Client, "query", query)
    yield recorded
    assert not (faults := recorded.faults()), "\n".join(faults)


@pytest.fixture
def cloud(place, statements, tmp_path):
    settings = Google(project=place[0])
    with bigquery_resource(settings).get_client() as client:
        bucket = storage_resource(settings).get_client().bucket(place[1])
        opened = Cloud(tmp_path / "project", client, bucket, os.environ.get("MDM_TEST_GCP_LOCATION", "US"))
        yield opened
        opened.remove()
