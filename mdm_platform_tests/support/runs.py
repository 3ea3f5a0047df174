"""Runs a project without Dagster, which saves most tests seconds."""

from mdm_platform.pipeline.intake import load_new
from mdm_platform.pipeline.starting import open_run, writing
from mdm_platform.store import Store


def run_project(project, *, full=False, accept=False, load=True):
    """What materializing the assets does, without Dagster and without its publishing assets."""
    store = Store.open(project)
    with writing(project, store):
        if load:
            load_new(project, store)
        with open_run(project, store, full=full) as run:
            list(run.stages())
            return run.publish(accept=accept)
