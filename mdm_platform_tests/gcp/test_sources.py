import gzip
from datetime import date, timedelta

import dagster as dg
import pytest
from google.api_core.exceptions import Forbidden

from mdm_platform.connectors.sources import buckets
from mdm_platform.engines import DuckDBEngine
from mdm_platform.engines.bigquery import jobs
from mdm_platform.errors import InputError
from mdm_platform.orchestration.building import project_definitions
from mdm_platform.pipeline import remote
from mdm_platform.stages.staging import stage_records
from mdm_platform_tests.support.contacts import contacts, people

ANN, BO = "'Ann Lee', 'ann@acme.com'", "'Bo Wu', 'bo@acme.com'"


def configure(cloud, **source):
    cloud.configure(entities={"contact": contacts(crm=source)})


def pull(cloud, **options):
    return [
        (str(load.as_of.date()), load.row_count) for load in remote.pull(cloud.project, cloud.store, "crm", **options)
    ]


def sizes(cloud, **options):
    return [rows for _, rows in pull(cloud, **options)]


def emails(cloud):
    with DuckDBEngine() as engine:
        stage_records(engine, cloud.project.settings.entities["contact"], {"crm": cloud.store.loads.in_force("crm")})
        return {row["source_id"]: row["email"] for row in engine.rows("select source_id, email from records")}


def test_an_object_lands_the_sensor_fires_and_golden_records_appear_in_bigquery(cloud):
    web = cloud.write(
        "web", f"create table {{table}} (id int64, name string, email string); insert {{table}} values (1, {ANN})"
    )
    cloud.configure(entities={"contact": contacts(crm={"path": f"{cloud.uri}/crm/"}, web={"bigquery": web})})
    definitions = project_definitions(cloud.project)
    sensor, job = definitions.resolve_sensor_def("google_cloud_changes"), definitions.resolve_job_def("update_master")
    cursor = None

    def tick(*, while_running=False):
        nonlocal cursor
        with dg.instance_for_test() as instance:
            if while_running:
                instance.add_run(dg.DagsterRun(job.name, status=dg.DagsterRunStatus.STARTED))
            context = dg.build_sensor_context(instance, cursor, definitions=definitions)
            result = sensor.evaluate_tick(context)
            cursor = result.cursor
            for request in result.run_requests:
                assert job.execute_in_process(request.run_config, instance=instance).success
        return len(result.run_requests)

    def golden():
        return dict(cloud.rows("select email, array_length(source_ids) from {master}.contact_golden"))

    cloud.upload("crm/2024-01-01.csv", "id,name,email\n1,Ann Lee,ann@acme.com\n2,Bo Wu,bo@acme.com\n")
    assert (tick(), tick()) == (1, 0)
    assert golden() == {"ann@acme.com": 2, "bo@acme.com": 1}
    ids = set(cloud.rows("select entity_id from {master}.contact_golden"))

    cloud.upload("crm/2024-01-02.csv", "id,name,email\n3,Bo Wu,bo@acme.com\n")
    assert (tick(while_running=True), tick(), tick()) == (0, 1, 0)
    cloud.write("web", f"insert {{table}} values (2, {BO})")
    assert (tick(), tick()) == (1, 0)

    assert golden() == {"ann@acme.com": 2, "bo@acme.com": 3}
    assert set(cloud.rows("select entity_id from {master}.contact_golden")) == ids


def test_objects_are_known_by_generation_and_dated_by_name(cloud):
    configure(cloud, path=f"{cloud.uri}/crm/**/*.csv")
    cloud.upload("crm/2024-01-02/a.csv", people(2))
    cloud.upload("crm/2024-01-02/b.csv", people(3, start=2))
    cloud.upload("crm/2024-01-01/a.csv", people(1))
    for ignored in ("crm/2024-01-03/_tmp/a.csv", "crm/2024-01-03/notes.txt", "crm2/2024-01-03/a.csv"):
        cloud.upload(ignored, people(9))

    assert pull(cloud, days=[date(2024, 1, 2)]) == [("2024-01-02", 5)]
    assert pull(cloud) == [("2024-01-01", 1)]
    assert pull(cloud) == []
    cloud.upload("crm/2024-01-02/a.csv", people(2).replace("p1@", "p9@"))
    assert pull(cloud) == [("2024-01-02", 5)]
    assert emails(cloud)["1"] == "p9@acme.com"


def test_the_parts_of_a_full_extract_are_one_load_once_they_stop_arriving(cloud, monkeypatch):
    configure(cloud, path=f"{cloud.uri}/crm", mode="full")
    cloud.upload("crm/export-000000000000.csv", people(2))
    packed = cloud.blob("crm/export-000000000001.csv")
    packed.content_encoding = "gzip"
    packed.upload_from_string(gzip.compress(people(3, start=2).encode()))

    monkeypatch.setattr(buckets, "QUIET", timedelta(hours=1))
    assert remote.waiting(cloud.project, cloud.store, "crm") == pull(cloud, settled_only=True) == []
    monkeypatch.setattr(buckets, "QUIET", timedelta(hours=-1))
    assert sizes(cloud, settled_only=True) == [5]


