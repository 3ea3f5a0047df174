"""What a run reports. Only a plan holds personal values."""

from dataclasses import dataclass
from typing import Any, Self

from mdm_platform.errors import CheckFailedError
from mdm_platform.quality.checks import CheckResult
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Snapshot
from mdm_platform.store.drafts import Mark


@dataclass(frozen=True)
class StageResult:
    """For a fact table, `entity` is `tables.FACTS` and `stage` is the table's name."""

    entity: str
    stage: str
    summary: dict[str, Any]
    """The stage's own counts, with `rows`, `seconds` and the `columns` of its main table."""
    checks: list[CheckResult]
    reused: bool = False
    """Nothing that it depends on has changed, so this is the result in the current snapshot."""
    resumed: bool = False
    """An earlier run finished it, and the draft still held its result."""
    failure: CheckFailedError | None = None
    """What to raise if a check blocks publication. It names a few of the records at fault."""

    @classmethod
    def stored_in(cls, snapshot: Snapshot, entity: str, stage: str) -> Self:
        checks = [CheckResult.model_validate(check) for check in snapshot.manifest.checks]
        own = [check for check in checks if (check.entity, check.stage) == (entity, stage)]
        return cls(entity, stage, snapshot.manifest.summaries.get(entity, {}).get(stage, {}), own, reused=True)

    @classmethod
    def marked(cls, place: tuple[str, str], mark: Mark) -> Self:
        return cls(*place, mark.summary, [CheckResult.model_validate(check) for check in mark.checks])

    @property
    def blocks(self) -> bool:
        return any(check.blocks for check in self.checks)


@dataclass(frozen=True)
class Outcome:
    snapshot: Snapshot
    """The one that is now current."""
    plan: Plan | None
    """What changed, or None if nothing was new and so nothing was published."""

    @property
    def published(self) -> bool:
        return self.plan is not None


class Observer:
    """Is told how a run is going. This one does nothing with it."""

    def stage_finished(self, result: StageResult) -> None:
        pass

    def note(self, sentence: str) -> None:
        """News from outside the stages: a destination that was updated, or a step in the warehouse."""

    def checks_passed(self) -> None:
        pass

    def run_finished(self, outcome: Outcome) -> None:
        pass
