"""Dagster's real daemon, as `mdm ui` starts it."""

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

DAYS = [datetime.now(UTC).date() - timedelta(days=ago) for ago in (2, 1)]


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
