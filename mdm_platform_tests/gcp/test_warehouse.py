import csv
import io
import logging
import random

import pyarrow as pa
import pytest
from google.cloud import bigquery

from mdm_platform.connectors.google.access import bigquery_resource, open_jobs
from mdm_platform.engines.bigquery import engine as bigquery_engine
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.errors import CheckFailedError, InputError
from mdm_platform.pipeline.standalone_checks import check_alone
from mdm_platform.pipeline.steps import project_steps
from mdm_platform.pipeline.warehouse.run import open_warehouse_run
from mdm_platform_tests.support.contacts import contacts
from mdm_platform_tests.support.runs import run_project

CROSSWALK = "select source, source_id, entity_id, cluster_key from {master}.contact_crosswalk"
FAMILIES = ["Abbott", "Baker", "Çelik", "Dunn", "Evans", "Fox", "Gray", "Hall", "Ito", "Jones"]


def resolve(cloud, **options):
    google = cloud.project.settings.google
    with (
        open_jobs(bigquery_resource(google), google) as jobs,
        open_warehouse_run(cloud.project, cloud.store, "contact", jobs, **options) as run,
    ):
        stages = {result.stage: result for result in run.stages()}
        run.enforce_gate()
        return run.publish() | {"stages": stages}


def visits(seed, count):
    """Each person has a few emails, phones and devices, spelt in several ways, so that records join in chains."""
    chance, rows = random.Random(seed), []
    for number in range(count):
        person = chance.randrange(count // 5)
        mailbox, line = f"person{person}x{chance.randrange(3)}", 2000 + 3 * person + chance.randrange(3)
        emails = [f"{mailbox}@gmail.com", f" {mailbox.upper()}+shop@GMAIL.com", f"Them <p.{mailbox[1:]}@gmail.com>"]
        phones = [f"(212) 736-{line}", f"+1 212 736 {line}", f"736-{line}"]
        row = {
            "id": number,
            "name": f"Pat {FAMILIES[person % len(FAMILIES)]}",
            "email": chance.choice([*emails, "kiosk7@acme.com", "info@acme.com", "n/a", None]),
            "phone": chance.choice([*phones, "000-000-0000", None]),
            "device": {"id": chance.choice([f"D-{person}-{chance.randrange(2)}x", "test-rig", "unknown", None])},
            "seen": f"2024-{chance.randint(1, 12):02}-{chance.randint(1, 28):02} 10:00:00",
            "account": str(chance.randrange(count)) if chance.random() < 0.05 else None,
        }
        rows.append(row)
    return rows


def put(cloud, table, rows):
    schema = [bigquery.SchemaField(name, "STRING") for name in ("name", "email", "phone", "account")]
    schema += [bigquery.SchemaField("id", "INTEGER"), bigquery.SchemaField("seen", "TIMESTAMP")]
    schema.append(bigquery.SchemaField("device", "RECORD", fields=[bigquery.SchemaField("id", "STRING")]))
    config = bigquery.LoadJobConfig(schema=schema, write_disposition="WRITE_TRUNCATE")
    cloud.client.load_table_from_json(rows, f"{cloud.sources}.{table}", job_config=config).result()
    return cloud.write(table, "select 1")


def identity_graph(cloud):
    columns = {"name": "name", "email": "email", "phone": "phone", "device": "device.id"}
    source = {"columns": columns, "created": "seen", "updated": "seen", "mode": "full"}
    entity = contacts(
        crm=source | {"bigquery": f"{cloud.sources}.crm"},
        web=source | {"bigquery": {"query": f"select * from `{cloud.sources}.web`"}, "references": {"account": "crm"}},
    )
    entity["fields"] |= {"phone": "phone", "device": {"type": "identifier", "placeholders": ["Test Rig"]}}
    entity["matching"]["always_link"] = ["email", "phone", {"fields": ["device"], "within_days": 90}]
    return entity


def exported(cloud, table):
    return sorted(tuple(row) for row in list(csv.reader(io.StringIO(cloud.mdm("export", table).out)))[1:])


def test_the_warehouse_gives_the_entities_and_ids_that_duckdb_gives(cloud):
    entity, crm, web = identity_graph(cloud), visits(1, 150), visits(2, 150)
    by_email, by_phone = {"email": "ann@acme.com"}, {"phone": "415 736 8120"}
    ann = {"name": "Ann Lee", "seen": "2024-01-01 09:00:00"}
    crm += [ann | by_email | {"id": 900}, ann | by_phone | {"id": 901}]
    bridge = ann | by_email | by_phone | {"id": 902}
    edits = {number: {"email": f"new{number // 75}@acme.com", "phone": None} for number in range(25, 150, 25)}
    edited = [row | edits.get(row["id"], {}) for row in crm[4:]]

    for snapshot, rows in enumerate([crm, [*edited, bridge, *visits(3, 160)[150:]]], 1):
        put(cloud, "crm", rows)
        put(cloud, "web", web)
        cloud.configure(entities={"contact": entity | {"in_warehouse": True}}, region="US", state="warehouse")
        summary = resolve(cloud)
        cloud.configure(entities={"contact": entity}, region="US", publish={"duckdb": False})
        run_project(cloud.project, accept=True)

        assert sorted(cloud.rows(CROSSWALK)) == exported(cloud, "crosswalk")
        events = cloud.rows("select snapshot, event, entity_id, other_entity_id from {master}.contact_id_events")
        assert sorted(tuple(str(cell or "") for cell in row) for row in events) == exported(cloud, "id_events")
        assert summary["snapshot"] == snapshot and summary["rounds"] > 1
        assert summary["generic_values"]["email"] == 1 and 20 < summary["entities"] < 200
    assert {row[1] for row in events} >= {"created", "merged", "split"}
    assert cloud.tables(f"{cloud.master}_work") == set()


def simple(cloud, values, **settings):
    rows = f"struct('0' as id, '' as name, '' as email), {values}"
    table = cloud.write("crm", f"create or replace table {{table}} as select * from unnest([{rows}])")
    cloud.configure(entities={"contact": contacts(crm={"bigquery": table}) | {"in_warehouse": True}}, **settings)


def test_a_copy_of_the_project_does_not_publish_over_the_original(cloud, tmp_path):
    simple(cloud, "('1', 'Ann Lee', 'ann@acme.com')")
    resolve(cloud)
    with pytest.raises(InputError, match="is a copy of"):
        resolve(cloud.copy(tmp_path / "copy"), full=True)


def test_an_interrupted_run_resumes_at_its_round(cloud, monkeypatch, caplog):
    simple(cloud, ", ".join(f"('{number}', 'Ann Lee', 'ann@acme.com')" for number in range(1, 30)))
    compute, computed = Dataset.compute, []

    def die_in_round_two(dataset, table, sql, *, work):
        if "cc_edges_2" in table:
            raise KeyboardInterrupt
        computed.append(table)
        compute(dataset, table, sql, work=work)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Dataset, "compute", die_in_round_two)
        resolve(cloud)
    assert cloud.tables(cloud.master) == set()
    with caplog.at_level(logging.INFO, "mdm_platform"):
        summary = resolve(cloud)

    assert [name for name, stage in summary["stages"].items() if not stage.resumed] == ["clustering", "identity"]
    assert summary["steps_resumed"] >= len([name for name in computed if "_cc_" in name]) > 0
    assert summary["entities"] == 2
    assert "Kept cc_names_1" in caplog.text and "round 2" in caplog.text
    again = resolve(cloud)
    assert (again["snapshot"], again["new"], again["stages"]["identity"].summary["entities"]) == (1, False, 2)


