"""What a stage declares, and what it is given to work with.

The asset graph, the order of a run and the contents of a snapshot all follow from the declarations in `stages/`.
"""

import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.config.project import Project, Settings
from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine
from mdm_platform.pipeline.inputs import Inputs
from mdm_platform.quality.checks import Check
from mdm_platform.stages.increments import Increment
from mdm_platform.store import Store
from mdm_platform.tables import TableFinder

#: A stage's counts, as JSON. They go into the manifest and to Dagster, so they hold no personal value.
#: Keys that begin with an underscore are only for the next run.
Summary = dict[str, Any]

#: The one output that is a folder of files and no table. Stages find it with `Context.folder`.
MODEL = "model"


@dataclass(frozen=True)
class Context:
    """What a stage has for one entity type or fact table. The engine holds the tables that the stage reads."""

    project: Project
    store: Store
    inputs: Inputs
    name: str
    """Of the entity type or the fact table."""
    engine: Engine
    scratch: Path
    snapshot: int
    """The number that the draft will have once it is published."""
    time: datetime
    """The time that it will have. A stage that uses this declares itself `dated`."""
    previous: TableFinder
    """Finds a table of the parent snapshot."""
    increment: Increment | None
    """Given if the stage may make only what the change disturbs. It may then narrow its inputs in the engine.

    A stage that finds everything disturbed says `"incremental": False` in its summary, and the later ones get none.
    """
    summaries: Mapping[str, Summary]
    """Of the earlier stages of this entity type."""
    folder: Callable[[str], Path]
    """Where the draft keeps one of the stage's inputs or outputs. A stage may write an output there itself."""
    referenced: Callable[[str], dict[str, Path]]
    """For a table in `reads_referenced`, its folder in each entity type that this one refers to and that has it."""

    @property
    def settings(self) -> Settings:
        return self.project.settings

    @property
    def entity(self) -> EntityType:
        return self.settings.entities[self.name]

    def read_back(self, table: str) -> None:
        """Use the draft's copy of a table from now on, which frees memory and spares computing a view again."""
        if not (folder := self.folder(table)).exists():
            self.engine.write(f"select * from {table}", folder)
        self.engine.read(table, folder)


@dataclass(frozen=True, kw_only=True, eq=False)
class Stage:
    """It may run in a process of its own, so it can count on no table that it does not declare."""

    name: str
    asset: str
    """Its main output, which names its asset."""
    description: str
    run: Callable[[Context], Summary]
    """Leaves its outputs in the engine, from where they are stored."""
    reads: tuple[str, ...] = ()
    """Outputs of the earlier stages, for the stage or its checks. Without any, it starts from the loads."""
    reads_referenced: tuple[str, ...] = ()
    """Published outputs of the entity types that this one refers to."""
    publishes: tuple[str, ...] = ()
    """Outputs that the snapshot keeps. Erasure must be able to clean them: see `tables`."""
    hands_on: tuple[str, ...] = ()
    """Outputs that only later stages and checks need, which end with the draft. One may be left unmade."""
    checks: Callable[[EntityType], Sequence[Check]] = lambda _: ()
    """A broken invariant is an error, and poor data is a warning."""
    code: tuple[ModuleType, ...] = ()
    """The modules and packages that do its work. A change in them outdates its results."""
    other_inputs: Callable[[Project, str], object] = lambda _project, _name: None
    """JSON that changes with anything else that it depends on, such as a file that mdm.yaml names."""
    applies: Callable[[EntityType], bool] = lambda _: True
    dated: bool = False
    """Its rows carry the snapshot's time, so it runs again if a later run publishes the draft."""
    new_engine: bool = False
    """It starts with an empty engine, which frees the memory that the earlier stages hold."""

    @property
    def outputs(self) -> tuple[str, ...]:
        return (*self.publishes, *self.hands_on)

    @property
    def code_version(self) -> str:
        modules = [inspect.getmodule(self.run), *self.code]
        return digest_of([_source_digest(module) for module in modules if module], 12)


@cache
def _source_digest(module: ModuleType) -> str:
    """The code's own text stands in for a version number, which someone would forget to raise."""
    file = Path(inspect.getfile(module))
    sources = sorted(file.parent.rglob("*")) if file.stem == "__init__" else [file]
    texts = (source.read_bytes() for source in sources if source.suffix in (".py", ".toml", ".sql"))
    return hashlib.sha256(b"".join(texts)).hexdigest()
