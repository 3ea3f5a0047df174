"""How the API says that a request cannot be met."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict


class Problem(BaseModel):
    detail: str
    decisions: list[int] | None = None
    """With status 409, the decisions that a new one contradicts."""
    conflict: bool = False
    """They are a colleague's, and were made after `Last-Decision-Seen`."""


PROBLEMS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem, "description": "The cause, and the remedy"}}


def _plain(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("text must be valid Unicode with no NUL character")
    return text


Text = Annotated[str, AfterValidator(_plain)]


class Body(BaseModel):
    """A misspelt key is refused, since ignoring it would change what a request means."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)


def explain_invalid(errors: Iterable[Mapping[str, Any]]) -> str:
    """Names the places at fault, and repeats none of the values."""
    faults = [f"{'.'.join(map(str, error['loc'])) or 'request'}: {error['msg']}" for error in errors]
    return "; ".join(faults[:5]) + "."
