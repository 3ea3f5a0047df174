"""What the matcher expects before it has seen any data. `common.toml` explains the files."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from mdm_platform.config.fields import Kind


@cache
def document(name: str) -> dict[str, dict[str, Any]]:
    return tomllib.loads((files(__name__) / f"{name}.toml").read_text(encoding="utf-8"))


def settings(section: str) -> dict[str, float]:
    """The constants of one step of the method."""
    return document("method")[section]


def priors_of(kind: Kind) -> dict[str, dict[str, Any]]:
    """The tables of a kind of entity, whose entries add to or replace the common ones."""
    common, own = document("common"), document(kind)
    return {table: common.get(table, {}) | own.get(table, {}) for table in common | own}
