"""A project of generated people whose three sources send their changes as feeds."""

from datetime import date, timedelta
from pathlib import Path

import duckdb
from ruamel.yaml import YAML

from benchmarks.generate import SOURCES, generate
from benchmarks.processes import run_module

ROWS = 1000

_FIRST_DAY = date(2024, 1, 1)


class ChangeFeed:
    """Each delivery adds, edits and deletes equal shares of its rows, spread over the sources."""

    def __init__(self, folder: Path, project: Path) -> None:
        self._folder, self._project = folder, project
        self.truth = folder / "before" / "truth.csv"

    def prepare(self, records: int, deliveries: int) -> None:
        """Write the project with its first delivery, which has every record, and draw the later ones."""
        before, after = self._folder / "before", self._folder / "after"
        generate(before, records)
        generate(after, records, change=1.2 * ROWS * deliveries / records)
        files = [before / f"{source}.csv" for source in SOURCES]
        run_module("mdm_platform", "init", *files, "--region=US", "--project", self._project)
        settings = YAML().load(self._project / "mdm.yaml")
        with duckdb.connect(self._folder / "changes.duckdb") as database:
            for source in SOURCES:
                old, new = (f"read_csv('{side / source}.csv', all_varchar = true)" for side in (before, after))
                self._land(database.sql(f"select *, null as gone from {old}"), source, 0)
                database.execute(f"""
                    create table {source} as
                    select *, null as gone from (select * from {new} except select * from {old})
                    union all select *, 'true' from {old} as old anti join {new} as new using (id)""")
                own = {"path": f"landing/{source}", "mode": "changes", "deleted": "gone"}
                settings["entities"]["person"]["sources"][source] |= own
            keys = " union all ".join(f"select '{source}' as source, id from {source}" for source in SOURCES)
            database.execute(f"""
                create table turns as
                select *, (row_number() over (order by md5(source || id)) - 1) // {ROWS} + 1 as turn from ({keys})""")
        YAML().dump(settings, self._project / "mdm.yaml")

    def deliver(self, turn: int) -> None:
        """Land the rows of one delivery. They are numbered from 1."""
        with duckdb.connect(self._folder / "changes.duckdb") as database:
            for source in SOURCES:
                due = f"select id from turns where source = '{source}' and turn = {turn}"
                self._land(database.sql(f"from {source} where id in ({due})"), source, turn)

    def strangers(self, count: int) -> list[tuple[str, str]]:
        """Pairs of records that no delivery touches, for a steward to match."""
        with duckdb.connect(self._folder / "changes.duckdb") as database:
            records = database.execute(f"""
                select source || ':' || id from read_csv('{self.truth}', all_varchar = true) as truth
                anti join turns using (source, id) order by md5(source || id) limit {2 * count}""").fetchall()
        return [(left, right) for (left,), (right,) in zip(records[::2], records[1::2], strict=True)]

    def _land(self, rows: duckdb.DuckDBPyRelation, source: str, turn: int) -> None:
        (folder := self._project / "landing" / source).mkdir(parents=True, exist_ok=True)
        rows.write_csv(str(folder / f"{_FIRST_DAY + timedelta(days=turn)}.csv"))
