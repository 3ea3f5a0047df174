import json
import re
from datetime import UTC, date, datetime
from pathlib import Path

import duckdb
import pytest

from mdm_platform.connectors.databases import publishing
from mdm_platform.connectors.destinations import destinations
from mdm_platform.connectors.editions import Edition
from mdm_platform.errors import MdmError
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.contacts import contacts, people
from mdm_platform_tests.support.databases import VARIABLE, configure, only
from mdm_platform_tests.support.runs import run_project

ORDERS = {"orders": {"path": "orders.csv", "key": "order_id", "references": {"customer_id": "crm"}}}
CRM = {"path": "crm.csv", "mode": "full"}


class Master:
    def __init__(self, database, folder):
        self.database, self.folder = database, folder
        self.configure()

    def configure(self, entities=None, schema=None, **settings):
        sql = {"url_env": VARIABLE} | ({"schema": schema} if schema else {})
        entities = entities or {"contact": contacts(crm=CRM)}
        self.project, self.store = configure(self.folder, entities, publish={"sql": sql}, **settings)

    def deliver(self, text=None):
        if text:
            (self.folder / "crm.csv").write_text(text)
        return run_project(self.project).snapshot

    def publish(self):
        (destination,) = destinations(self.project)
        return destination.refresh(destination.resource(), self.store)

    def assert_holds(self, snapshot):
        """Every table has exactly that snapshot's rows."""
        quote = {"mariadb": "`{}`".format, "snowflake": lambda name: f'"{name.upper()}"'}
        for name, table in Edition(snapshot, 0, "").tables().items():
            local = duckdb.sql(table.query).to_arrow_table().to_pylist()
            columns = ", ".join(map(quote.get(self.database.kind, '"{}"'.format), table.columns))
            if self.database.kind == "snowflake":
                # fakesnow returns a null time as 1970.
                columns = re.sub(r'("VALID_\w+")', r"\1::varchar", columns)
            remote = self.database.run(f"select {columns} from {name}")
            assert sorted(map(plain, remote)) == sorted(plain(row.values()) for row in local), name
        assert self.database.run("select distinct snapshot from mdm_contents") == [(snapshot.number,)]


def plain(row):
    """Databases differ in how they give times, flags and nested values."""

    def value_of(value):
        if isinstance(value, str) and value.startswith(("[", "{")):
            return json.loads(value)
        if isinstance(value, str) and re.fullmatch(r"[\d-]{10} [\d:.]{8,15}", value):
            return datetime.fromisoformat(value)
        if isinstance(value, datetime) and value.tzinfo:
            return value.astimezone(UTC).replace(tzinfo=None)
        return int(value) if isinstance(value, bool) else value

    return json.dumps([value_of(value) for value in row], default=str, sort_keys=True)


@pytest.fixture
def master(database, tmp_path):
    return Master(database, tmp_path / "project")


def test_a_first_load_a_change_a_failure_and_an_erasure(master, database, monkeypatch):
    master.configure(facts=ORDERS)
    orders = "order_id,customer_id,Total (net)\n" + "".join(f"o{number},{number},5\n" for number in range(30))
    (master.folder / "orders.csv").write_text(orders)
    first = master.deliver(people(30) + "x'\\:%s,Zoë 😀 O'Neil,zoe@acme.com\n")
    assert set(master.publish().values()) == {"replaced"}
    master.assert_holds(first)
    database.run("create view emails as select email from contact_golden")

    second = master.deliver(people(31).replace("p3@", "p4@"))
    apply = publishing._Publication._apply

    def fail_on_the_last(publication, table, step):
        apply(publication, table, step)
        if table == "orders_rekeyed":
            # Another session looks while every table has changed, and nothing is committed.
            master.assert_holds(first)
            raise MdmError("The connection broke.")

    with monkeypatch.context() as patch, pytest.raises(MdmError, match="next run will try again"):
        patch.setattr(publishing._Publication, "_apply", fail_on_the_last)
        master.publish()
    master.assert_holds(first)

    done = master.publish()
    assert done["contact_golden"] == done["orders_rekeyed"] == "merged" and "replaced" not in done.values()
    master.assert_holds(second)
    assert master.publish() == {}

    assert mdm("erase", "crm:7", "--yes", "--project", master.folder).code == 0
    everything = repr([database.run(f"select * from {table}") for table in database.tables()])
    assert "p8@acme.com" in everything and "p7@acme.com" not in everything
    assert len(database.run("select * from emails")) == 29


@only("postgres", "mariadb", "snowflake")
def test_real_types_new_fields_and_retyped_fields_reach_the_schema(master, database):
    master.deliver(
        "id,name,email,city,born,score,vip\n"
        "1,Ann Lee,ann@acme.com,Oslo,1990-02-03,1.5,yes\n2,A Lee,ann@acme.com,Rome,1990-02-04,2.25,no\n"
    )
    master.publish()
    database.run("create view names as select name from contact_golden")
    entity = contacts(crm=CRM)
    collected = {"name": {"type": "person_name", "survivorship": "collect"}}
    entity["fields"] |= collected | {"city": "city", "born": "date", "score": "number", "vip": "boolean"}
    entity["fields"]["dates"] = {"type": "date", "survivorship": "collect"}
    entity["sources"]["crm"]["columns"] |= {c: c for c in ("city", "born", "score", "vip")} | {"dates": "born"}
    entity["groups"] = {"homes": {"fields": ["city", "email"], "survivorship": "collect"}}
    master.configure({"contact": entity})

    second = master.deliver()
    master.publish()

    master.assert_holds(second)
    if database.kind in ("postgres", "snowflake"):
        assert database.run("select name__until_2 from contact_golden") == [(None,)]
    ((born, score),) = database.run("select born, score from contact_golden_clean")
    assert (type(born), type(score)) == (date, float)
    third = master.deliver((master.folder / "crm.csv").read_text().replace("Rome", "Bern"))
    assert master.publish()["contact_golden_clean"] == "merged"
    master.assert_holds(third)


