"""Replaces a stored table's files, one whole file at a time."""

from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.store import checksums, files


class Rewriter:
    def __init__(self, engine: Engine, scratch: Path) -> None:
        self.engine = engine
        self._scratch = scratch

    def columns(self, table: Path) -> list[str]:
        self.engine.read("stored", table)
        return list(self.engine.schema("stored").names)

    def rewrite(
        self, table: Path, *, drop: str = "false", alter: str = "false", values: Mapping[str, str] | None = None
    ) -> None:
        """Drop the rows that meet one condition, and give new values to columns of the rows that meet another."""
        values = values or {}
        selected = ", ".join(
            f"case when {alter} then {values[column]} else {name(column)} end as {name(column)}"
            if column in values
            else name(column)
            for column in self.columns(table)
        )
        if not self.engine.rows(f"select 1 from stored where ({drop}) or ({alter}) limit 1"):
            return
        for part in sorted(table.glob("*.parquet")):
            built = self._scratch / uuid4().hex
            rows = f"read_parquet({text(str(part))}, hive_partitioning = false)"
            self.engine.write(f"select {selected} from {rows} where not ({drop})", built)
            # Spark would refuse a file that no longer fits the checksum that it wrote beside it.
            files.remove(part.with_name(f".{part.name}.crc"))
            sealed = next(
                folder for folder in part.parents if (folder / checksums.LIST_FILE).exists() or folder.name.isdecimal()
            )
            checksums.seal(sealed)
            checksums.replace(sealed, part, next(built.iterdir()))
