"""Two machines, each a project folder, that share only a bucket and PostgreSQL."""

import io
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
import sqlalchemy as sa
from filelock import Timeout

from mdm_platform.errors import InputError, MdmError
from mdm_platform_tests.support.living import SETTINGS, Living, files_holding, people, person
from mdm_platform_tests.support.serving import client_for, eventually

pytestmark = pytest.mark.parametrize("database", ["postgres"], indirect=True)


@pytest.fixture
def machine(bucket, database, tmp_path, monkeypatch):
    monkeypatch.setenv("MDM_DATABASE_URL", database.url)
    return lambda name, folder="state": Living(tmp_path / name, f"{SETTINGS}state: s3://{bucket.name}/{folder}\n")


def objects_holding(bucket, value):
    contents = {stored.key: stored.get()["Body"].read() for stored in bucket.objects.all()}
    tables = {key: pq.read_table(io.BytesIO(body)).to_pylist() for key, body in contents.items() if ".parquet" in key}
    return [key for key, content in (contents | tables).items() if value in str(content)]


KILLED = """
import os, sys
from pathlib import Path
from mdm_platform.config.loading import load_project
from mdm_platform.store.locks import SharedLock
from mdm_platform.store.mirror import Mirror
from mdm_platform_tests.support.runs import run_project
put = Mirror.put
def put_and_die(mirror, folder, *given):
    put(mirror, folder, *given)
    if folder.parent.name == "snapshots":
        os.kill(os.getpid(), 9)
Mirror.put = put_and_die
run_project(load_project(Path(sys.argv[1])))
"""


def test_two_machines_run_serve_decide_and_erase_and_one_is_killed(machine, bucket):
    one, other = machine("one"), machine("other")
    one.run(crm=people(5), orders=[{"order": 1, "customer": 0}])
    ids = one.ids()
    with client_for(other.folder) as client:
        assert client.get(f"/api/v1/entities/{ids['crm:0']}").status_code == 200
        other.decide("match", "crm:1", "crm:2")
        one.load("crm", people(6), day=5)
        assert subprocess.run([sys.executable, "-c", KILLED, one.folder], check=False).returncode == -signal.SIGKILL
        assert other.store.snapshots.get().number == 1
        other.run()
        assert one.ids().keys() - ids.keys() == {"crm:5"}
        assert one.ids()["crm:2"] == ids["crm:1"]

        name = person(0)["name"]
        assert objects_holding(bucket, name) and files_holding(other.store.root, [name])
        one.succeed("erase", "crm:0", "--yes")
        assert objects_holding(bucket, name) == []
        eventually(lambda: name not in client.get(f"/api/v1/entities/{ids['crm:0']}").text)
    assert files_holding(one.store.root, [name]) == files_holding(other.store.root, [name]) == {}

    shutil.rmtree(one.folder)
    other.succeed("rollback", 1)
    other.succeed("prune", "--keep", 1)
    new = machine("new")
    new.succeed("verify")
    assert new.ids() == {record: entity_id for record, entity_id in ids.items() if record != "crm:0"}
    assert len(list(bucket.objects.filter(Prefix="state/snapshots/contact/crosswalk/"))) == 1


def test_machines_take_turns_and_one_that_loses_its_lock_stores_nothing(machine):
    one, other = machine("one"), machine("other")
    with one.store.writer_lock(), ThreadPoolExecutor(1) as elsewhere:
        with pytest.raises(Timeout):
            elsewhere.submit(other.store.writer_lock().acquire, timeout=0).result()
        with other.store.database.begin() as connection:
            connection.execute(
                sa.text("select pg_terminate_backend(pid, 5000) from pg_locks where locktype = 'advisory'")
            )
        with pytest.raises(MdmError, match="connection to the control database was lost"):
            one.load("crm", people(2))
    assert other.store.loads.all() == []
    assert other.load("crm", people(2)).row_count == 2


def test_a_project_moves_into_a_bucket_by_its_backup_and_a_lost_object_is_put_back(
    machine, bucket, tmp_path, monkeypatch
):
    with monkeypatch.context() as patched:
        patched.delenv("MDM_DATABASE_URL")
        local = Living(tmp_path / "local")
        local.run(crm=people(3))
        ids = local.ids()
        local.succeed("backup", tmp_path / "backup")
    moved = machine("moved")
    moved.succeed("restore", tmp_path / "backup")
    other = machine("other")
    assert other.ids() == ids
    with pytest.raises(InputError, match="belongs to another state"):
        machine("astray", folder="elsewhere")

    [lost] = bucket.objects.filter(Prefix="state/snapshots/contact/crosswalk/")
    lost.put(Body=b"x" * lost.size)
    assert "damaged in the bucket" in " ".join(other.mdm("verify").out.split())
    other.succeed("verify", "--repair")
    machine("new").succeed("backup", tmp_path / "again")
    assert moved.mdm("verify", tmp_path / "again").code == 0
