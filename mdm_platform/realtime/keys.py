"""The keys under which records meet, as SQL that gives `_rid` and a 64-bit `key`.

The same SQL runs over all the records when the index is built, and over one record when it is matched.
"""

from dataclasses import dataclass

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name, text
from mdm_platform.realtime.basis import Basis
from mdm_platform.stages.linkage.blocking import keys_for
from mdm_platform.stages.linkage.exact import generic_values_sql, rule_values_sql
from mdm_platform.stages.linkage.recipes import exclusive
from mdm_platform.tables import referring_column


@dataclass(frozen=True)
class Tie:
    """An exact rule or a reference. A record is tied to those that hold a key that it seeks."""

    reason: str
    sought: str
    held: str
    generic: str | None = None
    """The keys that too many unrelated records hold, and that therefore tie nobody."""
    within_days: int | None = None


@dataclass(frozen=True)
class Exclusive:
    """A value of which an entity holds only one."""

    reason: str
    held: str


def blocks_sql(basis: Basis) -> str:
    """The batch's blocking keys, in one pass over `features`."""
    single, lists, values = [], [], ["_rid"]
    for number, key in enumerate(keys_for(basis.recipe, basis.model.size)):
        pool, value = text(key.pool or key.name), f"_key_{number}"
        values.append(f"{key.sql} as {value}")
        if key.many:
            lists.append(f"list_transform({value}, lambda _value: {_hashed(pool, '_value')})")
        else:
            single.append(_hashed(pool, value))
    keys = ", ".join([f"cast([{', '.join(single)}] as ubigint[])", *lists])
    valued = f"select {', '.join(values)} from features"
    return f"select _rid, unnest(list_distinct(list_concat({keys}))) as key from ({valued})"


def ties_of(entity: EntityType) -> list[Tie]:
    """They read `standardized`."""
    ties = []
    for number, rule in enumerate(entity.matching.always_link):
        values, key = rule_values_sql(entity, rule), f"hash('rule {number}', value) as key"
        keyed = f"select _rid, {key} from ({values})"
        generic = f"select {key} from ({generic_values_sql(entity, f'({values})')})"
        ties.append(Tie(f"same {' + '.join(rule.fields)}", keyed, keyed, generic, rule.within_days))
    for target in entity.own_targets:
        own, other = f"case when source = {text(target)} then source_id end", name(referring_column(target))
        forward, back = f"key of {target}", f"reference to {target}"
        ties += [
            Tie(back, _keyed(forward, other), _keyed(forward, own)),
            Tie(back, _keyed(back, own), _keyed(back, other)),
        ]
    return ties


def exclusives_of(basis: Basis) -> list[Exclusive]:
    """They read `standardized`."""
    entity = basis.entity
    values = [(f"different {field}", exclusive(entity, field)) for field in entity.never_differing]
    values += [("different names", value) for value in basis.recipe.exclusive]
    return [Exclusive(reason, _keyed(reason, value)) for reason, value in values]


def numbered(queries: list[str]) -> str:
    """The rows of all these queries, each with its query's `number`."""
    union = " union all ".join(f"select {n} as number, _rid, key from ({sql})" for n, sql in enumerate(queries))
    return union or "select 0 as number, cast(0 as bigint) as _rid, cast(0 as ubigint) as key where false"


def _hashed(pool: str, value: str) -> str:
    """The hash of a null is not null, but the same as that of any other."""
    return f"case when {value} is not null then hash({pool}, {value}) end"


def _keyed(salt: str, value: str) -> str:
    return f"select _rid, hash({text(salt)}, {value}) as key from standardized where {value} is not null"
