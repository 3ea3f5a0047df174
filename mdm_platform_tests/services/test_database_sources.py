import json
from datetime import date
from urllib.parse import quote

import dagster as dg
import pytest
import sqlalchemy as sa
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from mdm_platform.connectors.databases import open_database
from mdm_platform.connectors.databases.snowflake import connection_settings
from mdm_platform.connectors.files import as_texts
from mdm_platform.connectors.files.limits import MAX_CELL_CHARACTERS
from mdm_platform.engines import DuckDBEngine
from mdm_platform.errors import InputError, MdmError
from mdm_platform.orchestration.building import project_definitions
from mdm_platform.pipeline import remote
from mdm_platform.stages.staging import stage_records
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.contacts import contacts
from mdm_platform_tests.support.databases import VARIABLE, configure, only

ANN, BO = "'Ann Lee', 'ann@acme.com'", "'Bo Wu', 'bo@acme.com'"


class Crm:
    def __init__(self, folder, feed=(), **sql):
        source = {"sql": {"url_env": VARIABLE} | (sql if "query" in sql else {"table": "crm"} | sql)} | dict(feed)
        self.project, self.store = configure(folder, {"contact": contacts(crm=source)})

    def pull(self, **options):
        return [load.row_count for load in remote.pull(self.project, self.store, "crm", **options)]

    def waiting(self):
        return remote.waiting(self.project, self.store, "crm")

    def emails(self):
        with DuckDBEngine() as engine:
            stage_records(engine, self.project.settings.entities["contact"], {"crm": self.store.loads.in_force("crm")})
            return {row["source_id"]: row["email"] for row in engine.rows("select source_id, email from records")}


def create(database, *rows):
    time = "datetime" if database.kind == "mariadb" else "timestamp"
    database.run(f"create table crm (id integer, name text, email text, changed {time})")
    database.run(f"insert into crm values {', '.join(rows)}")


def test_a_table_is_read_whenever_it_differs_from_its_last_load(database, tmp_path):
    create(database, f"(1, {ANN}, null)", f"(2, {BO}, null)")
    crm, fingerprints = Crm(tmp_path), []

    for email in ("ann@acme.com", "lee@acme.com", "ann@acme.com"):
        database.run(f"update crm set email = '{email}' where id = 1")
        fingerprints += crm.waiting()
        assert (crm.pull(), crm.waiting(), crm.pull()) == ([2], [], [])
        assert crm.emails() == {"1": email, "2": "bo@acme.com"}
    assert len(set(fingerprints)) == 3

    database.run("delete from crm")
    assert (crm.pull(), crm.emails()) == ([0], {})


def test_a_query_is_sent_as_it_is_written(database, tmp_path):
    create(database, f"(1, {ANN}, null)", f"(2, {BO}, null)")
    crm = Crm(tmp_path, query="select * from crm where email like 'a%' and name <> ':name ? %s' -- Only Ann\n;")

    assert (crm.pull(), crm.emails()) == ([1], {"1": "ann@acme.com"})
    database.run("update crm set name = 'Bo Woo' where id = 2")
    assert crm.pull() == []


def test_a_watermark_reads_what_is_newer_and_a_backfill_repairs_what_came_too_late(database, tmp_path):
    times = ["'2023-01-01 08:00:00'", "'2024-01-01 08:00:00'", "'2024-01-05 12:00:00'", "'2999-01-01 00:00:00'", "null"]
    create(database, *(f"({number}, {ANN}, {time})" for number, time in enumerate(times)))
    crm = Crm(tmp_path, {"mode": "replica", "version": "changed"}, watermark="changed", since="2024-01-01")
    assert (len(crm.pull()), crm.waiting(), crm.pull()) == (1, [], [])
    assert set(crm.emails()) >= {"1", "2", "3"} and "0" not in crm.emails()

    database.run("update crm set email = 'lee@acme.com', changed = '2024-01-02 09:00:00' where id = 1")
    assert crm.pull() == []
    database.run(f"insert into crm values (5, {BO}, '2024-01-05 11:30:00')")
    assert len(crm.waiting()) == len(crm.pull()) == 1
    assert (crm.emails()["1"], crm.emails()["5"]) == ("ann@acme.com", "bo@acme.com")

    days = [date(2023, 1, 1), date(2024, 1, 2), date(2024, 1, 3)]
    assert (crm.pull(days=days), crm.pull(days=days), crm.pull()) == ([1], [], [])
    assert crm.emails()["1"] == "lee@acme.com"


