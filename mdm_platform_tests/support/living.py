"""A small project of invented people that tests carry through several runs."""

import random
import re
import sqlite3
from contextlib import closing
from datetime import datetime

import duckdb
import pyarrow.parquet as pq

from mdm_platform.store import Store
from mdm_platform_tests.support.projects import ProjectFolder, ids_in
from mdm_platform_tests.support.runs import run_project

COLUMNS = ["id", "name", "email", "phone", "city"]
SETTINGS = """
region: US
entities:
  contact:
    kind: person
    fields: {name: person_name, email: email, phone: phone, city: city}
    matching: {method: exact, always_link: [email]}
    sources:
      crm: {key: id, mode: full, columns: &columns {name: name, email: email, phone: phone, city: city}}
      shop: {key: id, deleted: gone, columns: *columns}
      list: {mode: full, columns: *columns}
facts:
  orders: {key: order, references: {customer: crm}}
"""
#: The same project, matched by a trained model.
SCORED = SETTINGS.replace("    matching: {method: exact, always_link: [email]}\n", "")


def person(number, key=None, **changes):
    """The same number gives the same person, who shares no name, email or phone with another."""
    rng = random.Random(number)
    given, family = ("".join(rng.choice("bdgklmnprstvz") + rng.choice("aeiou") for _ in range(n)) for n in (3, 4))
    row = {
        "id": str(number if key is None else key),
        "name": f"{given} {family}".title(),
        "email": f"{given}.{family}@postbox.net",
        "phone": f"415-{rng.randrange(620, 900)}-{rng.randrange(1000, 9999)}",
        "city": rng.choice(["Fresno", "Oakland", "Salinas"]),
    }
    return row | changes


def people(*numbers):
    return [person(number) for number in range(*numbers)]


class Living(ProjectFolder):
    def __init__(self, folder, settings=SETTINGS):
        super().__init__(folder)
        self.configure(settings)
        self.day = len(self.store.loads.all())

    def configure(self, settings):
        self.write_settings(settings)
        self.store = Store.open(self.project)

    def write(self, name, rows):
        if name == "list":
            rows = [{column: value for column, value in row.items() if column != "id"} for row in rows]
        return super().write(name, rows, [*COLUMNS, "gone"] if name == "shop" else None)

    def load(self, name, rows, day=None):
        return self.load_file(name, self.write(name, rows), day)

    def load_file(self, name, path, day=None):
        self.day += 1
        as_of = datetime.fromordinal(datetime(2024, 1, 1).toordinal() + (day or self.day) - 1)
        return self.load_as_of(name, path, as_of)

    def run(self, *, accept=False, full=False, **extracts):
        for name, rows in extracts.items():
            self.load(name, rows)
        return run_project(self.project, accept=accept, full=full)

    def table(self, name, snapshot=None, entity="contact"):
        return self.stored(entity, name, snapshot)

    def ids(self, snapshot=None):
        return ids_in(self.table("crosswalk", snapshot))

    def events(self):
        current = self.store.snapshots.get().number
        return {(row["event"], row["entity_id"]) for row in self.table("id_events") if row["snapshot"] == current}


def files_holding(folder, values):
    """Each file under a folder that holds one of the values, in its bytes or once it is decoded."""
    found = {}
    for path in (path for path in folder.rglob("*") if path.is_file()):
        # A checksum can hold a phone number by chance.
        content = re.sub("[0-9a-f]{64}", " ", (path.read_bytes().decode("latin-1") + _decoded(path)).lower())
        if held := [value for value in values if value.lower() in content]:
            found[path.relative_to(folder).as_posix()] = held
    return found


def _decoded(path):
    if path.suffix == ".parquet":
        return repr(pq.read_table(path).to_pylist())
    if path.suffix == ".duckdb":
        with duckdb.connect(path, read_only=True) as database:
            tables = database.execute("select schema_name, table_name from duckdb_tables()").fetchall()
            return repr([database.execute(f'from "{schema}"."{table}"').fetchall() for schema, table in tables])
    if path.read_bytes().startswith(b"SQLite format"):
        with closing(sqlite3.connect(path)) as database:
            return "".join(database.iterdump())
    return ""
