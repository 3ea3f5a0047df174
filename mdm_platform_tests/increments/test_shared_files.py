"""Snapshots share their files, and so share any damage to them."""

import pytest

from mdm_platform.errors import RunHeldError
from mdm_platform.pipeline.starting import open_run
from mdm_platform.pipeline.steps import project_steps
from mdm_platform.store.verification import find_damage
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.comparing import differences
from mdm_platform_tests.support.living import Living, people, person


@pytest.fixture
def living(tmp_path):
    living = Living(tmp_path / "project")
    living.run(crm=people(200), shop=people(20))
    for number in (200, 201):
        living.run(shop=[person(number), person(number - 200, "same")])
    return living


def damage(living, table):
    file = living.store.snapshots.get().table("contact", table) / "part-0.parquet"
    file.write_bytes(file.read_bytes()[:-9])
    assert len(find_damage(living.store)) == 3


def stored_bytes(folder):
    return sum({file.stat().st_ino: file.stat().st_size for file in folder.rglob("*.parquet")}.values())


def test_the_registry_of_ids_is_put_back_without_a_backup(living):
    registry = living.table("id_registry")
    damage(living, "id_registry")
    living.succeed("verify", "--repair")
    assert (find_damage(living.store), living.table("id_registry")) == ({}, registry)


def test_live_records_keep_their_ids_when_no_snapshot_has_their_claims(living):
    ids = living.ids()
    damage(living, "id_members")
    with pytest.raises(RunHeldError, match="Live records would keep their IDs"):
        living.run(shop=[person(300)])
    living.run(accept=True)
    assert living.ids().items() > ids.items()


def test_a_backup_and_its_restored_project_share_files_too(living, tmp_path):
    living.succeed("backup", tmp_path / "backup")
    assert mdm("restore", tmp_path / "backup", "--project", tmp_path / "restored").code == 0
    sizes = {
        stored_bytes(root / "snapshots")
        for root in (living.store.root, tmp_path / "backup", tmp_path / "restored/.mdm")
    }
    assert len(sizes) == 1
    restored = Living(tmp_path / "restored")
    restored.run(shop=[person(300)])
    assert restored.store.snapshots.get().manifest.summaries["contact"]["history"]["incremental"]
    assert restored.ids().items() > living.ids().items()


def test_each_stage_can_follow_the_change_in_a_process_of_its_own(living, tmp_path):
    living.load("crm", [person(0, city="Tulare"), *people(2, 200), person(5, "again")])
    together = living.copy(tmp_path / "together")
    together.run()
    for step in project_steps(living.project):
        with open_run(living.project, living.store) as run:
            assert run.execute(step).summary["incremental"] != step.is_facts
    living.run()
    assert differences(living, together, "contact") == {}


def test_ids_that_no_run_has_changed_are_put_back_too(tmp_path):
    living = Living(tmp_path)
    for city in ("Tulare", "Visalia", "Madera"):
        living.run(crm=[person(0, city=city), *people(1, 20)])
    ids = living.ids()
    damage(living, "id_registry")
    living.succeed("verify", "--repair")
    living.run(crm=people(21))
    assert living.ids().items() > ids.items()


def test_a_held_draft_does_not_bring_a_damaged_file_back_after_a_repair(living, tmp_path):
    living.succeed("backup", tmp_path / "backup")
    with pytest.raises(RunHeldError):
        living.run(
            crm=people(200), shop=[person(number, "") | {"id": f"n{number}", "name": ""} for number in range(12)]
        )
    file = living.store.snapshots.get().table("contact", "golden") / "part-0.parquet"
    sound = file.read_bytes()
    file.write_bytes(sound[:100] + bytes([sound[100] ^ 1]) + sound[101:])
    living.succeed("verify", "--repair", "--from", tmp_path / "backup")
    living.run(accept=True)
    assert (living.store.snapshots.get().table("contact", "golden") / "part-0.parquet").read_bytes() == sound


def test_a_full_run_that_writes_an_earlier_base_again_still_counts_what_it_changes(living):
    living.run(full=True)
    living.decide("override", "crm:7", "city", "Tulare")
    living.run()
    living.decide("undo", 1)
    assert living.run(full=True).plan.entities["contact"].changed_cells == {"city": 1}
