"""What no emulator does: refuse, page, and lose an answer. Google's clients talk to a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import google.auth
import pytest
from google.auth.exceptions import DefaultCredentialsError

from mdm_platform.config.cloud import Google
from mdm_platform.connectors.google import access
from mdm_platform.connectors.google.objects import find_objects
from mdm_platform.errors import MdmError
from mdm_platform.stages.staging import date_in_path
from mdm_platform.stages.staging.landing import is_delivery

SETTINGS = Google(project="acme", maximum_bytes_billed=1000)


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    """Takes the place of the search for credentials, which would ask the network."""

    def none_found(*_, **__):
        raise DefaultCredentialsError("none")

    monkeypatch.setattr(google.auth, "default", none_found)
    for variable in ("BIGQUERY_EMULATOR_HOST", "STORAGE_EMULATOR_HOST"):
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def server(monkeypatch):
    """Set `answer` to a function from a request's path, query and body to a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = scripted.answer(url.path, parse_qs(url.query), json.loads(body or "null"))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(content).encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as scripted:
        threading.Thread(target=scripted.serve_forever, daemon=True).start()
        for variable in ("BIGQUERY_EMULATOR_HOST", "STORAGE_EMULATOR_HOST"):
            monkeypatch.setenv(variable, f"http://127.0.0.1:{scripted.server_port}")
        yield scripted
        scripted.shutdown()


def refusal(status, reason, message="Refused"):
    return status, {"error": {"code": status, "message": message, "errors": [{"reason": reason, "message": message}]}}


def open_jobs():
    return access.open_jobs(access.bigquery_resource(SETTINGS), SETTINGS)


def open_storage():
    return access.open_storage(access.storage_resource(SETTINGS))


class JobServer:
    """Remembers jobs by their IDs, as BigQuery does. A job that was running is done when it is asked after twice."""

    def __init__(self, lose_first_answer=False, states=()):
        self.jobs, self.losing = {}, lose_first_answer
        for job_id, state in dict(states).items():
            reference = {"projectId": "acme", "jobId": job_id}
            self.jobs[job_id] = {"jobReference": reference, "configuration": {"query": {}}, "status": {"state": state}}

    def __call__(self, path, _, body):
        if body is None:
            job = self.jobs[path.rpartition("/")[2]]
            answer = job | {"jobComplete": True, "totalRows": "0"}
            job["status"] = {"state": "DONE"}
            return 200, answer
        job_id = body["jobReference"]["jobId"]
        if job_id in self.jobs:
            return refusal(409, "duplicate")
        self.jobs[job_id] = body | {"status": {"state": "DONE"}}
        losing, self.losing = self.losing, False
        return refusal(503, "backendError") if losing else (200, self.jobs[job_id])


@pytest.mark.parametrize("connect", [open_jobs, open_storage])
def test_missing_credentials_say_how_to_sign_in(connect):
    with pytest.raises(MdmError, match="gcloud auth application-default login"), connect():
        pass


@pytest.mark.parametrize(
    ("status", "reason", "remedy"),
    [
        (403, "accessDenied", "roles/bigquery.jobUser"),
        (403, "quotaExceeded", "Wait for the quota"),
        (400, "bytesBilledLimitExceeded", "Raise google.maximum_bytes_billed"),
    ],
)
def test_a_refused_query_names_the_remedy(server, status, reason, remedy):
    server.answer = lambda *_: refusal(status, reason, "Google's own words")

    with pytest.raises(MdmError, match=f"Google's own words.*{remedy}"), open_jobs() as jobs:
        jobs.query("select 1")


def test_a_refused_listing_names_the_role(server):
    server.answer = lambda *_: refusal(403, "forbidden", "No storage.objects.list access")

    with pytest.raises(MdmError, match=r"objects.list.*roles/storage.objectViewer"), open_storage() as client:
        find_objects(client, "gs://landing/crm", is_delivery, date_in_path)


def test_a_lost_answer_starts_no_second_job_and_the_job_has_its_limit(server):
    server.answer = JobServer(lose_first_answer=True)

    with open_jobs() as jobs:
        jobs.query("select 1")

    (job,) = server.answer.jobs.values()
    assert job["configuration"]["query"]["maximumBytesBilled"] == "1000"


@pytest.mark.parametrize(("state", "jobs_in_all"), [("RUNNING", 1), ("DONE", 2)])
def test_a_step_is_awaited_while_a_dead_process_s_job_still_runs_it(server, state, jobs_in_all):
    server.answer = JobServer(states={"mdm_step_1": state})

    with open_jobs() as jobs:
        jobs.run_once("select 1", "step")

    assert len(server.answer.jobs) == jobs_in_all


def test_a_listing_is_followed_through_its_pages(server):
    def page(_, query, __):
        number = int(query.get("pageToken", [1])[0])
        item = {"name": f"crm/2024-01-0{number}.csv", "generation": "7", "size": "1"}
        more = number < 3 and "nextPageToken" in query["fields"][0]
        return 200, {"items": [item] if number != 2 else []} | ({"nextPageToken": str(number + 1)} if more else {})

    server.answer = page
    with open_storage() as client:
        found = find_objects(client, "gs://landing/crm", is_delivery, date_in_path)

    assert [objects.as_of.day for objects in found] == [1, 3]
