"""The profiles of stored records. A profile is all that scoring needs: features, and how common their values are."""

from mdm_platform.engines import Engine
from mdm_platform.realtime.basis import Basis
from mdm_platform.stages.linkage.features import build_features, build_raw_features
from mdm_platform.stages.linkage.model import read_tables
from mdm_platform.stages.linkage.recipe import Recipe


def profiles_sql(recipe: Recipe) -> str:
    """Over `features`."""
    counted = recipe.counted
    frequencies = "".join(f", tf_{feature}.frequency as tf_{feature}" for feature in counted)
    joins = " ".join(
        f"left join (select value, frequency from term_frequencies where feature = '{feature}') as tf_{feature} "
        f"on tf_{feature}.value = features.{feature}"
        for feature in counted
    )
    return f"select features.*{frequencies} from features {joins}"


def build_stored_features(engine: Engine, basis: Basis) -> None:
    """Create `features` from `standardized`, with the whole of the model's tables."""
    read_tables(engine, basis.model_folder)
    build_raw_features(engine, basis.recipe)
    build_features(engine, basis.recipe, basis.model.size)
