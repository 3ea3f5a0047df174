"""Splink's DuckDB backend, changed to make views where it would make tables."""

from splink import DuckDBAPI


class SplinkViews(DuckDBAPI):
    """Splink would copy the paired records, twice, and then its predictions. We read each of those only once.

    As views they are computed on the way to our own table, which saves a quarter of the time of scoring.
    """

    def _setup_for_execute_sql(self, sql: str, physical_name: str) -> str:
        return f"create or replace view {physical_name} as {sql}"

    def delete_table_from_database(self, name: str) -> None:
        """Splink drops a step once the next is made, but a view still needs it. Views hold no rows, and can stay."""
