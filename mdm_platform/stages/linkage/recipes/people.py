"""Evidence from people's names, however the sources split them into columns."""

from mdm_platform.config.entities import EntityType
from mdm_platform.config.matching import Matching
from mdm_platform.engines.sql import texts
from mdm_platform.stages.linkage.recipe import Alignment, Comparison, Key, Level, Recipe
from mdm_platform.stages.linkage.recipes.contacts import SAME_EMAIL
from mdm_platform.stages.linkage.recipes.details import birth_fields
from mdm_platform.stages.linkage.similarity import (
    absent,
    either_way,
    equal,
    first,
    first_of,
    has_words,
    one_slip,
    part,
    resembles,
    typo,
    words_of,
)
from mdm_platform.standardizers.vocabulary import terms

# Two names of two words each need no aligning.
_FURTHER = "((several_l or several_r) and whole_l <> whole_r)"
_ALIGNED = Alignment("names", "name_words", when=_FURTHER)

_CROSSED = (
    "(given_l = family_r or family_l = given_r) and not coalesce(given_l = given_r or family_l = family_r, false)"
)
_SWAPPED = f"({_CROSSED} and {one_slip('given_l', 'family_r')} and {one_slip('family_l', 'given_r')})"
# "Ann Reed, Auditor" is read as if Ann Reed were the family name.
_ANNOTATED = either_way("several{b} and given{a} is not null and family{a} is not null and whole{a} = family{b}")
_REORDERED = f"""({_SWAPPED} or {_ANNOTATED} or ({_FURTHER} and given_l <> given_r and family_l <> family_r
    and {_ALIGNED["most"]} = 0 and not starts_with(given_l, given_r) and not starts_with(given_r, given_l)
    and not {one_slip("given_l", "given_r")}))"""
# A lone name may be in either column, and counts once.
_LONE = f"({_CROSSED} and (given_l is null or given_r is null or family_l is null or family_r is null))"

_BOTH_KNOWN = "(given_roots_l is not null and given_roots_r is not null)"
_SAME_ROOT = "list_has_any(given_roots_l, given_roots_r)"
# Simplified and traditional Chinese are spelt alike in Latin letters.
_OTHER_SCRIPT = "coalesce(right(script_l, 3), '') <> coalesce(right(script_r, 3), '')"


def add_names(recipe: Recipe, entity: EntityType) -> None:
    wholes, givens, families = (entity.fields_of(kind) for kind in ("person_name", "given_name", "family_name"))
    middles, suffixes = entity.fields_of("middle_name"), entity.fields_of("name_suffix")
    fields = (*wholes, *givens, *families)
    if not fields:
        return
    given = first_of([*givens, *wholes], "given")
    family = first([*map(part, families), *(part(field, "family") for field in wholes)])
    # A second given-name column holds middle names.
    middle = first([*map(part, middles), *(part(f, "middle") for f in [*givens, *wholes]), *map(part, givens[1:2])])
    several, whole = (
        f"({middle} is not null or contains({family}, ' '))",
        f"concat_ws(' ', {given}, {middle}, {family})",
    )
    recipe.features |= {
        "given": given,
        "middle": middle,
        "family": family,
        "former": first_of([*families, *wholes], "former"),
        "several": several,
        "whole": whole,
        "name_words": words_of(whole),
        "in_columns": f"{first_of(families)} is not null",
        "script": first_of(fields, "script"),
        "given_written": first_of([*givens, *wholes], "given_written"),
        "family_written": first_of([*families, *wholes], "family_written"),
        "suffix": first([*map(part, suffixes), *(part(field, "suffix") for field in fields)]),
        "sex": first_of([*givens, *wholes], "sex"),
        "doubtful": " or ".join(f"coalesce(not {part(field, 'valid')}, false)" for field in fields),
        "holder": f"left(coalesce({family}, {given}), 2)",
        "sort_name": f"concat_ws(' ', {family}, {given})",
    }
    if wholes and entity.fields_of("email"):
        recipe.features["login"] = first_of(wholes, "handle")
    recipe.name_forms += ["given", "family"]
    recipe.exclusive.append(recipe.features["suffix"])
    recipe.measures.append(_ALIGNED)
    unreadable = _unreadable(recipe, has_email=bool(entity.fields_of("email")))
    recipe.compare("given", _given_name((*wholes, *givens), entity.matching, unreadable))
    recipe.compare("further names", _further_names((*fields, *middles), has_birth=bool(birth_fields(entity))))
    recipe.compare("family", _family_name((*wholes, *families), entity.matching, unreadable))
    recipe.compare("suffix", _generation((*fields, *suffixes)))
    stand_ins = (Level("perhaps a stand-in", equal("sort_name")),)
    both = "not (doubtful_l and doubtful_r and family_l is not null)"
    recipe.compare("stand-in", Comparison("stand_in", "Doubtful names", "veto", fields, both, stand_ins))
    _add_keys(recipe, entity.matching)


