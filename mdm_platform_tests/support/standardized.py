"""Runs standardization for tests that do not care where its table is stored."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from mdm_platform.stages import standardization

_STORE = TemporaryDirectory(prefix="standardized-")
_NUMBERS = count()


def standardize(engine, entity, region):
    return standardization.standardize(engine, entity, region, Path(_STORE.name) / str(next(_NUMBERS)))
