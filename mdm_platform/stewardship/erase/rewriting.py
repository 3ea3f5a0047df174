"""Replaces a stored table's files, one whole file at a time.

Snapshots share files, and each shows only some of a shared file's rows. Every snapshot is cleaned of the rows that it
shows, and those that get the same result go on sharing it.
"""

from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

from mdm_platform.digests import digest_of
from mdm_platform.engines import Engine
from mdm_platform.engines.layers import Layer, layers_of, removed_by
from mdm_platform.engines.sql import name, names, text
from mdm_platform.store import checksums, files


class Rewriter:
    """A table is given by its load's, snapshot's or model's folder, and its path inside that.

    Snapshots must come oldest first.
    """

    def __init__(self, engine: Engine, scratch: Path) -> None:
        self.engine = engine
        self._scratch = scratch
        #: By a file's checksum, a table of the positions of the rows that an earlier snapshot lost, or never showed.
        self._spoilt: dict[str, str] = {}
        #: The tables of the rows that met some conditions in some file.
        self._met: dict[str, str] = {}
        self._built: dict[str, Path] = {}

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
        given: object = None,
    ) -> None:
        """Drop the rows that meet one condition, and give new values to columns of the rows that meet another.

        `given` describes the contents of any table that the conditions read. A file is then tested once for each.
        """
        values = values or {}
        selected = ", ".join(
            f"case when _position in (from altered) then {values[column]} else {name(column)} end as {name(column)}"
            if column in values
            else name(column)
            for column in self.columns(folder, table)
        )
        layers = layers_of(folder / table)
        for above, layer in enumerate(layers, 1):
            for part in layer.rows:
                rows = f"""(select * exclude (file_row_number), file_row_number as _position
                    from read_parquet({text(str(part))}, hive_partitioning = false, file_row_number = true))"""
                checksum = checksums.checksum(part)
                test = uuid4().hex if given is None else digest_of([checksum, drop, alter, given])
                if test not in self._met:
                    self._met[test] = f"met_{len(self._met)}"
                    meeting = f"select _position, coalesce({drop}, false) as is_dropped from {rows}"
                    self.engine.create(self._met[test], f"{meeting} where ({drop}) or ({alter})")
                if self._find_rows(checksum, rows, layers[above:], self._met[test]):
                    self._replace(folder, part, rows, selected)

    def _find_rows(self, checksum: str, rows: str, later: list[Layer], met: str) -> bool:
        """Create `dropped` and `altered`, with positions in one file. Returns whether there are any.

        A row that this snapshot hides can be an earlier version of the entity's, which no condition fits any more. It
        stays only if an earlier snapshot showed it, and kept it as it was.
        """
        engine, spoilt = self.engine, self._spoilt.get(checksum)
        hiding = f"semi join {engine.scan(removed_by(later))} using ({names(later[0].key)})" if later else "limit 0"
        engine.create("hidden", f"select _position from {rows} {hiding}")
        engine.create("met", f"from {met} where _position not in (from hidden)")
        doubtful = f"from hidden where _position in (from {spoilt})" if spoilt else "from hidden"
        engine.create("dropped", f"select _position from met where is_dropped union all {doubtful}")
        engine.create("altered", "select _position from met where not is_dropped")
        self._spoilt[checksum] = spoilt or f"spoilt_{len(self._spoilt)}"
        engine.create(
            self._spoilt[checksum], "from dropped union from altered" + f" union from {spoilt}" * bool(spoilt)
        )
        return bool(engine.count("dropped") or engine.count("altered"))

    def _replace(self, folder: Path, part: Path, rows: str, selected: str) -> None:
        lost = self.engine.scalar("select sum(md5_number_lower(_position::varchar))::varchar from dropped")
        changed = f"select {selected} from {rows} where _position in (from altered) order by _position"
        result = digest_of([checksums.checksum(part), lost, self.engine.rows(changed)])
        if result not in self._built:
            built = self._scratch / uuid4().hex
            self.engine.write(f"select {selected} from {rows} where _position not in (from dropped)", built)
            self._built[result] = next(built.iterdir())
        files.link(str(self._built[result]), str(copy := self._scratch / uuid4().hex))
        # Spark would refuse a file that no longer fits the checksum that it wrote beside it.
        files.remove(part.with_name(f".{part.name}.crc"))
        checksums.replace(folder, part, copy)