def _unreadable(recipe: Recipe, *, has_email: bool) -> list[Level]:
    """A login, or a name in another script, may be the other's name though it does not look it. A mailbox can tell."""
    levels = [Level("in another script", _OTHER_SCRIPT)]
    if has_email:
        one_mailbox = f"({SAME_EMAIL} or {either_way('letters{a} = given{b} || family{b}')})"
        levels.insert(0, Level("in another script, with a mailbox to match", f"{_OTHER_SCRIPT} and {one_mailbox}"))
    if recipe.has("login"):
        its_owner = f"{SAME_EMAIL} or login{{a}} in (handle{{b}}, given{{b}} || family{{b}})"
        levels.append(Level("perhaps a login", either_way(f"login{{a}} is not null and ({its_owner})")))
    return levels


def _shuffled(feature: str) -> str:
    """Nearly the same letters in another order, as hasty typing leaves them."""
    return f"(length({feature}_l) + length({feature}_r) >= 7 and {resembles(f'{feature}_letters', 0.25)})"


def _other_characters(feature: str) -> Level:
    """Many Chinese characters sound alike, so they are spelt alike in Latin letters."""
    return Level("other characters", f"{feature}_written_l <> {feature}_written_r and {equal('script')}", fixed_u=True)


def _feminine_form(feature: str, endings: str) -> str:
    """Daniel and Daniela, or Novak and Novakova, are nearly alike and usually two people."""
    added = f"substr({feature}{{a}}, length({feature}{{b}}) + 1) in ({texts(sorted(terms('names', endings)))})"
    return either_way(f"starts_with({feature}{{a}}, {feature}{{b}}) and {added}")


def _given_name(fields: tuple[str, ...], matching: Matching, unreadable: list[Level]) -> Comparison:
    initial = either_way("length(given{a}) = 1 and starts_with(given{b}, given{a})")
    shortened = either_way("length(given{a}) >= 3 and starts_with(given{b}, given{a})")
    middle = either_way("middle{b} is not null and " + has_words("middle{b}", "given{a}"))
    joined = either_way("given{a} = given{b} || middle{b}")
    joined_typo = either_way("length(middle{b}) > 2 and " + one_slip("given{a}", "given{b} || middle{b}"))
    o_for_a = either_way("ends_with(given{a}, 'a') and given{b} = left(given{a}, length(given{a}) - 1) || 'o'")
    other_name = f"""({_feminine_form("given", "feminine_given_endings")} or {o_for_a} or ({_BOTH_KNOWN}
        and not {_SAME_ROOT} and (given_sound_l <> given_sound_r or length(given_sound_l) < 3)
        and {resembles("given", 0.45)}))"""
    alike = f"{resembles('given', 0.34)} or (not {_BOTH_KNOWN} and {_shuffled('given')})"
    if matching.phonetic:
        alike += f" or ({equal('given_sound')} and length(given_sound_l) >= 2)"
    nickname = Level("nickname", f"{_SAME_ROOT} or ({shortened} and not {_BOTH_KNOWN})", "given")
    levels = (
        _other_characters("given"),
        Level("initial", initial),
        Level("same", f"{equal('given')} or {joined}", "given", exact=True),
        Level("in another order", _REORDERED),
        Level("another name, spelt alike", other_name, fixed_u=True),
        *([nickname] if matching.nicknames else []),
        Level("one typo", f"{typo('given', 3)} or {joined_typo}", "given"),
        Level("the other's middle name", middle),
        Level("similar", alike, "given"),
        *unreadable,
        Level("different", "ELSE"),
    )
    return Comparison("given", "Given name", "given", fields, f"{absent('given')} or {_LONE}", levels)


