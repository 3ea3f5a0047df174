"""An entity type's tables in the published dataset. They are its whole state, with their own snapshot numbers."""

from mdm_platform.config.cloud import work_dataset
from mdm_platform.config.project import Project
from mdm_platform.connectors.editions import ENTITY_TABLES
from mdm_platform.connectors.google.publication import Content, Publication
from mdm_platform.engines.bigquery.dataset import Dataset
from mdm_platform.engines.bigquery.engine import BigQueryEngine
from mdm_platform.engines.bigquery.jobs import Jobs
from mdm_platform.engines.sql import text
from mdm_platform.errors import InputError
from mdm_platform.stages import identity
from mdm_platform.store import Store

_CROSSWALK = """
select c.source, c.source_id, c.entity_id, c.cluster_key, r._first_snapshot as first_snapshot
from crosswalk as c join records as r on r._rid = c._rid
"""


def open_datasets(project: Project, store: Store, jobs: Jobs) -> tuple[Dataset, Dataset]:
    """The published dataset, and the one for the stages' tables."""
    settings = project.settings
    work = work_dataset(settings.google, settings.publish)
    assert settings.publish.bigquery and work
    published = Dataset.open(jobs, settings.publish.bigquery, store.id, settings.google.location)
    return published, Dataset.open(jobs, work, store.id, published.jobs.location, private=True)


class Published:
    def __init__(self, project: Project, store: Store, name: str, dataset: Dataset) -> None:
        self._entity, self._name, self._dataset = project.settings.entities[name], name, dataset
        self._publication = self._publication_of(name)
        self.content = self._publication.content_of(f"{name}_crosswalk")
        #: The name under which the IDs were last published, if they were published in the warehouse.
        self._holder, carried = name, self._carried(name, self._publication)
        if not carried and (former := self._entity.renamed_from):
            self._holder, carried = former, self._carried(former, self._publication_of(former))
        snapshots = [] if carried else store.snapshots.all()
        # A type that was resolved locally keeps its IDs.
        self._local = next((s for s in reversed(snapshots) if s.has(name, "id_registry")), None)
        self._is_carried = carried is not None
        self.snapshot = carried.snapshot if carried else self._local.number if self._local else 0
        #: Changes whenever the IDs that a run starts from do.
        self.edition = [self._holder, self.snapshot, carried and carried.edition]

    def give_previous(self, engine: BigQueryEngine) -> None:
        """Make the `previous_*` tables, with the sources under their present names."""
        for table, schema in identity.CARRIED.items():
            previous = f"previous_{table}"
            if self._is_carried:
                engine.create_native(previous, f"select * from {self._dataset.path(f'{self._holder}_{table}')}")
                if "source" in schema.names and (renaming := self._source_renaming()):
                    engine.create(previous, f"select * replace ({renaming} as source) from {previous}")
            elif self._local and self._local.has(self._name, table):
                engine.read(previous, self._local.table(self._name, table))
            else:
                engine.register(previous, schema.empty_table())
        if not self._is_carried:
            engine.create("previous_crosswalk", f"select *, {self.snapshot} as first_snapshot from previous_crosswalk")

    def replace(self, engine: BigQueryEngine, inputs: str) -> None:
        """Publish the engine's identity tables as the next snapshot, in one transaction."""
        publication, snapshot = self._publication, self.snapshot + 1
        engine.create("crosswalk", _CROSSWALK)
        for table in identity.STORED:
            publication.replace(f"{self._name}_{table}", engine.columns(table), engine.path(table), snapshot)
        # From when the type was resolved locally. They would no longer agree with the crosswalk.
        local_only = [f"{self._name}_{table}" for table in ENTITY_TABLES if table not in identity.STORED]
        publication.abandoned += [table for table in local_only if table in publication.held]
        if self._holder != self._name and self._is_carried:
            publication.abandoned += [f"{self._holder}_{table}" for table in identity.STORED]
        publication.commit(snapshot, f"{snapshot}-{inputs}")

    def _publication_of(self, name: str) -> Publication:
        return Publication(self._dataset, f"warehouse:{name}", [f"{name}_{table}" for table in identity.STORED])

    def _carried(self, name: str, publication: Publication) -> Content | None:
        contents = {f"{name}_{table}": publication.content_of(f"{name}_{table}") for table in identity.CARRIED}
        found = [content for content in contents.values() if content]
        if found and (lost := [table for table, content in contents.items() if not content]):
            raise InputError(f"Lasting IDs need {', '.join(lost)}, which is gone. Restore it by time travel.")
        return found[0] if found else None

    def _source_renaming(self) -> str | None:
        sources = self._entity.sources
        cases = [
            f"when {text(source.renamed_from)} then {text(name)}"
            for name, source in sources.items()
            if source.renamed_from and source.renamed_from not in sources
        ]
        return f"case source {' '.join(cases)} else source end" if cases else None
