"""Checks a cron expression without the cost of importing Dagster."""

import re
from typing import Annotated

from pydantic import AfterValidator

_ALIASES = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")
#: The lowest and highest number of each part: minute, hour, day of month, month, day of week.
_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 7))
_VALUE = r"(?:\d+|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun)"
_ITEM = re.compile(rf"(\*|l|{_VALUE}(?:-{_VALUE})?)(?:/[1-9]\d*|#[1-5])?", re.IGNORECASE)


def _fits(part: str, lowest: int, highest: int) -> bool:
    items = [_ITEM.fullmatch(item) for item in part.split(",")]
    return all(item and all(lowest <= int(n) <= highest for n in re.findall(r"\d+", item[1])) for item in items)


def _cron(expression: str) -> str:
    parts = expression.split()
    fits = len(parts) == len(_RANGES) and all(_fits(part, *span) for part, span in zip(parts, _RANGES, strict=True))
    if not fits and expression not in _ALIASES:
        raise ValueError('write minute, hour, day, month and weekday as in cron, such as "30 2 * * mon-fri"')
    return " ".join(parts)


Cron = Annotated[str, AfterValidator(_cron)]
