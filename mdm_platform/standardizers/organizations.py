"""Organizations' names, apart from their legal forms. A name that is all legal form keeps its first word."""

import re

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import LASTING, Cleaned, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import among, any_of, has_phrase, translated, without
from mdm_platform.standardizers.folding import UNSPACED, fold, phrase, words
from mdm_platform.standardizers.vocabulary import meanings, spellings, terms

FORMS = spellings("organizations", "forms")

_LEADING = terms("organizations", "leading")
_UNMISTAKABLE = terms("organizations", "unmistakable")
_UNSPACED_FORMS = meanings("organizations", "unspaced_forms")
_WORDS = meanings("organizations", "words")
_NO_NAME = placeholders.IN_TEXT | terms("organizations", "placeholders")
_LONGEST_FORM = max(len(form.split()) for form in FORMS)
_LAST_WORDS = frozenset(form.split()[-1] for form in FORMS)

_UNSPACED_FORM = re.compile("|".join(map(re.escape, sorted(_UNSPACED_FORMS, key=len, reverse=True))))
_SYLLABLE_AT_END = re.compile(rf"[{UNSPACED}]\W{{0,3}}$")
_REMARKS = any_of(terms("organizations", "remarks"))
_REMARK = re.compile(rf"(?i)(?<=\w)\W{{0,2}}?\s*(?:[(\[*]+(?:{_REMARKS})[)\]*]+|\s-+\s*(?:{_REMARKS})\s*$)")
_DOTTED = re.compile(r"\b[a-z](?:\.[a-z])+\b")
_INITIALS = re.compile(r"\b[a-z](?: [a-z])+\b")


def clean_organization_name(value: str, _: str) -> Cleaned:
    if phrase(value) in _NO_NAME:
        return None
    value = _REMARK.sub(" ", value.replace("（", "(").replace("）", ")"))
    forms = [_UNSPACED_FORMS[form] for form in _UNSPACED_FORM.findall(value)]
    name = _tokens(_UNSPACED_FORM.sub(" ", value)) or words(value)
    # A transliterated syllable can look like a legal form (sa, ao) or an initial without being one.
    spaced = _SYLLABLE_AT_END.search(value) is None
    if spaced:
        forms += _take_trailing_forms(name)
    if len(name) > 1 and name[0] == "the":
        name.pop(0)
    if len(name) > 1 and not forms and name[0] in _LEADING and spaced:
        forms.append(FORMS[name.pop(0)])
    forms += [word for word in name[1:] if word in _UNMISTAKABLE]
    clean = " ".join([name[0], *(word for word in name[1:] if word not in _UNMISTAKABLE)])
    if spaced:
        clean = _INITIALS.sub(lambda letters: letters[0].replace(" ", ""), clean)
    return {"clean": clean, "valid": True, "legal_form": " ".join(sorted(set(forms))) or None}


def _tokens(value: str) -> list[str]:
    folded = _DOTTED.sub(lambda letters: letters[0].replace(".", ""), fold(value))
    return [
        _WORDS.get(word, word)
        for word in words(folded.replace("&", " and ").replace(" + ", " and ").replace(" @ ", " at "))
    ]


def _take_trailing_forms(name: list[str]) -> list[str]:
    forms: list[str] = []
    while len(name) > 1:
        if name[-1] == "the" or (forms and name[-1] == "and"):
            name.pop()
            continue
        sizes = range(min(_LONGEST_FORM, len(name) - 1), 0, -1) if name[-1] in _LAST_WORDS else ()
        size = next((size for size in sizes if " ".join(name[-size:]) in FORMS), 0)
        if not size or name[:-size] == ["the"]:
            break
        forms.append(FORMS[" ".join(name[-size:])])
        del name[-size:]
    return forms


def _shortcut(_: str) -> Shortcut:
    common = ("inc", "llc", "ltd", "corp", "co", "gmbh", "corporation", "limited", "incorporated", "company")
    ending = f" (?:{'|'.join(common)})$"
    longer_forms = {form.rpartition(" ")[0] for form in FORMS if " " in form and form.endswith(common)}
    special = {*FORMS, *_WORDS, *longer_forms, "the", "and"}
    return Shortcut(
        shape=r"[A-Za-z]{2,}(?:,? [A-Za-z]{2,})*\.?",
        steps=(
            {"written": without("lower(value)", "[,.]")},
            {"clean": without("written", ending)},
            {"ending": "nullif(substr(written, length(clean) + 2), '')"},
            {"legal_form": translated("ending", {form: FORMS[form] for form in common})},
        ),
        unless=f"{has_phrase('clean', special)} or {among('written', _NO_NAME)}",
    )


ORGANIZATION_NAME = Standardizer(
    clean_organization_name, _shortcut, {"legal_form": "text"}, survivorship=LASTING, distinguishing=("legal_form",)
)
