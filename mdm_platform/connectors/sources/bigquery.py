"""A table or query in BigQuery as a source."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from mdm_platform.config.cloud import BigQuerySource, work_dataset
from mdm_platform.config.project import Settings
from mdm_platform.config.sources import Feed
from mdm_platform.connectors.sources.base import History, Reader, Rows, stamps_in

if TYPE_CHECKING:
    from mdm_platform.connectors.google.relations import Relation

GOOGLE_SENSOR = "google_cloud_changes"


@dataclass(frozen=True)
class BigQueryReader(Reader):
    source: BigQuerySource
    settings: Settings

    def waiting(self, history: History) -> list[object]:
        """Runs no billed query."""
        from mdm_platform.connectors.google.slices import whole_stamp

        with self._relation() as relation:
            stamp = whole_stamp(relation)
        return [] if stamp in stamps_in(history) else [stamp]

    @contextmanager
    def deliveries(
        self, history: History, days: Collection[date] | None, *, settled_only: bool
    ) -> Iterator[Iterable[Rows]]:
        from mdm_platform.connectors.google.slices import new_slices

        is_whole = not (self.source.partitioned or self.source.watermark)
        with self._relation() as relation:
            yield [
                Rows(piece.as_of, piece.stamps, relation.label, relation.batches(piece.condition), is_whole)
                for piece in new_slices(relation, stamps_in(history), days)
            ]

    @contextmanager
    def _relation(self) -> Iterator["Relation"]:
        from mdm_platform.connectors.google import access
        from mdm_platform.connectors.google.relations import Relation

        google = self.settings.google
        with access.open_jobs(access.bigquery_resource(google), google) as jobs:
            yield Relation(jobs, self.source, work_dataset(google, self.settings.publish))


def reader_of(settings: Settings, feed: Feed) -> Reader | None:
    if not (source := feed.bigquery):
        return None
    minutes = settings.google.sensor_minutes
    return BigQueryReader("bigquery", "BigQuery", GOOGLE_SENSOR, minutes, source.since, source, settings)
