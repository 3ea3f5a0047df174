"""A project with one source, for tests of loads and staging."""

from datetime import datetime

from mdm_platform.config.project import Project, Settings
from mdm_platform.connectors.files import LINE, Malformed, read_file
from mdm_platform.stages.staging import stage_records
from mdm_platform.store import Store
from mdm_platform_tests.support.projects import ProjectFolder


def day(number):
    return datetime(2024, 1, number)


class OneSource(ProjectFolder):
    """The source `crm`, whose columns are id, name and city unless the settings say otherwise."""

    def __init__(self, folder, engine, **settings):
        super().__init__(folder)
        self.engine = engine
        self.configure(**settings)
        self.store = Store.open(self.project)

    def configure(self, **settings):
        source = {"key": "id", "columns": {"name": "name", "city": "city"}} | settings
        fields = dict.fromkeys(source["columns"], "text")
        entity = {"kind": "person", "fields": fields, "sources": {"crm": source}}
        self.settings = Settings.model_validate({"entities": {"contact": entity}})
        self.project = Project(self.folder, self.settings)
        self.entity = self.project.settings.entities["contact"]

    def load(self, text, on=1, *, complete=None, file="crm.csv"):
        return self.load_as_of("crm", self.write(file, text), day(on), complete=complete)

    def stage(self):
        self.summary = stage_records(self.engine, self.entity, {"crm": self.store.loads.in_force("crm")})
        return self.engine.rows("select * from records order by _rid")

    def values(self, column="name"):
        return {record["source_id"]: record[column] for record in self.stage()}

    def rejects(self):
        self.stage()
        return {row["line"]: row["reason"] for row in self.engine.rows("select line, reason from rejects")}

    def in_force(self):
        return [load.id for load in self.store.loads.in_force("crm")]


def read(path, feed=None, expected=()):
    """A file's rows, and the reason for each line that is rejected."""
    pieces = list(read_file(path, feed, expected=expected))
    batches = [piece.drop_columns(LINE) for piece in pieces if not isinstance(piece, Malformed)]
    rejects = {piece.line: piece.reason for piece in pieces if isinstance(piece, Malformed)}
    return [row for batch in batches for row in batch.to_pylist()], rejects
