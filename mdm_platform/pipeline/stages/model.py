"""The model that scores pairs: the stored one, or a new one if that is outdated."""

from mdm_platform.pipeline.stage import MODEL, Context, Stage, Summary
from mdm_platform.stages import linkage
from mdm_platform.stages.linkage.model import fingerprint
from mdm_platform.store import files


def _run(context: Context) -> Summary:
    """Publication stores the model if the summary gives a reason in `trained_because`."""
    stored, folder = context.inputs.models.get(context.name), context.folder(MODEL)
    chosen = linkage.choose_model(context.engine, context.entity, stored=stored, folder=folder)
    if not chosen.trained:
        files.share(chosen.model_folder, folder)
    return chosen.summary


TRAINING = Stage(
    name="model",
    asset=MODEL,
    description="The weights by which pairs are scored, learnt from the records and the stewards' answers.",
    run=_run,
    reads=("standardized", "decided_pairs"),
    hands_on=(MODEL,),
    code=(linkage,),
    other_inputs=lambda project, name: fingerprint(project.settings.entities[name]),
)
