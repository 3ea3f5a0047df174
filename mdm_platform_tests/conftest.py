import pytest

from mdm_platform.config.project import Settings
from mdm_platform.engines import open_engine
from mdm_platform_tests.support.spark import SMALL_DATA


def pytest_addoption(parser):
    parser.addoption("--engine", default="duckdb", choices=["duckdb", "spark"], help="engine for the stages' tests")


@pytest.fixture
def engine(request, tmp_path):
    settings = Settings.model_construct(entities={}, engine=request.config.getoption("--engine"), spark=SMALL_DATA)
    with open_engine(settings, tmp_path / "scratch") as opened:
        yield opened
