"""A run: pins its inputs, builds a draft stage by stage, and publishes it only if every check allows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from time import perf_counter
from typing import Any

from mdm_platform.config.project import Project
from mdm_platform.engines import Engine, open_engine
from mdm_platform.errors import CheckFailedError, InputError
from mdm_platform.pipeline.inputs import Inputs
from mdm_platform.pipeline.results import Outcome, StageResult
from mdm_platform.pipeline.stages import IDENTIFYING, MERGING, STAGES, Stage, Summary
from mdm_platform.pipeline.work import Work
from mdm_platform.quality.checks import Check
from mdm_platform.quality.measuring import offenders, run_checks
from mdm_platform.quality.suites import entity_suite, facts_suite
from mdm_platform.stages.relations import fact_types, rekey_facts
from mdm_platform.stages.staging import stage_facts
from mdm_platform.stewardship import gate
from mdm_platform.stewardship.plan import Plan, make_plan
from mdm_platform.store import Store
from mdm_platform.tables import FACTS


class Run:
    """Made by `open_run`. Go through `stages()`, then call `plan()` or `publish()`."""

    def __init__(self, project: Project, store: Store, scratch: Path, *, full: bool) -> None:
        self._project, self._store, self._scratch, self._full = project, store, scratch, full
        self.inputs = Inputs.pin(project, store)
        if not any(self.inputs.loads.values()):
            raise InputError(
                "No source has any data yet. Put a file at a source's `path` in mdm.yaml, or use `mdm resolve FILE`."
            )
        self.draft = store.snapshots.draft(scratch)
        self._base = None if full else self.draft.parent
        self.is_needed = self._base is None or not self.inputs.are_those_of(self._base)
        self._results: list[StageResult] = []
        self._trained: dict[str, Path] = {}
        self._passed = False

    def stages(self) -> Iterator[StageResult]:
        """Run and check each stage. A result that blocks publication is yielded, and then raised."""
        settings = self._project.settings
        stale = self.inputs.stale_entities(self._base)
        stale_facts = self.inputs.stale_facts(self._base)
        if self.is_needed:
            kept_facts = [f"{FACTS}/{name}" for name in settings.facts if name not in stale_facts]
            for folder in [*settings.entities.keys() - stale, *kept_facts]:
                self.draft.inherit(folder)
        for stages in (IDENTIFYING, MERGING):
            for name in settings.entities:
                if name in stale:
                    yield from self._run_stages(name, stages)
                else:
                    yield from (self._reuse(name, stage.name) for stage in stages)
        for name in settings.facts:
            yield from self._rekey(name) if name in stale_facts else [self._reuse(FACTS, name)]
        self._passed = True

    @contextmanager
    def standardized(self, name: str) -> Iterator[Work]:
        """One entity type as it stands just before linkage, for training."""
        with self._work_on(name) as work:
            for stage in STAGES[:2]:
                list(self._run_stage(work, stage))
            yield work

    def plan(self) -> Plan | None:
        """What publishing would change, or None if nothing is new."""
        assert self._passed, "A draft counts only after every stage has passed its checks."
        return make_plan(self._project, self._store, self.draft, self.inputs.pins) if self.is_needed else None

    def publish(self, *, accept: bool = False) -> Outcome:
        plan = self.plan()
        if plan is None:
            assert self._base is not None
            self._store.held.clear()
            return Outcome(self._base, None)
        gate.enforce(self._store, plan, accept=accept)
        pins = self.inputs.pins.model_copy(deep=True)
        for name, folder in self._trained.items():
            pins.models[name] = int(self._store.models.add(name, folder).name)
        summaries: dict[str, dict[str, Any]] = {}
        for result in self._results:
            summaries.setdefault(result.entity, {})[result.stage] = result.summary
        checks = [check.model_dump() for result in self._results for check in result.checks]
        return Outcome(self._store.snapshots.publish(self.draft, pins, summaries=summaries, checks=checks), plan)

    @contextmanager
    def _work_on(self, name: str) -> Iterator[Work]:
        scratch = self._scratch / "work" / name
        with open_engine(self._project.settings, scratch) as engine:
            yield Work(
                self._project, self._store, self.inputs, self.draft, name, engine, scratch, self._full, self._results
            )

    def _run_stages(self, name: str, stages: Sequence[Stage]) -> Iterator[StageResult]:
        with self._work_on(name) as work:
            for stage in stages:
                yield from self._run_stage(work, stage)
        if work.linkage and work.linkage.trained:
            self._trained[name] = work.linkage.model_folder

    def _run_stage(self, work: Work, stage: Stage) -> Iterator[StageResult]:
        checks = entity_suite(work.entity, stage.table)
        return self._checked(work.engine, work.name, stage.name, stage.table, partial(stage.run, work), checks)

    def _rekey(self, name: str) -> Iterator[StageResult]:
        settings = self._project.settings
        crosswalks = {entity: self.draft.table(entity, "crosswalk") for entity in fact_types(settings, name)}
        with open_engine(settings, self._scratch / "work" / FACTS) as engine:

            def rekey() -> Summary:
                summary = stage_facts(engine, name, settings.facts[name], self.inputs.loads[name])
                summary |= rekey_facts(engine, settings, name, crosswalks)
                engine.write("select * from rekeyed", self.draft.table(FACTS, name))
                return summary

            yield from self._checked(engine, FACTS, name, "rekeyed", rekey, facts_suite())

    def _checked(
        self, engine: Engine, entity: str, stage: str, table: str, build: Callable[[], Summary], checks: list[Check]
    ) -> Iterator[StageResult]:
        started = perf_counter()
        summary = build()
        results = run_checks(engine, checks, entity=entity, stage=stage)
        columns = {field.name: str(field.type) for field in engine.schema(table) if not field.name.startswith("_")}
        measures = {"rows": engine.count(table), "seconds": round(perf_counter() - started, 2), "columns": columns}
        yield self._record(StageResult(entity, stage, {**summary, **measures}, results))
        faults = {
            str(result): offenders(engine, check)
            for check, result in zip(checks, results, strict=True)
            if result.blocks
        }
        if faults:
            lines = [f"- {fault} See {', '.join(keys)}." if keys else f"- {fault}" for fault, keys in faults.items()]
            message = "\n".join([f"A check failed after {stage}, so nothing was published.", *lines])
            raise CheckFailedError(message, keys=chain(*faults.values()))

    def _reuse(self, entity: str, stage: str) -> StageResult:
        assert self._base is not None
        return self._record(StageResult.stored_in(self._base, entity, stage))

    def _record(self, result: StageResult) -> StageResult:
        self._results.append(result)
        return result
