import io
import json
import re
from datetime import date
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest
from google.api_core.exceptions import Forbidden

from mdm_platform.connectors.destinations import refresh_destinations
from mdm_platform.connectors.editions import Edition
from mdm_platform.connectors.google.publication import Publication
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.errors import MdmError
from mdm_platform_tests.support.contacts import contacts, people
from mdm_platform_tests.support.runs import run_project

ORDERS = {"orders": {"path": "orders.csv", "key": "order_id", "references": {"customer_id": "crm"}}}


def configure(cloud, entity=None, **settings):
    cloud.configure(entities={"contact": entity or contacts(crm={"path": "crm.csv", "mode": "full"})}, **settings)


def deliver(cloud, text):
    (cloud.folder / "crm.csv").write_text(text)
    return run_project(cloud.project).snapshot


def publish(cloud):
    return refresh_destinations(cloud.project, cloud.store)


def plain(value):
    """BigQuery's times have a zone, and it has no null lists."""
    return value.replace(tzinfo=None) if hasattr(value, "tzinfo") else value or None


def assert_holds(cloud, snapshot):
    """Every table has exactly that snapshot's rows."""
    for name, table in Edition(snapshot, 0, "").tables().items():
        local = duckdb.sql(table.query).to_arrow_table()
        remote = cloud.rows(
            f"select {', '.join(f'`{column}`' for column in local.schema.names)} from {{master}}.{name}"
        )
        expected = [repr([*map(plain, row.values())]) for row in local.to_pylist()]
        assert sorted(repr([*map(plain, row)]) for row in remote) == sorted(expected), name
    assert cloud.rows("select distinct snapshot from {master}.mdm_contents") == [(snapshot.number,)]


def test_a_small_change_is_merged_and_a_retry_does_nothing(cloud, statements):
    configure(cloud, facts=ORDERS)
    orders = "order_id,customer_id,Total (net)\n" + "".join(f"o{number},{number},5\n" for number in range(40))
    (cloud.folder / "orders.csv").write_text(orders)
    first = deliver(cloud, people(40))
    publish(cloud)
    assert_holds(cloud, first)

    second = deliver(cloud, people(41).replace("p3@", "p4@").replace("7,Person hhhh,p7@acme.com\n", "", 1))
    statements.sent.clear()
    publish(cloud)

    (transaction,) = [sql for sql in statements.sent if "transaction" in sql]
    assert transaction.count("merge ") >= 7
    assert set(re.findall(r"(\w+)` where true", transaction)) <= {"contact_golden_changes", "contact_duplicates"}
    assert_holds(cloud, second)
    assert publish(cloud) == []
    assert f"{cloud.master}_work._mdm_upload" in transaction and not cloud.tables(f"{cloud.master}_work")


def test_the_documented_joins_agree(cloud):
    configure(cloud, facts=ORDERS)
    (cloud.folder / "orders.csv").write_text("order_id,customer_id\no1,1\no2,2\no3,3\n")
    deliver(cloud, "id,name,email\n1,Ann Lee,ann@acme.com\n2,Ann Lee,ann@acme.com\n3,Bo Wu,bo@acme.com\n")
    publish(cloud)
    cloud.write("orders", "create table {table} as select order_id, customer_id from {master}.orders_rekeyed")
    page = (Path(__file__).parents[2] / "docs/google-cloud.md").read_text()

    joins = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)

    assert len(joins) == 2
    for join in joins:
        rows = cloud.rows(join.replace("master.", "{master}.").replace("shop.", "{sources}."))
        assert sorted(rows) == [("o1", "Ann Lee"), ("o2", "Ann Lee"), ("o3", "Bo Wu")]


def test_a_failure_halfway_leaves_the_old_snapshot_whole(cloud, statements, monkeypatch):
    configure(cloud)
    first = deliver(cloud, people(30))
    publish(cloud)
    second = deliver(cloud, people(32))
    load, query, loaded = Jobs.load, Jobs.query, []

    def load_two(jobs, file, table):
        loaded.append(table)
        if len(loaded) > 2:
            raise Forbidden("Quota exceeded", errors=[{"reason": "quotaExceeded", "message": "Quota exceeded"}])
        load(jobs, file, table)

    def break_after_the_first_merge(jobs, sql):
        return query(jobs, re.sub(r"(merge .*?;\n)", r"\1select error('Broken');\n", sql, count=1, flags=re.DOTALL))

    for method, broken, message in [("load", load_two, "quota"), ("query", break_after_the_first_merge, "Broken")]:
        with monkeypatch.context() as patch, pytest.raises(MdmError, match=message):
            patch.setattr(Jobs, method, broken)
            publish(cloud)
        assert_holds(cloud, first)
    publish(cloud)
    assert_holds(cloud, second)


def test_a_transaction_is_harmless_twice_and_refused_when_overtaken(cloud, monkeypatch):
    configure(cloud)
    deliver(cloud, people(30))
    publish(cloud)
    second = deliver(cloud, people(31))
    commit, commits = Publication.commit, []

    def commit_twice(publication, *arguments):
        commits.append(lambda: commit(publication, *arguments))
        commit(publication, *arguments)
        commit(publication, *arguments)

    monkeypatch.setattr(Publication, "commit", commit_twice)
    monkeypatch.setattr("mdm_platform.engines.bigquery.dataset.Dataset.drop", lambda *_: None)
    publish(cloud)
    assert_holds(cloud, second)

    third = deliver(cloud, people(32))
    publish(cloud)
    with pytest.raises(Exception, match="Another run published meanwhile"):
        commits[0]()
    assert_holds(cloud, third)


