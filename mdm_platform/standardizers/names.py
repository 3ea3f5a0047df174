"""Personal names: whole, given and family. Only a stand-in is ever emptied."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import LASTING, Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import among, any_of, has_phrase, matches, without
from mdm_platform.standardizers.folding import UNSPACED, fold, phrase, script_of, words
from mdm_platform.standardizers.vocabulary import meanings, terms

FILLERS = terms("names", "fillers")

_DOUBTFUL_TITLES = terms("names", "doubtful_titles")
_TITLES = dict.fromkeys(_DOUBTFUL_TITLES, "either") | meanings("names", "titles")
_SUFFIXES = meanings("names", "suffixes")
_PLAIN_TITLES, _PLAIN_SUFFIXES = _TITLES.keys() - _DOUBTFUL_TITLES, ("jr", "sr")
_DOUBTFUL_SUFFIXES = meanings("names", "doubtful_suffixes")
_CREDENTIALS = terms("names", "credentials")
_DOUBTFUL_CREDENTIALS = terms("names", "doubtful_credentials")
_RANKS = terms("names", "ranks")
_PARTICLES = terms("names", "particles")
_STAND_INS = placeholders.IN_NAMES | terms("names", "stand_in_phrases")
_STAND_IN_WORDS = terms("names", "stand_in_words")
_BORNE_GIVEN = terms("names", "borne_given_names")
_BORNE_FAMILY = terms("names", "borne_family_names")
_GIVEN_STAND_IN_WORDS = _STAND_IN_WORDS - _BORNE_GIVEN
_FAMILY_STAND_IN_WORDS = _STAND_IN_WORDS - _BORNE_FAMILY
# What a program writes for a missing value, but also what an upper-case export makes of Null and Na.
_MAYBE_MISSING = frozenset({"NULL", "null", "NA", "NaN", "nan", "NIL", "nil"})
_NEWBORNS = meanings("names", "newborns")
_RELATIONS, _FORMER, _COUPLES = (terms("names", name) for name in ("relations", "former", "couples"))

_LETTERED = terms("names", "lettered_newborns")
_TWINS = meanings("names", "twins")
_TWIN = any_of(_TWINS)
_NEWBORN = re.compile(rf"\b({any_of(_NEWBORNS)}|(?:{any_of(_LETTERED)})(?= (?:{_TWIN})\b))\b(?: ({_TWIN})\b)?")
_RELATION = re.compile(rf"(?<=[a-z])\W+(?:{any_of(_RELATIONS)})\W+[a-z].*", re.DOTALL)
_FORMER_NAME = re.compile(rf"(?<=[a-z])\W+(?:{any_of(_FORMER)})\W+([a-z][a-z -]*)\)?")
_COUPLE = re.compile(
    rf"[a-z]\.?(?: ?[&+] ?| (?:{any_of(_COUPLES)}) (?!al\b))[a-z]|^[a-z]{{3,}}(?:/| [ye] )[a-z]{{3,}} [a-z]"
)
# One word with a number at its end, an underscore or an @ is a login, such as hlee42.
_HANDLE = re.compile(r"@?[A-Za-z][\w.-]*[0-9_][A-Za-z]*|@[\w.-]+|[^@\s]+@[^@\s]+")
_MAYBE_HANDLE = re.compile("[a-z]+")
_HONORIFIC = re.compile(r"(?<=..)\s*(?:様|さん|殿|先生|女士|小姐|님|씨)$")
_ASIDE = re.compile(r'\([^()]*\)|\[[^\[\]]*\]|"[^"]*"|<[^<>]*>')
_DOTTED = re.compile(r"\b(?:ph\.\s?d|sig\.ra|(?<=[ ,])(?:m\.d|d\.d\.s|j\.d|r\.n)(?=\.?\s*(?:,|$)))\b")
_WORD = re.compile(r"[0-9]+(?:st|nd|rd|th)\b|[a-z0-9]*[a-z](?:-[a-z0-9]*[a-z])*|[0-9]+")
_NUMERAL = re.compile(r"[0-9]+(?:st|nd|rd|th)?")
_UNSPACED_NAME = re.compile(rf"([{UNSPACED}]+)\s*([{UNSPACED}]*)")
# Müller is also written Mueller and Muller. Michael, Samuel and Xue are left alone.
_UMLAUT = re.compile(r"\b([aou])e(?=[^aeiou ][a-z])|(?<=[^aeiou ])([aou])e(?=[^aeiou ][a-z])")


@dataclass
class _Name:
    """A name's comma-separated groups of words, once titles and suffixes are taken out."""

    groups: list[list[str]] = field(default_factory=list)
    titles: list[str] = field(default_factory=list)
    suffix: str | None = None
    former: str | None = None
    newborn: str | None = None
    """The words that stood in for a given name."""

    @property
    def words(self) -> list[str]:
        return [word for group in self.groups for word in group]

    @property
    def sex(self) -> str | None:
        implied = {_TITLES[title] for title in self.titles} | {_NEWBORNS.get(self.newborn or "", "either")}
        implied.discard("either")
        return implied.pop() if len(implied) == 1 else None


