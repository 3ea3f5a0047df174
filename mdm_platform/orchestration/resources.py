"""The resource through which assets reach a project."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mdm_platform.config.project import Project
from mdm_platform.pipeline.failures import as_expected
from mdm_platform.pipeline.results import Observer
from mdm_platform.pipeline.starting import writing
from mdm_platform.store import Store


@dataclass(frozen=True)
class ProjectResource:
    project: Project
    store: Store
    observer: Observer

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            with writing(self.project, self.store):
                yield
        except Exception as error:
            if expected := as_expected(error):
                expected.hide_keys()
                # Dagster stores the whole chain of causes, and a library's message may quote the data.
                raise expected from None
            raise
