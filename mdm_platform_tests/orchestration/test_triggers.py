import threading

import dagster as dg
import pytest

from mdm_platform import build_definitions
from mdm_platform.orchestration.instance import COMMAND_LINE
from mdm_platform.pipeline import intake
from mdm_platform.stages.staging import landing
from mdm_platform_tests.support.landed import land
from mdm_platform_tests.support.living import people


@pytest.fixture
def tick(living, instance):
    definitions, cursor = build_definitions(living.folder), [None]

    def runs_requested():
        context = dg.build_sensor_context(instance=instance, cursor=cursor[-1], definitions=definitions)
        result = definitions.resolve_sensor_def("landed_files").evaluate_tick(context)
        cursor.append(result.cursor)
        return len(result.run_requests)

    return runs_requested


def test_the_sensor_asks_once_for_each_arrival(living, tick):
    assert tick() == 0
    land(living, "2024-01-01", people(2))
    land(living, "2024-01-02", people(3))
    assert [tick(), tick()] == [1, 0]
    living.run()
    assert tick() == 0
    land(living, "2024-01-02", people(4))
    assert [tick(), tick()] == [1, 0]


def test_the_sensor_waits_until_a_file_is_fully_written(living, tick, monkeypatch):
    land(living, "2024-01-01", people(2))
    monkeypatch.setattr(landing, "QUIET_SECONDS", 3600)
    assert tick() == 0
    assert intake.load_new(living.project, living.store, unattended=True) == []
    monkeypatch.setattr(landing, "QUIET_SECONDS", 0)
    assert tick() == 1


def test_a_killed_command_does_not_block_the_queue(living, instance, tick):
    started = dg.DagsterRunStatus.STARTED
    run = instance.add_run(dg.DagsterRun("job", status=started, tags=COMMAND_LINE))
    locked, finished = threading.Event(), threading.Event()

    def work():
        with living.store.writer_lock():
            locked.set()
            finished.wait()

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    locked.wait()
    tick()
    assert instance.get_run_by_id(run.run_id).status == started
    finished.set()
    worker.join()
    tick()
    assert instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.FAILURE


def test_the_sensor_and_the_schedule_run_by_default(living):
    definitions = build_definitions(living.folder)
    schedule = definitions.resolve_schedule_def("scheduled_run")
    assert (schedule.cron_schedule, schedule.default_status) == ("0 2 * * *", dg.DefaultScheduleStatus.RUNNING)
    assert definitions.resolve_sensor_def("landed_files").default_status == dg.DefaultSensorStatus.RUNNING
