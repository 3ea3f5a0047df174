"""A user's code location under Dagster's real daemon, with a process for each step. The tests follow one another."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from mdm_platform.orchestration.instance import home, open_instance
from mdm_platform_tests.support.dagster_ui import started
from mdm_platform_tests.support.landed import LANDED, land
from mdm_platform_tests.support.living import Living, people, person
from mdm_platform_tests.support.serving import eventually

DAYS = [datetime.now(UTC).date() - timedelta(days=ago) for ago in range(8, 0, -1)]
LOCATION = f"""
import shutil, time
import dagster as dg
from mdm_platform.definitions import defs as master

@dg.asset(key=["extracts", "crm"])
def extract():
    time.sleep(3)
    shutil.copy("extracted.csv", "landing/{DAYS[1]}.csv")

# Without the sensor, which would load the files before the tests do.
defs = dg.Definitions(assets=[*master.assets, extract], resources=master.resources, executor=master.executor)
del master
"""
#: Dagster has no setting for the pause between a backfill's steps, which is half a minute.
DAEMON = "from dagster._daemon import cli, controller; controller.DEFAULT_DAEMON_INTERVAL_SECONDS = 2; cli.main()"
LAUNCH = """mutation ($params: ExecutionParams!) {
    launchRun(executionParams: $params) { __typename ... on LaunchRunSuccess { run { id } } ... on Error { message } }
}"""
RESUME = """mutation ($id: String!) {
    launchRunReexecution(reexecutionParams: {parentRunId: $id, strategy: FROM_FAILURE}) {
        __typename ... on LaunchRunSuccess { run { id } } ... on Error { message }
    }
}"""
BACKFILL = """mutation ($params: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $params) { ... on LaunchBackfillSuccess { backfillId } }
}"""


def settings(most):
    has_city = "{name: has_city, expect: rows_to_satisfy, condition: city is not null, table: records}"
    few = f"{{name: few, expect: table_row_count_to_be_between, max_value: {most}}}"
    [expectations] = [line for line in LANDED.splitlines() if "expectations" in line]
    text = LANDED.replace(expectations, f"      expectations: [{has_city}, {few}]")
    return text.replace("crm: {", "crm: {depends_on: extracts/crm, ")


@pytest.fixture(scope="module")
def living(tmp_path_factory):
    living = Living(tmp_path_factory.mktemp("location") / "project", settings(most=2))
    land(living, DAYS[0], people(2))
    living.run()
    living.write("extracted", people(3))
    (living.folder / "location.py").write_text(LOCATION)
    return living


@pytest.fixture(scope="module")
def instance(living):
    with open_instance(living.store) as opened:
        yield opened


@pytest.fixture(scope="module")
def dagster(living, instance):
    environment = os.environ | {"DAGSTER_HOME": str(home(living.store)), "MDM_PROJECT": str(living.folder)}
    with (home(living.store) / "dagster.yaml").open("a") as file:
        file.write("run_queue: {dequeue_interval_seconds: 1}\n")
    daemon = [sys.executable, "-c", DAEMON, "run", "-f", "location.py"]
    server = [sys.executable, "-m", "dagster_webserver", "-f", "location.py", "--host", "127.0.0.1"]
    with (
        (living.folder.parent / "daemon.log").open("w") as log,
        subprocess.Popen(daemon, stdout=log, stderr=log, cwd=living.folder, env=environment) as process,
    ):
        try:
            with started(server, living.folder, living.folder.parent / "server.log", environment) as running:
                yield running
        finally:
            process.terminate()


@pytest.fixture
def finish(instance):
    def wait(launched):
        assert "run" in launched, launched
        eventually(lambda: instance.get_run_by_id(launched["run"]["id"]).is_finished)
        return Finished(instance, launched["run"]["id"])

    return wait


@pytest.fixture
def launch(dagster, finish):
    def run(assets=(), checks=None):
        selector = {"repositoryLocationName": "location.py", "repositoryName": "__repository__"}
        selector |= {"jobName": "__ASSET_JOB", "assetSelection": [{"path": key.split("/")} for key in assets]}
        return finish(dagster.ask(LAUNCH, params={"selector": selector | {"assetCheckSelection": checks}}))

    return run


class Finished:
    def __init__(self, instance, run_id):
        self.id, self.succeeded = run_id, instance.get_run_by_id(run_id).is_success
        events = [entry.dagster_event for entry in instance.all_logs(run_id) if entry.dagster_event]
        self.said = repr(events)
        self.steps = [event.step_key for event in events if event.is_step_start]
        self.processes = {event.pid for event in events if event.is_step_start}
        made = (event.asset_key.to_user_string() for event in events if event.is_step_materialization)
        self.materialized = [key for key in made if key != "loads"]


def ours(dagster, *besides):
    return [key for key in dagster.assets() if key.startswith("contact/")] + ["snapshot", *besides]


def backfill(dagster, instance, living, extracts):
    """Returns the runs that it made of anything but `loads`."""
    for day, rows in extracts.items():
        land(living, day, rows)
    selection = [{"path": key.split("/")} for key in ours(dagster, "loads")]
    params = {"assetSelection": selection, "partitionNames": [f"{day}|crm" for day in extracts]}
    backfill_id = dagster.ask(BACKFILL, params=params)["backfillId"]
    runs = dg.RunsFilter(tags={"dagster/backfill": backfill_id})
    eventually(lambda: any(run.is_finished for run in instance.get_runs(runs)))
    eventually(lambda: instance.get_backfill(backfill_id).status.value not in ("REQUESTED", "FAILING"))
    return [Finished(instance, run.run_id) for run in instance.get_runs(runs) if len(run.asset_selection) > 1]


def test_a_users_asset_runs_first_and_a_failed_check_stops_publication(living, dagster, launch):
    run = launch(ours(dagster, "extracts/crm"))
    assert run.materialized[:2] == ["extracts/crm", "contact/records"] and run.materialized[-1] == "contact/crosswalk"
    assert len(run.processes) == len(run.steps) == 8
    assert not run.succeeded and "few failed. The figure is 3." in run.said
    assert living.store.snapshots.get().number == 1


def test_checks_run_alone_and_snapshot_alone_does_not_get_past_them(living, launch):
    land(living, DAYS[2], people(4))
    checked = launch(checks=[{"assetKey": {"path": ["contact", "golden"]}, "name": "few"}])
    assert (checked.steps, checked.materialized) == (["contact__golden"], [])
    assert "few failed. The figure is 3." in checked.said
    assert "a check of contact/golden failed" in launch(["snapshot"]).said
    assert (len(living.store.loads.all()), living.store.snapshots.get().number) == (2, 1)


def test_a_failed_run_resumes_at_the_failed_stage(living, dagster, instance, finish):
    living.configure(settings(most=100))
    resumed = finish(dagster.ask(RESUME, id=instance.get_runs()[-1].run_id))
    assert resumed.succeeded and resumed.materialized == ["contact/golden", "contact/golden_history", "snapshot"]
    assert len(living.ids()) == 3


def test_one_stage_runs_alone(living, launch):
    run = launch(["contact/records"])
    assert run.succeeded and run.steps == ["contact__records"]
    assert (len(living.store.loads.all()), living.store.snapshots.get().number) == (3, 2)


def test_a_three_day_backfill_resolves_once(living, dagster, instance):
    [run] = backfill(dagster, instance, living, {DAYS[3]: people(4), DAYS[4]: people(5), DAYS[5]: people(6)})
    assert run.succeeded and (living.store.snapshots.get().number, len(living.ids())) == (3, 6)


def test_a_failed_check_stops_publication_in_a_backfill(living, dagster, instance):
    [run] = backfill(dagster, instance, living, {DAYS[6]: people(7), DAYS[7]: [*people(7), person(7, city="")]})
    assert not run.succeeded and "has_city failed" in run.said
    assert living.store.snapshots.get().number == 3
