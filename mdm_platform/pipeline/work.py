"""What the stages of one entity type share during a run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mdm_platform.config.entities import EntityType
from mdm_platform.config.project import Project
from mdm_platform.engines import Engine
from mdm_platform.pipeline.inputs import Inputs
from mdm_platform.pipeline.results import StageResult
from mdm_platform.stages.linkage import Linkage
from mdm_platform.store import Draft, Store


@dataclass
class Work:
    project: Project
    store: Store
    inputs: Inputs
    draft: Draft
    name: str
    engine: Engine
    scratch: Path
    full: bool
    results: list[StageResult]
    """Of the run's stages so far."""
    linkage: Linkage | None = None

    @property
    def entity(self) -> EntityType:
        return self.project.settings.entities[self.name]

    def previous(self, table: str) -> Path | None:
        return self.draft.previous(self.name, table)

    def reusable(self, table: str) -> Path | None:
        """The parent's table, for a stage that only saves time with it."""
        return None if self.full else self.previous(table)

    def summary(self, stage: str) -> dict[str, Any]:
        return next(result.summary for result in self.results if (result.entity, result.stage) == (self.name, stage))

    def previous_summary(self, stage: str) -> dict[str, Any]:
        return dict(self.draft.parent.manifest.summaries[self.name][stage]) if self.draft.parent else {}

    def keep(self, *tables: str) -> None:
        """Put the engine's tables in the draft."""
        for table in tables:
            self.engine.write(f"select * from {table}", self.draft.table(self.name, table))

    def read_back(self, table: str) -> None:
        """Use the draft's copy of a table from now on, which frees memory and spares computing a view again."""
        self.draft.read(self.engine, self.name, table)
