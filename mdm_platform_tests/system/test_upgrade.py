import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.format_1 import open_whole, unpack
from mdm_platform_tests.support.living import Living, files_holding, people, person

ERASED = [person(0)["name"], person(0)["email"]]


@pytest.fixture
def project(tmp_path):
    return unpack(tmp_path)


def opened(project):
    return Living(project, (project / "mdm.yaml").read_text())


def test_a_project_of_format_1_opens_whole_and_carries_on(project, tmp_path):
    living = open_whole(project, tmp_path)
    ids = living.ids()
    assert "load 5 of crm" in mdm("rollback", "--held", "--project", project).err
    living.load("list", [person(0, phone="415-555-0100"), person(2)], day=10)
    living.write("crm", [*people(9), person(3, "twin")]).rename(project / "landing/2024-01-10.csv")
    ran = mdm("run", "--project", project)
    assert (ran.code, "trained" in ran.err.lower()) == (0, True), ran.err

    now = living.ids()
    assert now.keys() - ids.keys() == {"crm:8", "shop:s20", "shop:s21"}
    assert {record for record in ids if now[record] != ids[record]} == {"crm:5"}
    assert "Elko" in {row["city"] for row in living.table("golden")}
    assert files_holding(living.store.root, ERASED) == {}
    assert mdm("rollback", 1, "--project", project).code == 0
    assert living.ids() == living.ids(1)


def test_a_hold_of_format_1_can_be_accepted(project):
    living = opened(project)
    assert living.run(accept=True).published
    assert {record for record in living.ids() if record.startswith("crm")} == {"crm:1", "crm:2"}


def test_what_format_1_stored_follows_renames_and_is_reached_by_erasure(project):
    living = opened(project)
    living.store.held.abandon([5])
    ids = living.ids()
    settings = (project / "mdm.yaml").read_text().partition("facts:")[0].replace("crm: {", "zoho: {renamed_from: crm, ")
    living.configure(settings.replace("email: email", "mail: email"))
    assert mdm("erase", "crm:1", "--yes", "--project", project).code == 0
    living.run(list=[person(0, phone="415-555-0100"), person(2)])
    assert living.ids()["zoho:3"] == ids["crm:3"] != living.ids()["zoho:twin"]
    assert files_holding(living.store.root, [*ERASED, person(1)["name"]]) == {}
    assert living.table("orders", 1, "_facts") == []


def test_a_backup_of_format_1_is_restored_whole_and_stays_as_it_was(project, tmp_path):
    shutil.rmtree(project)
    before = {file: file.read_bytes() for file in (tmp_path / "backup").rglob("*") if file.is_file()}
    assert mdm("restore", tmp_path / "backup", "--project", project).code == 0
    open_whole(project, tmp_path)
    assert before == {file: file.read_bytes() for file in (tmp_path / "backup").rglob("*") if file.is_file()}


KILLED = """
import os, sys
from pathlib import Path
from mdm_platform.store import checksums, database
write, calls = checksums.write_to_disk, iter(range(7))
checksums.write_to_disk = lambda *given: write(*given) if next(calls, None) is not None else os.kill(os.getpid(), 9)
database.open_database(Path(sys.argv[1]))
"""


def test_a_migration_that_is_killed_leaves_format_1_and_is_done_again(project, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, project / ".mdm"], check=False).returncode == -signal.SIGKILL
    with closing(sqlite3.connect(project / ".mdm/control.db")) as database:
        assert database.execute("select * from alembic_version").fetchall() == [("1",)]
        assert database.execute("select name from sqlite_master where name = 'names'").fetchall() == []
    open_whole(project, tmp_path)


def test_a_file_that_was_cut_short_before_the_upgrade_is_not_taken_for_sound(project):
    (project / ".mdm/snapshots/1/contact/golden/part-0.parquet").write_bytes(b"PAR1")
    found = mdm("verify", "--project", project)
    assert (found.code, "cannot be read" in found.out) == (1, True)
