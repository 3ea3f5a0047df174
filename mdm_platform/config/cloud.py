"""Warehouses and buckets that a project reads from and publishes to."""

from mdm_platform.config.base import Section


class BigQuerySource(Section):
    table: str | None = None
    query: str | None = None


class Google(Section):
    project: str | None = None


class Publish(Section):
    duckdb: str | None = None