@only("postgres", "mariadb", "snowflake")
def test_a_watermark_must_be_a_time(database, tmp_path):
    create(database, f"(1, {ANN}, null)")

    for column, message in [("id", "holds no dates or times"), ("chaged", "(?i)Did you mean 'changed'")]:
        with pytest.raises(InputError, match=message):
            Crm(tmp_path, watermark=column).pull()


CELLS = {
    "postgres": {
        "1042::numeric(38, 9)": "1042",
        "1.5::numeric(38, 9)": "1.5",
        "1.5::numeric(9, 2)": "1.50",
        "12.5::money": "12.50",
        "'10.0.0.1'::inet": "10.0.0.1",
        "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        "'2024-01-01 01:30+01'::timestamptz": "2024-01-01 00:30:00",
        "'infinity'::timestamp": None,
        "'1 day'::interval": "P1D",
        "array['a@acme.com', 'b@acme.com']": '["a@acme.com","b@acme.com"]',
        "'NO'::information_schema.yes_or_no": "NO",
        "'ab'::char(5)": "ab",
        "true": "true",
    },
    "mariadb": {
        "cast(1042 as decimal(38, 9))": "1042",
        "18446744073709551615": "18446744073709551615",
        "cast('2024-01-01 00:30:00' as datetime)": "2024-01-01 00:30:00",
        "cast('0000-00-00' as date)": None,
        "cast('08:30:00' as time)": "8:30:00",
        "'Zoë 😀'": "Zoë 😀",
    },
    "snowflake": {
        "1042::number(38, 9)": "1042",
        "123456789012345678.5::number(38, 1)": "123456789012345678.5",
        "'9999-12-31 23:59:59'::timestamp_ntz": "9999-12-31 23:59:59",
        """parse_json('["a@acme.com","b@acme.com"]')""": '["a@acme.com","b@acme.com"]',
    },
}


@only(*CELLS)
def test_each_type_arrives_as_its_own_text(database):
    cells = CELLS[database.kind]
    relation = f"(select {', '.join(f'{cell} as c{number}' for number, cell in enumerate(cells))}) t"

    with open_database(VARIABLE) as opened, opened.transaction(changing="nothing"):
        (row,) = [row for batch in as_texts(opened.batches(relation, "1 = 1")) for row in batch.to_pylist()]
        assert opened.checksum(relation, "1 = 1")[0] == 1

    assert dict(zip(cells, row.values(), strict=False)) == cells


@only("mariadb")
def test_a_bit_can_flag_deleted_rows(database, tmp_path):
    database.run("create table crm (id int, name text, email text, `gone %` bit)")
    database.run(f"insert into crm values (1, {ANN}, 0), (2, {BO}, 1)")
    crm = Crm(tmp_path, {"deleted": "gone %"})

    crm.pull()

    assert set(crm.emails()) == {"1"}


@only("postgres", "mariadb", "snowflake")
def test_a_member_of_a_json_column_has_a_dotted_name(database, tmp_path):
    document = f"'{json.dumps({'mail': {'work': 'ann@acme.com'}})}'"
    value = {"postgres": f"{document}::jsonb", "mariadb": document, "snowflake": f"parse_json({document})"}
    database.run(f"create table crm as select 1 as id, 'Ann Lee' as name, {value[database.kind]} as contact")
    crm = Crm(tmp_path, {"columns": {"name": "name", "email": "contact.mail.work"}})

    assert (crm.pull(), crm.emails()) == ([1], {"1": "ann@acme.com"})


@only("postgres", "snowflake")
def test_a_failing_query_does_not_quote_the_data(database, tmp_path):
    create(database, f"(1, {ANN}, null)")

    with pytest.raises(MdmError, match="may quote a personal value") as raised:
        Crm(tmp_path, query="select cast(email as integer) as id, name, email from crm").pull()
    assert "ann@" not in str(raised.value)


@only("postgres")
def test_a_failure_in_the_middle_of_the_rows_is_no_short_extract(database, tmp_path):
    relation = (
        "(select (case when n < 200000 then '1' else 'ann@acme.com' end)::int from generate_series(1, 200000) n) t"
    )

    with pytest.raises(MdmError) as raised, open_database(VARIABLE) as opened, opened.transaction(changing="nothing"):
        list(opened.batches(relation, "1 = 1"))
    assert "ann@" not in str(raised.value)


