import os
import shutil

import pytest
import sqlalchemy as sa

from mdm_platform.errors import InputError, RunHeldError
from mdm_platform.store import database
from mdm_platform_tests.store.test_store import *  # noqa: F403 - Every test of the store runs here too.
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.format_1 import open_whole, unpack
from mdm_platform_tests.support.living import Living, files_holding, people, person


def test_a_project_lives_on_postgres(tmp_path):
    living = Living(tmp_path)
    living.run(crm=people(6))
    first = living.ids()
    assert mdm("decide", "match", "crm:0", "crm:1", "--reason", person(0)["name"], "--project", tmp_path).code == 0
    with pytest.raises(RunHeldError):
        living.run(crm=people(2))
    living.run(crm=people(7))
    assert living.ids()["crm:1"] == first["crm:0"]
    assert mdm("rollback", 1, "--project", tmp_path).code == 0
    assert living.ids() == first

    living.store.submissions.add("crm", "0", {"name": person(0)["name"]}, "app")
    assert mdm("erase", "crm:0", "--yes", "--project", tmp_path).code == 0
    assert files_holding(living.store.root, [person(0)["name"]]) == {}
    assert (living.store.submissions.all(), living.store.decisions.all()[0].why) == ([], "")
    assert not (living.store.root / "control.db").exists()


def test_a_backup_moves_a_project_from_sqlite_to_postgres_and_on(tmp_path, monkeypatch, new_database):
    monkeypatch.delenv("MDM_DATABASE_URL")
    living = Living(tmp_path / "project")
    living.run(crm=people(3))
    ids = living.ids()
    for move in 1, 2:
        assert living.store.submissions.add("crm", str(move), {}, "app").id == move
        assert mdm("backup", tmp_path / str(move), "--project", living.folder).code == 0
        shutil.rmtree(living.folder)
        if move == 2:
            assert "in use" in mdm("restore", tmp_path / str(move), "--project", living.folder).err
        new_database()
        assert mdm("restore", tmp_path / str(move), "--project", living.folder).code == 0
        living = Living(living.folder)
        assert (living.store.database.name, living.ids()) == ("postgresql", ids)


def test_two_projects_cannot_share_a_database(tmp_path):
    Living(tmp_path / "one")
    with pytest.raises(InputError, match="database of its own"):
        Living(tmp_path / "other")


def test_a_refused_password_is_explained_and_not_shown(tmp_path, monkeypatch):
    Living(tmp_path)
    monkeypatch.setenv("MDM_DATABASE_URL", os.environ["MDM_DATABASE_URL"].replace("mdm:", "mdm:mistyped"))
    refused = mdm("snapshots", "--project", tmp_path)
    assert (refused.code, "cannot be opened" in refused.err, "mistyped" in refused.err) == (1, True, False)


def test_a_control_database_of_format_1_is_upgraded(tmp_path, monkeypatch):
    project = unpack(tmp_path)
    with monkeypatch.context() as patched:
        patched.setattr(database, "FORMAT_VERSION", 1)
        postgres, written = database.open_database(tmp_path), database.sqlite(project / ".mdm/control.db")
    tables = sa.MetaData()
    tables.reflect(written, only=lambda name, _: name != "alembic_version")
    with written.connect() as origin, postgres.begin() as destination:
        for table in tables.sorted_tables:
            if rows := origin.execute(table.select()).mappings().all():
                nullable = {c.name: sa.null() for c in table.columns if c.name == "work"}
                destination.execute(
                    table.insert().values(nullable), [{k: row[k] for k in row.keys() - nullable} for row in rows]
                )
    (project / ".mdm/control.db").unlink()
    assert open_whole(project, tmp_path).store.database.name == "postgresql"
