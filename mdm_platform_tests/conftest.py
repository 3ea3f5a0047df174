import pytest

from mdm_platform.config.project import Settings
from mdm_platform.engines import open_engine
from mdm_platform_tests.support.spark import SMALL_DATA, is_representative


def pytest_addoption(parser):
    parser.addoption("--engine", default="duckdb", choices=["duckdb", "spark"], help="engine for the stages' tests")
    parser.addoption("--representative", action="store_true", help="only as many of them as Spark runs in minutes")


def pytest_configure(config):
    config.addinivalue_line("markers", "spark(*cases): `make test-spark` runs this test, or only these of its cases")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--representative"):
        config.hook.pytest_deselected(items=[item for item in items if not is_representative(item)])
        items[:] = filter(is_representative, items)


@pytest.fixture
def engine(request, tmp_path):
    settings = Settings.model_construct(entities={}, engine=request.config.getoption("--engine"), spark=SMALL_DATA)
    with open_engine(settings, tmp_path / "scratch") as opened:
        yield opened
