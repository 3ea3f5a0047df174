"""The one builder of test projects. Its subclasses add only their settings and their invented rows."""

import copy
import csv
import io
import json
import shutil
from functools import cached_property

from mdm_platform.config.loading import load_project
from mdm_platform.engines import DuckDBEngine
from mdm_platform.stages.staging import load_files
from mdm_platform.store import Store
from mdm_platform_tests.support.cli import mdm
from mdm_platform_tests.support.runs import run_project


class ProjectFolder:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)

    @cached_property
    def project(self):
        return load_project(self.folder)

    @cached_property
    def store(self):
        return Store.open(self.project)

    def write_settings(self, settings):
        """From YAML text or from a dict."""
        text = settings if isinstance(settings, str) else json.dumps(settings)
        (self.folder / "mdm.yaml").write_text(text, encoding="utf-8")
        return self.reload()

    def reload(self):
        for opened in ("project", "store"):
            vars(self).pop(opened, None)
        return self

    def copy(self, folder):
        copied = copy.copy(self)
        copied.folder = shutil.copytree(self.folder, folder)
        return copied.reload()

    def write(self, name, content, columns=None):
        """Text goes to the file of that name, and a list of rows to `<name>.csv`."""
        path = self.folder / (name if isinstance(content, str) else f"{name}.csv")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            if isinstance(content, str):
                file.write(content)
            else:
                writer = csv.DictWriter(file, columns or list({column: None for row in content for column in row}))
                writer.writeheader()
                writer.writerows(content)
        return path

    def load_as_of(self, name, path, as_of, *, complete=None):
        settings = self.project.settings
        return load_files(self.store, name, settings.feeds[name], [path], as_of, complete=complete, settings=settings)

    def run(self, **options):
        run_project(self.reload().project, **options)
        return self

    def mdm(self, *arguments):
        return mdm(*arguments, "--project", self.folder)

    def succeed(self, *arguments):
        result = self.mdm(*arguments)
        assert result.code == 0, result.err
        return result

    def decide(self, *words):
        return self.succeed("decide", *words)

    def stored(self, entity, name, snapshot=None):
        """A table with its internal columns and its types."""
        with DuckDBEngine() as engine:
            engine.read("stored", self.store.snapshots.get(snapshot).table(entity, name))
            return sorted(engine.rows("select * from stored"), key=repr)

    def exported(self, name):
        """A table as users get it, in text."""
        return list(csv.DictReader(io.StringIO(self.mdm("export", name).out)))


def ids_in(crosswalk):
    return {f"{row['source']}:{row['source_id']}": row["entity_id"] for row in crosswalk}