def spelling(parts: list[str]) -> str:
    """The comparable spelling of folded words."""
    return _UMLAUT.sub(r"\1\2", " ".join(parts).replace("-", " "))


def clean_person_name(value: str, _: str) -> Cleaned:
    doubtful = _is_stand_in(value, _STAND_IN_WORDS)
    if doubtful and not _could_be_borne(words(value)):
        return None
    if _HANDLE.fullmatch(value.strip()):
        return {"clean": phrase(value), "valid": False, "handle": "".join(words(value.strip("@ ").partition("@")[0]))}
    written = _split_unspaced(value)
    name = _Name([["".join(words(part))] for part in written if words(part)]) if written else _read(value, whole=2)
    given, family = ([], name.words) if name.newborn else _given_and_family(name)
    clean = spelling(given + family) or name.newborn or ""
    first, _, middle = spelling(given).partition(" ")
    return {
        "clean": clean,
        "valid": _is_plausible(value, clean)
        and clean not in FILLERS
        and not (doubtful or name.newborn or first in _LETTERED),
        "given": first or None,
        "middle": middle or None,
        "family": spelling(family) or None,
        "suffix": name.suffix,
        "sex": "both" if _COUPLE.search(fold(value)) else name.sex,
        "former": name.former,
        "handle": value.strip() if _MAYBE_HANDLE.fullmatch(value.strip()) else None,
        "script": script_of(value),
        **dict(zip(("family_written", "given_written"), written or (), strict=False)),
    }


def clean_given_name(value: str, _: str) -> Cleaned:
    if _is_stand_in(value, _GIVEN_STAND_IN_WORDS):
        return None
    name = _read(_joined_if_unspaced(value), whole=1)
    clean = spelling(name.words)
    first, _, middle = clean.partition(" ")
    sex = "both" if _COUPLE.search(fold(value)) else name.sex
    parts = {"suffix": name.suffix, "sex": sex, "script": script_of(value), "given_written": _if_unspaced(value)}
    if name.newborn:
        return {"valid": False, **parts}
    return {
        "clean": clean,
        "valid": _is_plausible(value, clean) and first not in _LETTERED,
        "given": first,
        "middle": middle or None,
        **parts,
    }


def clean_family_name(value: str, _: str) -> Cleaned:
    if _is_stand_in(value, _FAMILY_STAND_IN_WORDS):
        return None
    name = _read(_joined_if_unspaced(value), whole=1)
    clean = spelling(name.words)
    parts = {"suffix": name.suffix, "former": name.former, "family_written": _if_unspaced(value)}
    return {"clean": clean or phrase(value), "valid": _is_plausible(value, clean), "script": script_of(value), **parts}


def clean_middle_name(value: str, _: str) -> Cleaned:
    if _is_stand_in(value, _GIVEN_STAND_IN_WORDS):
        return None
    clean = spelling(words(_joined_if_unspaced(value)))
    return {"clean": clean, "valid": _is_plausible(value, clean)}


def clean_name_suffix(value: str, _: str) -> Cleaned:
    """Only a generation is kept. The same column often holds credentials, such as PhD, which tell nobody apart."""
    for word in _WORD.findall(fold(value)):
        if generation := _SUFFIXES.get(word) or _DOUBTFUL_SUFFIXES.get(word):
            return {"clean": generation, "valid": True}
    return None if phrase(value) in placeholders.IN_DETAILS else {"valid": True}


def _is_stand_in(value: str, stand_in_words: frozenset[str]) -> bool:
    if not value.isascii() and _UNSPACED_NAME.search(value):
        return not words(value)
    found = [word.rstrip("0123456789") for word in words(value)]
    lettered = [word for word in found if word]
    if " ".join(lettered) in _STAND_INS:
        return True
    return all(word in stand_in_words for word in lettered)


