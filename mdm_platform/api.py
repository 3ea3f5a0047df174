"""The Python API: a project's Dagster definitions, and its published tables."""

from collections.abc import Sequence
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from mdm_platform.times import naive_utc

if TYPE_CHECKING:
    import pyarrow as pa
    from dagster import Definitions


def build_definitions(project: str | PathLike[str], key_prefix: str | Sequence[str] | None = None) -> "Definitions":
    """The assets, checks, job, sensor and schedule of the project in that folder.

    Add them to your own code location with `Definitions.merge`, and let your assets depend on `snapshot`.
    With a `key_prefix` for each, several projects fit in one location.
    """
    from mdm_platform.config.loading import load_project
    from mdm_platform.orchestration.building import project_definitions
    from mdm_platform.orchestration.keys import Names

    return project_definitions(load_project(Path(project)), Names.of(key_prefix))


def read_table(
    project: str | PathLike[str],
    table: str,
    *,
    entity: str | None = None,
    snapshot: int | None = None,
    as_of: datetime | None = None,
) -> "pa.Table":
    """A published table, or a re-keyed fact table, with the rows and columns that `mdm export` gives.

    It comes from the current snapshot, unless a number or a time chooses another. A naive time is in UTC.
    """
    from mdm_platform.config.loading import load_project
    from mdm_platform.pipeline.reading import open_table
    from mdm_platform.store import Store

    opened = load_project(Path(project))
    store = Store.open(opened)
    chosen = store.snapshots.get(snapshot, as_of=naive_utc(as_of) if as_of else None)
    with open_table(opened, store, chosen, table, entity) as reader:
        return reader.read_all()
