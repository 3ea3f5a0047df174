import dagster as dg
import pyarrow.parquet as pq
import pytest

from mdm_platform import build_definitions
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.landed import LANDED, land
from mdm_platform_tests.support.living import files_holding, people, person

RECORDS, STANDARDIZED, GOLDEN = (dg.AssetKey(["contact", table]) for table in ("records", "standardized", "golden"))
SNAPSHOT = dg.AssetKey("snapshot")
KEY = "wren@fern.org"


@pytest.fixture
def launch(living, instance):
    def run(selection=None, **config):
        if isinstance(selection, list):
            selection = dg.AssetSelection.assets(*selection)
        definitions = build_definitions(living.folder)
        chosen = [dg.define_asset_job("chosen", selection)] if selection else []
        definitions = dg.Definitions.merge(definitions, dg.Definitions(jobs=chosen))
        job = definitions.resolve_job_def("chosen" if selection else "update_master")
        run_config = {"resources": {"mdm": {"config": config}}}
        return job.execute_in_process(run_config, instance=instance, raise_on_error=False)

    return run


def failure(result):
    [event] = result.get_step_failure_events()
    return event.event_specific_data.error.to_string()


def materialized(result):
    events = result.get_asset_materialization_events()
    return {event.asset_key: {k: v.value for k, v in event.materialization.metadata.items()} for event in events}


def test_a_run_reports_counts_timings_and_schemas_but_no_personal_value(living, instance, launch):
    land(living, "2024-01-01", [person(1), person(1, "again"), person(2, email="not an address")])
    result = launch()
    golden = materialized(result)[GOLDEN]
    assert golden["dagster/row_count"] == 2 and golden["seconds"] >= 0
    assert [column.name for column in golden["dagster/column_schema"].columns][:2] == ["entity_id", "name"]
    [warning] = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (warning.check_name, warning.severity) == ("email_valid_share", dg.AssetCheckSeverity.WARN)
    assert instance.get_materialized_partitions(dg.AssetKey("loads")) == {"2024-01-01|crm"}
    logged = repr(instance.all_logs(result.run_id)).lower()
    assert not [value for value in (*person(1)["name"].split(), "not an address") if value.lower() in logged]

    again = materialized(launch())
    assert (again[GOLDEN]["unchanged"], again[SNAPSHOT]["new"], again[SNAPSHOT]["snapshot"]) == (True, False, 1)
    assert materialized(launch(full=True))[SNAPSHOT]["snapshot"] == 2


def test_a_failed_check_materializes_nothing_even_when_it_is_not_selected(living, launch):
    land(living, "2024-01-01", [person(1), person(2, city="")])
    result = launch()
    assert not result.success and set(materialized(result)) == {dg.AssetKey("loads")}
    [failed] = [check for check in result.get_asset_check_evaluations() if not check.passed]
    assert (failed.check_name, failed.severity) == ("has_city", dg.AssetCheckSeverity.ERROR)
    assert "a check of contact/records failed" in failure(launch([SNAPSHOT]))
    unchecked = launch(dg.AssetSelection.assets(RECORDS).downstream().without_checks())
    assert "has_city failed" in failure(unchecked) and not unchecked.get_asset_check_evaluations()
    assert living.store.snapshots.current() is None


def test_an_error_names_a_key_on_the_terminal_and_not_in_dagsters_history(living, instance, launch):
    land(living, "2024-01-01", [person(1), person(2, KEY), person(3, KEY)])
    logged = repr(instance.all_logs(launch().run_id))
    assert "[a key]" in logged and KEY not in logged
    assert KEY in mdm("run", "--project", living.folder).err
    assert not files_holding(living.store.root / "dagster", [KEY])


