"""Turns standardized records into the features that keys and comparisons read. One row is one record."""

from collections.abc import Iterable, Mapping
from functools import cache

import jellyfish
import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.engines.sql import names
from mdm_platform.stages.linkage.frequencies import token_weight
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.similarity import CODE_BITS, WEIGHT_STEPS
from mdm_platform.standardizers.emails import free_mail_domains
from mdm_platform.standardizers.nicknames import nickname_roots

NAME_FORMS = pa.schema(
    [("value", pa.string()), ("sound", pa.string()), ("letters", pa.string()), ("roots", pa.list_(pa.string()))]
)

#: How many of a name's rarest tokens serve as blocking keys.
_RAREST = 16


def raw_features_sql(recipe: Recipe, standardized: str = "standardized") -> str:
    """The features that need no model."""
    columns = [f"{sql} as {feature}" for feature, sql in recipe.features.items()]
    columns += [f"list_sort(list_distinct({sql})) as {vector}_tokens" for vector, sql in recipe.vectors.items()]
    return f"select _rid, source, {', '.join(columns)} from {standardized}"


def build_raw_features(engine: Engine, recipe: Recipe, *, kept: bool = True) -> None:
    """Training reads them many times. Otherwise they need not be `kept`, and are computed on their way."""
    register_free_mail(engine, recipe)
    (engine.create if kept else engine.view)("raw_features", raw_features_sql(recipe))


def register_free_mail(engine: Engine, recipe: Recipe) -> None:
    """The raw features read it."""
    if "domain" in recipe.features:
        engine.register("free_mail_domains", pa.table({"value": sorted(free_mail_domains())}))


def features_of(engine: Engine, recipe: Recipe, model_size: int, standardized: str) -> None:
    """Create `features` for a few records, after `register_free_mail`."""
    engine.create("raw_features", raw_features_sql(recipe, standardized))
    build_features(engine, recipe, model_size)


def order_features_of(engine: Engine, recipe: Recipe, standardized: str, *, into: str) -> None:
    """`features_of`, with only those in the recipe's `order`, for which far fewer columns are read."""
    identifying = {feature: several for feature, several in recipe.identifying.items() if feature in recipe.order}
    needed = dict.fromkeys([*recipe.order, *filter(None, identifying.values())], "")
    raw = f"select {names(['_rid', 'source', *needed])} from ({raw_features_sql(recipe, standardized)}) as raw"
    engine.create("raw_features", raw)
    columns, joins = _specific_columns(needed, identifying, [date for date in recipe.dates if date in needed])
    selected = ", ".join(f"{columns[feature]} as {feature}" for feature in ["_rid", *recipe.order])
    engine.create(into, f"select {selected} from raw_features as r {' '.join(joins)}")
    engine.drop("raw_features")


def build_features(engine: Engine, recipe: Recipe, model_size: int) -> None:
    """Create `features` from `raw_features` and the model's tables."""
    if recipe.name_forms:
        known = " union ".join(f"select {feature} as value from raw_features" for feature in recipe.name_forms)
        engine.map_batches("name_forms", f"select value from ({known}) where value is not null", name_forms, NAME_FORMS)
    engine.create("features", features_sql(recipe, model_size))
    engine.drop("raw_features", "name_forms")


def name_forms(batch: pa.RecordBatch) -> pa.RecordBatch:
    values, roots = batch.column(0).to_pylist(), _roots()
    sounds = [None if name is None else jellyfish.metaphone(name.replace(" ", "")) or None for name in values]
    letters = [name and "".join(sorted(name)) for name in values]
    return pa.record_batch([batch.column(0), sounds, letters, [roots.get(name) for name in values]], NAME_FORMS)


def form_columns(feature: str) -> dict[str, str]:
    """The features that a name gains, each with its column in `name_forms`."""
    forms = ("sound", "letters", "roots") if feature == "given" else ("sound", "letters")
    return {f"{feature}_{form}": form for form in forms}


@cache
def _roots() -> dict[str, list[str]]:
    """Peggie is as much Margaret as Peggy is."""
    known = {name: sorted(roots) for name, roots in nickname_roots().items()}
    return {name[:-1] + "ie": roots for name, roots in known.items() if name.endswith("y")} | known


