"""Runs against emulators on loopback, or against the project in MDM_TEST_GCP_PROJECT and MDM_TEST_GCP_BUCKET."""

import os
import subprocess
from contextlib import ExitStack
from pathlib import Path

import google.auth
import pytest
from google.cloud import bigquery, storage

from mdm_platform.config.cloud import Google
from mdm_platform.connectors.google.access import bigquery_resource
from mdm_platform_tests.support.cloud import Cloud
from mdm_platform_tests.support.googlesql import Statements
from mdm_platform_tests.support.servers import LOOPBACK, running, serving

SCRIPTS = Path(__file__).parent / "emulators"
PYTHON = Path(__file__).parents[2] / ".tools/gcp-emulators/bin/python"


def python(*arguments):
    assert PYTHON.exists(), "Run `make test-gcp`, which installs the emulators."
    return [PYTHON, "-P", *arguments]


@pytest.fixture(scope="session")
def analyzer():
    with running(*python(SCRIPTS / "analyzer.py"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture(scope="package")
def place(tmp_path_factory):
    """The project and the bucket to test in."""
    if project := os.environ.get("MDM_TEST_GCP_PROJECT"):
        yield project, os.environ["MDM_TEST_GCP_BUCKET"]
        return
    folder = tmp_path_factory.mktemp("emulators")
    gcs = ["-m", "gcp_storage_emulator", "-d", folder, "start", "--in-memory", "--default-bucket", "landing"]
    with ExitStack() as stack:
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setattr(google.auth, "default", lambda *_, **__: pytest.fail("A client looked for real credentials."))
        for variable, arguments in {
            "BIGQUERY_EMULATOR_HOST": [SCRIPTS / "bigquery.py", folder],
            "STORAGE_EMULATOR_HOST": [*gcs, "--host", LOOPBACK, "--port"],
        }.items():
            port = stack.enter_context(serving(folder / f"{variable}.log", *python(*arguments)))
            patch.setenv(variable, f"http://{LOOPBACK}:{port}")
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
        bucket = storage.Client(settings.project).bucket(place[1])
        opened = Cloud(tmp_path / "project", client, bucket, os.environ.get("MDM_TEST_GCP_LOCATION", "US"))
        yield opened
        opened.remove()
