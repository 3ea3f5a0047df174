import os
import shutil
import signal
import subprocess
import sys

import pytest

from mdm_platform.errors import RunHeldError
from mdm_platform.orchestration.instance import open_instance
from mdm_platform.store import backup
from mdm_platform.store.verification import find_damage
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SETTINGS, Living, people, person

WATCHED = SETTINGS.replace("crm: {", "crm: {path: crm.csv, ")


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Two snapshots, of which the second merged 1 into 0 and added 9, and a backup of them."""
    living = Living(tmp_path_factory.mktemp("sound") / "project", WATCHED)
    for rows in people(5), [person(0), person(1, email=person(0)["email"]), *people(2, 5), person(9)]:
        living.write("crm", rows)
        living.run()
    assert mdm("backup", living.folder.parent / "backup", "--project", living.folder).code == 0
    return living


@pytest.fixture
def living(sound, tmp_path):
    return Living(shutil.copytree(sound.folder, tmp_path / "project"), WATCHED)


def command(living, *arguments):
    return mdm(*arguments, "--project", living.folder)


def stored(living, table):
    return living.store.root / table / "part-0.parquet"


def truncate(file):
    os.truncate(file, 100)


def flip_a_bit(file):
    status, content = file.stat(), bytearray(file.read_bytes())
    content[len(content) // 3] ^= 1
    file.write_bytes(content)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def remove_its_folder(file):
    shutil.rmtree(file.parent)


@pytest.mark.parametrize(
    ("harm", "table"),
    [
        (remove_its_folder, "snapshots/2/contact/id_registry"),
        (flip_a_bit, "loads/1/rows"),
        (truncate, "models/contact/1/generic_values"),
    ],
)
def test_damage_is_named_is_never_backed_up_and_is_mended_from_a_backup(living, sound, tmp_path, harm, table):
    assert command(living, "verify").code == 0
    harm(stored(living, table))
    found = command(living, "verify")
    assert (found.code, f"{table}/part-0.parquet" in found.out.replace("\n", "")) == (1, True)
    assert (command(living, "backup", tmp_path / "backup").code, (tmp_path / "backup").exists()) == (1, False)
    assert command(living, "erase", "crm:2", "--yes").code == 1
    assert command(living, "verify", "--repair", "--from", sound.folder.parent / "backup").code == 0
    assert not living.run().published


def test_a_run_makes_damaged_tables_again_and_keeps_every_id(living):
    ids, history = living.ids(), living.table("golden_history")
    for table in ("crosswalk", "golden", "standardized"):
        truncate(stored(living, f"snapshots/2/contact/{table}"))
    refused = command(living, "export", "crosswalk")
    assert (refused.code, "mdm verify" in refused.err) == (1, True)
    living.run()
    assert (living.ids(), living.table("golden_history"), living.table("changes")) == (ids, history, [])
    assert command(living, "verify", "--repair").code == 0
    assert [snapshot.number for snapshot in living.store.snapshots.all()] == [1, 3]


def test_a_damaged_manifest_is_mended_without_a_backup(living):
    ids = living.ids()
    truncate(living.store.root / "snapshots/2/manifest.json")
    living.succeed("verify", "--repair")
    assert (living.ids(), living.table("changes")) == (ids, [])


def test_a_rollback_gets_past_a_damaged_snapshot(living):
    truncate(stored(living, "snapshots/2/contact/crosswalk"))
    assert command(living, "rollback", 1).code == 0
    assert living.ids() == living.ids(1)
    assert {row["source_id"] for row in living.table("changes")} == {"1", "9"}


def test_going_on_from_older_ids_needs_an_acceptance(living):
    ids = living.ids()
    truncate(stored(living, "snapshots/2/contact/id_members"))
    with pytest.raises(RunHeldError, match="would go on from snapshot 1"):
        living.run()
    living.run(accept=True)
    assert living.ids() == ids


def test_a_load_is_read_again_from_its_file_or_given_up_once_it_is_withdrawn(living):
    assert command(living, "erase", "crm:3", "--yes").code == 0
    ids = living.ids()
    for number in (1, 2):
        truncate(stored(living, f"loads/{number}/rows"))
    partly = command(living, "verify", "--repair")
    assert (partly.code, "Read load 2" in partly.err, "--withdraw 1" in partly.out) == (1, True, True)
    command(living, "loads", "--withdraw", 1)
    assert command(living, "verify", "--repair").code == 0
    living.run(full=True)
    assert living.ids() == ids


@pytest.mark.parametrize("file", ["runs.db", "runs/index.db"])
def test_damage_to_dagsters_history_is_named_with_its_remedy(living, file):
    open_instance(living.store).dispose()
    truncate(living.store.root / "dagster/history" / file)
    refused = command(living, "run")
    assert (refused.code, "history is damaged" in refused.err) == (1, True)
    shutil.rmtree(living.store.root / "dagster")
    living.succeed("run")


def test_a_backup_brings_the_files_that_fields_name_in_map(tmp_path):
    living = Living(tmp_path / "project")
    living.write("maps/cities.csv", "value,standard\nSF,San Francisco\n")
    living.configure(SETTINGS.replace("city: city}", "city: {type: city, map: maps/cities.csv}}", 1))
    living.run(crm=[person(0, city="SF")])
    living.succeed("backup", tmp_path / "backup")
    assert mdm("restore", tmp_path / "backup", "--project", tmp_path / "new").code == 0
    assert "San Francisco" in mdm("export", "golden_clean", "--project", tmp_path / "new").out
    assert (tmp_path / "new/maps/cities.csv").read_bytes() == (living.folder / "maps/cities.csv").read_bytes()


def test_a_damaged_backup_is_found_and_not_restored(sound, tmp_path):
    copy = shutil.copytree(sound.folder.parent / "backup", tmp_path / "backup")
    assert mdm("verify", copy).code == 0
    shutil.rmtree(copy / "loads" / "1")
    assert [mdm("verify", copy).code, mdm("restore", copy, "--project", tmp_path / "new").code] == [1, 1]
    assert not (tmp_path / "new" / ".mdm").exists()


KILLED_BACKUP = """
import os, sys
from pathlib import Path
from mdm_platform.config.loading import load_project
from mdm_platform.store import Store, backup
backup._can_move = lambda *_: False
backup.checksums.seal = lambda _: os.kill(os.getpid(), 9)
project = load_project(Path(sys.argv[1]))
backup.back_up(project, Store.open(project), Path(sys.argv[2]))
"""


def test_a_backup_to_another_disk_that_is_killed_is_swept_up(living, tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_BACKUP, living.folder, tmp_path / "far" / "b"], check=False)
    assert (killed.returncode, len(list((tmp_path / "far").iterdir()))) == (-signal.SIGKILL, 1)
    living.store.sweep()
    assert (list((tmp_path / "far").iterdir()), find_damage(living.store)) == ([], {})


def test_a_backup_to_the_same_disk_writes_nothing_there_until_it_is_whole(living, tmp_path, monkeypatch):
    seen, seal = [], backup.checksums.seal
    monkeypatch.setattr(
        backup.checksums, "seal", lambda built: (seen.extend((tmp_path / "near").iterdir()), seal(built))
    )
    assert command(living, "backup", tmp_path / "near" / "b").code == 0
    assert seen == []


def test_a_damaged_note_of_what_was_published_is_named_with_its_remedy(living):
    notes = living.store.root / "duckdb_files.json"
    notes.write_text("{")
    refused = command(living, "run")
    assert refused.code != 0 and f"{notes} is damaged. Delete it" in refused.err
    notes.unlink()
    assert command(living, "run").code == 0
