"""A published project and its live index."""

import csv

from mdm_platform.realtime import Index
from mdm_platform.tables import referring_column
from mdm_platform_tests.support.living import Living


class Indexed(Living):
    """Its one entity type is called `contact`, whatever its kind."""

    def open(self):
        return Index.open(self.store, self.store.snapshots.get(), "contact")

    def write(self, name, rows):
        path = self.folder / f"{name}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(column for row in rows for column in row)))
            writer.writeheader()
            writer.writerows(rows)
        return path


def as_sent(index, row):
    """A stored record under its source's column names."""
    source = index.entity.sources[row["source"]]
    references = {column: row.get(referring_column(target)) for column, target in source.references.items()}
    return references | {column: row[field] for field, column in source.columns.items()}


def found(matches):
    return [f"{match.source}:{match.source_id}" for match in matches]
