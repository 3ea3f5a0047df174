"""Yes-or-no values and opt-outs, as `true` or `false`."""

import re

from mdm_platform.standardizers import placeholders
from mdm_platform.standardizers.base import UNREADABLE, Cleaned, Recognition, Standardizer
from mdm_platform.standardizers.dates import clean_date
from mdm_platform.standardizers.folding import phrase
from mdm_platform.standardizers.vocabulary import meanings, terms

# Folding drops or garbles these, so they are looked up as written.
_MARKS = meanings("booleans", "marks")
_ANSWERS = {phrase(word): answer for word, answer in meanings("booleans", "answers").items()}
_CONSENTS = {phrase(word).replace(" ", ""): answer for word, answer in meanings("booleans", "opted_out").items()}
_NO_ANSWER = terms("booleans", "no_answer")
# Access and Visual Basic write -1 for true, and a column of floats 1.0.
_DIGIT = re.compile(r"-?0*([01])(?:[.,]0*)?")
# A time of 0, which stands for never.
_UNIX_EPOCH = "1970-01-01"
_EMOJI_STYLE = "\ufe0f"


def clean_boolean(value: str, _: str) -> Cleaned:
    written = value.strip().removesuffix(_EMOJI_STYLE)
    if digit := _DIGIT.fullmatch(written):
        return {"clean": "true" if digit[1] == "1" else "false", "valid": True}
    if answer := _MARKS.get(written) or _ANSWERS.get(phrase(written)):
        return {"clean": answer, "valid": True}
    return None if phrase(written) in placeholders.IN_TEXT else UNREADABLE


def clean_opt_out(value: str, _: str) -> Cleaned:
    """True means "do not contact". Some systems write a status instead, or the date of the opt-out."""
    if answer := _CONSENTS.get(phrase(value).replace(" ", "")):
        return {"clean": answer, "valid": True}
    if phrase(value) in _NO_ANSWER:
        return None
    if (cleaned := clean_boolean(value, "")) != UNREADABLE:
        return cleaned
    dates = [clean_date(value, order) for order in ("day_first", "month_first")]
    if any(date and date.get("clean") == _UNIX_EPOCH for date in dates):
        return None
    if any(date and date["valid"] for date in dates) or re.fullmatch("[1-9][0-9]{9}(?:[0-9]{3})?", value.strip()):
        return {"clean": "true", "valid": True}
    return None if None in dates and any(map(str.isdigit, value)) else UNREADABLE


BOOLEAN = Standardizer(
    clean_boolean,
    recognition=Recognition(plausible=lambda value: clean_boolean(value, "") != UNREADABLE),
    format="{clean}",
    sql_type="boolean",
)
OPT_OUT = Standardizer(
    clean_opt_out,
    recognition=Recognition(plausible=lambda value: clean_opt_out(value, "") != UNREADABLE),
    format="{clean}",
    sql_type="boolean",
)
