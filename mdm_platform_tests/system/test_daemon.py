"""Dagster's real daemon, as `mdm ui` starts it. The tests share it, and each lands files for later days."""

import sys
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from mdm_platform.orchestration.instance import open_instance
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.dagster_ui import dagster_ui
from mdm_platform_tests.support.landed import LANDED, land
from mdm_platform_tests.support.living import Living, people, person
from mdm_platform_tests.support.serving import eventually

DAYS = [datetime.now(UTC).date() - timedelta(days=ago) for ago in range(7, 0, -1)]
SENSORS = "{ repositoriesOrError { ... on RepositoryConnection { nodes { sensors { id } } } } }"
BACKFILL = """mutation ($params: LaunchBackfillParams!) {
    launchPartitionBackfill(backfillParams: $params) { ... on LaunchBackfillSuccess { backfillId } }
}"""


@pytest.fixture(scope="module")
def living(tmp_path_factory):
    living = Living(tmp_path_factory.mktemp("daemon") / "project", LANDED)
    land(living, DAYS[0], people(2))
    living.run()
    return living


@pytest.fixture(scope="module")
def dagster(living):
    with dagster_ui([sys.executable, "-m", "mdm_platform"], living.folder, living.folder.parent / "ui.log") as started:
        yield started


@pytest.fixture
def instance(living, dagster):
    with open_instance(living.store) as opened:
        yield opened


def finished(instance, **tags):
    runs = instance.get_runs(dg.RunsFilter(tags={f"dagster/{name}": value for name, value in tags.items()}))
    return [run for run in runs if run.is_finished]


def backfill(dagster, instance, living, extracts):
    """Land some days' files with the sensor off, and materialize all assets for those days."""
    [sensor] = dagster.ask(SENSORS)["nodes"][0]["sensors"]
    dagster.ask("mutation ($id: String!) { stopSensor(id: $id) { __typename } }", id=sensor["id"])
    for day, rows in extracts.items():
        land(living, day, rows)
    selection = [{"path": key.split("/")} for key in dagster.assets() if not key.startswith("sources/")]
    params = {"assetSelection": selection, "partitionNames": [f"{day}|crm" for day in extracts]}
    backfill_id = dagster.ask(BACKFILL, params=params)["backfillId"]
    eventually(lambda: finished(instance, backfill=backfill_id))
    return backfill_id


def resolutions(instance, backfill_id):
    runs = finished(instance, backfill=backfill_id)
    return [run for run in runs if dg.AssetKey("snapshot") in run.asset_selection]


def test_the_instance_is_private_and_runs_one_writer_at_a_time(living, instance):
    assert not instance.telemetry_enabled and instance.run_monitoring_enabled
    assert [pool.limit for pool in instance.event_log_storage.get_pool_limits()] == [1]
    second = mdm("ui", "--project", living.folder)
    assert second.code == 1 and "already running" in second.err


def test_a_dropped_file_reaches_golden(living, instance):
    land(living, DAYS[1], people(3))
    [run] = eventually(lambda: finished(instance, sensor_name="landed_files"))
    assert run.is_success
    assert person(2)["email"] in [row["email"] for row in living.table("golden")]


def test_a_three_day_backfill_resolves_once(living, dagster, instance):
    before = living.store.snapshots.get().number
    backfill_id = backfill(dagster, instance, living, {DAYS[2]: people(4), DAYS[3]: people(5), DAYS[4]: people(6)})
    eventually(lambda: instance.get_backfill(backfill_id).status.value not in ("REQUESTED", "FAILING"))
    assert instance.get_backfill(backfill_id).status.value == "COMPLETED_SUCCESS"
    assert len(resolutions(instance, backfill_id)) == 1
    assert living.store.snapshots.get().number == before + 1
    assert {load.as_of.date() for load in living.store.loads.all()} >= set(DAYS[2:5])
    assert len(living.table("golden")) == 6


def test_a_failed_check_stops_publication_in_a_backfill(living, dagster, instance):
    before = living.store.snapshots.get().number
    backfill_id = backfill(dagster, instance, living, {DAYS[5]: people(7), DAYS[6]: [*people(7), person(7, city="")]})
    [run] = eventually(lambda: resolutions(instance, backfill_id))
    assert run.is_failure and "has_city found" in repr(instance.all_logs(run.run_id))
    assert living.store.snapshots.get().number == before
