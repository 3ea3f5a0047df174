"""Projects that have lived publish to SQLite, which needs no server."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.connectors.destinations import refresh_destinations
from mdm_platform.errors import MdmError
from mdm_platform.store import Store
from mdm_platform_tests.support.contacts import contacts, people
from mdm_platform_tests.support.databases import VARIABLE, configure
from mdm_platform_tests.support.format_1 import unpack
from mdm_platform_tests.support.runs import run_project


def publish(folder, monkeypatch, file):
    monkeypatch.setenv(VARIABLE, f"sqlite:///{file}")
    project = load_project(folder)
    return refresh_destinations(project, Store.open(project))


def rows(file, sql):
    with closing(sqlite3.connect(file)) as connection:
        return connection.execute(sql).fetchall()


def test_a_copy_publishes_only_elsewhere_until_the_original_is_moved_away(tmp_path, monkeypatch):
    live, trial, count = tmp_path / "live.db", tmp_path / "trial.db", "select count(*) from contact_golden"
    entities = {"contact": contacts(crm={"path": "crm.csv", "mode": "full"})}
    original, _ = configure(tmp_path / "original", entities, publish={"sql": {"url_env": VARIABLE}})
    (original.root / "crm.csv").write_text(people(3))
    run_project(original)
    publish(original.root, monkeypatch, live)
    copy = shutil.copytree(original.root, tmp_path / "copy")
    (copy / "crm.csv").write_text(people(4))
    run_project(load_project(copy))

    with pytest.raises(MdmError, match=f"is a copy of the one whose state is in {original.root}"):
        publish(copy, monkeypatch, live)
    publish(copy, monkeypatch, trial)

    assert (rows(live, count), rows(trial, count)) == ([(3,)], [(4,)])
    assert publish(original.root, monkeypatch, live) == []
    original.root.rename(tmp_path / "retired")
    publish(copy, monkeypatch, live)
    assert rows(live, count) == [(4,)]


def test_a_snapshot_of_format_1_is_published_without_the_tables_that_it_lacks(tmp_path, monkeypatch):
    folder, file = unpack(tmp_path), tmp_path / "live.db"
    with (folder / "mdm.yaml").open("a") as settings:
        settings.write(f"\npublish: {{sql: {{url_env: {VARIABLE}}}}}\n")

    publish(folder, monkeypatch, file)

    tables = {name.partition("_")[2] for (name,) in rows(file, "select table_name from mdm_contents")}
    assert tables >= {"golden", "crosswalk", "golden_history"} and "golden_clean" not in tables
    assert rows(file, "select count(*) > 0 from contact_golden join contact_crosswalk using (entity_id)") == [(1,)]
