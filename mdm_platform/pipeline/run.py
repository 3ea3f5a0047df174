"""A run: pins its inputs, adds stages to the draft, and publishes the draft once every stage has passed its checks.

A stage's mark in the draft has a key, the digest of all that its result depends on. So a stage is finished if its
mark has the key that the present inputs give, whichever run or process wrote it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from time import perf_counter
from uuid import uuid4

from mdm_platform.config.project import Project
from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine, open_engine
from mdm_platform.errors import CheckFailedError, InputError, MissingStageError
from mdm_platform.pipeline.inputs import Inputs, facts_key, last_decisions
from mdm_platform.pipeline.publishing import publish
from mdm_platform.pipeline.results import Outcome, StageResult
from mdm_platform.pipeline.stage import MODEL, Context, Stage, Summary
from mdm_platform.pipeline.steps import Step, project_steps
from mdm_platform.quality.checks import CheckResult
from mdm_platform.quality.measuring import offenders, run_checks
from mdm_platform.stewardship.decisions import register_rulings
from mdm_platform.stewardship.plan import Plan, make_plan
from mdm_platform.store import Store, files
from mdm_platform.store.drafts import Drafts, Header, Mark


def draft_base(store: Store) -> str:
    parent = store.snapshots.current()
    return digest_of([parent and (parent.number, parent.created_at), store.erasures.last_id()], 16)


class Run:
    """Made by `open_run`. `execute` some steps or go through `stages()`, then call `plan()` or `publish()`."""

    def __init__(
        self,
        project: Project,
        store: Store,
        drafts: Drafts,
        scratch: Path,
        *,
        full: bool,
        run_id: str | None = None,
        continues: bool = False,
    ) -> None:
        """The processes of one run share a `run_id`. One that `continues` a draft leaves later decisions out."""
        self._project, self._store, self._drafts, self._scratch, self._full = project, store, drafts, scratch, full
        self.steps = project_steps(project)
        successor = store.snapshots.draft(scratch)
        header = self._take_over(run_id or uuid4().hex, successor.created_at, continues)
        self._successor = replace(successor, created_at=header.time)
        self.parent = successor.parent
        methods = {step: _method(project, step) for step in self.steps}
        by_subject = defaultdict(list)
        for step, method in methods.items():
            by_subject[_subject_key(step)].append(method)
        self.inputs = Inputs.pin(project, store, header.pinned["decisions"], by_subject)
        if not any(self.inputs.loads.values()):
            raise InputError(
                "No source has any data yet. Put a file at a source's `path` in mdm.yaml, or use `mdm resolve FILE`."
            )
        drafts.write_header(header)
        self._keys: dict[Step, str] = {}
        for step in self.steps:
            earlier = [self._keys[other] for other in step.upstream]
            self._keys[step] = digest_of([self.inputs.contents[_subject_key(step)], methods[step], earlier])
        #: The draft's name: the digest of all its inputs.
        self.name = digest_of([header.base, *self._keys.values()], 12)
        begun_in_full = any(mark.full for step in self.steps if (mark := self._mark(step)))
        base = None if full or begun_in_full else self.parent
        self.is_needed = base is None or not self.inputs.are_those_of(base)
        self._stale = {*self.inputs.stale_entities(base), *map(facts_key, self.inputs.stale_facts(base))}
        self._engine: Engine | None = None
        self._engine_subject = ""
        self._given: set[str] = set()

    def stages(self) -> Iterator[StageResult]:
        """Run and check each stage. A result that blocks publication is yielded, and then raised."""
        for step in self.steps:
            yield (result := self.execute(step))
            if result.failure:
                raise result.failure

    def execute(self, step: Step) -> StageResult:
        """Run one stage and its checks, unless its result is at hand. The caller raises the result's `failure`."""
        if not self._is_stale(step):
            return self._result(step)
        mark = self._finished(step)
        if mark and (mark.full or not self._full) and not self._is_misdated(step, mark):
            return replace(self._result(step), resumed=True)
        self._require(step.ancestors, step.label)
        for later in self.steps:
            if later == step or step in later.ancestors:
                self._drafts.forget(*later.place)
        try:
            return self._run_stage(step)
        except BaseException:
            self.close()
            raise

    def prepare(self, name: str, stage: Stage) -> Context:
        """Run what comes before one stage of an entity type, and return what that stage would be given."""
        step = next(step for step in self.steps if step.place == (name, stage.name))
        for earlier in self.steps:
            if earlier in step.ancestors and (failure := self.execute(earlier).failure):
                raise failure
        return self._context(step)

    def plan(self) -> Plan | None:
        """What publishing would change, or None if nothing is new."""
        return self._plan

    def publish(self, *, accept: bool = False) -> Outcome:
        plan = self.plan()
        results = [self._result(step) for step in self.steps]
        trained = {}
        for step, result in zip(self.steps, results, strict=True):
            if MODEL in step.stage.outputs and not result.reused and result.summary["trained_because"]:
                trained[step.subject] = self._scratch / "models" / step.subject
                files.share(self._folder(step, MODEL), trained[step.subject])
        outcome = publish(self._store, self._successor, self.inputs.pins, plan, results, trained, accept=accept)
        self._drafts.discard()
        return outcome

    def close(self) -> None:
        """Close the engine. A later step opens another."""
        if self._engine:
            self._engine.close()
        self._engine, self._given = None, set()

    @cached_property
    def _plan(self) -> Plan | None:
        if not self.is_needed:
            return None
        self._require(self.steps, "snapshot")
        for step in filter(self._is_stale, self.steps):
            mark = self._finished(step)
            if (not mark or self._is_misdated(step, mark)) and (failure := self.execute(step).failure):
                raise failure
        self.close()
        for unchanged in {_subject_key(step) for step in self.steps} - self._stale:
            self._successor.inherit(unchanged)
        for step in filter(self._is_stale, self.steps):
            for table in step.stage.publishes:
                files.share(self._folder(step, table), self._successor.table(step.place[0], step.published_name(table)))
        return make_plan(self._project, self._store, self._successor, self.inputs.pins)

    def _take_over(self, run_id: str, time: datetime, continues: bool) -> Header:
        base = draft_base(self._store)
        self._drafts.sweep(base)
        earlier = self._drafts.header()
        if earlier and earlier.run == run_id:
            return earlier
        if earlier and continues and self._drafts.has_marks():
            return earlier.model_copy(update={"run": run_id, "time": time})
        pinned = {"decisions": last_decisions(self._project, self._store)}
        return Header(base=base, run=run_id, time=time, pinned=pinned)

    def _is_stale(self, step: Step) -> bool:
        return _subject_key(step) in self._stale

    def _is_misdated(self, step: Step, mark: Mark) -> bool:
        return step.stage.dated and mark.time != self._successor.created_at

    def _mark(self, step: Step) -> Mark | None:
        mark = self._drafts.mark(*step.place)
        return mark if mark and mark.key == self._keys[step] else None

    def _finished(self, step: Step) -> Mark | None:
        return mark if (mark := self._mark(step)) and mark.passed else None

    def _require(self, steps: Iterable[Step], needed_by: str) -> None:
        wanted = set(steps)
        missing = [step for step in self.steps if step in wanted and self._is_stale(step) and not self._finished(step)]
        for step in missing:
            if mark := self._mark(step):
                faults = [f"- {check}" for check in map(CheckResult.model_validate, mark.checks) if check.blocks]
                opening = f"{needed_by} cannot be made, because a check of {step.label} failed."
                raise CheckFailedError("\n".join([opening, *faults]))
        if missing:
            raise MissingStageError(
                f"{needed_by} needs stages that have not run on the present inputs. "
                f"Materialize these first: {', '.join(step.label for step in missing)}."
            )

    def _result(self, step: Step) -> StageResult:
        if not self._is_stale(step):
            assert self.parent is not None
            return StageResult.stored_in(self.parent, *step.place)
        mark = self._mark(step)
        assert mark is not None
        return StageResult(*step.place, mark.summary, [CheckResult.model_validate(check) for check in mark.checks])

    def _folder(self, step: Step, output: str) -> Path:
        if self._is_stale(step):
            return self._drafts.stage_folder(*step.place) / output
        folder = self._successor.previous(step.subject, output)
        assert folder is not None
        return folder

    def _context(self, step: Step) -> Context:
        name, stage = step.subject, step.stage
        if stage.new_engine or self._engine_subject != _subject_key(step):
            self.close()
        scratch = self._scratch / "work" / uuid4().hex
        if self._engine is None:
            self._engine, self._engine_subject = open_engine(self._project.settings, scratch), _subject_key(step)
        engine = self._engine
        self._drafts.stage_folder(*step.place).mkdir(parents=True, exist_ok=True)
        folders = {table: self._folder(step.makers[table], table) for table in step.reads}
        for table in folders.keys() - self._given - {MODEL}:
            if folders[table].exists():
                engine.read(table, folders[table])
        if stage.reads_decisions and _DECISIONS not in self._given:
            register_rulings(engine, self._store, self._project, name, self.inputs.pins.last_decision)
            self._given.add(_DECISIONS)
        self._given |= {*folders, *stage.outputs}
        folders |= {output: self._folder(step, output) for output in stage.outputs}
        previous = partial(self._successor.previous, name)
        earlier = [other for other in step.ancestors if other.place[0] == name]
        return Context(
            project=replace(self._project, settings=self.inputs.settings),
            store=self._store,
            inputs=self.inputs,
            name=name,
            engine=engine,
            scratch=scratch,
            snapshot=self._successor.number,
            time=self._successor.created_at,
            previous=previous,
            reusable=(lambda _: None) if self._full else previous,
            previous_summaries=self.parent.manifest.summaries.get(name, {}) if self.parent else {},
            summaries={other.stage.name: self._result(other).summary for other in earlier},
            folder=folders.__getitem__,
            referenced=lambda table: {other: self._folder(by, table) for other, by in step.referenced[table].items()},
        )

    def _run_stage(self, step: Step) -> StageResult:
        started, stage = perf_counter(), step.stage
        context = self._context(step)
        engine = context.engine
        summary = stage.run(context)
        for table in stage.outputs:
            if not context.folder(table).exists() and (table in stage.publishes or engine.has(table)):
                engine.write(f"select * from {table}", context.folder(table))
        results = run_checks(engine, step.checks, entity=step.place[0], stage=step.place[1])
        summary = {**summary, **_measures(engine, stage), "seconds": round(perf_counter() - started, 2)}
        mark = Mark(
            key=self._keys[step],
            full=self._full,
            time=self._successor.created_at,
            summary=summary,
            checks=[result.model_dump() for result in results],
            passed=not any(result.blocks for result in results),
        )
        self._drafts.write_mark(*step.place, mark)
        return StageResult(*step.place, summary, results, failure=_failure(engine, step, results))


#: Stands for the tables of `register_rulings` among those that an engine has been given.
_DECISIONS = "*decisions"


def _subject_key(step: Step) -> str:
    return facts_key(step.subject) if step.is_facts else step.subject


def _method(project: Project, step: Step) -> list[object]:
    return [step.stage.code_version, step.stage.other_inputs(project, step.subject), step.checks]


def _measures(engine: Engine, stage: Stage) -> Summary:
    if stage.asset == MODEL:
        return {}
    columns = {field.name: str(field.type) for field in engine.schema(stage.asset) if not field.name.startswith("_")}
    return {"rows": engine.count(stage.asset), "columns": columns}


def _failure(engine: Engine, step: Step, results: list[CheckResult]) -> CheckFailedError | None:
    faults = {
        str(result): offenders(engine, check)
        for check, result in zip(step.checks, results, strict=True)
        if result.blocks
    }
    if not faults:
        return None
    lines = [f"- {fault} See {', '.join(keys)}." if keys else f"- {fault}" for fault, keys in faults.items()]
    message = "\n".join([f"A check failed after {step.place[1]}, so nothing was published.", *lines])
    return CheckFailedError(message, keys=chain(*faults.values()))