@only("postgres", "mariadb", "snowflake")
def test_a_renamed_type_and_field_keep_their_table_and_column(master, database):
    master.configure(facts=ORDERS)
    (master.folder / "orders.csv").write_text("order_id,customer_id\no1,1\n")
    master.deliver(people(3))
    master.publish()
    database.run("alter table contact_golden add note text")
    entity = contacts(sales=CRM | {"renamed_from": "crm", "columns": {"full_name": "name", "email": "email"}})
    entity["fields"] = {"full_name": {"type": "person_name", "renamed_from": "name"}, "email": "email"}
    master.configure({"person": entity | {"renamed_from": "contact"}})

    second = master.deliver()
    master.publish()

    master.assert_holds(second)
    assert not [table for table in database.tables() if table.startswith("contact")]
    ((name, note),) = database.run("select full_name, note from person_golden where email = 'p0@acme.com'")
    assert name and note is None
    assert database.run("select * from person_golden where email = 'p0@acme.com'")[0].count(name) == 1
    assert database.run("select * from orders_rekeyed") == []
    assert master.publish() == {}


def test_a_hierarchy_is_published_and_follows_a_new_parent(master, database):
    master.configure({"contact": contacts(crm=CRM | {"parent": "boss"})})
    staff = "id,name,email,boss\n1,Ann Lee,ann@acme.com,\n2,Bo Wu,bo@acme.com,1\n3,Cy Ott,cy@acme.com,{}\n"
    for boss, depths in ((1, [0, 1, 1]), (2, [0, 1, 2])):
        snapshot = master.deliver(staff.format(boss))
        master.publish()
        master.assert_holds(snapshot)
        assert sorted(depth for (depth,) in database.run("select depth from contact_hierarchy")) == depths


def test_what_others_made_is_never_touched(master, database):
    database.run("create table contact_lineage as select 'theirs' as note")
    first = master.deliver(people(3))
    with pytest.raises(MdmError, match=r"(?i)contact_lineage was not made by this project"):
        master.publish()
    assert (database.tables(), database.run("select * from contact_lineage")) == ({"contact_lineage"}, [("theirs",)])

    database.run("drop table contact_lineage")
    master.publish()
    master.configure(state="other")
    master.deliver(people(4))
    with pytest.raises(MdmError, match="another state folder"):
        master.publish()
    master.assert_holds(first)


@only("postgres")
def test_a_dropped_or_emptied_table_returns_and_one_put_in_its_place_is_safe(master, database):
    master.deliver(people(20))
    master.publish()
    database.run("drop table contact_lineage", "delete from contact_crosswalk")
    second = master.deliver(people(21))
    master.publish()
    master.assert_holds(second)

    database.run("drop table contact_golden", "create table contact_golden as select 'theirs' as note")
    master.deliver(people(22))
    with pytest.raises(MdmError, match="was not made by this project"):
        master.publish()


@only("postgres")
def test_unchanged_rows_and_grants_stay_and_an_overtaken_publication_is_refused(master, database, monkeypatch):
    master.deliver(people(20) + "n\0l,Nu\0ll \\u0000,null@acme.com\n")
    master.publish()
    database.run("grant select on contact_golden to pg_monitor")
    versions = "select email, xmin::text from contact_golden"
    before, commit = set(database.run(versions)), publishing._Publication._commit
    master.deliver((master.folder / "crm.csv").read_text().replace("p3@", "q3@"))

    def overtaken(publication, steps):
        monkeypatch.setattr(publishing._Publication, "_commit", commit)
        master.publish()
        commit(publication, steps)

    monkeypatch.setattr(publishing._Publication, "_commit", overtaken)
    with pytest.raises(MdmError, match="Another run published meanwhile"):
        master.publish()

    assert [email for email, _ in set(database.run(versions)) - before] == ["q3@acme.com"]
    assert database.run("select has_table_privilege('pg_monitor', 'contact_golden', 'select')") == [(True,)]


@only("postgres", "snowflake")
def test_the_documented_joins_agree(master, database):
    master.configure(schema="master")
    master.deliver("id,name,email\n1,Ann Lee,ann@acme.com\n2,Ann Lee,ann@acme.com\n3,Bo Wu,bo@acme.com\n")
    master.publish()
    database.run("create schema shop", "create table shop.orders (order_id text, customer_id integer)")
    database.run("insert into shop.orders values ('o1', 1), ('o2', 2), ('o3', 3)")
    page = (Path(__file__).parents[2] / "docs/databases.md").read_text()
    product = {"postgres": "PostgreSQL", "snowflake": "Snowflake"}[database.kind]

    joins = re.findall(rf"```sql\n-- (?:Any database|{product})\n(.*?)```", page, re.DOTALL)

    assert len(joins) == 2
    for join in joins:
        assert sorted(database.run(join)) == [("o1", "Ann Lee"), ("o2", "Ann Lee"), ("o3", "Bo Wu")]


@only("postgres", "mariadb")
def test_names_longer_than_the_database_allows_stay_distinct(master, database):
    master.configure({"c" * 60: contacts(crm=CRM)})
    master.deliver(people(2))

    done = master.publish()

    assert len(database.tables()) == len(done) + 1
    assert master.publish() == {}