def test_new_and_retyped_fields_reach_the_schema(cloud):
    configure(cloud)
    deliver(cloud, "id,name,email,city,born\n1,Ann Lee,ann@acme.com,Oslo,1990-02-03\n2,A Lee,ann@acme.com,Rome,\n")
    publish(cloud)
    entity = contacts(crm={"path": "crm.csv", "mode": "full"})
    entity["fields"] |= {"city": "city", "born": "date", "name": {"type": "person_name", "survivorship": "collect"}}
    entity["sources"]["crm"]["columns"] |= {"city": "city", "born": "born"}
    entity["groups"] = {"homes": {"fields": ["city", "email"], "survivorship": "collect"}}
    configure(cloud, entity)

    second = run_project(cloud.project).snapshot
    publish(cloud)

    assert_holds(cloud, second)
    assert cloud.rows("select home.city from {master}.contact_golden, unnest(homes) as home order by 1") == [
        ("Oslo",),
        ("Rome",),
    ]
    assert cloud.rows("select array_length(name), name__until_2 from {master}.contact_golden") == [(2, None)]
    assert cloud.rows("select born from {master}.contact_golden_clean") == [(date(1990, 2, 3),)]


def test_a_renamed_type_and_field_keep_their_table_and_column(cloud):
    configure(cloud)
    deliver(cloud, people(3))
    publish(cloud)
    entity = contacts(crm={"path": "crm.csv", "mode": "full", "columns": {"full_name": "name", "email": "email"}})
    entity["fields"] = {"full_name": {"type": "person_name", "renamed_from": "name"}, "email": "email"}
    cloud.configure(entities={"person": entity | {"renamed_from": "contact"}})

    second = run_project(cloud.project).snapshot
    publish(cloud)

    assert_holds(cloud, second)
    assert not [table for table in cloud.tables(cloud.master) if table.startswith("contact")]
    assert "name" not in [field.name for field in cloud.client.get_table(f"{cloud.master}.person_golden").schema]


def test_a_dropped_table_returns_and_a_dropped_type_is_emptied(cloud):
    configure(cloud, facts=ORDERS)
    (cloud.folder / "orders.csv").write_text("order_id,customer_id\no1,1\n")
    first = deliver(cloud, people(20))
    publish(cloud)
    cloud.rows("drop table {master}.contact_lineage")
    publish(cloud)
    assert_holds(cloud, first)

    configure(cloud)
    second = deliver(cloud, people(21))
    publish(cloud)

    assert_holds(cloud, second)
    assert cloud.rows("select * from {master}.orders_rekeyed") == []


def test_an_erasure_and_a_rollback_reach_every_destination(cloud):
    configure(cloud, publish={"bigquery": cloud.master, "gcs": f"{cloud.uri}/out"})
    deliver(cloud, people(20))
    publish(cloud)
    deliver(cloud, people(21))
    publish(cloud)
    assert len({name.split("/")[0] for name in cloud.objects("out/snapshots/")}) == 2

    assert cloud.mdm("erase", "crm:3", "--yes").code == 0

    copies = [cloud.rows(f"select * from {{master}}.{table}") for table in cloud.tables(cloud.master)]
    for blob in cloud.objects("out/snapshots/").values():
        copies.append(pq.read_table(io.BytesIO(blob.download_as_bytes())).to_pylist())
    assert "p4@acme.com" in repr(copies) and "p3@acme.com" not in repr(copies)

    assert cloud.mdm("rollback", "1").code == 0

    restored = cloud.store.snapshots.get()
    assert_holds(cloud, restored)
    pointer = json.loads(cloud.blob("out/current.json").download_as_text())
    golden = cloud.blob(pointer["tables"]["contact_golden"].removeprefix(f"{cloud.uri}/")).download_as_bytes()
    assert (pointer["snapshot"], len(pq.read_table(io.BytesIO(golden)))) == (restored.number, 19)


def test_what_others_made_is_never_touched(cloud):
    configure(cloud, publish={"bigquery": cloud.sources, "gcs": f"{cloud.uri}/out"})
    cloud.write("contact_lineage", "create table {table} as select 'theirs' as note")
    cloud.upload("out/current.json", "theirs")
    deliver(cloud, people(3))

    with pytest.raises(MdmError, match=r"(?s)contact_lineage was not made by this.*current.json was not made by this"):
        publish(cloud)

    assert cloud.tables(cloud.sources) == {"contact_lineage"}
    assert cloud.rows("select * from {sources}.contact_lineage") == [("theirs",)]
    assert [blob.download_as_text() for blob in cloud.objects("out/").values()] == ["theirs"]


def test_two_projects_cannot_share_tables(cloud):
    configure(cloud)
    first = deliver(cloud, people(3))
    publish(cloud)
    configure(cloud, state="other")
    deliver(cloud, people(5))

    with pytest.raises(MdmError, match="another state folder"):
        publish(cloud)
    assert_holds(cloud, first)


def test_a_dataset_must_be_where_the_settings_say(cloud):
    google = {"project": cloud.client.project}
    configure(cloud, google=google)
    deliver(cloud, people(3))
    with pytest.raises(MdmError, match=r"There is no dataset.*google.location"):
        publish(cloud)

    configure(cloud, google=google | {"location": "asia-east2"}, publish={"bigquery": cloud.sources})
    with pytest.raises(MdmError, match=f"is in {cloud.location}, but"):
        publish(cloud)
