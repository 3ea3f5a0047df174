"""Adds stages to a draft, and checks each.

A stage's mark in the draft has a key: the digest of all that its result depends on. So a stage is finished if its
mark has the key that the present inputs give, whichever run or process wrote it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from time import perf_counter
from uuid import uuid4

from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine
from mdm_platform.errors import CheckFailedError, MissingStageError
from mdm_platform.pipeline.results import StageResult
from mdm_platform.pipeline.stage import MODEL, Context, Stage, Summary
from mdm_platform.pipeline.steps import Step
from mdm_platform.quality.checks import Check, CheckResult
from mdm_platform.quality.expectations import OwnCheck
from mdm_platform.quality.run_checks import offenders, run_checks
from mdm_platform.stages.increments import Increment
from mdm_platform.store.drafts import Drafts, Header, Mark


@dataclass(frozen=True)
class Turn:
    """How a process comes to the draft."""

    run: str = field(default_factory=lambda: uuid4().hex)
    """All the processes of one run give the same ID."""
    continues: bool = False
    """It begins after the first stage, so decisions that have come since wait for the next run."""
    prefix: str = ""
    """What messages put before the names of assets."""


class StageRunner(ABC):
    """`execute` some steps, or go through `stages()`. Subclasses say where the tables live, and publish them."""

    def __init__(
        self, drafts: Drafts, header: Header, turn: Turn, inputs: Mapping[Step, object], *, full: bool
    ) -> None:
        """`inputs` describes what each step depends on, apart from the steps before it."""
        self.steps = list(inputs)
        self._drafts, self._turn, self._full = drafts, turn, full
        self._time: datetime = header.time
        self._keys: dict[Step, str] = {}
        for step, own in inputs.items():
            self._keys[step] = digest_of([own, [self._keys[earlier] for earlier in step.upstream]])
        #: The draft's name: the digest of all its inputs.
        self.name = digest_of([header.base, *self._keys.values()], 12)
        if header != drafts.header():
            drafts.write_header(header)

    def stages(self) -> Iterator[StageResult]:
        """Run and check each stage. A result that blocks publication is yielded, and then raised."""
        for step in self.steps:
            yield (result := self.execute(step))
            if result.failure:
                raise result.failure

    def execute(self, step: Step) -> StageResult:
        """Run one stage and its checks, unless its result is at hand. The caller raises the result's `failure`."""
        if not self._is_stale(step):
            # Anything left is from inputs that have since been taken back.
            self._drafts.forget(*step.place)
            return self._published_result(step)
        mark = self._finished(step)
        if mark and (mark.full or not self._full) and not self._is_misdated(step, mark):
            return replace(self._result(step), resumed=True)
        self._require(step.ancestors, f"{self._turn.prefix}{step.label}")
        for later in self.steps:
            if later == step or step in later.ancestors:
                self._drafts.forget(*later.place)
        try:
            return self._run_stage(step)
        except BaseException:
            self.close()
            raise

    def require_finished(self) -> None:
        """Every stage must have run on the present inputs, and passed its checks."""
        self._require(self.steps, f"{self._turn.prefix}snapshot")
        for step in filter(self._is_stale, self.steps):
            mark = self._finished(step)
            if (not mark or self._is_misdated(step, mark)) and (failure := self.execute(step).failure):
                raise failure

    def folder_of(self, step: Step) -> Path:
        """Holds a folder of Parquet files for each of the step's tables, until the draft is published."""
        return self._drafts.stage_folder(*step.place)

    @abstractmethod
    def close(self) -> None:
        """Close the engine. A later step opens another."""

    @abstractmethod
    def _is_stale(self, step: Step) -> bool:
        """Whether what is published of it is out of date."""

    @abstractmethod
    def _published_result(self, step: Step) -> StageResult: ...

    @abstractmethod
    def _context(self, step: Step) -> Context:
        """With an engine that holds the tables which the step reads."""

    @abstractmethod
    def _keep_outputs(self, step: Step, context: Context) -> dict[str, str]:
        """Put the stage's outputs in the draft. Returns the stored names of any that stay in the warehouse."""

    def _widen(self, step: Step, context: Context, checks: Sequence[Check | OwnCheck]) -> None:  # noqa: B027
        """Put whole tables in the place of those that the stage has narrowed, as far as these checks need them."""

    def _was_begun_in_full(self) -> bool:
        return any(mark.full for step in self.steps if (mark := self._mark(step)))

    def _mark(self, step: Step) -> Mark | None:
        mark = self._drafts.mark(*step.place)
        return mark if mark and mark.key == self._keys[step] else None

    def _finished(self, step: Step) -> Mark | None:
        return mark if (mark := self._mark(step)) and mark.passed else None

    def _is_misdated(self, step: Step, mark: Mark) -> bool:
        return step.stage.dated and mark.time != self._time

    def _result(self, step: Step) -> StageResult:
        if not self._is_stale(step):
            return self._published_result(step)
        mark = self._mark(step)
        assert mark is not None
        return StageResult.marked(step.place, mark)

    def _summaries_before(self, step: Step) -> dict[str, Summary]:
        earlier = (other for other in step.ancestors if other.place[0] == step.place[0])
        return {other.stage.name: self._result(other).summary for other in earlier}

    def _require(self, steps: Iterable[Step], needed_by: str) -> None:
        wanted, prefix = set(steps), self._turn.prefix
        missing = [step for step in self.steps if step in wanted and self._is_stale(step) and not self._finished(step)]
        for step in filter(self._mark, missing):
            opening = f"{needed_by} cannot be made, because a check of {prefix}{step.label} failed."
            faults = [f"- {check}" for check in self._result(step).checks if check.blocks]
            raise CheckFailedError("\n".join([opening, *faults]))
        if missing:
            raise MissingStageError(
                f"{needed_by} needs stages that have not run on the present inputs. "
                f"Materialize these first: {', '.join(prefix + step.label for step in missing)}."
            )

    def _run_stage(self, step: Step) -> StageResult:
        started, context = perf_counter(), self._context(step)
        summary = {"incremental": context.increment is not None} | step.stage.run(context)
        warehouse_tables = self._keep_outputs(step, context)
        engine, (entity, stage) = context.engine, step.place
        checked = partial(run_checks, engine, scratch=context.scratch, entity=entity, stage=stage)
        local = [check for check in step.checks if context.increment and isinstance(check, Check) and check.is_local]
        found = {result.name: result for result in checked(local)}
        others = [check for check in step.checks if check.name not in found]
        rows = _rows_after_change(context.increment, step.stage.asset)
        self._widen(step, context, others)
        found |= {result.name: result for result in checked(others)}
        results = [found[check.name] for check in step.checks]
        summary = {**summary, **_measures(engine, step.stage, rows), "seconds": round(perf_counter() - started, 2)}
        mark = Mark(
            key=self._keys[step],
            full=self._full,
            time=self._time,
            summary=summary,
            checks=[result.model_dump() for result in results],
            passed=not any(result.blocks for result in results),
            warehouse_tables=warehouse_tables,
        )
        self._drafts.write_mark(*step.place, mark)
        return StageResult(entity, stage, summary, results, failure=_failure(engine, step, results))


def _rows_after_change(increment: Increment | None, table: str) -> int | None:
    """A table's size without reading all of it, if the stage has made only a part of it again."""
    return increment.summary["rows"] + increment.growth(table) if increment and increment.is_cut(table) else None


def _measures(engine: Engine, stage: Stage, rows: int | None) -> Summary:
    if stage.asset == MODEL:
        return {}
    columns = {field.name: str(field.type) for field in engine.schema(stage.asset) if not field.name.startswith("_")}
    return {"rows": engine.count(stage.asset) if rows is None else rows, "columns": columns}


def _failure(engine: Engine, step: Step, results: list[CheckResult]) -> CheckFailedError | None:
    faults = {
        str(result): offenders(engine, check) if result.status == "failed" else []
        for check, result in zip(step.checks, results, strict=True)
        if result.blocks
    }
    if not faults:
        return None
    lines = [f"- {fault} See {', '.join(keys)}." if keys else f"- {fault}" for fault, keys in faults.items()]
    message = "\n".join([f"A check failed after {step.place[1]}, so nothing was published.", *lines])
    return CheckFailedError(message, keys=chain(*faults.values()))
