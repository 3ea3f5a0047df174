"""Evidence from emails, phones and websites, which point to one entity or to a few."""

from mdm_platform.config.entities import EntityType
from mdm_platform.stages.linkage.recipe import Comparison, Key, Level, Recipe
from mdm_platform.stages.linkage.similarity import absent, either_way, equal, first, first_of, part, resembles, typo


def add_contacts(recipe: Recipe, entity: EntityType) -> None:
    if fields := entity.fields_of("email"):
        _add_emails(recipe, fields, personal=entity.kind == "person")
    if fields := entity.fields_of("phone"):
        _add_phones(recipe, fields)
    if fields := entity.fields_of("website"):
        _add_websites(recipe, fields)


def _add_values(recipe: Recipe, feature: str, lists: list[str]) -> None:
    """Pool several columns of several values.

    Most records hold one value, and scalars are much cheaper, so the list is null unless there are more.
    """
    pooled = lists[0] if len(lists) == 1 else f"list_distinct(list_concat({', '.join(_or_empty(lists))}))"
    firsts = ", ".join(f"({values})[1]" for values in lists)
    recipe.features[feature] = f"coalesce({firsts})" if len(lists) > 1 else firsts
    recipe.features[f"{feature}_all"] = f"case when len({pooled}) > 1 then list_sort({pooled}) end"
    recipe.identifying[feature] = f"{feature}_all"


def _sharing(feature: str) -> str:
    return f"""({equal(feature)} or case when {feature}_all_l is not null or {feature}_all_r is not null then
        list_has_any(coalesce({feature}_all_l, [{feature}_l]), coalesce({feature}_all_r, [{feature}_r])) end)"""


SAME_EMAIL = _sharing("email")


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
    _add_values(recipe, "email", lists)
    same = Level("same", SAME_EMAIL, "email", exact=True)
    domain = f"nullif(split_part({first_of(fields)}, '@', 2), '')"
    recipe.features["domain"] = f"case when {domain} not in (select value from free_mail_domains) then {domain} end"
    if personal:
        levels = (same, *_personal_levels(recipe, fields))
    else:
        recipe.identifying["domain"] = None
        recipe.keys.append(Key("email domain", "domain"))
        levels = (same, Level("same domain", equal("domain"), "domain", exact=True), Level("different", "ELSE"))
    recipe.compare("email", Comparison("email", "Email", "email", (*fields,), absent("email"), levels))
    recipe.keys += [
        Key("email", "email", strength="strong"),
        Key("further emails", "email_all", many=True, strength="strong", pool="email"),
        Key("email's start", "left(email, 6)", strength="weak"),
    ]
    if recipe.has("given"):
        _add_logins(recipe, fields)


def _personal_levels(recipe: Recipe, fields: list[str]) -> list[Level]:
    recipe.features["handle"] = first_of(fields, "handle")
    recipe.keys.append(Key("mailbox or login", "handle", strength="weak", pool="handle"))
    # Many a mailbox is just a given name or a family name, which says no more than that name does.
    names = "(handle_l in (given_l, given_r, family_l, family_r)) is not true" if recipe.has("given") else "true"
    # A long domain in common does not make two addresses alike.
    mistyped = f"({resembles('email', 0.12)} and coalesce({resembles('handle', 0.34)}, true))"
    alike = f"(({equal('handle')} and {names}) or {mistyped})"
    levels = [Level("same mailbox elsewhere", f"{equal('handle')} and regexp_matches(handle_l, '[a-z][0-9]{{2}}')")]
    if recipe.has("given"):
        # Addresses are made from names, so namesakes and relatives have similar ones by nature.
        renumbered = "regexp_replace(email_l, '[0-9]', '', 'g') = regexp_replace(email_r, '[0-9]', '', 'g')"
        same_name = f"{equal('family')} and coalesce(left(given_l, 1) = left(given_r, 1), true)"
        from_names = " and ".join(
            f"(contains(handle{s}, left(family{s}, 4)) or starts_with(handle{s}, given{s}))" for s in ("_l", "_r")
        )
        related = f"({equal('family')} or ({equal('given')} and family_l <> family_r))"
        levels += [
            Level("numbered differently", f"{equal('family')} and {renumbered}"),
            Level("mistyped", f"{same_name} and {mistyped}"),
            Level("similar, like the names", f"{related} and {alike}"),
            Level("two at one employer, like the names", f"{same_name} and {equal('domain')} and {from_names}"),
        ]
    return [
        *levels,
        Level("similar", alike),
        Level("one at work and one private", "(domain_l is null) <> (domain_r is null)"),
        Level("two at one employer", equal("domain")),
        Level("two private ones", "domain_l is null"),
        Level("at two employers", "ELSE"),
    ]


