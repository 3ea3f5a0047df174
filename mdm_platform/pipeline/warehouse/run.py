"""A run of one entity type in the warehouse. Its draft's tables are in the work dataset, and only its marks here."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

from mdm_platform.config.project import CONFIG_FILE, Project
from mdm_platform.connectors.destinations import BigQueryDataset
from mdm_platform.connectors.google.relations import Relation
from mdm_platform.digests import digest_of
from mdm_platform.engines.bigquery.engine import BigQueryEngine
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.errors import RunHeldError
from mdm_platform.pipeline.inputs import Inputs
from mdm_platform.pipeline.results import StageResult
from mdm_platform.pipeline.stage import Context
from mdm_platform.pipeline.stage_runner import StageRunner, Turn
from mdm_platform.pipeline.steps import Step, project_steps
from mdm_platform.pipeline.warehouse.published import Published, open_datasets
from mdm_platform.pipeline.warehouse.stages import WarehouseContext
from mdm_platform.stewardship.plan import SourceChanges
from mdm_platform.stewardship.plan.limits import too_many_changes
from mdm_platform.store import Pins, Store
from mdm_platform.store.drafts import Drafts, Mark
from mdm_platform.times import now

logger = logging.getLogger(__name__)

_SOURCE_CHANGES = """
select p.source, count(*) as records,
    count(case when c.source is not null and c.new_entity_id is null then 1 end) as deleted,
    count(c.new_entity_id) as reidentified
from previous_crosswalk as p left join changes as c on c.source = p.source and c.source_id = p.source_id
group by p.source
"""


def marks_of(store: Store, name: str) -> tuple[Drafts, Drafts]:
    """The marks of the draft, and those of what was last published. They hold counts alone."""
    return Drafts(store.root / "warehouse" / name / "draft"), Drafts(store.root / "warehouse" / name / "published")


@contextmanager
def open_warehouse_run(
    project: Project, store: Store, name: str, jobs: Jobs, *, full: bool = False, turn: Turn | None = None
) -> Iterator["WarehouseRun"]:
    with store.writer_lock(), store.scratch() as scratch:
        yield WarehouseRun(project, store, name, jobs, scratch, turn or Turn(), full=full)


class WarehouseRun(StageRunner):
    def __init__(
        self, project: Project, store: Store, name: str, jobs: Jobs, scratch: Path, turn: Turn, *, full: bool
    ) -> None:
        self._project, self._store, self._name, self._scratch = project, store, name, scratch
        entity = project.settings.entities[name]
        assert project.settings.publish.bigquery
        BigQueryDataset(project, project.settings.publish.bigquery).claim(store)
        dataset, work = open_datasets(project, store, jobs)
        self._published = Published(project, store, name, dataset)
        self._relations = {
            key: Relation(jobs, source.bigquery) for key, source in entity.sources.items() if source.bigquery
        }
        drafts, self._published_marks = marks_of(store, name)
        base = digest_of(self._published.edition, 16)
        header = drafts.next_header(base, turn.run, now(), self._source_states, continues=turn.continues)
        shaping = entity.model_dump(mode="json", exclude={"quality"})
        data = digest_of([version("mdm-platform"), project.settings.region, shaping, header.pinned], 16)
        described = {step: [data, step.method(project)] for step in project_steps(project) if step.subject == name}
        self._inputs = digest_of(list(described.values()), 16)
        self._engine = BigQueryEngine(work, scratch, work=name, inputs=f"{data} {base}")
        self._has_previous = False
        super().__init__(drafts, header, turn, described, full=full)
        edition = self._published.content and self._published.content.edition
        self.is_needed = full or self._was_begun_in_full() or self._inputs not in (edition or "")

    def enforce_gate(self) -> None:
        if not self.is_needed:
            return
        self.require_finished()
        reasons: list[str] = []
        for row in self._with_tables("changes").rows(_SOURCE_CHANGES):
            source = row["source"]
            changes = SourceChanges(
                before=row["records"], added=0, edited=0, deleted=row["deleted"], reidentified=row["reidentified"]
            )
            if source in self._relations:
                reasons += map(str, too_many_changes(self._project.settings.gate, source, changes))
            else:
                reasons.append(
                    f"{source}: this source has left {CONFIG_FILE}. If it has a new name, set `renamed_from`."
                )
        if reasons:
            advice = "Publish it with --accept, or repair the sources."
            raise RunHeldError("\n".join([f"The run of {self._name} in the warehouse was held.", *reasons, advice]))

    def publish(self) -> dict[str, Any]:
        """Call `enforce_gate` first, unless the result is accepted. Returns a summary, which holds counts alone."""
        snapshot = self._published.snapshot
        if not self.is_needed:
            logger.info("%s: nothing is new, and snapshot %d is still current", self._name, snapshot)
            self._drafts.discard()
            return {"snapshot": snapshot, "new": False}
        self.require_finished()
        marks = {step: mark for step in self.steps if (mark := self._mark(step))}
        engine = self._with_tables("records", *self.steps[-1].stage.outputs)
        self._published.replace(engine, self._inputs)
        for step, mark in marks.items():
            self._published_marks.write_mark(*step.place, mark)
        self._drafts.discard()
        engine.discard()
        summary = {key: value for mark in marks.values() for key, value in mark.summary.items()}
        logger.info("%s: published snapshot %d, with %d entities", self._name, snapshot + 1, summary["entities"])
        counts = {key: value for key, value in summary.items() if key not in ("rows", "columns", "seconds")}
        steps = {"steps_computed": engine.computed, "steps_resumed": engine.resumed}
        return {"snapshot": snapshot + 1, "new": True, **counts, **steps}

    def close(self) -> None:
        """The engine holds only names."""

    def _source_states(self) -> dict[str, Any]:
        return {name: digest_of(relation.state) for name, relation in self._relations.items()}

    def _is_stale(self, step: Step) -> bool:
        return self.is_needed

    def _mark(self, step: Step) -> Mark | None:
        """Tables in the work dataset expire."""
        mark = super()._mark(step)
        return mark if mark and all(map(self._engine.holds, mark.warehouse_tables.values())) else None

    def _published_result(self, step: Step) -> StageResult:
        mark = self._published_marks.mark(*step.place)
        return replace(StageResult.marked(step.place, mark) if mark else StageResult(*step.place, {}, []), reused=True)

    def _with_tables(self, *tables: str) -> BigQueryEngine:
        if not self._has_previous:
            self._published.give_previous(self._engine)
            self._has_previous = True
        for mark in filter(None, map(self._mark, self.steps)):
            for table in mark.warehouse_tables.keys() & tables:
                self._engine.attach(table, mark.warehouse_tables[table])
        return self._engine

    def _context(self, step: Step) -> Context:
        if self._full and not step.upstream:
            self._engine.discard()
            self._has_previous = False
        settings = self._store.catalogue.with_first_names(self._project.settings)
        return WarehouseContext(
            project=replace(self._project, settings=settings),
            store=self._store,
            inputs=Inputs(settings, {}, {}, Pins(), {}),
            name=self._name,
            engine=self._with_tables(*step.reads),
            scratch=self._scratch,
            snapshot=self._published.snapshot + 1,
            time=self._time,
            previous=_not_local,
            increment=None,
            summaries=self._summaries_before(step),
            folder=_not_local,
            referenced=_not_local,
            relations=self._relations,
        )

    def _keep_outputs(self, step: Step, context: Context) -> dict[str, str]:
        return {table: self._engine.stored_name(table) for table in step.stage.outputs}


def _not_local(table: str) -> NoReturn:
    raise NotImplementedError(f"{table} stays in the warehouse, and has no folder.")
