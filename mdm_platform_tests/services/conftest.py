"""Starts PostgreSQL, MariaDB, an S3 server (moto) and fakesnow on loopback, each when a test first needs it."""

import getpass
import os
import secrets
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import boto3
import pytest

from benchmarks.postgres import private_server
from mdm_platform_tests.support.databases import VARIABLE, SnowflakeClient, SqlClient
from mdm_platform_tests.support.servers import LOOPBACK, serving

TOOLS = Path(__file__).parents[2] / ".tools/services/bin"
INSTALL = "Run `make test-services`, which installs the servers."


@pytest.fixture(autouse=True)
def _no_cloud(monkeypatch, tmp_path):
    """The clients would otherwise ask the clouds' metadata services, and read this machine's credentials."""
    for variable in [name for name in os.environ if name.startswith(("AWS_", "SNOWFLAKE_"))]:
        monkeypatch.delenv(variable)
    for variable, value in {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": tmp_path / "none",
        "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "none",
        "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true",
    }.items():
        monkeypatch.setenv(variable, str(value))


@pytest.fixture(scope="session")
def postgres_server():
    with private_server(durable=False) as url:
        yield url


@pytest.fixture(scope="session")
def mariadb_server(tmp_path_factory):
    folder, password = tmp_path_factory.mktemp("mariadb"), secrets.token_hex(16)
    program = shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, INSTALL
    (folder / "data").mkdir()
    (folder / "start.sql").write_text(
        f"flush privileges;\ngrant all on *.* to mdm@'{LOOPBACK}' identified by '{password}' with grant option;\n"
    )
    options = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}", "--innodb-log-file-size=8M"]
    subprocess.run(["mariadb-install-db", *options, "--skip-test-db"], check=True, capture_output=True)
    options += [f"--bind-address={LOOPBACK}", "--socket=socket", f"--init-file={folder}/start.sql"]
    options += ["--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
    with serving(folder / "log", program, *options, "--port") as port:
        yield f"mysql://mdm:{password}@{LOOPBACK}:{port}"


@pytest.fixture(scope="session")
def snowflake_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fakesnow")
    assert (TOOLS / "fakesnow").exists(), INSTALL
    environment = {"TMPDIR": str(folder), "SNOWFLAKE_DISABLE_PLATFORM_DETECTION": "true"}
    with serving(folder / "log", TOOLS / "fakesnow", "--server", "--host", LOOPBACK, "--port", env=environment) as port:
        yield f"snowflake://mdm:{secrets.token_hex(16)}@{LOOPBACK}:{port}"


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    assert (TOOLS / "moto_server").exists(), INSTALL
    log, environment = tmp_path_factory.mktemp("moto") / "log", {"AWS_EC2_METADATA_DISABLED": "true"}
    with serving(log, TOOLS / "moto_server", "--host", LOOPBACK, "--port", env=environment) as port:
        yield f"http://{LOOPBACK}:{port}"


@pytest.fixture(params=["postgres", "mariadb", "snowflake", "sqlite"])
def database(request, monkeypatch, tmp_path):
    """A client of an empty database, whose URL is in the environment."""
    kind, name = request.param, f"db_{secrets.token_hex(4)}"
    if kind == "sqlite":
        client = SqlClient(kind, f"sqlite:///{tmp_path}/{name}.db")
    elif kind == "snowflake":
        client = SnowflakeClient(request.getfixturevalue("snowflake_server"), name)
    else:
        server = request.getfixturevalue(f"{kind}_server")
        with closing(SqlClient(kind, f"{server}/{'postgres' if kind == 'postgres' else 'mysql'}")) as administrator:
            administrator.run(f"create database {name}")
        client = SqlClient(kind, f"{server}/{name}")
    monkeypatch.setenv(VARIABLE, client.url)
    with closing(client):
        yield client


@pytest.fixture
def bucket(s3_server, monkeypatch):
    for variable, value in {
        "AWS_ENDPOINT_URL": s3_server,
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_DEFAULT_REGION": "us-east-1",
    }.items():
        monkeypatch.setenv(variable, value)
    return boto3.Session().resource("s3").create_bucket(Bucket=f"mdm-{secrets.token_hex(4)}")
