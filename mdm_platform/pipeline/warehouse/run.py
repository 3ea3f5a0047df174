"""One run in the warehouse. Its state is the tables that it publishes, and its snapshots have their own numbers."""

import logging
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from typing import Any

from mdm_platform import tables
from mdm_platform.config.project import Project
from mdm_platform.connectors.editions import ENTITY_TABLES
from mdm_platform.connectors.google.publication import Publication
from mdm_platform.connectors.google.relations import Relation
from mdm_platform.digests import digest_of
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.engine import BigQueryEngine
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.errors import InputError, RunHeldError
from mdm_platform.pipeline.warehouse.cleaning import standardize
from mdm_platform.pipeline.warehouse.records import stage_records
from mdm_platform.stages import identity
from mdm_platform.stages.components import connected_components
from mdm_platform.stages.linkage.exact import exact_links
from mdm_platform.stewardship.plan import SourceChanges
from mdm_platform.stewardship.plan.limits import too_many_changes
from mdm_platform.store import Store

logger = logging.getLogger(__name__)

_CLUSTERS = """
select r._rid, coalesce(c.component, r._rid) as cluster from records as r left join components as c on c.node = r._rid
"""

_CROSSWALK = """
select c.source, c.source_id, c.entity_id, c.cluster_key, r._first_snapshot as first_snapshot
from crosswalk as c join records as r on r._rid = c._rid
"""

_SOURCE_CHANGES = """
select p.source, count(*) as records,
    count(case when c.source is not null and c.new_entity_id is null then 1 end) as deleted,
    count(c.new_entity_id) as reidentified
from previous_crosswalk as p left join changes as c on c.source = p.source and c.source_id = p.source_id
group by p.source
"""


@dataclass(frozen=True)
class WarehouseRun:
    """The caller holds the writer lock."""

    project: Project
    store: Store
    name: str
    jobs: Jobs

    def resolve(self, *, accept: bool = False, full: bool = False) -> dict[str, Any]:
        """Returns a summary, which holds counts alone."""
        settings, published = self.project.settings, self._table("crosswalk")
        inputs = self._inputs()
        if not full and (content := self._publication.content_of(published)) and inputs in (content.edition or ""):
            logger.info("%s: nothing is new, and snapshot %d is still current", self.name, content.snapshot)
            return {"snapshot": content.snapshot, "new": False}
        parent = self._publication.edition_of(published)
        work = Dataset.open(self.jobs, f"{settings.publish.bigquery}_work", self.store.id, self._dataset.jobs.location)
        with self.store.scratch() as scratch:
            engine = BigQueryEngine(work, scratch, work=self.name, inputs=f"{inputs} {parent}")
            if full:
                engine.discard()
            snapshot = self._read_previous(engine) + 1
            summary = self._build(engine, snapshot)
        if not accept:
            self._enforce_gate(engine)
        self._publish(engine, snapshot, f"{snapshot}-{inputs}")
        engine.discard()
        logger.info("%s: published snapshot %d, with %d entities", self.name, snapshot, summary["entities"])
        steps = {"steps_computed": engine.computed, "steps_resumed": engine.resumed}
        return {"snapshot": snapshot, "new": True, **summary, **steps}

    @cached_property
    def _dataset(self) -> Dataset:
        settings = self.project.settings
        assert settings.publish.bigquery
        return Dataset.open(self.jobs, settings.publish.bigquery, self.store.id, settings.google.location)

    @cached_property
    def _publication(self) -> Publication:
        return Publication(self._dataset, f"warehouse:{self.name}", [self._table(table) for table in identity.STORED])

    @cached_property
    def _relations(self) -> dict[str, Relation]:
        sources = self.project.settings.entities[self.name].sources
        return {name: Relation(self.jobs, source.bigquery) for name, source in sources.items() if source.bigquery}

    def _table(self, table: str) -> str:
        return f"{self.name}_{table}"

    def _inputs(self) -> str:
        settings = self.project.settings
        states = [relation.state for relation in self._relations.values()]
        described = [version("mdm-platform"), settings.region, settings.entities[self.name].model_dump_json(), states]
        return digest_of(described, 16)

    def _read_previous(self, engine: BigQueryEngine) -> int:
        """Make the `previous_*` tables, and return their snapshot. A type that was resolved locally keeps its IDs."""
        contents = {table: self._publication.content_of(self._table(table)) for table in identity.CARRIED}
        if found := [content for content in contents.values() if content]:
            if lost := [self._table(table) for table, content in contents.items() if not content]:
                raise InputError(f"Lasting IDs need {', '.join(lost)}, which is gone. Restore it by time travel.")
            for table in identity.CARRIED:
                engine.create_native(f"previous_{table}", f"select * from {self._dataset.path(self._table(table))}")
            return found[0].snapshot
        local = next((s for s in reversed(self.store.snapshots.all()) if s.has(self.name, "id_registry")), None)
        for table, schema in identity.CARRIED.items():
            if local:
                engine.read(f"previous_{table}", local.table(self.name, table))
            else:
                engine.register(f"previous_{table}", schema.empty_table())
        engine.create(
            "previous_crosswalk", f"select *, {local.number if local else 0} as first_snapshot from previous_crosswalk"
        )
        return local.number if local else 0

    def _build(self, engine: BigQueryEngine, snapshot: int) -> dict[str, Any]:
        entity = self.project.settings.entities[self.name]
        summary: dict[str, Any] = {**stage_records(engine, entity, self._relations, snapshot)}
        logger.info("%s: %d records, and %d rows left out for want of a key", self.name, *summary.values())
        standardize(engine, entity, self.project.settings.region)
        summary["generic_values"] = exact_links(engine, entity)
        engine.create("edges", "select left_rid as a, right_rid as b from exact_links")
        summary["rounds"] = connected_components(engine, "edges", "components")
        engine.create("clusters", _CLUSTERS)
        engine.register("primaries", tables.PRIMARIES.empty_table())
        engine.register("moved", tables.RECORD_KEYS.empty_table())
        return summary | identity.follow_ids(engine, self.name, snapshot)

    def _enforce_gate(self, engine: BigQueryEngine) -> None:
        reasons: list[str] = []
        for row in engine.rows(_SOURCE_CHANGES):
            changes = SourceChanges(
                before=row["records"], added=0, edited=0, deleted=row["deleted"], reidentified=row["reidentified"]
            )
            reasons += too_many_changes(self.project.settings.gate, row["source"], changes)
        if reasons:
            advice = "Publish it with --accept, or repair the sources."
            raise RunHeldError("\n".join([f"The run of {self.name} in the warehouse was held.", *reasons, advice]))

    def _publish(self, engine: BigQueryEngine, snapshot: int, edition: str) -> None:
        publication = self._publication
        engine.create("crosswalk", _CROSSWALK)
        for table in identity.STORED:
            publication.replace(self._table(table), engine.columns(table), engine.path(table), snapshot)
        # From when the type was resolved locally. They would no longer agree with the crosswalk.
        local_only = [self._table(table) for table in ENTITY_TABLES if table not in identity.STORED]
        publication.abandoned += [table for table in local_only if table in publication.held]
        publication.commit(snapshot, edition)
