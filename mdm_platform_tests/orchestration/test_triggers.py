import threading
from datetime import timedelta

import dagster as dg
import pytest

from mdm_platform import build_definitions
from mdm_platform.errors import CheckFailedError, InputError
from mdm_platform.orchestration import triggers
from mdm_platform.orchestration.instance import COMMAND_LINE
from mdm_platform.pipeline import intake
from mdm_platform.stages.staging import landing
from mdm_platform_tests.support.landed import LANDED, land
from mdm_platform_tests.support.living import people, person


@pytest.fixture
def tick(living, instance):
    definitions, cursor = build_definitions(living.folder), [None]

    def runs_requested():
        context = dg.build_sensor_context(instance=instance, cursor=cursor[-1], definitions=definitions)
        result = definitions.resolve_sensor_def("landed_files").evaluate_tick(context)
        cursor.append(result.cursor)
        runs_requested.said = result.skip_message
        runs_requested.keys += [request.run_key for request in result.run_requests]
        return len(result.run_requests)

    runs_requested.keys = []
    return runs_requested


def break_file(living, day):
    broken = living.folder / "landing" / f"{day}.csv"
    broken.write_text("id,name\n1,Ann\n")
    return broken


def fail_to_load(living):
    with pytest.raises(InputError):
        living.run()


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


@pytest.mark.parametrize("broken_day", ["2024-01-01", "2024-01-03"])
@pytest.mark.parametrize("looks_between", [True, False])
def test_a_good_file_is_tried_again_once_the_broken_one_beside_it_is_gone(living, tick, broken_day, looks_between):
    land(living, "2024-01-02", people(2))
    broken = break_file(living, broken_day)
    assert tick() == 1
    fail_to_load(living)
    assert not looks_between or [tick(), tick()] == [0, 0]
    broken.unlink()
    assert [tick(), tick()] == [1, 0]
    assert len(set(tick.keys)) == 2


def test_an_edit_of_the_settings_or_a_pause_leads_to_another_try(living, tick, monkeypatch):
    land(living, "2024-01-02", people(2))
    assert [tick(), tick()] == [1, 0]
    living.configure(LANDED.replace("region: US", "region: CA"))
    assert [tick(), tick()] == [1, 0]
    monkeypatch.setattr(triggers, "_PAUSES", [timedelta(0)] * 2)
    assert [tick(), tick(), tick()] == [1, 1, 0]


def test_a_failed_check_is_not_run_again_at_once(living, tick):
    land(living, "2024-01-02", [person(1, city="")])
    assert tick() == 1
    with pytest.raises(CheckFailedError):
        living.run()
    assert tick() == 0
    living.configure(LANDED.replace("table: records", "table: records, severity: warning"))
    assert tick() == 1


def test_a_source_that_cannot_be_looked_at_does_not_stop_the_others(living, tick):
    living.configure(
        LANDED.replace("      crm:", "      odd: {path: 'x/**y', key: id, columns: {name: name}}\n      crm:")
    )
    (living.folder / "x").mkdir()
    assert tick() == 0 and "odd cannot be looked at" in tick.said
    land(living, "2024-01-01", people(2))
    assert tick() == 1


def test_an_empty_file_is_not_taken_for_one_that_is_being_written(living, tick):
    land(living, "2024-01-01", people(2)).write_text("")
    assert tick() == 1
    with pytest.raises(InputError, match="is empty"):
        intake.load_new(living.project, living.store, unattended=True)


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
