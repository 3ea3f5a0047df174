"""Trains and stores new models, for later runs to use."""

from dataclasses import dataclass

from mdm_platform.config.project import Project
from mdm_platform.evaluation.cases import check_cases, read_cases
from mdm_platform.pipeline.intake import load_new
from mdm_platform.pipeline.stage import MODEL, Context
from mdm_platform.pipeline.stages.model import TRAINING
from mdm_platform.pipeline.starting import open_run, writing
from mdm_platform.stages.clustering import cluster
from mdm_platform.stages.linkage import choose_model, score_pairs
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
        with open_run(project, store, full=True, keeps_draft=False) as run:
            return _train(run.prepare(entity_name, TRAINING))


def _train(context: Context) -> Trained:
    engine, entity, name = context.engine, context.entity, context.name
    cases = read_cases(context.project, name)
    stored = context.inputs.models.get(name)
    linkage = choose_model(engine, entity, stored=stored, folder=context.folder(MODEL), retrain=True)
    if cases:
        score_pairs(engine, entity, linkage)
        cluster(engine, entity, linkage)
    notes = [*linkage.model.notes, *check_cases(engine, name, cases)]
    return Trained(int(context.store.models.add(name, linkage.model_folder).name), linkage.model.size, notes)