def features_sql(recipe: Recipe, model_size: int, raw: str = "raw_features") -> str:
    """Generic values become missing, and names and texts get what the model knows about them."""
    columns, joins = _specific_columns(recipe.features, recipe.identifying, recipe.dates, raw)
    for feature in recipe.name_forms:
        joins.append(f"left join name_forms as n_{feature} on n_{feature}.value = r.{feature}")
        columns |= {column: f"n_{feature}.{form}" for column, form in form_columns(feature).items()}
    for vector in recipe.vectors:
        joins.append(f"left join ({_vectors(vector, model_size, raw)}) as v_{vector} on v_{vector}._rid = r._rid")
        columns |= {f"{vector}_{measure}": f"v_{vector}.{measure}" for measure in ("codes", "rarest")}
    for words in recipe.weighed_words:
        joins.append(f"left join ({_weights(words, model_size, raw)}) as w_{words} on w_{words}._rid = r._rid")
        columns[f"{words}_weights"] = f"w_{words}.weights"
    return (
        f"select {', '.join(f'{sql} as {column}' for column, sql in columns.items())} from {raw} as r {' '.join(joins)}"
    )


def _specific_columns(
    features: Iterable[str], identifying: Mapping[str, str | None], dates: Iterable[str], raw: str = "raw_features"
) -> tuple[dict[str, str], list[str]]:
    """SQL for each feature of `r` without its generic values, and the joins that this needs."""
    columns = {feature: f"r.{feature}" for feature in ["_rid", "source", *features]}
    joins = []
    for feature in [*identifying, *dates]:
        joins.append(f"left join {_generic(feature)} as g_{feature} on g_{feature}.value = r.{feature}")
        columns[feature] = f"case when g_{feature}.value is null then r.{feature} end"
        if several := identifying.get(feature):
            joins.append(
                f"left join ({_specific_values(feature, several, raw)}) as s_{feature} on s_{feature}._rid = r._rid"
            )
            columns[feature] = f"coalesce({columns[feature]}, s_{feature}.kept[1])"
            columns[several] = f"s_{feature}.kept"
    return columns, joins


def _generic(feature: str) -> str:
    return f"(select value from generic_values where feature = '{feature}')"


def _specific_values(feature: str, several: str, raw: str) -> str:
    return f"""
        select _rid, list_sort(list(value)) as kept
        from (select _rid, unnest({several}) as value from {raw} where {several} is not null)
        where value not in {_generic(feature)} group by _rid"""


def _vectors(vector: str, model_size: int, raw: str) -> str:
    """A token seen once, or never, cannot bring records together, so it is not among the rarest."""
    code = f"cast(abs(hash(value) % {2**CODE_BITS // WEIGHT_STEPS}) as bigint)"
    ranked = f"cast({2 * WEIGHT_STEPS} - weight as varchar) || value"
    return f"""
        with tokens as (select _rid, unnest({vector}_tokens) as value from {raw}),
        weighed as (
            select t._rid, t.value, coalesce(w.weight, {token_weight("1", model_size)}) as weight,
                w.weight is not null as repeated
            from tokens as t
            left join (select * from token_weights where feature = '{vector}') as w on w.value = t.value)
        select _rid, list_sort(list({code} * {WEIGHT_STEPS} + weight)) as codes,
            list_transform(list_sort(list({ranked}) filter (where repeated))[1:{_RAREST}], lambda r: substr(r, 4))
                as rarest
        from weighed group by _rid"""


def _weights(words: str, model_size: int, raw: str) -> str:
    """The weight of each word, in the words' order."""
    weight = f"coalesce(w.weight, {token_weight('1', model_size)})"
    return f"""
        with places as (select _rid, {words}, unnest(range(1, len({words}) + 1)) as place from {raw}),
        tokens as (select _rid, place, {words}[place] as value from places)
        select t._rid, list_transform(list_sort(list(t.place * {WEIGHT_STEPS} + {weight})),
            lambda placed: cast(placed % {WEIGHT_STEPS} as smallint)) as weights
        from tokens as t left join (select * from token_weights where feature = '{words}') as w on w.value = t.value
        group by t._rid"""
