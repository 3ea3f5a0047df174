"""The ways to start a run."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from mdm_platform.config.project import Project
from mdm_platform.pipeline.intake import feed_names, load_new
from mdm_platform.pipeline.results import Observer
from mdm_platform.pipeline.run import Run, draft_base
from mdm_platform.pipeline.stage_runner import Turn
from mdm_platform.pipeline.steps import project_steps, start_validator
from mdm_platform.stewardship import gate
from mdm_platform.stewardship.erase import finish_erasures
from mdm_platform.stewardship.plan import Plan
from mdm_platform.store import Store
from mdm_platform.store.drafts import Drafts


@contextmanager
def writing(project: Project, store: Store) -> Iterator[None]:
    """Hold the writer lock, and first finish whatever an interrupted process left."""
    with store.writer_lock():
        store.sweep()
        finish_erasures(project, store)
        store.drafts.sweep(draft_base(store))
        yield


@contextmanager
def open_run(
    project: Project, store: Store, *, full: bool = False, keeps_draft: bool = True, turn: Turn | None = None
) -> Iterator[Run]:
    """A run over the loads as they are now, less those of a held run that later extracts have replaced.

    Without `keeps_draft` it has a draft of its own, which ends with it.
    """
    with store.writer_lock(), store.scratch() as scratch:
        gate.withdraw_superseded(store)
        drafts = store.drafts if keeps_draft else Drafts(scratch / "drafts")
        with closing(Run(project.local, store, drafts, scratch, turn or Turn(), full=full)) as run:
            yield run


def has_unpublished_loads(project: Project, store: Store) -> bool:
    published = set(next(store.snapshots.published_loads(), ()))
    return any(load.id not in published for name in feed_names(project) for load in store.loads.in_force(name))


def plan_project(project: Project, observer: Observer, *, full: bool = False) -> Plan | None:
    """What a run would change, or None if nothing is new. No load, model or hold is stored."""
    store = Store.open(project)
    start_validator(project_steps(project.local))
    with writing(project, store), store.loads.provisional():
        load_new(project, store)
        with open_run(project, store, full=full, keeps_draft=False) as run:
            for result in run.stages():
                observer.stage_finished(result)
            return run.plan()
