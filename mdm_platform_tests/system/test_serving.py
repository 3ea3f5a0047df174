"""`mdm serve` as a process, with real runs behind it."""

import os
import socket

import httpx
import pytest

from mdm_platform.errors import RunHeldError
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.serving import PATIENCE_SECONDS, client_for, eventually, served
from mdm_platform_tests.support.stewarded import Stewarded, create, person, source_rows, write_source

TOKEN = "t" * 24


@pytest.fixture(scope="module")
def resolved(tmp_path_factory):
    return Stewarded(create(tmp_path_factory.mktemp("people"))).run()


@pytest.fixture
def project(resolved, tmp_path):
    return resolved.copy(tmp_path / "project")


def finish(client, action, meanwhile=lambda: None):
    def ended():
        meanwhile()
        status = client.get("/api/v1/status").json()
        return not status["running"] and not status["opening"] and status

    assert client.post("/api/v1/runs", json={"action": action}).status_code == 202
    return eventually(ended)


def test_the_server_answers_during_a_run_follows_it_and_an_erasure_and_logs_no_values(project, tmp_path):
    ids, log = project.ids(), tmp_path / "server.log"
    headers = {"Authorization": f"Bearer {TOKEN}"}
    with (
        served(project.folder, log, {**os.environ, "MDM_TOKENS": f"desk:steward:{TOKEN}"}) as address,
        httpx.Client(base_url=address, headers=headers, timeout=PATIENCE_SECONDS, trust_env=False) as client,
    ):
        client.post("/api/v1/decisions", json={"kind": "match", "left": "crm:0-a", "right": "crm:1-a"})
        client.post("/api/v1/records", json={"source": "crm", "record": {"id": "sent", **person(2)}})
        status = finish(client, "run", lambda: client.get("/api/v1/records/crm/1-a").raise_for_status())
        assert (status["snapshot"], status["pending_decisions"], status["failure"]) == (2, 0, None)
        assert client.get(f"/api/v1/entities/{ids['crm:1-a']}").json()["entity_id"] == ids["crm:0-a"]
        assert "was merged into this entity" in client.get(f"/entities/{ids['crm:1-a']}").text
        assert client.get("/api/v1/records/crm/sent").json()["entity_id"] == ids["crm:2-a"]

        client.post("/api/v1/decisions", json={"kind": "primary", "record": "crm:3-a", "reason": person(3)["Name"]})
        assert person(3)["Email"] in client.get("/search", params={"q": person(3)["Name"]}).text
        assert mdm("erase", "crm:3-a", "--yes", "--project", project.folder).code == 0
        assert client.get("/api/v1/search", params={"q": person(3)["Name"]}).json() == {"results": []}
        assert client.get("/api/v1/records/crm/3-a").status_code == 404
        assert person(3)["Name"] not in client.get("/decisions").text
    written = log.read_text()
    assert "POST /" in written
    assert not [secret for secret in (TOKEN, "crm/3-a", *person(3)["Name"].split()) if secret in written]


def test_a_held_run_is_shown_and_can_be_discarded_or_accepted(project):
    client, ids = client_for(project.folder), project.ids()
    for kept, action, snapshot in ((4, "discard", 1), (6, "accept", 2)):
        for source in ("crm", "shop"):
            write_source(project.folder, source, source_rows()[source][:kept])
        with pytest.raises(RunHeldError):
            project.run()
        assert "Accept and publish" in client.get("/runs").text
        status = finish(client, action)
        assert (status["snapshot"], status["held"], status["failure"]) == (snapshot, False, None)
    assert client.get(f"/api/v1/entities/{ids['crm:9-a']}").status_code == 410


def test_a_run_that_fails_says_why_on_the_runs_page(project):
    client = client_for(project.folder)
    (project.folder / "crm.csv").write_text("id,Other\n1,x\n")
    assert finish(client, "run")["snapshot"] == 1
    assert "crm.csv" in client.get("/runs").text


def test_workers_share_a_port_sessions_and_metrics_and_stop_with_the_server(project, tmp_path):
    log, env = tmp_path / "server.log", {**os.environ, "MDM_TOKENS": f"desk:steward:{TOKEN}"}
    with served(project.folder, log, env, options=["--workers", "2"]) as address:
        eventually(lambda: log.read_text().count("Application startup complete") == 2)
        options = {"timeout": PATIENCE_SECONDS, "trust_env": False}
        cookies = httpx.post(f"{address}/sign-in", data={"token": TOKEN}, **options).cookies
        # Each request has a connection of its own, so both workers are all but sure to get some.
        for _ in range(20):
            httpx.get(f"{address}/api/v1/records/crm/0-a", cookies=cookies, **options).raise_for_status()
        counted = '_count{method="GET",route="/api/v1/records/{source}/{source_id:path}",status="200"} 20\n'
        eventually(lambda: counted in httpx.get(f"{address}/metrics", cookies=cookies, **options).text)
    with pytest.raises(httpx.ConnectError):
        httpx.get(f"{address}/health", **options)


def test_a_port_in_use_is_an_input_error(resolved):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = mdm("serve", "--port", str(taken.getsockname()[1]), "--project", resolved.folder)
    assert (result.code, "Choose another --port" in result.err) == (2, True)