@only("postgres", "mariadb")
def test_a_day_that_is_refused_halfway_holds_up_no_other(database, tmp_path):
    create(database, f"(1, {ANN}, '2024-01-01')", f"(2, {BO}, '2024-01-02')")
    name = f"case when id = 1 then repeat('a', {MAX_CELL_CHARACTERS + 1}) else name end"
    query = f"select id, {name} as name, email, changed from crm"
    crm, failures = Crm(tmp_path, query=query, watermark="changed"), []

    assert crm.pull(days=[date(2024, 1, 1), date(2024, 1, 2)], on_failure=failures.append) == [1]
    assert len(failures) == 1 and "limit" in failures[0].message


@only("postgres")
def test_a_query_cannot_write(database, tmp_path):
    database.run("create sequence ids")

    with pytest.raises(InputError, match="read-only"):
        Crm(tmp_path, query="select nextval('ids') as id, 'Ann' as name, '' as email").pull()


def test_a_missing_table_is_named(database, tmp_path):
    with pytest.raises(InputError, match=rf"(?i){VARIABLE} said: .*absent.*Check"):
        Crm(tmp_path, table="absent").pull()


@only("postgres", "mariadb")
@pytest.mark.parametrize("password", ["hunter-two", "hunter@two", "hunter%zz/two"])
def test_a_wrong_password_reaches_no_message(database, password, tmp_path, monkeypatch):
    monkeypatch.setenv(VARIABLE, database.url.replace(sa.make_url(database.url).password, password))

    with pytest.raises(InputError, match=VARIABLE) as raised:
        Crm(tmp_path).pull()
    assert "hunter" not in str(raised.value) and "two" not in str(raised.value)


@only("postgres")
def test_the_sensor_runs_the_job_when_the_table_changes_and_a_rollback_lasts(database, tmp_path):
    create(database, f"(1, {ANN}, null)")
    source = {"sql": {"url_env": VARIABLE, "table": "public.crm"}}
    project, _ = configure(tmp_path, {"contact": contacts(crm=source)}, publish={"sql": {"url_env": VARIABLE}})
    definitions = project_definitions(project)
    sensor, job = definitions.resolve_sensor_def("database_changes"), definitions.resolve_job_def("update_master")
    cursor = None

    def tick(instance):
        nonlocal cursor
        result = sensor.evaluate_tick(dg.build_sensor_context(instance, cursor, definitions=definitions))
        cursor = result.cursor
        for request in result.run_requests:
            run = job.execute_in_process(request.run_config, instance=instance)
            assert sa.make_url(database.url).password not in repr(instance.all_logs(run.run_id))
        return len(result.run_requests), database.run("select email from contact_golden order by 1")

    with dg.instance_for_test() as instance:
        assert [tick(instance), tick(instance)] == [(1, [("ann@acme.com",)]), (0, [("ann@acme.com",)])]
        database.run(f"insert into crm values (2, {BO}, null)")
        assert tick(instance) == (1, [("ann@acme.com",), ("bo@acme.com",)])
        assert mdm("rollback", "1", "--project", tmp_path).code == 0
        assert tick(instance) == (0, [("ann@acme.com",)])


@only("snowflake")
def test_snowflake_signs_in_with_a_key_pair(database, tmp_path, monkeypatch):
    create(database, f"(1, {ANN}, null)")
    key, locked = rsa.generate_private_key(65537, 2048), serialization.BestAvailableEncryption(b"open sesame")
    file = tmp_path / "key.p8"
    file.write_bytes(key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, locked))
    url = database.url.replace(f":{sa.make_url(database.url).password}", "") + f"&private_key_file={file}"

    monkeypatch.setenv(VARIABLE, f"{url}&private_key_file_pwd=wrong")
    with pytest.raises(InputError, match="private key"):
        Crm(tmp_path).pull()
    monkeypatch.setenv(VARIABLE, f"{url}&private_key_file_pwd={quote('open sesame')}")
    assert Crm(tmp_path).pull() == [1]


def test_a_snowflake_url_names_an_account():
    settings = connection_settings(sa.make_url("snowflake://ann@acme-data.eu-central-1/crm/public?warehouse=etl"))

    named = [settings.get(option) for option in ("account", "host", "database", "schema", "warehouse")]
    assert named == ["acme-data.eu-central-1", None, "crm", "public", "etl"]
