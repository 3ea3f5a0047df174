"""Makes `standardized` in SQL alone, with just the columns that exact rules read."""

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.stages.linkage.similarity import part
from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.emails import email_sql, role_sql
from mdm_platform.standardizers.expressions import among, extract, without
from mdm_platform.standardizers.fields import own_placeholders
from mdm_platform.standardizers.identifiers import identifier_sql
from mdm_platform.standardizers.phones import phone_sql, phone_valid_sql

_NAME_TYPES = ("person_name", "family_name", "organization_name", "title")
_BETWEEN_WORDS = r"[^\p{L}\p{N},]+"
#: The word before a comma, or else the last.
_FAMILY_NAME = "([^ ,]+) ?(?:,|$)"


def standardize(engine: Engine, entity: EntityType, region: str | None) -> None:
    regions = {source_name: source.region or region or "" for source_name, source in entity.sources.items()}
    cleaned, parts = ["*"], ["*"]
    for field_name, field in entity.fields.items():
        value, clean = name(field_name), part(field_name)
        if field.type == "phone":
            by_region = {code: _without_own(phone_sql(value, code), field, code) for code in regions.values()}
            cleaned.append(f"{_by_source(regions, by_region)} as {clean}")
            valid = _by_source(regions, {code: phone_valid_sql(value, clean, code) for code in regions.values()})
            parts += [f"{valid} as {part(field_name, 'valid')}", _as_list(field_name)]
        elif field.type == "email":
            cleaned.append(f"{_without_own(email_sql(value), field, '')} as {clean}")
            parts += [f"{clean} is not null as {part(field_name, 'valid')}", _as_list(field_name)]
            parts.append(f"{role_sql(clean)} as {part(field_name, 'role')}")
        elif field.type == "identifier":
            cleaned.append(f"{_without_own(identifier_sql(value), field, '')} as {clean}")
        elif field.type in _NAME_TYPES:
            cleaned.append(_name(field_name, field))
    engine.create("standardized", f"select {', '.join(parts)} from (select {', '.join(cleaned)} from records)")


def _without_own(clean: str, field: Field, region: str) -> str:
    own = own_placeholders(field, region)
    return f"case when not {among(f'({clean})', own)} then {clean} end" if own else clean


def _by_source(regions: dict[str, str], values: dict[str, str]) -> str:
    branches = [
        f"when {among('source', [source for source in regions if regions[source] == region])} then {value}"
        for region, value in values.items()
    ]
    return f"case {' '.join(branches)} end"


def _as_list(field: str) -> str:
    return f"case when {part(field)} is not null then [{part(field)}] end as {part(field, 'all')}"


def _name(field_name: str, field: Field) -> str:
    """Names are never compared here. Their first letters only show that a value is shared by unrelated records."""
    folded = without(f"strip_accents(lower({name(field_name)}))", "['`.]")
    words = f"trim(regexp_replace({folded}, {text(_BETWEEN_WORDS)}, ' ', 'g'))"
    known = f"case when not {among(words, placeholders.IN_NAMES)} then {words} end"
    if field.type == "person_name":
        return f"{extract(known, _FAMILY_NAME)} as {part(field_name, 'family')}"
    return f"{known} as {part(field_name)}"
