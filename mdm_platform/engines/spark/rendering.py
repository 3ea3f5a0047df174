"""What the rewrites build their SQL from."""

from collections.abc import Callable
from typing import Any

import sqlglot
from sqlglot import exp

Rewrites = dict[type | str, Callable[[Any], str | None]]


def sql_of(node: exp.Expr) -> str:
    return node.sql("spark", comments=False, unsupported_level=sqlglot.ErrorLevel.RAISE)


def literal(value: str) -> str:
    return sql_of(exp.Literal.string(value))


def template(sql: str, *parts: str) -> Callable[[exp.Expr], str]:
    """A rewrite that fills in the named parts of a node, or else a function's arguments."""
    return lambda node: sql.format(*map(sql_of, [node.args[part] for part in parts] or node.expressions))


def whole_number(node: exp.Expr) -> int | None:
    """The value of a constant, which lets a rewrite leave out the cases that cannot arise."""
    return int(node.to_py()) if node.is_int else None