def test_ids_move_into_the_warehouse_and_the_gate_guards_them_there(cloud):
    simple(cloud, "('5', 'Ann Lee', 'ann@acme.com'), ('6', 'Bo Wu', 'bo@acme.com')")
    cloud.configure(entities={"contact": contacts(crm={"bigquery": f"{cloud.sources}.crm"})})
    cloud.run()
    before = dict(row[1:3] for row in cloud.rows(CROSSWALK))

    simple(cloud, "('1', 'Ann Lee', 'ann@acme.com'), ('5', 'Ann Lee', 'ann@acme.com')", gate={"max_changed_records": 0})
    held = cloud.mdm("run")
    assert held.code == 1 and "1 records would be deleted" in held.err
    assert dict(row[1:3] for row in cloud.rows(CROSSWALK)) == before
    assert "snapshot 2" in cloud.run("--accept").err

    assert dict(row[1:3] for row in cloud.rows(CROSSWALK)) == {"0": before["0"], "1": before["5"], "5": before["5"]}
    assert cloud.rows("select * from {master}.contact_golden") == []
    assert "is resolved in BigQuery" in cloud.mdm("export", "golden").err


def test_checks_run_in_the_warehouse_and_a_failed_one_stops_publication(cloud):
    simple(cloud, "('1', 'Ann Lee', 'ann@acme.com'), ('2', 'Bo Wu', 'bo at acme'), (null, 'Cy Ng', '')")
    on_records = {"table": "records", "column": "email"}
    sound = [
        on_records | {"expect": "column_values_to_be_unique"},
        on_records | {"expect": "column_value_lengths_to_be_between", "min_value": 5},
        on_records | {"expect": "column_values_to_not_be_in_set", "value_set": ["x"], "where": "source = 'crm'"},
        on_records | {"expect": "column_mean_to_be_between", "column": "source_id", "max_value": 1},
        {"expect": "table_row_count_to_equal", "table": "crosswalk", "value": 3},
    ]

    def expect(*expectations):
        entity = contacts(crm={"bigquery": f"{cloud.sources}.crm"}) | {"in_warehouse": True}
        cloud.configure(entities={"contact": entity | {"quality": {"expectations": expectations}}})

    expect(on_records | {"expect": "column_values_to_match_regex", "regex": "@"})
    with pytest.raises(CheckFailedError, match=r"A share of 0\.5 of the rows"):
        resolve(cloud)
    assert cloud.tables(cloud.master) == set()
    google, staging = cloud.project.settings.google, project_steps(cloud.project)[0]
    with open_jobs(bigquery_resource(google), google) as jobs:
        [alone] = check_alone(cloud.project, cloud.store, staging, ["email_values_to_match_regex"], jobs)
    assert (alone.result.observed, alone.is_repeated) == (0.5, False)
    expect(*sound)
    checks = [check for stage in resolve(cloud)["stages"].values() for check in stage.checks]
    assert {check.name for check in checks if not check.passed} == {"no_rejects", "email_valid_share"}
    assert {"keys_unique", "rows_conserved", "one_id_for_each_cluster"} < {check.name for check in checks}


