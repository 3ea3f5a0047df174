import pytest

from mdm_platform.stages import increments
from mdm_platform.stages.staging import numbering


@pytest.fixture(autouse=True)
def _small_scale(monkeypatch):
    """A few hundred records then have what millions have: layers, and gaps that fill up."""
    monkeypatch.setattr(increments, "LEAST_ROWS", 1)
    monkeypatch.setattr(numbering, "GAP", 7)
