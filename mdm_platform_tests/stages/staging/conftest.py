from functools import partial

import pytest

from mdm_platform_tests.support.feeds import OneSource


@pytest.fixture
def source(engine, tmp_path):
    return partial(OneSource, tmp_path / "project", engine)
