from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from mdm_platform.errors import InputError, MdmError
from mdm_platform.store import Pins, Store, schema
from mdm_platform.store.decisions import NewDecision
from mdm_platform_tests.support.living import Living, people


@pytest.fixture
def living(tmp_path):
    return Living(tmp_path / "project")


def publish(store, **pins):
    with store.scratch() as scratch:
        return store.snapshots.publish(store.snapshots.draft(scratch), Pins(**pins))


def test_the_migrations_build_the_declared_schema(living):
    with living.store.database.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_a_newer_format_is_refused(living):
    with living.store.database.begin() as connection:
        connection.exec_driver_sql("update alembic_version set version_num = '99'")
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        Store.open(living.project)


def test_of_two_drafts_of_one_parent_only_the_first_is_published(living):
    store = living.store
    with store.scratch() as one, store.scratch() as other:
        first, second = store.snapshots.draft(one), store.snapshots.draft(other)
        store.snapshots.publish(first, Pins(last_decision=1))
        with pytest.raises(MdmError, match="finished first"):
            store.snapshots.publish(second, Pins(last_decision=2))
    assert [snapshot.manifest.pins.last_decision for snapshot in store.snapshots.all()] == [1]


def test_a_sweep_removes_debris_and_spares_work_in_progress(living):
    store = living.store
    published = publish(store)
    debris = [store.root / name for name in ("scratch/dead", "snapshots/2", "loads/7")]
    with store.scratch() as working:
        for folder in debris:
            folder.mkdir(parents=True)
        store.sweep()
        assert [folder for folder in (*debris, working, published.folder) if folder.exists()] == [
            working,
            published.folder,
        ]


def test_a_time_finds_the_snapshot_that_was_current_or_else_goes_by_the_loads(living):
    store, instant = living.store, timedelta(microseconds=1)
    loads = [living.load("crm", people(count)) for count in (1, 2)]
    first, second = (publish(store, loads=[load.id]) for load in loads)
    times = [second.created_at, second.created_at - instant, loads[1].as_of, loads[1].as_of - instant]
    assert [store.snapshots.get(as_of=time) for time in times] == [second, first, second, first]
    with pytest.raises(InputError, match="No snapshot is as old"):
        store.snapshots.get(as_of=loads[0].as_of - instant)


def test_pruning_keeps_the_models_in_use_and_says_what_is_gone(living, tmp_path):
    store = living.store
    (tmp_path / "model").mkdir()
    models = [store.models.add("contact", tmp_path / "model") for _ in range(3)]
    first = publish(store, models={"contact": 1})
    publish(store, models={"contact": 2})
    store.prune([1])
    assert [path.exists() for path in (first.folder, *models)] == [False, False, True, True]
    with pytest.raises(InputError, match="pruned"):
        store.snapshots.get(1)
    assert publish(store).number == 3


def test_decisions_from_many_threads_are_numbered_without_gaps(living):
    def decide(who):
        batch = [NewDecision(entity="contact", kind="match", payload={}, who=str(who))] * 3
        return [decision.id for decision in Store.open(living.project).decisions.append(batch)]

    with ThreadPoolExecutor(4) as pool:
        batches = sorted(pool.map(decide, range(8)))
    assert batches == [[first, first + 1, first + 2] for first in range(1, 25, 3)]


def test_the_state_folder_can_move(living, tmp_path):
    publish(living.store, loads=[living.load("crm", people(2)).id])
    moved = Living(living.folder.rename(tmp_path / "elsewhere")).store
    assert moved.snapshots.get().manifest.pins.loads == [1]
    assert moved.loads.all()[0].folder.is_dir()
