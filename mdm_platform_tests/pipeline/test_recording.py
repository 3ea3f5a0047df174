import json
import os
import threading
from contextlib import suppress
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.errors import InputError, RunHeldError
from mdm_platform.pipeline.recording import recorded_run, watched_source
from mdm_platform.store import Store, runs
from mdm_platform.times import now
from mdm_platform_tests.support.stewarded import create

NO_COLUMN = InputError("crm.csv has no column 'Phone'. Add it.", source="crm", file="crm.csv")


class Logged:
    def __init__(self, folder):
        self.project = load_project(create(folder))
        self.store = Store.open(self.project)
        self.log = runs.Runs(self.store.database)

    def step(self, key=None):
        return recorded_run(self.project, self.store, key=key, started_by="sensor")

    def fail(self, error, key=None):
        with pytest.raises(type(error)), self.step(key):
            raise error

    def succeed(self):
        with self.step() as run:
            run.finish(1, published=True)

    def outcomes(self):
        return [run.outcome for run in self.log.recent()]


@pytest.fixture
def logged(tmp_path):
    return Logged(tmp_path)


@pytest.fixture
def later(monkeypatch):
    return lambda: monkeypatch.setattr(runs, "now", lambda: now() + timedelta(hours=1))


@pytest.fixture
def heard(monkeypatch):
    """The bodies that a webhook on loopback is sent."""
    bodies = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(500 if "broken" in self.path else 204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv("MDM_WEBHOOK_URL", f"http://127.0.0.1:{server.server_port}/secret")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield bodies
        server.shutdown()


def test_a_failure_stands_with_its_source_and_file_until_a_whole_run_succeeds(logged, later):
    logged.fail(NO_COLUMN)
    with logged.step():
        assert logged.log.running()
    [problem] = runs.Runs(Store.open(logged.project).database).problems()
    assert (problem.message, problem.source, problem.file) == (NO_COLUMN.message, "crm", "crm.csv")
    logged.succeed()
    later()
    assert (logged.log.problems(), logged.log.running()) == ([], False)
    assert logged.outcomes() == ["published", "partial", "failed"]


def test_the_steps_of_a_run_are_one_run_which_is_announced_once(logged, heard):
    with logged.step("one"):
        pass
    logged.fail(NO_COLUMN, "one")
    logged.fail(InputError("Another cause."), "one")
    assert (logged.outcomes(), len(logged.log.problems())) == (["failed"], 2)
    [body] = heard
    assert (body["event"], body["source"], body["started_by"]) == ("failed", "crm", "sensor")
    assert NO_COLUMN.message in body["text"]


def test_a_hold_is_announced_and_a_success_is_not(logged, heard):
    logged.succeed()
    logged.fail(RunHeldError("It would delete 300 records."))
    assert (logged.outcomes(), [body["event"] for body in heard]) == (["held", "published"], ["held"])


def test_neither_keys_nor_an_unexpected_errors_text_are_stored_or_sent(logged, heard):
    logged.fail(InputError("Two rows have the key ada@example.org.", keys=["ada@example.org"]))
    logged.fail(ValueError("cannot parse ada@example.org"))
    assert len(heard) == len(logged.log.problems()) == 2
    assert "ada" not in json.dumps(heard)
    assert b"ada@" not in (logged.store.root / "control.db").read_bytes()


def test_a_files_name_cannot_call_everyone_in_a_channel(logged, heard):
    logged.fail(InputError("<!channel> @everyone.csv is empty."))
    assert "<!channel>" not in heard[0]["text"]
    assert "@everyone" not in heard[0]["text"]


def test_a_broken_webhook_is_a_warning_that_keeps_its_address_secret(logged, heard, monkeypatch, caplog):
    monkeypatch.setenv("MDM_WEBHOOK_URL", os.environ["MDM_WEBHOOK_URL"] + "/broken")
    logged.fail(NO_COLUMN)
    assert "status 500" in caplog.text
    assert "secret" not in caplog.text


def test_a_step_that_falls_silent_was_interrupted(logged, later):
    with logged.step():
        later()
        assert logged.outcomes() == ["interrupted"]
        assert "Run again" in logged.log.problems()[0].message
        assert logged.log.latest_by_outcome()["interrupted"][0] == 1


def test_a_problem_that_runs_go_on_after_is_shown_but_announced_only_once(logged, heard):
    for _ in range(2):
        with logged.step() as run:
            run.report(NO_COLUMN)
            run.finish(1, published=False)
    assert (len(logged.log.problems()), len(heard), logged.outcomes()) == (1, 1, ["unchanged"] * 2)


def test_a_source_that_the_sensor_cannot_read_is_a_problem_until_it_can(logged, heard):
    for _ in range(2):
        with suppress(InputError), watched_source(logged.project, logged.store, "shop"):
            raise InputError("The bucket does not exist.")
    logged.succeed()
    assert ([one.source for one in logged.log.problems()], len(heard)) == (["shop"], 1)
    with watched_source(logged.project, logged.store, "shop"):
        pass
    assert (logged.log.problems(), logged.outcomes()) == ([], ["published"])


def test_whoever_started_a_run_records_its_failure_only_if_the_run_could_not(logged):
    logged.fail(NO_COLUMN, "own")
    assert not logged.log.fail_unrecorded("own", "pages", "It ended with code 2.")
    assert logged.log.fail_unrecorded("early", "pages", "mdm.yaml has a mistake.")
    assert [one.message for one in logged.log.problems()] == ["mdm.yaml has a mistake.", NO_COLUMN.message]
