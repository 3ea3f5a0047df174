"""Real runs meet kill -9, a full disk and each other."""

import shutil
import subprocess
import sys

import pytest

from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.comparing import comparable
from mdm_platform_tests.support.faults import KILLED, failing_commands
from mdm_platform_tests.support.living import SCORED, Living, files_holding, people, person

SETTINGS = SCORED.replace("crm: {", "crm: {path: crm.csv, ")
TABLES = ("crosswalk", "golden", "lineage", "changes", "id_events")
MOMENTS = {
    "loading": r"mkdir \S+/load/rows",
    "staging": r"mkdir \S+/drafts/contact/\w+/rejects",
    "standardization": r"mkdir \S+/drafts/contact/\w+/standardized",
    "linkage": r"mkdir \S+/drafts/contact/\w+/pairs",
    "clustering": r"mkdir \S+/drafts/contact/\w+/links",
    "identity": r"mkdir \S+/drafts/contact/\w+/id_events",
    "survivorship": r"mkdir \S+/drafts/contact/\w+/lineage",
    "history": r"mkdir \S+/drafts/contact/\w+/golden_history",
    "cataloguing the load": r"open \S+/.mdm/loads ",
    "storing the model": r"open \S+/models/contact ",
    "before the rename": r"rename \S+/draft ",
    "between the rename and the commit": r"open \S+/.mdm/snapshots ",
    "after the commit": r"rename \S+ \S+/master.duckdb ",
}


def published(living):
    return {table: comparable(living, "contact", table) for table in TABLES}


def leftovers(living):
    root = living.store.root
    known = [load.folder for load in living.store.loads.all()] + [s.folder for s in living.store.snapshots.all()]
    folders = {path for name in ("scratch", "loads", "snapshots") for path in (root / name).iterdir() if path.is_dir()}
    return folders - set(known)


@pytest.fixture(scope="module")
def fail():
    with failing_commands() as run:
        yield run


@pytest.fixture(scope="module")
def waiting(tmp_path_factory):
    """One snapshot, and a new extract so much larger that the model is trained again."""
    living = Living(tmp_path_factory.mktemp("waiting"), SETTINGS)
    living.write("crm", people(10))
    living.run()
    living.write("crm", [*people(1, 30), person(2, "again")])
    return living


@pytest.fixture(scope="module")
def undisturbed(waiting, tmp_path_factory):
    living = Living(shutil.copytree(waiting.folder, tmp_path_factory.mktemp("undisturbed") / "project"), SETTINGS)
    living.run()
    return published(living)


@pytest.fixture
def living(waiting, tmp_path):
    return Living(shutil.copytree(waiting.folder, tmp_path / "project"), SETTINGS)


def test_runs_killed_at_each_stage_and_during_publication_lose_nothing(living, undisturbed, fail):
    before = published(living)
    for moment, pattern in MOMENTS.items():
        code, messages = fail("run", "--project", living.folder, fault="kill", at=pattern)
        assert code == KILLED, f"{moment}: {messages}"
        assert published(living) == (undisturbed if moment == "after the commit" else before), moment
    assert mdm("run", "--project", living.folder).code == 0
    assert (published(living), living.store.snapshots.get().number) == (undisturbed, 2)
    assert (living.store.root / "master.duckdb").exists()
    assert leftovers(living) == set()


def test_a_full_disk_is_explained_and_loses_nothing(living, undisturbed, fail):
    before = published(living)
    for moment in ("loading", "identity", "cataloguing the load", "between the rename and the commit"):
        code, messages = fail("run", "--project", living.folder, fault="full disk", at=MOMENTS[moment])
        assert (code, "Traceback" in messages, "disk" in messages) == (1, False, True), f"{moment}: {messages}"
        assert published(living) == before
    living.run()
    assert (published(living), leftovers(living)) == (undisturbed, set())


def test_the_next_run_finishes_an_erasure_that_was_killed(living, fail):
    hers = [person(3)["name"], person(3)["email"]]
    for table in ("snapshots/1/contact/golden", "snapshots/1/contact/crosswalk", "loads/1/rows"):
        arguments = ["erase", "crm:3", "--yes", "--project", living.folder]
        assert fail(*arguments, fault="kill", at=rf"rename \S+ \S+/{table}/")[0] == KILLED
    assert files_holding(living.store.root, hers)
    living.run()
    assert files_holding(living.store.root, hers) == {}
    assert "crm:3" not in living.ids()


def test_two_runs_started_together_keep_each_others_work(tmp_path):
    living = Living(tmp_path)
    shutil.rmtree(living.store.root)
    files = [living.write("crm", people(5)), living.write("shop", people(3, 8))]
    runs = [subprocess.Popen([sys.executable, "-m", "mdm_platform", "resolve", file], cwd=tmp_path) for file in files]
    assert [run.wait() for run in runs] == [0, 0]
    ids = living.ids()
    assert (len(ids), len(set(ids.values()))) == (10, 8)
    assert len(living.ids(1)) == 5
