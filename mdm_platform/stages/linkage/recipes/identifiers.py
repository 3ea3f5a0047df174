"""Evidence from identifiers, such as tax numbers and barcodes."""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe
from mdm_platform.stages.linkage.similarity import absent, either_way, equal, part, typo
from mdm_platform.standardizers.fields import STANDARDIZERS

#: One number in ten has a barcode's check digit by chance, so a scheme counts only for what it is issued to.
_SCHEMES = {"product": "gtin", "organization": "vat|lei", "location": "vat|lei", "person": "vat"}


def add_identifiers(recipe: Recipe, entity: EntityType) -> None:
    fields = [n for n, field in entity.compared_fields.items() if STANDARDIZERS[field.type].compared_as == "identifier"]
    for number, field in enumerate(fields):
        feature, outputs = f"id{number}", STANDARDIZERS[entity.fields[field].type].outputs
        in_scheme, scheme, cased = (
            part(field, output) if output in outputs else "cast(null as varchar)"
            for output in ("number", "scheme", "cased")
        )
        scheme = f"case when regexp_matches({scheme}, '^(?:{_SCHEMES[entity.kind]})') then {scheme} end"
        # Ten digits that pass for an ISBN are only one on a product.
        value = f"case when {scheme} is not null or {cased} is not null then {in_scheme} else {part(field)} end"
        recipe.features |= {
            feature: f"nullif(ltrim({value}, '0'), '')",
            f"{feature}_scheme": scheme,
            f"{feature}_cased": cased,
        }
        recipe.identifying[feature] = None
        comparison = Comparison(feature, field, "identifier", (field,), absent(feature), _levels(feature))
        recipe.compare("identifier", comparison)
        recipe.keys.append(Key(field, feature, strength="strong"))


def _levels(feature: str) -> tuple[Level, ...]:
    scheme, cased = f"{feature}_scheme", f"{feature}_cased"
    stem = f"left({feature}_l, length({feature}_l) - 1) = left({feature}_r, length({feature}_r) - 1)"
    # Some VAT numbers are a company's number, with check digits before it or the name of the tax after it.
    within = either_way(
        f"starts_with({scheme}{{a}}, 'vat') and length({feature}{{b}}) > 7 and contains({feature}{{a}}, {feature}{{b}})"
        f" and abs(length({feature}_l) - length({feature}_r)) > 1"
    )
    # A slip would have spoilt a barcode's check digit. A VAT number keeps its scheme despite one.
    two = (
        f"{equal(scheme)} and {feature}_l <> {feature}_r and ({scheme}_l = 'gtin' or not ({typo(feature)} or {within}))"
    )
    return (
        Level("two of one scheme", two),
        Level("another case or country", f"{equal(feature)} and ({cased}_l <> {cased}_r or {scheme}_l <> {scheme}_r)"),
        Level("same", f"{equal(feature)} or {within}", feature, exact=True),
        # Numbers issued in sequence, as to twins or to a product's variants, are one digit apart too.
        Level("next in sequence", stem),
        Level("one typo", typo(feature, 6)),
        Level("different", "ELSE"),
    )