def test_a_stage_runs_alone_once_those_before_it_have(living, launch):
    land(living, "2024-01-01", people(3))
    assert set(materialized(launch([RECORDS]))) == {RECORDS, dg.AssetKey("loads")}
    assert "Materialize these first: contact/standardized, contact/model," in failure(launch([GOLDEN]))
    [made] = materialized(launch([STANDARDIZED])).values()
    assert (made["dagster/row_count"], made["resumed"]) == (3, False) and "draft" in made["status"]
    assert pq.read_table(f"{made['draft_folder']}/standardized").num_rows == 3
    assert living.store.snapshots.current() is None


def test_checks_alone_evaluate_what_is_stored_and_change_nothing(living, launch):
    def results():
        result = launch(dg.AssetSelection.all_asset_checks())
        assert not materialized(result)
        return {(check.asset_key, check.check_name): check for check in result.get_asset_check_evaluations()}

    land(living, "2024-01-01", people(3))
    assert "Materialize contact/records first" in failure(launch(dg.AssetSelection.checks_for_assets(RECORDS)))
    living.run()
    land(living, "2024-01-02", people(4))
    living.configure(LANDED.replace("expectations: [", "expectations: [{expect: table_row_count_to_equal, value: 4}, "))
    checks = results()
    assert [name for (_, name), check in checks.items() if not check.passed] == ["table_row_count_to_equal"]
    assert checks[RECORDS, "has_city"].metadata["evaluated_now"].value
    assert (len(living.store.loads.all()), living.store.snapshots.get().number) == (1, 1)
    assert not living.store.drafts.folder.exists()


def test_a_held_draft_says_so_and_snapshot_alone_accepts_it(living, launch):
    land(living, "2024-01-01", people(6))
    living.run()
    land(living, "2024-01-02", people(1))
    held = launch()
    assert "The run was held" in failure(held) and SNAPSHOT not in materialized(held)
    assert "draft" in materialized(held)[GOLDEN]["status"]
    assert launch([SNAPSHOT], accept=True).success and len(living.ids()) == 1


def test_the_job_runs_a_users_asset_first_and_the_sensor_leaves_it_out(living, instance):
    key = "hr/sources/crm"

    @dg.asset(key=key.split("/"), op_tags={"dagster/priority": "-100"})
    def extract():
        land(living, "2024-01-01", people(2))

    living.configure(LANDED.replace("crm: {", f"crm: {{depends_on: [{key}, somewhere/else], "))
    definitions = dg.Definitions.merge(build_definitions(living.folder, "hr"), dg.Definitions(assets=[extract]))
    assert definitions.resolve_job_def("hr_update_master").execute_in_process(instance=instance).success
    assert len(living.ids()) == 2
    land(living, "2024-01-02", people(3))
    context = dg.build_sensor_context(instance=instance, definitions=definitions)
    [request] = definitions.resolve_sensor_def("hr_landed_files").evaluate_tick(context).run_requests
    assert extract.key not in request.asset_selection and dg.AssetKey(["hr", "snapshot"]) in request.asset_selection


def test_a_source_that_cannot_be_reached_fails_a_run_unless_a_sensor_found_data_elsewhere(living, instance):
    down = "      erp: {sql: {url_env: MDM_TEST_UNSET, table: people}, key: id, columns: {name: name}}\n"
    living.configure(LANDED + down)
    land(living, "2024-01-01", people(2))
    job = build_definitions(living.folder).resolve_job_def("update_master")
    assert "MDM_TEST_UNSET" in failure(job.execute_in_process(instance=instance, raise_on_error=False))
    result = job.execute_in_process(instance=instance, tags={"dagster/sensor_name": "landed_files"})
    assert len(living.ids()) == 2 and "erp was left out" in repr(instance.all_logs(result.run_id))


def test_a_partition_loads_only_its_own_day(living, instance):
    land(living, "2024-01-01", people(2))
    land(living, "2024-01-03", people(3))
    definitions = build_definitions(living.folder)
    for day, rows in (("2024-01-02", []), ("2024-01-03", [3])):
        loads = definitions.resolve_assets_def("loads")
        dg.materialize([loads], partition_key=f"{day}|crm", instance=instance)
        assert [load.row_count for load in living.store.loads.all()] == rows
