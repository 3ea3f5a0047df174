import json
import subprocess
import sys

import duckdb
import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.connectors.destinations import refresh_destinations
from mdm_platform.errors import MdmError
from mdm_platform.store import Store
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.contacts import contacts, people
from mdm_platform_tests.support.runs import run_project

WRITER = """
import sys, duckdb
connection = duckdb.connect(sys.argv[1])
connection.execute("delete from contact_crosswalk where source_id = '0'")
for _ in sys.stdin:
    print(connection.sql("select count(*) from contact_golden").fetchall(), flush=True)
"""


def configure(folder, **settings):
    entities = {"contact": contacts(crm={"path": "crm.csv", "mode": "full"})}
    (folder / "mdm.yaml").write_text(json.dumps({"entities": entities} | settings))
    return load_project(folder)


def deliver(project, text):
    (project.root / "crm.csv").write_text(text)
    run_project(project)
    return refresh_destinations(project, Store.open(project))


def rows(file, sql):
    with duckdb.connect(file, read_only=True) as connection:
        return connection.sql(sql).fetchall()


def test_a_local_run_writes_the_file_and_imports_nothing_of_google_cloud(tmp_path):
    configure(tmp_path, facts={"orders": {"path": "orders.csv", "references": {"customer": "crm"}}})
    (tmp_path / "crm.csv").write_text("id,name,email\na:1,Ann Lee,ann@acme.com\n")
    (tmp_path / "orders.csv").write_text("customer,Total (net),Total net!\na:1,5,6\n")

    command = [sys.executable, "-X", "importtime", "-m", "mdm_platform", "run", "--project", tmp_path]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert "dagster_duckdb" in imported
    assert not [module for module in ("google.cloud", "google.auth", "dagster_gcp") if module in imported]
    joined = "select source_ids, Total_net, Total_net_2 from contact_golden join orders_rekeyed using (entity_id)"
    assert rows(tmp_path / ".mdm/master.duckdb", joined) == [([{"source": "crm", "source_id": "a:1"}], "5", "6")]


def test_a_tool_that_holds_the_file_neither_blocks_a_run_nor_spoils_the_next_file(tmp_path):
    project, file = configure(tmp_path, publish={"duckdb": "bi/master.db"}), tmp_path / "bi/master.db"
    deliver(project, people(3))

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER, file], **pipes) as tool:
        print(file=tool.stdin, flush=True)
        assert tool.stdout.readline() == "[(3,)]\n"
        assert deliver(project, people(4)) == [f"Updated {file}."]
        print(file=tool.stdin, flush=True)
        assert tool.stdout.readline() == "[(3,)]\n"
        assert rows(file, "select count(*) from contact_crosswalk") == [(4,)]

    assert rows(file, "select distinct snapshot from mdm_contents") == [(2,)]
    assert refresh_destinations(project, Store.open(project)) == []
    assert [path.name for path in file.parent.iterdir()] == ["master.db"]


def test_an_erasure_reaches_the_file_even_after_it_is_switched_off(tmp_path):
    deliver(configure(tmp_path), people(3))
    file = tmp_path / ".mdm/master.duckdb"

    assert mdm("erase", "crm:1", "--yes", "--project", tmp_path).code == 0
    assert rows(file, "select email from contact_golden_history order by 1") == [("p0@acme.com",), ("p2@acme.com",)]

    configure(tmp_path, publish={"duckdb": False})
    assert mdm("erase", "crm:2", "--yes", "--project", tmp_path).code == 0
    assert not file.exists()


def test_a_file_that_someone_else_made_is_left_alone(tmp_path):
    (tmp_path / "theirs.duckdb").write_text("theirs")

    with pytest.raises(MdmError, match="was not made by this project"):
        deliver(configure(tmp_path, publish={"duckdb": "theirs.duckdb"}), people(1))

    assert (tmp_path / "theirs.duckdb").read_text() == "theirs"


def test_the_next_command_mends_the_default_file_after_its_folder_has_moved(tmp_path):
    (tmp_path / "here").mkdir()
    deliver(configure(tmp_path / "here"), people(3))
    moved = (tmp_path / "here").rename(tmp_path / "there")

    assert mdm("status", "--project", moved).code == 0

    assert rows(moved / ".mdm/master.duckdb", "select count(*) from contact_golden") == [(3,)]
