import pytest

from mdm_platform.config.project import Settings
from mdm_platform.engines import open_engine
from mdm_platform_tests.support.spark import SMALL_DATA


@pytest.fixture
def spark(tmp_path):
    with open_engine(Settings.model_construct(entities={}, engine="spark", spark=SMALL_DATA), tmp_path) as engine:
        yield engine