def _add_logins(recipe: Recipe, fields: list[str]) -> None:
    """Where a name is missing or cannot be read, a login or a mailbox may be another record's, or spell its name."""
    recipe.features.setdefault("login", first([]))
    usable = "length(login{a}) > 3 and given_roots{a} is null and (login{a} = given{b}) is not true"
    # Two equal logins of letters alone have been compared as given names.
    same = f"{either_way(f'{usable} and login{{a}} = handle{{b}}')} or ({equal('login')} and given_l is null)"
    spelt_out = "(family{a} is null or script{a} is not null) and given{b} || family{b} in (letters{a}, login{a})"
    family, script = recipe.features["family"], recipe.features["script"]
    letters = f"regexp_replace({recipe.features['handle']}, '[0-9]', '', 'g')"
    recipe.features["letters"] = f"case when {family} is null or {script} is not null then {letters} end"
    levels = (
        Level("the other's mailbox or login", same, "login", exact=True),
        Level("the other's name", either_way(spelt_out)),
    )
    missing = f"coalesce(letters_l, letters_r, login_l, login_r) is null or {equal('email')}"
    recipe.compare("login", Comparison("login", "Login", "email", (*fields,), missing, levels))
    recipe.keys += [
        Key("login", "login", strength="weak", pool="handle"),
        Key("name run together", "coalesce(letters, given || family)", strength="weak", pool="handle"),
    ]


def _add_phones(recipe: Recipe, fields: list[str]) -> None:
    _add_values(recipe, "phone", [part(field, "all") for field in fields])
    recipe.features["extension"] = first_of(fields, "extension")
    local = either_way("length(phone{a}) >= 7 and ends_with(phone{b}, phone{a})")
    # Brazil put a 9 after the area code of every mobile, and address books still lack it.
    local += " or " + either_way("length(phone{a}) = 10 and phone{b} = left(phone{a}, 2) || '9' || right(phone{a}, 8)")
    # Colleagues and families get neighbouring numbers, so a slip says little unless matches prove to have many.
    slip = f"left(phone_l, 1) = left(phone_r, 1) and {typo('phone', 7)}"
    levels = (
        Level("another extension", f"extension_l <> extension_r and {equal('phone')}"),
        Level("same", f"{_sharing('phone')} or {local}", "phone", exact=True),
        Level("one digit off", slip, fixed_u=True),
        Level("different", "ELSE"),
    )
    recipe.compare("phone", Comparison("phone", "Phone", "phone", (*fields,), absent("phone"), levels))
    further = "list_transform(phone_all, lambda p: right(p, 7))"
    recipe.keys += [
        Key("phone's last digits", "right(phone, 7)", strength="strong", pool="phone"),
        Key("further phones", further, many=True, strength="strong", pool="phone"),
    ]


def _add_websites(recipe: Recipe, fields: list[str]) -> None:
    sites = ", ".join(map(part, fields))
    _add_values(recipe, "website", [f"list_filter([{sites}], lambda site: site is not null)"])
    levels = (
        Level("same", _sharing("website"), "website", exact=True),
        Level("different", "ELSE"),
    )
    recipe.compare("website", Comparison("website", "Website", "website", (*fields,), absent("website"), levels))
    recipe.keys += [
        Key("website", "website", strength="strong"),
        Key("further websites", "website_all", many=True, strength="strong", pool="website"),
    ]