def test_a_renamed_type_and_source_keep_their_ids(cloud):
    simple(cloud, "('1', 'Ann Lee', 'ann@acme.com')")
    resolve(cloud)
    before = dict(row[1:3] for row in cloud.rows(CROSSWALK))
    entity = contacts(sales={"bigquery": f"{cloud.sources}.crm", "renamed_from": "crm"})
    cloud.configure(entities={"person": entity | {"in_warehouse": True, "renamed_from": "contact"}})
    cloud.run()
    renamed = cloud.rows(CROSSWALK.replace("contact", "person"))
    assert dict(row[1:3] for row in renamed) == before and {row[0] for row in renamed} == {"sales"}


def test_a_repeated_key_needs_a_version(cloud):
    simple(cloud, "('1', 'Ann Lee', 'ann@acme.com'), ('1', 'Ann Lee', 'lee@acme.com')")
    with pytest.raises(InputError, match="the key '1' is repeated"):
        resolve(cloud)

    table = cloud.write(
        "changes",
        """create table {table} as select * from unnest([
            struct('1' as id, 'Ann Lee' as name, ['old@acme.com'] as email, 9 as version, false as gone),
            ('1', 'Ann Lee', ['ann@acme.com'], 10, false), ('2', 'Ann Lee', ['ann@acme.com'], 1, false),
            ('3', 'Bo Wu', ['bo@acme.com'], 1, false), ('3', 'Bo Wu', ['bo@acme.com'], 2, true),
            (null, 'Cy Ng', ['cy@acme.com'], 1, false)])""",
    )
    source = {"bigquery": table, "mode": "replica", "version": "version", "deleted": "gone"}
    cloud.configure(entities={"contact": contacts(crm=source) | {"in_warehouse": True}})
    summary = resolve(cloud)

    assert (summary["records"], summary["entities"], summary["rows_without_key"]) == (2, 1, 1)


def test_rows_are_numbered_in_order_across_ranges(cloud, monkeypatch, tmp_path):
    monkeypatch.setattr(bigquery_engine, "RANGE_ROWS", 20)
    chance = random.Random(4)
    rows = sorted({(chance.randrange(12), "".join(chance.choices("a B'é", k=chance.randrange(5)))) for _ in range(300)})
    dataset = Dataset.open(Jobs(cloud.client), cloud.sources, "owner", None)
    engine = bigquery_engine.BigQueryEngine(dataset, tmp_path, work="test", inputs="")
    engine.register("things", pa.table(list(zip(*chance.sample(rows, len(rows)), strict=True)), names=["age", "label"]))

    engine.number("things", "select age, label from things", order_by=["age", "label"], column="place")

    numbered = engine.rows("select place, age, label from things order by place")
    assert [tuple(row.values()) for row in numbered] == [(place, *row) for place, row in enumerate(rows, 1)]


def test_the_check_on_sql_refuses_what_only_the_emulator_accepts(cloud, statements):
    statements.record(cloud.client, "select list_sort([2, 1])")
    statements.record(cloud.client, "select 1 where true")
    statements.record(cloud.client, "select array_includes([1], 1)")

    unknown, no_table, not_in_bigquery = statements.faults()

    assert "Function not found" in unknown and "without FROM" in no_table and "ARRAY_INCLUDES" in not_in_bigquery
