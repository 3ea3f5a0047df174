"""Runs BigQuery jobs so that a retry is harmless.

The client names each job before it sends it, so a request whose answer was lost finds its job and starts no second
one. A job that BigQuery reports as failed for a passing reason runs again under a new name, so statements must be
safe to repeat.
"""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from google.api_core.exceptions import Conflict
from google.cloud import bigquery
from google.cloud.bigquery.retry import DEFAULT_JOB_RETRY
from google.cloud.bigquery.table import RowIterator

_PREFIX = "mdm_"
_LABELS = {"tool": "mdm-platform"}
_PAGE_ROWS = 20_000


@dataclass(frozen=True)
class Jobs:
    client: bigquery.Client
    maximum_bytes_billed: int | None = None
    location: str | None = None
    """With none, BigQuery runs a query where its tables are."""

    def query(self, sql: str) -> RowIterator:
        """Its rows arrive a page at a time."""
        job = self.client.query(sql, self._config(), job_id_prefix=_PREFIX, location=self.location)
        rows = job.result(page_size=_PAGE_ROWS)
        assert isinstance(rows, RowIterator)
        return rows

    def rows_of(self, table: bigquery.TableReference) -> RowIterator:
        """A stored table's rows, of any size. Reading them this way is not billed."""
        return self.client.list_rows(table, page_size=_PAGE_ROWS)

    def dry_run(self, sql: str) -> bigquery.QueryJob:
        config = bigquery.QueryJobConfig(dry_run=True, use_query_cache=False)
        return self.client.query(sql, config, location=self.location)

    def run_once(self, sql: str, name: str) -> None:
        """Run a statement, or wait for the job in which a process that has since died is running it."""
        DEFAULT_JOB_RETRY(lambda: self._running_or_new(sql, name).result(job_retry=None))()

    def load(self, file: Path, table: bigquery.Table) -> None:
        """Replace a table's rows with those of a Parquet file."""
        config = bigquery.LoadJobConfig(
            source_format="PARQUET",
            schema=table.schema,
            create_disposition="CREATE_NEVER",
            write_disposition="WRITE_TRUNCATE",
            labels=_LABELS,
        )
        # Without this a list would arrive as a struct, `list.element`.
        config.parquet_options = bigquery.ParquetOptions.from_api_repr({"enableListInference": True})

        def attempt() -> None:
            with file.open("rb") as opened:
                self.client.load_table_from_file(
                    opened, table, job_id_prefix=_PREFIX, location=self.location, job_config=config
                ).result()

        DEFAULT_JOB_RETRY(attempt)()

    def _running_or_new(self, sql: str, name: str) -> bigquery.QueryJob:
        """A job's ID can never be used again, so attempts are numbered."""
        for attempt in count(1):
            job_id = f"{_PREFIX}{name}_{attempt}"
            try:
                return self.client.query(sql, self._config(), job_id=job_id, location=self.location, job_retry=None)
            except Conflict:
                job = self.client.get_job(job_id, location=self.location)
                if isinstance(job, bigquery.QueryJob) and job.state != "DONE":
                    return job
        raise AssertionError

    def _config(self) -> bigquery.QueryJobConfig:
        config = bigquery.QueryJobConfig(labels=_LABELS)
        if self.maximum_bytes_billed:
            config.maximum_bytes_billed = self.maximum_bytes_billed
        return config
