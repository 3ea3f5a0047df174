"""A published project and its live index."""

from mdm_platform.realtime import Index
from mdm_platform.tables import referring_column
from mdm_platform_tests.support.living import Living
from mdm_platform_tests.support.projects import ProjectFolder


class Indexed(Living):
    """Its one entity type is called `contact`, whatever its kind."""

    write = ProjectFolder.write

    def open(self):
        return Index.open(self.store, self.store.snapshots.get(), "contact")


def as_sent(index, row):
    """A stored record under its source's column names."""
    source = index.entity.sources[row["source"]]
    references = {column: row.get(referring_column(target)) for column, target in source.references.items()}
    return references | {column: row[field] for field, column in source.columns.items()}


def found(matches):
    return [f"{match.source}:{match.source_id}" for match in matches]
