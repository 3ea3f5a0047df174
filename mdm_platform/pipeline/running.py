"""The ways to start a run."""

from collections.abc import Iterator
from contextlib import contextmanager

from mdm_platform.config.project import Project
from mdm_platform.pipeline.intake import load_new
from mdm_platform.pipeline.results import Observer, Outcome
from mdm_platform.pipeline.run import Run
from mdm_platform.quality import validator
from mdm_platform.stewardship.erase import finish_erasures
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Store


@contextmanager
def writing(project: Project, store: Store) -> Iterator[None]:
    """Hold the writer lock, and first finish whatever an interrupted process left."""
    with store.writer_lock():
        store.sweep()
        finish_erasures(project, store)
        yield


@contextmanager
def open_run(project: Project, store: Store, *, full: bool = False) -> Iterator[Run]:
    """A run over the loads as they are now. It leaves nothing behind unless it publishes."""
    validator.start()
    with store.writer_lock(), store.scratch() as scratch:
        yield Run(project.local, store, scratch, full=full)


def run_project(project: Project, *, full: bool = False, accept: bool = False, load: bool = True) -> Outcome:
    """What materializing the assets does, without Dagster and without its publishing assets."""
    store = Store.open(project)
    with writing(project, store):
        if load:
            load_new(project, store)
        store.held.withdraw_superseded()
        with open_run(project, store, full=full) as run:
            list(run.stages())
            return run.publish(accept=accept)


def plan_project(project: Project, observer: Observer, *, full: bool = False) -> Plan | None:
    """What a run would change, or None if nothing is new. No load, model or hold is stored."""
    store = Store.open(project)
    with writing(project, store), store.loads.provisional():
        load_new(project, store)
        with open_run(project, store, full=full) as run:
            for result in run.stages():
                observer.stage_finished(result)
            return run.plan()
