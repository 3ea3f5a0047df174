"""Exact rules: values that always link, and references from one source to another's key.

Records that share a value are linked in a chain, so that links grow in step with records. The SQL needs only
`standardized`, and runs in a warehouse too.
"""

from mdm_platform.config.entities import EntityType
from mdm_platform.config.matching import ExactRule
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.stages.linkage.frequencies import holders_sql
from mdm_platform.stages.linkage.recipes import comparable, exclusive
from mdm_platform.stages.linkage.similarity import first, part
from mdm_platform.tables import referring_column

#: A rule is the user's word, so more must speak against a value here than in the model before it is set aside.
GENERIC_NAMES = 4.5
#: Where records have no names: the other identifiers that one value may be seen with.
GENERIC_PARTNERS = 15

_SEVERAL_VALUES = ("email", "phone")


def exact_links(engine: Engine, entity: EntityType) -> dict[str, int]:
    """Create `exact_links` (left_rid < right_rid, rule), and return how many generic values each rule set aside."""
    links = ["select _rid as left_rid, _rid as right_rid, '' as rule from standardized where false"]
    rules = [(" + ".join(r.fields), rule_values_sql(entity, r), r.within_days) for r in entity.matching.always_link]
    if any(source.adopt_ids for source in entity.sources.values()):
        rules.append(("adopted ID", _adopted_ids_sql(entity), None))
    generic = {}
    for number, (label, values, within_days) in enumerate(rules):
        engine.create(f"rule_values_{number}", values)
        engine.create(f"rule_generic_{number}", generic_values_sql(entity, f"rule_values_{number}"))
        generic[label] = engine.count(f"rule_generic_{number}")
        usable = f"select * from rule_values_{number} where value not in (select value from rule_generic_{number})"
        links.append(_chain(usable, f"same {label}", within_days))
    links += [_references(entity, target) for target in entity.own_targets]
    engine.create("exact_links", f"""
        select left_rid, right_rid, min(rule) as rule
        from ({" union all ".join(f"select * from ({sql})" for sql in links)})
        group by left_rid, right_rid""")  # fmt: skip
    for number in range(len(rules)):
        engine.drop(f"rule_values_{number}", f"rule_generic_{number}")
    return generic


def generic_values_sql(entity: EntityType, values: str) -> str:
    """From a table of a rule's values, those that too many strangers share."""
    limit = GENERIC_NAMES if _name_holder(entity) else GENERIC_PARTNERS
    return f"select value, records from ({holders_sql(f'select value, holder from {values}')}) where holders >= {limit}"


def rule_values_sql(entity: EntityType, rule: ExactRule) -> str:
    """A row for each record and value. A cell with several emails or phones gives several."""
    rows = f"select *, {_name_holder(entity) or _partner_holder(entity, rule)} as _holder from standardized"
    for number, field in enumerate(rule.fields):
        several = entity.fields[field].type in _SEVERAL_VALUES
        value = f"unnest({part(field, 'all')})" if several else comparable(entity, field)
        rows = f"select *, {value} as _value_{number} from ({rows})"
    value = " || '|' || ".join(f"_value_{number}" for number in range(len(rule.fields)))
    usable = [f"{value} is not null", *(_usable(entity, field, alone=len(rule.fields) == 1) for field in rule.fields)]
    return f"""
        select _rid, _updated_at, {value} as value, _holder as holder, {_exclusive(entity)} as exclusive
        from ({rows}) where {" and ".join(usable)}"""


def _adopted_ids_sql(entity: EntityType) -> str:
    """An earlier master's entities stay whole."""
    holder = _name_holder(entity) or first([])
    return f"""
        select _rid, _updated_at, _adopted as value, {holder} as holder, {_exclusive(entity)} as exclusive
        from standardized where _adopted is not null"""


def _usable(entity: EntityType, field: str, *, alone: bool) -> str:
    """Invalid values, such as half a phone number, link nobody. Nor does a role mailbox, by itself, link people."""
    kind = entity.fields[field].type
    if kind not in _SEVERAL_VALUES:
        return "true"
    if kind == "email" and alone and entity.kind == "person":
        return f"(_value_0 <> {part(field)} or ({part(field, 'valid')} and not {part(field, 'role')}))"
    return part(field, "valid")


def _name_holder(entity: EntityType) -> str | None:
    if entity.kind == "person":
        names = [
            *map(part, entity.fields_of("family_name")),
            *(part(f, "family") for f in entity.fields_of("person_name")),
        ]
    else:
        names = [part(field) for field in entity.fields_of("organization_name", "title")]
    return f"left({first(names)}, 3)" if names else None


def _partner_holder(entity: EntityType, rule: ExactRule) -> str:
    """Emails and phones come first, as one person may well have hundreds of order or device numbers."""
    others = [field for field in entity.fields_of("email") + entity.fields_of("phone") if field not in rule.fields]
    return first([part(field) for field in others])


def _exclusive(entity: EntityType) -> str:
    values = [f"coalesce({exclusive(entity, field)}, '')" for field in entity.never_differing]
    return " || '|' || ".join(values) or "''"


def _chain(values: str, reason: str, within_days: int | None) -> str:
    """Link each record to the one before it, and to the last that `never_differ` cannot part it from."""
    recent = f"and _updated_at <= earlier_at + interval {within_days} day" if within_days else ""
    steps = [
        f"""select _rid, _updated_at, lag(_rid) over (partition by {group} order by _updated_at, _rid) as earlier,
            lag(_updated_at) over (partition by {group} order by _updated_at, _rid) as earlier_at
        from ({values}) {condition}"""
        for group, condition in (("value", ""), ("value, exclusive", "where exclusive <> ''"))
    ]
    return f"""
        select least(_rid, earlier) as left_rid, greatest(_rid, earlier) as right_rid, {text(reason)} as rule
        from ({" union all ".join(steps)}) where earlier <> _rid {recent}"""


def _references(entity: EntityType, target: str) -> str:
    """A key that names no record links nothing: it is as likely a filler, such as 0, as a deleted record."""
    column = name(referring_column(target))
    shared = f"_updated_at, {_exclusive(entity)} as exclusive from standardized"
    values = f"""
        select _rid, {column} as value, {shared} where {column} is not null and {column} in (
            select source_id from standardized where source = {text(target)})
        union all select _rid, source_id as value, {shared} where source = {text(target)}"""
    return _chain(values, f"reference to {target}", None)
