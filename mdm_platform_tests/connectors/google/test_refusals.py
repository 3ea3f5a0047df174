"""What no emulator does: refuse, page, and lose an answer. Google's clients talk to a scripted server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import google.auth
import pytest
from google.auth.exceptions import DefaultCredentialsError

from mdm_platform.config.cloud import BigQuerySource, Google
from mdm_platform.connectors.google import access
from mdm_platform.connectors.google.relations import Relation
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.errors import MdmError
from mdm_platform.store.buckets import open_bucket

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

        do_POST = do_PATCH = do_GET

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
    return open_bucket("gs://landing", SETTINGS)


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

    with pytest.raises(MdmError, match=r"objects.list.*roles/storage.objectViewer"), open_storage() as bucket:
        list(bucket.objects("crm"))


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


@pytest.mark.parametrize("private", [True, False])
def test_only_a_new_work_dataset_is_closed_to_the_project_s_viewers_and_editors(server, private):
    owners = [{"role": "OWNER", "specialGroup": "projectOwners"}, {"role": "OWNER", "userByEmail": "mdm@example.org"}]
    others = [
        {"role": "READER", "specialGroup": "projectReaders"},
        {"role": "WRITER", "specialGroup": "projectWriters"},
    ]
    stored = {}

    def datasets(_, __, body):
        if body is None:
            return refusal(404, "notFound")
        stored.update({"access": others + owners} | body)
        return 200, stored

    server.answer = datasets
    with open_jobs() as jobs:
        Dataset.open(jobs, "master_work", "state", "EU", private=private)

    assert stored["access"] == (owners if private else others + owners)


def test_a_listing_is_followed_through_its_pages(server):
    def page(_, query, __):
        number = int(query.get("pageToken", [1])[0])
        item = {
            "name": f"crm/2024-01-0{number}.csv",
            "generation": "7",
            "size": "1",
            "timeCreated": "2024-02-01T00:00:00.0Z",
        }
        more = number < 3 and "nextPageToken" in query["fields"][0]
        return 200, {"items": [item] if number != 2 else []} | ({"nextPageToken": str(number + 1)} if more else {})

    server.answer = page
    with open_storage() as bucket:
        found = list(bucket.objects("crm"))

    assert [stored.name for stored in found] == ["crm/2024-01-01.csv", "crm/2024-01-03.csv"]


class Catalogue:
    """Answers for tables and dry runs. A table that is not listed is forbidden, as under an authorized view."""

    def __init__(self, beneath, **tables):
        self.beneath, self.tables, self.size, self.queries = beneath, tables, 100, []

    def __call__(self, path, _, body):
        if body is None:
            name = path.rpartition("/")[2]
            found = {
                "tableReference": reference(name),
                "type": "VIEW" if "view" in self.tables.get(name, ()) else "TABLE",
            }
            return (200, found | self.tables[name]) if name in self.tables else refusal(403, "accessDenied")
        self.queries.append(body["configuration"]["query"]["query"])
        if "requirePartitionFilter" in self.tables.get(self.beneath, ()) and "where `day` >=" not in self.queries[-1]:
            return refusal(400, "invalidQuery", "Cannot query over table without a filter over column(s) 'day'")
        query = {"referencedTables": [reference(self.beneath)], "totalBytesProcessed": str(self.size)}
        return 200, body | {"status": {"state": "DONE"}, "statistics": {"query": query}}


def reference(table):
    return {"projectId": "acme", "datasetId": "crm", "tableId": table}


def view(query):
    return {"view": {"query": query}}


def state(**source):
    with open_jobs() as jobs:
        return Relation(jobs, BigQuerySource(table="crm.shown", **source)).state


def test_an_authorized_view_is_read_again_when_its_size_changes(server):
    server.answer = Catalogue("hidden", shown=view("select * from crm.hidden"))
    before = state()

    server.answer.size += 1

    assert state() != before


def test_a_view_over_a_table_that_requires_a_partition_filter_is_watched(server):
    events = {"requirePartitionFilter": True, "numRows": "1"}
    server.answer = Catalogue("events", shown=view("select * from crm.events"), events=events)
    before = state(watermark="day")
    assert state(watermark="day") == before

    events["numRows"] = "2"

    assert state(watermark="day") != before


def test_a_change_to_a_view_inside_a_view_is_noticed(server):
    views = {"shown": view("select * from `acme.crm.middle`"), "middle": view("select * from crm.deepest")}
    server.answer = Catalogue("base", **views, deepest=view("select * from crm.base"), base={})
    before = state()
    assert state() == before

    server.answer.tables["deepest"] = view("select * from crm.base where active")

    assert state() != before


def test_a_result_that_is_too_large_asks_for_a_work_dataset_and_not_for_permissions(server):
    server.answer = lambda *_: refusal(403, "responseTooLarge", "Response too large to return")

    with pytest.raises(MdmError, match=r"google\.work_dataset") as raised, open_jobs() as jobs:
        list(Relation(jobs, BigQuerySource(table="crm.contacts")).batches("true"))
    assert "roles/" not in str(raised.value)