def _family_name(fields: tuple[str, ...], matching: Matching, unreadable: list[Level]) -> Comparison:
    unspaced = "replace(family_l, ' ', '') = replace(family_r, ' ', '')"
    # Many languages put the family name first, and a whole name does not say which order it is in.
    family_first = f"{equal('given')} and given_roots_l is null and not (in_columns_l or in_columns_r)"
    declined = either_way(
        "regexp_matches(family{a}, '[csz]k(?:i|y|iy|ii)$') and regexp_matches(family{b}, '[csz]k(?:a|aya|aia)$')"
        " and rtrim(family{a}, 'iy') = rtrim(family{b}, 'aiy')"
    )
    # Given names of one syllable are a letter or two apart by nature.
    short = " and ".join(f"len(name_words{s}) = 3 and length(name_words{s}[3]) <= 6" for s in ("_l", "_r"))
    syllable = f"{family_first} and {short} and name_words_l[2] = name_words_r[2] and length(name_words_l[2]) > 1"
    syllable += " and name_words_l[3] <> name_words_r[3]"
    others = "concat_ws(' ', middle{b}, family{b}, former{b})"
    within = either_way("length(family{a}) > 1 and " + has_words(others, "family{a}"))
    alike = f"{resembles('family', 0.3)} or {_shuffled('family')}"
    if matching.phonetic:
        alike += f" or ({equal('family_sound')} and length(family_sound_l) >= 3)"
    levels = (
        _other_characters("family"),
        Level("same", f"{equal('family')} or {unspaced}", "family", exact=True),
        Level("in another order", _REORDERED),
        Level("the other's only name", _LONE, "family"),
        Level(
            "its feminine form", f"{_feminine_form('family', 'feminine_family_endings')} or {declined}", fixed_u=True
        ),
        Level("another short name", syllable),
        Level("one typo", typo("family"), "family"),
        Level("part of a longer name", within, "family"),
        Level("similar", alike, "family"),
        *unreadable,
        Level("perhaps a relative's given name", family_first),
        Level("different", "ELSE"),
    )
    return Comparison("family", "Family name", "family", fields, f"{absent('family')} and {_LONE} is not true", levels)


def _further_names(fields: tuple[str, ...], *, has_birth: bool) -> Comparison:
    """Relatives share all their names but one, wherever that stands: first, last or between."""
    unequal = " + ".join(f"case when {equal(feature)} then 0 else 1 end" for feature in ("given", "family"))
    own = f"{_FURTHER} and {_ALIGNED['fewest']}"
    # A marriage changes a family name whole. It is known to be one where it has a column, or follows an initial.
    marriage = either_way("(in_columns{a} or length(middle{a}) = 1) and not contains(family{a}, ' ')")
    if has_birth:
        # So it is after a familiar given name, where the date of birth rules out a father and his son.
        marriage = (
            f"({marriage} or coalesce({equal('birth')} and given_roots_l is not null and length(given_l) > 3, false))"
        )
    last = f"{own} > 0 and {equal('given')} and family_l <> family_r and {_ALIGNED['shared']} > 1 and not {marriage}"
    reverse = "given_l = split_part(middle_r, ' ', 1) and given_r = split_part(middle_l, ' ', 1)"
    levels = (
        Level("each has a name of its own", f"({own} > {unequal} or ({last})) and not {_OTHER_SCRIPT}", fixed_u=True),
        Level("given names in reverse", f"given_l <> given_r and {reverse}"),
        Level("same", f"{equal('middle')} and length(middle_l) > 1"),
        Level("same initial", "left(middle_l, 1) = left(middle_r, 1)"),
        Level("otherwise", "ELSE", fixed_u=True),
    )
    return Comparison("middle", "Further names", "middle", fields, "(several_l and several_r) is not true", levels)


def _generation(fields: tuple[str, ...]) -> Comparison:
    couple = "(coalesce(sex_l, '') = 'both') <> (coalesce(sex_r, '') = 'both')"
    levels = (
        Level("a couple and one person", couple),
        Level("Mr and Mrs", "sex_l <> sex_r"),
        Level("same suffix", equal("suffix"), fixed_u=True),
        Level("different suffixes", "suffix_l <> suffix_r"),
        Level("a suffix on one only", "ELSE", fixed_u=True),
    )
    missing = f"suffix_l is null and suffix_r is null and not coalesce(sex_l <> sex_r, {couple})"
    return Comparison("suffix", "Title and suffix", "veto", fields, missing, levels)


def _add_keys(recipe: Recipe, matching: Matching) -> None:
    ordered = "case when given < family then given || ' ' || family else family || ' ' || given end"
    recipe.keys += [
        Key("name", ordered, strength="strong"),
        Key("family name", "coalesce(family, given)", strength="weak"),
        Key("given name", "given", strength="weak"),
    ]
    if matching.phonetic:
        recipe.keys.append(Key("sound of the name", "given_sound || ' ' || family_sound", strength="weak"))
    if matching.nicknames:
        roots = "list_transform(given_roots, lambda root: root || ' ' || family)"
        recipe.keys.append(Key("nickname", roots, many=True, strength="weak"))
    recipe.anchors |= {
        "given name's start": "left(given, 2)",
        "family name's start": "left(coalesce(family, given), 3)",
    }