def _could_be_borne(found: list[str]) -> bool:
    """Whether two stand-in words are also a given and a family name, as in Cash Guest."""
    return len(found) == 2 and found[0] in _BORNE_GIVEN and found[1] in _BORNE_FAMILY


def _is_plausible(value: str, clean: str) -> bool:
    return "@" not in value and value.strip() not in _MAYBE_MISSING and clean.replace(" ", "").isalpha()


def _joined_if_unspaced(value: str) -> str:
    return "".join(words(value)) if _UNSPACED_NAME.fullmatch(value.strip()) else value


def _if_unspaced(value: str) -> str | None:
    return "".join(value.split()) if _UNSPACED_NAME.fullmatch(value.strip()) else None


def _split_unspaced(value: str) -> list[str] | None:
    """Chinese, Japanese and Korean names put the family first: one character of up to three, else two."""
    if value.isascii() or not (written := _UNSPACED_NAME.fullmatch(_HONORIFIC.sub("", value.strip()))):
        return None
    family, given = written.groups()
    if not given:
        cut = 1 if len(family) <= 3 else 2
        family, given = family[:cut], family[cut:]
    return [part for part in (family, given) if part]


def _read(value: str, whole: int) -> _Name:
    """`whole` is how many words a complete name has. A doubtful title or suffix never cuts into those."""
    folded = _DOTTED.sub(lambda letters: "".join(words(letters[0])), fold(value))
    folded = _RELATION.sub("", folded)
    former, newborn = _FORMER_NAME.search(folded), _NEWBORN.search(folded)
    folded = _NEWBORN.sub(" ", _FORMER_NAME.sub(" ", folded))
    kept = _ASIDE.sub(lambda aside: f" {aside[0][1:-1]} " if phrase(aside[0]) in _SUFFIXES else " ", folded)
    name = _Name([found for group in kept.split(",") if (found := _WORD.findall(group))])
    _take_suffixes(name, whole)
    _take_titles(name, whole)
    name.groups = [group for group in name.groups if group] or [[] if newborn else words(value)]
    if former:
        name.former = spelling(words(former[1]))
    if newborn:
        # A letter or a number tells twins apart, as a suffix does a father and a son.
        name.newborn, name.suffix = newborn[1], _TWINS.get(newborn[2])
    return name


def _take_suffixes(name: _Name, whole: int) -> None:
    for group in reversed(name.groups):
        numerals = [at for at, word in enumerate(group) if _NUMERAL.fullmatch(word)]
        if numerals and len(name.words) > len(numerals):
            at = numerals[0]
            name.suffix = " ".join(_SUFFIXES.get(group[each], group[each].lstrip("0") or "0") for each in numerals)
            ranked = group[at + 1 : at + 2] and group[at + 1] in _RANKS and len(name.words) > len(group) - at
            group[:] = group[:at] if ranked else [word for word in group if not _NUMERAL.fullmatch(word)]
        while group and _is_suffix(name, group, whole):
            word = group.pop()
            name.suffix = _SUFFIXES.get(word) or _DOUBTFUL_SUFFIXES.get(word) or name.suffix


def _is_suffix(name: _Name, group: list[str], whole: int) -> bool:
    word, others = group[-1], len(name.words) - 1
    after_comma = group is not name.groups[0]
    if word in _SUFFIXES:
        return others >= (whole if word in ("junior", "senior") else 1)
    if word in _DOUBTFUL_SUFFIXES:
        return others >= 2 and not after_comma
    if word in _DOUBTFUL_CREDENTIALS:
        return after_comma and len(group) == 1 and others >= 2 and name.groups[0][0] not in _PARTICLES
    return word in _CREDENTIALS and others >= whole


def _take_titles(name: _Name, whole: int) -> None:
    for group in name.groups:
        while group and group[0] in _TITLES and len(name.words) > (2 if group[0] in _DOUBTFUL_TITLES else 1):
            if group is name.groups[0] and len(group) == 1 and whole > 1 and group[0] in _DOUBTFUL_TITLES:
                break  # "Lord, Mary Ann"
            name.titles.append(group.pop(0))
            if len(group) > 2 and group[0] == "and" and group[1] in _TITLES:
                group.pop(0)


