"""The model that scores pairs: the stored one, or a new one if that is outdated."""

import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.pipeline.stage import MODEL, Context, Stage, Summary
from mdm_platform.quality.checks import Check
from mdm_platform.stages import linkage
from mdm_platform.stages.linkage.model import fingerprint
from mdm_platform.store import files
from mdm_platform.tables import from_tuples

#: For each level of each comparison, its chance among matches and among other pairs.
_LEVELS = pa.schema([("m", pa.float64()), ("u", pa.float64())])


def _run(context: Context) -> Summary:
    """Publication stores the model if the summary gives a reason in `trained_because`."""
    stored, folder = context.inputs.models.get(context.name), context.folder(MODEL)
    chosen = linkage.choose_model(context.engine, context.entity, stored=stored, folder=folder)
    if not chosen.trained:
        files.share(chosen.model_folder, folder)
    levels = (level for learnt in chosen.model.comparisons.values() for level in zip(learnt.m, learnt.u, strict=True))
    context.engine.register("model_levels", from_tuples(_LEVELS, levels))
    return chosen.summary | ({"incremental": False} if chosen.trained else {})


def _checks(entity: EntityType) -> list[Check]:
    return [
        Check(
            "weights_finite",
            "Every level of every comparison has a finite weight.",
            "Levels of comparisons that have no finite weight: {found}. Check `matching`, then run `mdm train`.",
            "model_levels where not coalesce(m > 0 and u > 0 and m + u < 1e9, false)",
        )
    ]


TRAINING = Stage(
    name="model",
    asset=MODEL,
    description="The weights by which pairs are scored, learnt from the records and the stewards' answers.",
    run=_run,
    reads=("standardized", "decided_pairs"),
    hands_on=(MODEL, "model_levels"),
    checks=_checks,
    code=(linkage,),
    other_inputs=lambda project, name: fingerprint(project.settings.entities[name]),
)
