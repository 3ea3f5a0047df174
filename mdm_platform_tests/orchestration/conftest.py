import dagster as dg
import pytest

from mdm_platform.pipeline import intake
from mdm_platform.stages.staging import landing
from mdm_platform_tests.support.landed import LANDED
from mdm_platform_tests.support.living import Living


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as opened:
        yield opened


@pytest.fixture
def living(tmp_path, monkeypatch):
    """Its files count as fully written at once."""
    for module in (landing, intake):
        monkeypatch.setattr(module, "QUIET_SECONDS", 0)
    return Living(tmp_path, LANDED)
