"""Finished stages are kept in the draft, and reused exactly when they would give the same result."""

from datetime import timedelta
from pathlib import Path

import pytest

from mdm_platform.errors import CheckFailedError, MissingStageError
from mdm_platform.pipeline import stage, steps
from mdm_platform.pipeline.stage_runner import Turn
from mdm_platform.pipeline.starting import open_run, writing
from mdm_platform.quality.invariants import each_entity_once
from mdm_platform.store import drafts
from mdm_platform.times import now
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.living import SCORED, SETTINGS, Living, files_holding, people, person


def draft_up_to(living, asset):
    with open_run(living.project, living.store) as run:
        for step in run.steps:
            run.execute(step)
            if step.stage.asset == asset:
                return


def stages_run(living):
    with open_run(living.project, living.store) as run:
        return [result.stage for result in run.stages() if not result.resumed and not result.reused]


@pytest.fixture
def living(tmp_path):
    living = Living(tmp_path)
    living.load("crm", people(4))
    return living


def test_stages_that_each_start_afresh_give_what_one_process_gives(tmp_path):
    """This shows that no stage uses a table that it does not declare."""
    together, apart = (Living(tmp_path / name, SCORED) for name in ("together", "apart"))
    for rows in ([*people(12), person(2, "again")], [*people(1, 13), person(3, "twice")]):
        for living in (together, apart):
            living.load("crm", rows)
            living.load("orders", [{"order": "1", "customer": "2"}])
        together.run()
        with open_run(apart.project, apart.store) as run:
            for step in run.steps:
                assert not run.execute(step).failure
                run.close()
            run.publish()
        for table in ("crosswalk", "golden", "lineage", "changes"):
            assert apart.table(table) == together.table(table)


def test_a_run_resumes_at_the_stage_whose_check_failed(living):
    expecting = SETTINGS.replace("    sources:", "    quality: {expectations: [EXPECTED]}\n    sources:")
    living.configure(expecting.replace("EXPECTED", "{expect: table_row_count_to_equal, value: 5}"))
    with pytest.raises(CheckFailedError):
        living.run()
    living.configure(expecting.replace("EXPECTED", "{expect: table_row_count_to_equal, value: 4}"))
    assert stages_run(living) == ["survivorship", "history", "orders"]


def test_a_stage_whose_file_was_cut_short_runs_again_with_those_after_it(living):
    draft_up_to(living, "crosswalk")
    next(living.store.drafts.stage_folder("contact", "clustering").rglob("*.parquet")).write_bytes(b"")
    assert stages_run(living)[:2] == ["clustering", "identity"]


def test_a_load_that_was_not_kept_leaves_nothing_for_another_with_its_number(living):
    with living.store.writer_lock(), living.store.loads.provisional():
        living.load("shop", [person(7)])
        draft_up_to(living, "records")
    living.day -= 1
    living.run(shop=[person(8)])
    assert "shop:8" in living.ids() and "shop:7" not in living.ids()


def test_a_decision_that_comes_in_the_middle_waits_for_the_next_run(living):
    living.run()
    living.load("crm", people(5))
    draft_up_to(living, "records")
    assert mdm("decide", "match", "crm:0", "crm:1", "--project", living.folder).code == 0
    with open_run(living.project, living.store, turn=Turn(continues=True)) as run:
        assert next(run.stages()).resumed and list(run.stages())
        run.publish()
    assert len(set(living.ids().values())) == 5
    living.run()
    assert len(set(living.ids().values())) == 4


def test_a_draft_of_other_loads_cannot_be_published(living):
    stages_run(living)
    living.load("crm", people(5))
    with open_run(living.project, living.store, turn=Turn(continues=True)) as run, pytest.raises(MissingStageError):
        run.publish()


def test_a_draft_that_is_published_later_has_the_time_of_its_publication(living):
    stages_run(living)
    drafted = now()
    with open_run(living.project, living.store, turn=Turn(continues=True)) as run:
        snapshot = run.publish().snapshot
    assert snapshot.created_at > drafted
    assert {row["valid_from"] for row in living.table("golden_history")} == {snapshot.created_at}
    assert not living.store.drafts.folder.exists()


def test_erasure_reaches_the_draft(living):
    living.run()
    living.load("crm", people(5))
    draft_up_to(living, "standardized")
    hers = [person(3)["email"]]
    assert files_holding(living.store.drafts.folder, hers)
    assert mdm("erase", "crm:3", "--yes", "--project", living.folder).code == 0
    assert files_holding(living.store.root, hers) == {}


def test_an_old_draft_is_swept(living, monkeypatch):
    draft_up_to(living, "records")
    for kept_for, is_kept in ((timedelta(days=1), True), (timedelta(0), False)):
        monkeypatch.setattr(drafts, "KEPT_FOR", kept_for)
        with writing(living.project, living.store):
            assert living.store.drafts.folder.exists() == is_kept


def test_the_stage_in_the_architecture_page_works_as_written(living, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
    declared = {**vars(stage), "each_entity_once": each_entity_once}
    exec(page.split("```python")[1].split("```")[0], declared)
    monkeypatch.setattr(steps, "STAGES", (*steps.STAGES, declared["SIZES"]))
    living.run(shop=[person(1, "s1")])
    assert sorted(row["records"] for row in living.table("sizes")) == [1, 1, 1, 2]
