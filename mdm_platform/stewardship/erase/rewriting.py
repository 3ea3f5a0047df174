"""Replaces a stored table's files, one whole file at a time."""

from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.store import checksums, files


class Rewriter:
    """A table is given by its load's, snapshot's or model's folder, and its path inside that."""

    def __init__(self, engine: Engine, scratch: Path) -> None:
        self.engine = engine
        self._scratch = scratch

    def columns(self, folder: Path, table: str) -> list[str]:
        self.engine.read("stored", checksums.intact(folder, table))
        return list(self.engine.schema("stored").names)

    def rewrite(
        self,
        folder: Path,
        table: str,
        *,
        drop: str = "false",
        alter: str = "false",
        values: Mapping[str, str] | None = None,
    ) -> None:
        """Drop the rows that meet one condition, and give new values to columns of the rows that meet another."""
        values = values or {}
        selected = ", ".join(
            f"case when {alter} then {values[column]} else {name(column)} end as {name(column)}"
            if column in values
            else name(column)
            for column in self.columns(folder, table)
        )
        for part in sorted((folder / table).glob("*.parquet")):
            rows = f"read_parquet({text(str(part))}, hive_partitioning = false)"
            if not self.engine.rows(f"select 1 from {rows} where ({drop}) or ({alter}) limit 1"):
                continue
            built = self._scratch / uuid4().hex
            self.engine.write(f"select {selected} from {rows} where not ({drop})", built)
            # Spark would refuse a file that no longer fits the checksum that it wrote beside it.
            files.remove(part.with_name(f".{part.name}.crc"))
            checksums.replace(folder, part, next(built.iterdir()))
