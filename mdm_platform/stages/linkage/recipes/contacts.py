"""Evidence from values that point to one entity: emails, phones, websites and identifiers."""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe, fixed_level
from mdm_platform.stages.linkage.similarity import absent, either_way, equal, first_of, part, resembles, typo


def add_contacts(recipe: Recipe, entity: EntityType) -> None:
    if fields := entity.fields_of("email"):
        _add_emails(recipe, fields, personal=entity.kind == "person")
    if fields := entity.fields_of("phone"):
        _add_phones(recipe, fields)
    if fields := entity.fields_of("website"):
        _add_websites(recipe, fields)
    for number, field in enumerate(entity.fields_of("identifier")):
        _add_identifier(recipe, f"id{number}", field)


def _add_values(recipe: Recipe, feature: str, lists: list[str]) -> str:
    """Pool several columns of several values, and return the condition that two records share one.

    Most records hold one value, and scalars are much cheaper, so the list is null unless there are more.
    """
    pooled = lists[0] if len(lists) == 1 else f"list_sort(list_distinct(list_concat({', '.join(_or_empty(lists))})))"
    recipe.features[feature] = f"({pooled})[1]"
    recipe.features[f"{feature}_all"] = f"case when len({pooled}) > 1 then {pooled} end"
    recipe.identifying[feature] = f"{feature}_all"
    return f"""({equal(feature)} or case when {feature}_all_l is not null or {feature}_all_r is not null then
        list_has_any(coalesce({feature}_all_l, [{feature}_l]), coalesce({feature}_all_r, [{feature}_r])) end)"""


def _or_empty(lists: list[str]) -> list[str]:
    return [f"coalesce({values}, cast([] as varchar[]))" for values in lists]


def _add_emails(recipe: Recipe, fields: list[str], *, personal: bool) -> None:
    lists = [part(field, "all") for field in fields]
    if personal:
        # A role mailbox says where someone works, and not who they are.
        lists = [
            f"case when {part(field, 'role')} then {values}[2:] else {values} end"
            for field, values in zip(fields, lists, strict=True)
        ]
    shared = _add_values(recipe, "email", lists)
    mailbox = "(split_part(email_l, '@', 1) = split_part(email_r, '@', 1))"
    levels = [Level("same", shared, 0.62, 1e-6, "email", exact=True)]
    if personal:
        alike = f"({mailbox} or {resembles('email', 0.12)})"
        if "given" in recipe.features:
            # Addresses are made from names, so namesakes and relatives have similar ones by nature.
            renumbered = "regexp_replace(email_l, '[0-9]', '', 'g') = regexp_replace(email_r, '[0-9]', '', 'g')"
            same_name = f"{equal('family')} and coalesce(left(given_l, 1) = left(given_r, 1), true)"
            levels += [
                fixed_level("numbered differently", f"{equal('family')} and {renumbered}", -1),
                fixed_level("mistyped", f"{same_name} and {resembles('email', 0.12)}", 5),
                fixed_level(
                    "similar, like the names",
                    f"({equal('family')} or ({equal('given')} and family_l <> family_r)) and {alike}",
                    1.5,
                ),
            ]
        levels.append(Level("similar", alike, 0.04, 0.0001))
    else:
        recipe.features["domain"] = f"""case when split_part({first_of(fields)}, '@', 2) not in
            (select value from free_mail_domains) then split_part({first_of(fields)}, '@', 2) end"""
        recipe.identifying["domain"] = None
        recipe.keys.append(Key("email domain", "domain"))
        levels.append(Level("same domain", equal("domain"), 0.2, 1e-4, "domain", exact=True))
    levels.append(Level("different", "ELSE", 0.3, 1))
    recipe.comparisons.append(Comparison("email", "Email", "email", (*fields,), absent("email"), (*levels,)))
    recipe.keys += [
        Key("email", "email", strength="strong"),
        Key("further emails", "email_all", many=True, strength="strong", pool="email"),
        Key("email's start", "left(email, 6)", strength="weak"),
    ]


def _add_phones(recipe: Recipe, fields: list[str]) -> None:
    shared = _add_values(recipe, "phone", [part(field, "all") for field in fields])
    recipe.features["extension"] = first_of(fields, "extension")
    local = either_way("length(phone{a}) >= 7 and ends_with(phone{b}, phone{a})")
    # Colleagues and families get neighbouring numbers, so a slip says little unless matches prove to have many.
    slip = f"left(phone_l, 1) = left(phone_r, 1) and {typo('phone', 7)}"
    levels = (
        fixed_level("another extension", f"extension_l <> extension_r and {equal('phone')}", 0),
        Level("same", f"{shared} or {local}", 0.68, 2e-6, "phone", exact=True),
        Level("one digit off", slip, 0.02, 0.02, fixed_u=True),
        Level("different", "ELSE", 0.3, 1),
    )
    recipe.comparisons.append(Comparison("phone", "Phone", "phone", (*fields,), absent("phone"), levels))
    recipe.keys += [
        Key("phone's last digits", "right(phone, 7)", strength="strong", pool="phone"),
        Key(
            "further phones",
            "list_transform(phone_all, lambda p: right(p, 7))",
            many=True,
            strength="strong",
            pool="phone",
        ),
    ]


def _add_websites(recipe: Recipe, fields: list[str]) -> None:
    sites = ", ".join(map(part, fields))
    shared = _add_values(recipe, "website", [f"list_filter([{sites}], lambda site: site is not null)"])
    renamed = "not contains(website_l, '/') and split_part(website_l, '.', 1) = split_part(website_r, '.', 1)"
    levels = (
        Level("same", shared, 0.82, 1e-5, "website", exact=True),
        Level("same name, other ending", renamed, 0.06, 0.005),
        Level("different", "ELSE", 0.08, 1),
    )
    recipe.comparisons.append(Comparison("website", "Website", "website", (*fields,), absent("website"), levels))
    recipe.keys += [
        Key("website", "website", strength="strong"),
        Key("further websites", "website_all", many=True, strength="strong", pool="website"),
    ]


def _add_identifier(recipe: Recipe, feature: str, field: str) -> None:
    recipe.features[feature] = f"nullif(ltrim({part(field)}, '0'), '')"
    recipe.identifying[feature] = None
    levels = (
        Level("same", equal(feature), 0.95, 1e-6, feature, exact=True),
        # Numbers issued in sequence, as to twins or to a product's variants, are one digit apart too.
        Level(
            "next in sequence",
            f"left({feature}_l, length({feature}_l) - 1) = left({feature}_r, length({feature}_r) - 1)",
            0.003,
            0.02,
        ),
        Level("one typo", typo(feature, 6), 0.02, 0.002),
        Level("different", "ELSE", 0.02, 1),
    )
    recipe.comparisons.append(Comparison(feature, field, "identifier", (field,), absent(feature), levels))
    recipe.keys.append(Key(field, feature, strength="strong"))
