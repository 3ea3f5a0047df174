"""A run over the loads: pins its inputs, keeps its stages' tables in the draft, and publishes them as a snapshot."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from uuid import uuid4

from mdm_platform.config.project import Project
from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine, open_engine
from mdm_platform.errors import InputError
from mdm_platform.pipeline.inputs import Inputs, facts_key, last_decisions
from mdm_platform.pipeline.publishing import publish
from mdm_platform.pipeline.results import Outcome, StageResult
from mdm_platform.pipeline.stage import MODEL, Context, Stage, Summary
from mdm_platform.pipeline.stage_runner import StageRunner, Turn
from mdm_platform.pipeline.stages.linkage import LINKAGE
from mdm_platform.pipeline.steps import Step, project_steps
from mdm_platform.quality.checks import Check
from mdm_platform.quality.expectations import OwnCheck
from mdm_platform.stages.increments import Increment
from mdm_platform.stewardship.gate import Acceptance
from mdm_platform.stewardship.plan import Disturbed, Plan, make_plan
from mdm_platform.store import Store, files
from mdm_platform.store.drafts import Drafts


def draft_base(store: Store) -> str:
    """Changes with each snapshot and each erasure."""
    parent = store.snapshots.current()
    return digest_of([parent and (parent.number, parent.created_at), store.erasures.last_id()], 16)


class Run(StageRunner):
    """Made by `open_run`. Once the stages are finished, call `plan()` or `publish()`, and only once."""

    def __init__(
        self, project: Project, store: Store, drafts: Drafts, scratch: Path, turn: Turn, *, full: bool
    ) -> None:
        self._project, self._store, self._scratch = project, store, scratch
        self._engine: Engine | None = None
        self._engine_subject = ""
        self._in_engine: set[str] = set()
        successor = store.snapshots.draft(scratch)
        pin = partial(last_decisions, project, store)
        header = drafts.next_header(draft_base(store), turn.run, successor.created_at, pin, continues=turn.continues)
        self._successor, self.parent = replace(successor, created_at=header.time), successor.parent
        pinned = replace(project, settings=store.catalogue.with_first_names(project.settings))
        methods = {step: step.method(pinned) for step in project_steps(project)}
        by_subject, checks = defaultdict(list), defaultdict(list)
        for step, (*work, checking) in methods.items():
            by_subject[_subject_key(step)].append(work)
            checks[_subject_key(step)].append(checking)
        self.inputs = Inputs.pin(project, store, header.pinned, by_subject, checks)
        if not any(self.inputs.loads.values()):
            raise InputError(
                "No source has any data yet. Put a file at a source's `path` in mdm.yaml, or use `mdm resolve FILE`."
            )
        described = {step: [self.inputs.contents[_subject_key(step)], method] for step, method in methods.items()}
        # A damaged parent's tables may come from several snapshots, so nothing of them can be reused.
        super().__init__(drafts, header, turn, described, full=full or bool(self.parent and self.parent.is_salvaged))
        base = None if self._full or self._was_begun_in_full() else self.parent
        self.is_needed = base is None or not self.inputs.are_those_of(base)
        self._stale = {*self.inputs.stale_entities(base), *map(facts_key, self.inputs.stale_facts(base))}

    def prepare(self, name: str, stage: Stage) -> Context:
        """Run what comes before one stage of an entity type, and return what that stage would be given."""
        step = next(step for step in self.steps if step.place == (name, stage.name))
        for earlier in self.steps:
            if earlier in step.ancestors and (failure := self.execute(earlier).failure):
                raise failure
        return self._context(step)

    def plan(self) -> Plan | None:
        """What publishing would change, or None if nothing is new."""
        if not self.is_needed:
            return None
        self.require_finished()
        self.close()
        for unchanged in set(map(_subject_key, self.steps)) - self._stale:
            self._successor.inherit(unchanged)
        disturbed = {}
        for step in filter(self._is_stale, self.steps):
            for table in step.stage.publishes:
                files.share(self._folder(step, table), self._successor.table(step.place[0], step.published_name(table)))
            if step.stage is LINKAGE and self._result(step).summary["incremental"]:
                disturbed[step.subject] = Disturbed(
                    self._folder(step, "former_standardized"), self._folder(step, "disturbed_standardized")
                )
        return make_plan(self._project, self._store, self._successor, self.inputs.pins, disturbed)

    def publish(self, *, accept: Acceptance = False) -> Outcome:
        if plan := self.plan():
            self._successor.keep_spares()
        results = [self._result(step) for step in self.steps]
        trained = {}
        for step, result in zip(self.steps, results, strict=True):
            if MODEL in step.stage.outputs and not result.reused and result.summary["trained_because"]:
                trained[step.subject] = self._scratch / "models" / step.subject
                files.share(self._folder(step, MODEL), trained[step.subject])
        # An entity type that was not run again was made in the way that the parent says.
        earlier, pins = self.parent.manifest.pins.methods if self.parent else {}, self.inputs.pins
        methods = {name: own if name in self._stale else earlier.get(name, "") for name, own in pins.methods.items()}
        pins = pins.model_copy(update={"methods": methods})
        outcome = publish(self._store, self._successor, pins, plan, results, trained, accept=accept)
        self._drafts.discard()
        return outcome

    def close(self) -> None:
        if self._engine:
            self._engine.close()
        self._engine, self._in_engine = None, set()

    def _is_stale(self, step: Step) -> bool:
        return _subject_key(step) in self._stale

    def _published_result(self, step: Step) -> StageResult:
        assert self.parent is not None
        return StageResult.stored_in(self.parent, *step.place)

    def _folder(self, step: Step, output: str) -> Path:
        return self.folder_of(step) / output

    def _referenced(self, step: Step, table: str) -> dict[str, Path]:
        found = {
            other: self._folder(maker, table) if self._is_stale(maker) else self._successor.previous(other, table)
            for other, maker in step.referenced[table].items()
        }
        return {other: folder for other, folder in found.items() if folder and folder.exists()}

    def _engine_for(self, step: Step, scratch: Path) -> Engine:
        """The engine stays open from one stage of a subject to the next, so that nothing need be read back."""
        if step.stage.new_engine or self._engine_subject != _subject_key(step):
            self.close()
        if self._engine is None:
            self._engine, self._engine_subject = open_engine(self._project.settings, scratch), _subject_key(step)
        for table in set(step.reads) - self._in_engine - {MODEL}:
            if (folder := self._folder(step.makers[table], table)).exists():
                self._engine.read(table, folder)
        self._in_engine |= {*step.reads, *step.stage.outputs}
        return self._engine

    def _context(self, step: Step) -> Context:
        name, scratch, summaries = step.subject, self._scratch / "work" / uuid4().hex, self._summaries_before(step)
        self.folder_of(step).mkdir(parents=True, exist_ok=True)
        makers = {table: step.makers[table] for table in step.reads} | dict.fromkeys(step.stage.outputs, step)
        engine, previous = self._engine_for(step, scratch), partial(self._successor.previous, name)

        def folder(output: str) -> Path:
            return self._folder(makers[output], output)

        increment = None
        if (before := self._summary_to_build_on(step)) and all(
            earlier["incremental"] for earlier in summaries.values()
        ):
            scratch.mkdir(parents=True, exist_ok=True)
            increment = Increment(engine, previous, folder, scratch, self._successor.number, before)
        return Context(
            project=replace(self._project, settings=self.inputs.settings),
            store=self._store,
            inputs=self.inputs,
            name=name,
            engine=engine,
            scratch=scratch,
            snapshot=self._successor.number,
            time=self._time,
            previous=previous,
            increment=increment,
            summaries=summaries,
            folder=folder,
            referenced=partial(self._referenced, step),
        )

    def _summary_to_build_on(self, step: Step) -> Summary | None:
        """The stage's own in the parent, if that was made in the same way as this run's tables will be."""
        if self._full or self.parent is None or step.is_facts:
            return None
        before, name = self.parent.manifest, step.subject
        is_alike = before.pins.methods.get(name) == self.inputs.pins.methods[name]
        has_same_model = before.pins.models.get(name) == self.inputs.pins.models.get(name)
        return before.summaries[name][step.stage.name] if is_alike and has_same_model else None

    def _keep_outputs(self, step: Step, context: Context) -> dict[str, str]:
        for table in step.stage.outputs:
            if not context.folder(table).exists() and (table in step.stage.publishes or context.engine.has(table)):
                context.engine.write(f"select * from {table}", context.folder(table))
        return {}

    def _widen(self, step: Step, context: Context, checks: Sequence[Check | OwnCheck]) -> None:
        if context.increment:
            self._in_engine -= {*step.reads, *step.stage.outputs}
            for table in {*step.reads, *step.stage.outputs} - {MODEL}:
                if table == step.stage.asset or any(check.mentions(table) for check in checks):
                    context.engine.read(table, context.folder(table))
                    self._in_engine.add(table)


def _subject_key(step: Step) -> str:
    return facts_key(step.subject) if step.is_facts else step.subject
