"""How common each value is: term frequencies, the rarity of tokens, and generic values."""

import pyarrow as pa

from mdm_platform.engines import Engine
from mdm_platform.stages.linkage.recipe import Recipe
from mdm_platform.stages.linkage.similarity import WEIGHT_STEPS

#: Small data says little about frequencies, so it is padded with this many imagined records.
PADDING = 1000

#: A value held by this many unrelated names belongs to none of them.
GENERIC_HOLDERS = 3.5

_FREQUENCIES = pa.schema([("feature", pa.string()), ("value", pa.string()), ("frequency", pa.float64())])
_GENERIC = pa.schema([("feature", pa.string()), ("value", pa.string()), ("records", pa.int64())])
_TOKENS = pa.schema([("feature", pa.string()), ("value", pa.string()), ("weight", pa.int64())])


def holders_sql(holdings: str) -> str:
    """From rows of (value, holder): each shared value's records, and its effective number of holders.

    The effective number (inverse Simpson) stays near 1 for one large entity with some misspelt names.
    """
    return f"""
        with holdings as ({holdings}),
        shared as (select value from holdings where value is not null group by value having count(*) > 2),
        shares as (
            select value, holder, count(*) as records from holdings
            where holder is not null and value in (select value from shared) group by value, holder)
        select value, cast(sum(records) as bigint) as records, count(*) as names,
            cast(sum(records) as double) * sum(records) / sum(records * records) as holders
        from shares group by value"""


def learn_frequencies(engine: Engine, recipe: Recipe, size: int) -> None:
    """Create the model's tables from `raw_features`."""
    frequencies, generic = [], []
    for feature, several in recipe.identifying.items():
        holdings = f"select {feature} as value, holder from raw_features"
        if several:
            further = f"select {feature}, unnest({several}) as value, holder from raw_features"
            holdings += f" union all select value, holder from ({further}) where value <> {feature}"
        engine.create(f"holders_{feature}", holders_sql(holdings))
        rows = f"select '{feature}' as feature, value, {{}} from holders_{feature} where {{}}"
        generic.append(rows.format("records", f"holders >= {GENERIC_HOLDERS}"))
        frequencies.append(rows.format(f"(holders - 2) / {size + PADDING} as frequency", "holders > 2"))
    frequencies += [_term_frequencies(f, f in recipe.shared) for f in recipe.counted if f not in recipe.identifying]
    generic += [_filler_dates(feature) for feature in recipe.dates]
    _union(engine, "term_frequencies", frequencies, _FREQUENCIES)
    _union(engine, "generic_values", generic, _GENERIC)
    tokens = {vector: f"{vector}_tokens" for vector in recipe.vectors}
    tokens |= {words: f"list_sort(list_distinct({words}))" for words in recipe.weighed_words}
    _union(engine, "token_weights", [_token_weights(*of, size, recipe) for of in tokens.items()], _TOKENS)
    engine.drop(*(f"holders_{feature}" for feature in recipe.identifying))


def _union(engine: Engine, table: str, queries: list[str], schema: pa.Schema) -> None:
    if queries:
        engine.create(table, " union all ".join(f"select * from ({query})" for query in queries))
    else:
        engine.register(table, schema.empty_table())


def _term_frequencies(feature: str, by_holder: bool) -> str:
    """The two records being compared are left out of the count, so values held only twice need no row."""
    count = "count(distinct holder)" if by_holder else "count(*)"
    return f"""
        select '{feature}' as feature, {feature} as value,
            cast({count} - 2 as double) / ((select count({feature}) from raw_features) + {PADDING // 10}) as frequency
        from raw_features where {feature} is not null group by {feature} having {count} > 2"""


def _filler_dates(feature: str) -> str:
    """A date that many unrelated records hold, far more often than other dates."""
    holdings = f"select {feature} as value, holder from raw_features where {feature} in (select value from spikes)"
    return f"""
        with dates as (
            select {feature} as value, count(*) as records from raw_features where {feature} is not null group by 1),
        totals as (select sum(records) as total, count(*) as dates from dates),
        spikes as (
            select value, records from dates cross join totals
            where records >= 10 and records >= 0.02 * total and records * dates >= 20 * (total - records))
        select '{feature}' as feature, value, records from (
            {holders_sql(holdings)})
        where holders >= {GENERIC_HOLDERS}"""


def token_weight(documents: str, size: int) -> str:
    """Inverse document frequency, scaled to a whole number below WEIGHT_STEPS."""
    total = size + PADDING // 10
    return f"cast(round({WEIGHT_STEPS - 1} * ln(({total} + 2.0) / ({documents} + 1)) / ln({total} + 2.0)) as bigint)"


def _token_weights(feature: str, tokens: str, size: int, recipe: Recipe) -> str:
    """Repeats of one text count once, so that a large entity's name does not pass for common words.

    A token that is common nearby, as the name of a district is, counts as if it were that common everywhere.
    """
    locality = "locality" if recipe.has("locality") and feature in ("name", "words") else "cast(null as varchar)"
    documents = f"greatest(sum(holders), {size} * sum(holders * coalesce(rate, 0)) / sum(holders))"
    return f"""
        with texts as (select tokens, min(locality) as locality
            from (select {tokens} as tokens, {locality} as locality from raw_features) group by tokens),
        localities as (select locality, count(*) as texts from texts group by locality),
        held as (
            select value, locality, count(*) as holders from (select unnest(tokens) as value, locality from texts)
            group by value, locality),
        rates as (
            select h.value, h.holders, greatest(h.holders - 2, 0) / (l.texts + {PADDING // 10}) as rate
            from held as h left join localities as l on l.locality = h.locality)
        select '{feature}' as feature, value, {token_weight(documents, size)} as weight
        from rates group by value having sum(holders) > 1"""
