"""What several servers share through the control database: runs, claims and sessions."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from mdm_platform.store.reviews import Reviews
from mdm_platform.store.runs import Problem, Runs
from mdm_platform.web.access import Access
from mdm_platform.web.sessions import Sessions
from mdm_platform_tests.support.living import Living


@pytest.fixture
def database(tmp_path):
    return Living(tmp_path).store.database


def test_steps_that_fail_at_once_are_one_run_with_all_their_problems(database):
    log = Runs(database)

    def fail(number):
        with log.step("one", "sensor"):
            log.end("one", "failed")
            return log.report("one", Problem(message=f"Cause {number}."))

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(fail, range(8))) == 1
    assert ([run.outcome for run in log.recent()], len(log.problems())) == (["failed"], 8)
    assert log.latest_by_outcome()["failed"][0] == 1


def test_only_one_of_many_stewards_gets_a_pair(database):
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda seat: Reviews(database).claim("pair", seat), "abcdefgh")) == 1


def test_a_session_is_known_to_another_server(database):
    access = Access(local_name="", tokens=f"desk:steward:{'s' * 24}")
    secret = Sessions(access, database).begin(access.holder_of("s" * 24))
    assert Sessions(access, database).caller(secret).name == "desk"
