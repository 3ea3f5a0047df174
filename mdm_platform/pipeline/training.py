"""Trains and stores new models, for later runs to use."""

from dataclasses import dataclass

from mdm_platform.config.project import Project
from mdm_platform.evaluation.cases import check_cases, read_cases
from mdm_platform.pipeline.intake import load_new
from mdm_platform.pipeline.starting import open_run, writing
from mdm_platform.pipeline.work import Work
from mdm_platform.stages.clustering import cluster
from mdm_platform.stages.linkage import link
from mdm_platform.store import Store


@dataclass(frozen=True)
class Trained:
    number: int
    records: int
    notes: list[str]


def train_model(project: Project, entity_name: str) -> Trained:
    """Learn from the data that the next run would see. As in a plan, no load is kept."""
    store = Store.open(project)
    with writing(project, store), store.loads.provisional():
        load_new(project, store)
        with open_run(project, store) as run, run.standardized(entity_name) as work:
            return _train(work)


def _train(work: Work) -> Trained:
    cases = read_cases(work.project, work.name)
    stored = work.inputs.models.get(work.name)
    linkage = link(work.engine, work.entity, model=stored, scratch=work.scratch, retrain=True)
    if cases:
        cluster(work.engine, work.entity, linkage)
    notes = [*linkage.model.notes, *check_cases(work.engine, work.name, cases)]
    return Trained(int(work.store.models.add(work.name, linkage.model_folder).name), linkage.model.size, notes)
