"""What every section of mdm.yaml has in common."""

import re
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

Place = tuple[str | int, ...]


class SettingError(ValueError):
    """Raised by a validator to blame something inside its section, so that the message gets that line."""

    def __init__(self, message: str, *place: str | int, is_key: bool = False) -> None:
        super().__init__(message)
        self.place: Place = place
        self.is_key = is_key


class Section(BaseModel):
    # Unknown keys are errors, and attribute docstrings become the JSON Schema's help.
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _keys_are_known(cls, value: Any) -> Any:
        if isinstance(value, dict) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in value:
                require_one_of(key, known, "a setting here", key, is_key=True)
        return value


def not_one_of(word: str, choices: Iterable[str], what: str) -> str:
    """Says that a word is unknown, and suggests the nearest choice or else lists them all."""
    folded = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), folded, n=1)
    advice = f"Did you mean '{folded[nearest[0]]}'?" if nearest else f"Choose from: {', '.join(folded.values())}."
    return f"'{word}' is not {what}. {advice}"


def require_one_of(word: str, choices: Collection[str], what: str, *place: str | int, is_key: bool = False) -> None:
    if word not in choices:
        raise SettingError(not_one_of(word, choices, what), *place, is_key=is_key)


def listed(value: Any) -> Any:
    """Lets users write one item where a list is expected."""
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[list[str], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Share = Annotated[float, Field(ge=0, le=1)]

_SLUG = r"^[a-z][a-z0-9_]{0,62}$"


def _slug(name: str) -> str:
    if not re.fullmatch(_SLUG, name):
        raise ValueError("start this name with a letter, and use at most 63 of a-z, 0-9 and _")
    return name


#: Names of entity types and fact tables, which become folders, assets and warehouse tables.
Slug = Annotated[str, AfterValidator(_slug), Field(json_schema_extra={"pattern": _SLUG})]


def _region(code: str) -> str:
    from phonenumbers import SUPPORTED_REGIONS

    if code.upper() not in SUPPORTED_REGIONS:
        advice = "Did you mean 'GB'?" if code.upper() == "UK" else "Use one such as US, GB or DE."
        raise ValueError(f"'{code}' is not a two-letter ISO country code. {advice}")
    return code.upper()


Region = Annotated[str, AfterValidator(_region)]
