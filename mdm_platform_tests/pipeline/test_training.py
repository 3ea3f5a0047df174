import pytest

from mdm_platform.config.loading import load_project
from mdm_platform.errors import CheckFailedError
from mdm_platform.realtime import score_stored
from mdm_platform.stages.linkage.model import Model
from mdm_platform.store import Store
from mdm_platform_tests.support.namesakes import Namesakes, pair_in

CASES = "left_source,left_id,right_source,right_id,decision\n"


@pytest.fixture(scope="module")
def untaught(tmp_path_factory):
    return Namesakes.create(tmp_path_factory.mktemp("untaught")).run()


@pytest.fixture(scope="module")
def taught(untaught, tmp_path_factory):
    project = untaught.copy(tmp_path_factory.mktemp("taught") / "project")
    project.answer(project.questions(60))
    assert "A forest was adopted" in project.mdm("train").err
    return project.run(accept=True)


def store_of(project):
    return Store.open(load_project(project.folder))


def test_answers_correct_pairs_that_nobody_was_asked_about(untaught, taught):
    asked = {question["left_id"] for question in untaught.questions(60)}
    assert len(untaught.mistakes() - asked) > 10
    assert not taught.mistakes()


def test_an_automatic_retraining_keeps_what_the_answers_taught(taught, tmp_path):
    project = taught.copy(tmp_path / "project")
    project.set_matching("{phonetic: false}")
    project.run()
    assert Model.read(store_of(project).models.latest("person")).version == 3
    assert not project.mistakes()


def test_a_run_speaks_of_a_missing_forest_only_if_there_was_one(untaught, taught, tmp_path):
    project = taught.copy(tmp_path / "project")
    project.decide("undo", "1-60")
    project.set_matching("{phonetic: false}")
    project.run(accept=True)
    first, retrained = (" ".join(Model.read(store_of(p).models.latest("person")).notes) for p in (untaught, project))
    assert "forest" not in first and "No forest was fitted" in retrained


def test_live_scores_include_the_forest(taught):
    store, pairs = store_of(taught), taught.table("pairs")
    live = score_stored(store, store.snapshots.get(), "person", [pair_in(pair) for pair in pairs]).to_pylist()
    assert any(pair["learnt"] for pair in live)
    assert [pair["probability"] for pair in live] == pytest.approx([float(pair["probability"]) for pair in pairs])


def test_an_explanation_shows_the_forests_share(taught):
    assert "learnt from decisions" in taught.mdm("explain", "crm:1", "shop:1").out


def test_a_model_that_breaks_a_case_is_refused_and_the_case_is_named(untaught, tmp_path):
    project = untaught.copy(tmp_path / "project")
    project.set_matching("{cases: cases.csv}")
    (project.folder / "cases.csv").write_text(CASES + "crm,1,shop,2,no-match\ncrm,3,shop,4,match\n")
    refused = project.mdm("train")
    assert refused.code == 1
    assert "cases.csv line 3: crm:3 and shop:4 must match" in refused.err and "line 2" not in refused.err

    project.set_matching("{cases: cases.csv, phonetic: false}")
    with pytest.raises(CheckFailedError, match=r"cases\.csv line 3"):
        project.run()
    assert (store_of(project).models.latest("person").name, store_of(project).snapshots.get().number) == ("1", 1)


def test_a_case_whose_record_is_gone_is_reported_and_blocks_nothing(untaught, tmp_path):
    project = untaught.copy(tmp_path / "project")
    project.set_matching("{cases: cases.csv}")
    assert project.mdm("train").code == 2
    (project.folder / "cases.csv").write_text(CASES + "crm,1,shop,2,no-match\ncrm,3,shop,gone,match\n")
    trained = project.mdm("train")
    assert trained.code == 0
    assert "Cases passed: 1 of 2" in trained.err and "cases.csv line 3" in trained.err