def test_a_bad_object_or_name_is_named(cloud):
    configure(cloud, path=f"{cloud.uri}/crm.parquet")
    cloud.upload("crm.parquet", "not Parquet")
    with pytest.raises(InputError, match=f"{cloud.uri}/crm.parquet"):
        pull(cloud)

    configure(cloud, bigquery=f"{cloud.sources}.missing")
    with pytest.raises(InputError, match=r"missing.*Check the name"):
        pull(cloud)


def test_nested_columns_arrive_page_by_page_and_an_empty_table_is_an_empty_extract(cloud, monkeypatch):
    monkeypatch.setattr(jobs, "_PAGE_ROWS", 7)
    table = cloud.write(
        "order-lines 1",
        """create table {table} as
        select id, struct('Ann Lee' as name, struct(concat(id, '@acme.com') as work) as mail) as who
        from (select cast(n as string) as id from unnest(generate_array(1, 30)) as n)""",
    )
    configure(cloud, bigquery=table, columns={"name": "who.name", "email": "who.mail.work"})

    assert (sizes(cloud), sizes(cloud)) == ([30], [])
    assert emails(cloud)["30"] == "30@acme.com"
    cloud.write("order-lines 1", "delete from {table} where true")
    assert (sizes(cloud), emails(cloud)) == ([0], {})


def test_a_query_is_read_again_when_its_tables_change(cloud):
    table = cloud.write(
        "crm", f"create table {{table}} (id int64, name string, email string); insert {{table}} values (1, {ANN})"
    )
    configure(cloud, bigquery={"query": f"select * from `{table}` where id < 3; "})

    assert (sizes(cloud), sizes(cloud)) == ([1], [])
    cloud.write("crm", f"insert {{table}} values (2, {BO}), (3, {BO})")
    assert sizes(cloud) == [2]


def test_a_large_result_comes_through_a_table_that_is_then_removed(cloud, monkeypatch):
    table = cloud.write("crm", f"create table {{table}} as select 1 as id, {ANN.replace(',', ' as name,')} as email")
    configure(cloud, bigquery=table)

    def too_large(*_):
        raise Forbidden("Response too large", errors=[{"reason": "responseTooLarge"}])

    monkeypatch.setattr(jobs.Jobs, "query", too_large)

    assert (sizes(cloud), emails(cloud)) == ([1], {"1": "ann@acme.com"})
    assert not cloud.tables(f"{cloud.master}_work")


def test_a_failing_query_does_not_quote_the_data(cloud):
    table = cloud.write(
        "crm", f"create table {{table}} (id int64, name string, email string); insert {{table}} values (1, {ANN})"
    )
    configure(cloud, bigquery={"query": f"select cast(email as int64) as id, name, email from `{table}`"})

    with pytest.raises(InputError, match="job history") as raised:
        pull(cloud)
    assert "ann@" not in str(raised.value)


def test_each_partition_is_a_load_and_a_backfill_reads_only_its_own(cloud, statements):
    cloud.write("crm", "create table {table} (id int64, name string, email string, day date) partition by day")
    rows = f"(1, {ANN}, '2023-12-31'), (2, {ANN}, '2024-01-01'), (3, {BO}, '2024-01-02'), (4, {BO}, null)"
    table = cloud.write("crm", f"insert {{table}} values {rows}")
    configure(cloud, bigquery={"table": table, "partitioned": True, "since": "2024-01-01"})

    assert pull(cloud, days=[date(2024, 1, 2)]) == [("2024-01-02", 1)]
    assert statements.sent[-1].endswith("where `day` >= DATE '2024-01-02' and `day` < DATE '2024-01-03'")
    assert sizes(cloud, days=[date(2024, 1, 1)]) == [1, 1]
    partitions = project_definitions(cloud.project).resolve_assets_def("loads").partitions_def
    assert partitions.get_partitions_def_for_dimension("date").get_first_partition_key() == "2024-01-01"
    cloud.write("crm", f"insert {{table}} values (5, {BO}, '2024-01-01')")
    assert pull(cloud) == [("2024-01-01", 2)]
    assert set(emails(cloud)) == {"2", "3", "4", "5"}


def test_a_watermark_reads_what_is_newer_and_a_backfill_repairs_what_came_too_late(cloud):
    cloud.write("crm", "create table {table} (id int64, name string, email string, changed timestamp)")
    rows = f"(1, {ANN}, '2024-01-01 08:00:00'), (2, {BO}, '2024-01-05 12:00:00'), (3, {BO}, '2999-01-01 00:00:00')"
    table = cloud.write("crm", f"insert {{table}} values {rows}")
    configure(cloud, bigquery={"table": table, "watermark": "changed"}, mode="replica", version="changed")
    assert (sizes(cloud), sizes(cloud)) == ([3], [])

    late, too_late = f"(4, {BO}, '2024-01-05 11:30:00')", "(1, 'Ann Lee', 'lee@acme.com', '2024-01-02 09:00:00')"
    cloud.write("crm", f"insert {{table}} values {late}, {too_late}, (5, {BO}, '2024-01-06 00:00:00')")
    assert sizes(cloud) == [4]
    assert emails(cloud)["1"] == "ann@acme.com"

    assert pull(cloud, days=[date(2024, 1, 2)]) == [("2024-01-02", 1)]
    assert emails(cloud)["1"] == "lee@acme.com"