def _given_and_family(name: _Name) -> tuple[list[str], list[str]]:
    if len(name.groups) > 1:
        family, given = name.groups[0], [word for group in name.groups[1:] for word in group]
        while len(given) > 1 and given[-1] in _PARTICLES:  # "Berg, Anna van den"
            family = [given.pop(), *family]
        return given, family
    found = name.words
    if len(found) == 1:
        return ([], found) if name.titles else (found, [])
    # After a title a particle can come first, as in "Mr de Vries"; otherwise Van and Al are given names.
    first = 0 if name.titles and found[0] in ("de", "von", "van") and len(found) == 2 else 1
    cut = next((at for at in range(first, len(found) - 1) if found[at] in _PARTICLES), len(found) - 1)
    return found[:cut], found[cut:]


def _needs_python(clean: str) -> str:
    special = {*_TITLES, *_SUFFIXES, *_CREDENTIALS, *_PARTICLES, *_STAND_IN_WORDS, *_STAND_INS, *FILLERS} - {""}
    special |= {
        *_DOUBTFUL_SUFFIXES,
        *(word.lower() for word in _MAYBE_MISSING),
        *_NEWBORNS,
        *_LETTERED,
        *_RELATIONS,
        *_FORMER,
        *_COUPLES,
    }
    return f"{has_phrase(clean, special)} or regexp_matches({clean}, '[aou]e[^aeiou ][a-z]')"


def bare_name_sql(value: str) -> str:
    """A whole name without one plain title before it, such as Mr or Dr., and without Jr or Sr after it."""
    return without(value, rf"(?i)^(?:{any_of(_PLAIN_TITLES)})\.? | (?:{any_of(_PLAIN_SUFFIXES)})\.?\z")


def _person_shortcut(_: str) -> Shortcut:
    word, initial = "[A-Za-z]{2,}", r"[A-Za-z]\.?"
    in_order = "case when bare like '%,%' then split_part(bare, ', ', 2) || ' ' || split_part(bare, ', ', 1)"
    titled = {sex: among("word1", (title for title in _PLAIN_TITLES if _TITLES[title] == sex)) for sex in "mf"}
    irregular = [
        "not " + matches("bare_name", rf"{word} (?:{word} |{initial} )?{word}|{initial} {word}|{word}, {word}"),
        "(bare like '%,%' and bare <> written)",
        # "Ana y Luis Jr" may be a couple.
        matches("written", "[a-z]+ [ye] [a-z]+ .*"),
        _needs_python("clean"),
        has_phrase("replace(written, ',', '')", _STAND_INS - {""}),
    ]
    return Shortcut(
        shape="[A-Za-z ,.]+",
        steps=(
            {"bare_name": bare_name_sql("value"), "written": "replace(lower(value), '.', '')"},
            {"bare": "replace(lower(bare_name), '.', '')", "word1": "split_part(written, ' ', 1)"},
            {"clean": f"{in_order} else bare end", "last_word": "split_part(written, ' ', -1)"},
            {"given": "split_part(clean, ' ', 1)", "word2": "split_part(clean, ' ', 2)"},
            {"word3": "nullif(split_part(clean, ' ', 3), '')"},
            {"middle": "case when word3 is not null then word2 end", "family": "coalesce(word3, word2)"},
            {"sex": f"case when {titled['m']} then 'm' when {titled['f']} then 'f' end"},
            {"suffix": f"case when {among('last_word', _PLAIN_SUFFIXES)} then last_word end"},
        ),
        unless=" or ".join(irregular),
    )


def _one_word_shortcut(_: str) -> Shortcut:
    return Shortcut("[A-Za-z]+", ({"clean": "lower(value)"}, {"given": "clean"}), unless=_needs_python("clean"))


def _declare(
    clean: Callable[[str, str], Cleaned], shortcut: Callable[[str], Shortcut] | None, *parts: str
) -> Standardizer:
    return Standardizer(
        clean,
        shortcut,
        dict.fromkeys(parts, "text"),
        survivorship=LASTING,
        part_of="name",
        ranked_by=("given", "family"),
    )


_OF_GIVEN = ("given", "middle", "sex", "given_written")
_OF_FAMILY = ("former", "family_written")

PERSON_NAME = _declare(
    clean_person_name, _person_shortcut, *_OF_GIVEN, "family", *_OF_FAMILY, "suffix", "script", "handle"
)
GIVEN_NAME = _declare(clean_given_name, _one_word_shortcut, *_OF_GIVEN, "suffix", "script")
FAMILY_NAME = _declare(clean_family_name, _one_word_shortcut, *_OF_FAMILY, "suffix", "script")
MIDDLE_NAME = _declare(clean_middle_name, None)
NAME_SUFFIX = replace(
    _declare(clean_name_suffix, None), recognition=Recognition(plausible=lambda value: len(words(value)) <= 3)
)
