"""Free text and categories."""

import re

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import Cleaned, Recognition, Shortcut, Standardizer
from mdm_platform.standardizers.expressions import without
from mdm_platform.standardizers.folding import fold, phrase

# Model numbers and sizes stay whole: dsc-w170, 1/2, 2.5.
TOKEN = re.compile(r"[a-z0-9]+(?:[-/.][a-z0-9]+)*")
_SIGNED = re.compile(r"[a-z0-9]{1,3}[+-]+")
_LONGEST_PLACEHOLDER = max(map(len, placeholders.IN_TEXT))


def clean_text(value: str, _: str) -> Cleaned:
    if phrase(value) in placeholders.IN_TEXT:
        return None
    return {"clean": " ".join(TOKEN.findall(fold(value))), "valid": True}


def _text_shortcut(_: str) -> Shortcut:
    folded = without("lower(value)", "['`]")
    return Shortcut(
        shape="[ -~]+",
        steps=({"clean": f"array_to_string(regexp_extract_all({folded}, '{TOKEN.pattern}', 0), ' ')"},),
        unless=f"coalesce(length(clean), 0) <= {_LONGEST_PLACEHOLDER}",
    )


def clean_category(value: str, _: str) -> Cleaned:
    folded = fold(value).strip()
    # The sign is all that tells blood group A+ from A-.
    clean = folded if _SIGNED.fullmatch(folded) else phrase(value)
    return None if clean in placeholders.IN_TEXT else {"clean": clean, "valid": True}


TEXT = Standardizer(
    clean_text, _text_shortcut, longest=None, recognition=Recognition(plausible=bool), compared_as="text"
)
CATEGORY = Standardizer(
    clean_category, recognition=Recognition(plausible=lambda value: len(value) <= 80), compared_as="category"
)
