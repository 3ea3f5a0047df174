"""What mdm.yaml changes in a recipe: `compare` on a field, the user's own comparisons, and their blocking rules."""

from mdm_platform.config.comparisons import OwnComparison, OwnLevel
from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe, Topic
from mdm_platform.stages.linkage.similarity import absent, equal, part


def comparable(entity: EntityType, field: str) -> str:
    """SQL for the value that rules look at. A passthrough field has only its own text."""
    match entity.fields[field].type:
        case "passthrough":
            return f"nullif(trim({name(field)}), '')"
        case "identifier" if not entity.in_warehouse:
            barcode = _in_scheme(field, "gtin") if entity.kind == "product" else "null"
            return f"coalesce({part(field, 'cased')}, {barcode}, {part(field)})"
    return part(field)


def exclusive(entity: EntityType, field: str) -> str:
    """SQL for a value that must not differ. A VAT number does not, with and without its country."""
    if entity.fields[field].type != "identifier" or entity.in_warehouse:
        return comparable(entity, field)
    return f"coalesce({_in_scheme(field, 'vat')}, ltrim({comparable(entity, field)}, '0'))"


def _in_scheme(field: str, scheme: str) -> str:
    return f"case when starts_with({part(field, 'scheme')}, '{scheme}') then ltrim({part(field, 'number')}, '0') end"


def usually_compared(entity: EntityType) -> EntityType:
    """The entity type with only the fields that are evidence in the usual way."""
    return entity.model_copy(update={"fields": {n: f for n, f in entity.fields.items() if f.compare is True}})


def apply_settings(recipe: Recipe, entity: EntityType) -> None:
    """An own comparison replaces those that read only its fields. Their blocking keys stay."""
    own = {field for comparison in entity.matching.comparisons for field in comparison.fields}
    replaced = [c for c in recipe.comparisons if c.fields and own.issuperset(c.fields)]
    recipe.keep(c for c in recipe.comparisons if c not in replaced)
    for number, comparison in enumerate(entity.matching.comparisons):
        # It is about what it replaces, so that a household still shares an address, however that is compared.
        alike = [
            c for c in [*replaced, *recipe.comparisons] if c.topic != "veto" and {*c.fields} & {*comparison.fields}
        ]
        _add_own(recipe, entity, f"own{number}", comparison, alike[0].topic if alike else "own")
    for number, field in enumerate(field for field in entity.fields if entity.fields[field].compare == "veto"):
        feature = f"veto{number}"
        recipe.features[feature] = exclusive(entity, field)
        levels = (Level("same", equal(feature)), Level("different", "ELSE"))
        recipe.compare("veto", Comparison(feature, field, "veto", (field,), absent(feature), levels))
    if entity.matching.blocking:
        recipe.keys = []
    for number, fields in enumerate(entity.matching.blocking):
        recipe.features[f"block{number}"] = " || '|' || ".join(comparable(entity, field) for field in fields)
        recipe.keys.append(Key(" + ".join(fields), f"block{number}", strength="strong"))


def _add_own(recipe: Recipe, entity: EntityType, prefix: str, own: OwnComparison, topic: Topic) -> None:
    features = {field: f"{prefix}field{number}" for number, field in enumerate(own.fields)}
    recipe.features |= {feature: comparable(entity, field) for field, feature in features.items()}
    nulls = [level.over(features) for level in own.comparison_levels if level.is_null_level]
    missing = " or ".join(f"({null})" for null in nulls) or " and ".join(map(absent, features.values()))
    weighed = [level for level in own.comparison_levels if not level.is_null_level]
    levels = [_own_level(recipe, level, features, place, len(weighed)) for place, level in enumerate(weighed)]
    recipe.comparisons.append(Comparison(prefix, own.output_column_name, topic, (*own.fields,), missing, (*levels,)))


def _own_level(recipe: Recipe, level: OwnLevel, features: dict[str, str], place: int, count: int) -> Level:
    """Numbers that are given hold. Others are learnt, starting from a fall between the first level and the last."""
    first, last = (recipe.priors["own"][end] for end in ("first", "last"))
    m, u = (start * (end / start) ** (place / (count - 1)) for start, end in zip(first, last, strict=True))
    return Level(
        level.label_for_charts or f"level {place + 1}",
        level.over(features),
        None if level.is_last else features.get(level.tf_adjustment_column or ""),
        fixed_u=level.u_probability is not None,
        m=level.m_probability or m,
        u=level.u_probability or u,
        fixed=level.m_probability is not None and level.u_probability is not None,
    )
