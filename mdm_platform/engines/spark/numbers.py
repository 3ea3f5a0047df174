"""Arithmetic, casts and hashes on Spark."""

from sqlglot import exp

from mdm_platform.engines.spark.rendering import Rewrites, literal, sql_of, template

_TRYING = {exp.Add: "try_add", exp.Sub: "try_subtract", exp.Mul: "try_multiply", exp.Mod: "try_mod"}

#: Java reads house number 12d as the double 12. DuckDB does not, and allows 1_000.
_TYPE_LETTER, _GROUPING = literal("(?<=[0-9.])[dDfF]"), literal("(?<=[0-9])_(?=[0-9])")
#: Spark takes a year alone for its first day.
_WHOLE_DATE = literal("^ *([0-9]+[-/][0-9]+[-/][0-9]+)")


def _is_tried(node: exp.Expr) -> bool:
    """Spark has no try(), but a lenient twin of most things that can fail."""
    return node.find_ancestor(exp.Try) is not None


def _arithmetic(node: exp.Binary) -> str | None:
    return f"{_TRYING[type(node)]}({sql_of(node.left)}, {sql_of(node.right)})" if _is_tried(node) else None


def _divide(node: exp.Div) -> str:
    """Spark would keep decimals, with few digits, and refuse to divide by zero."""
    left, right = f"cast({sql_of(node.left)} as double)", sql_of(node.right)
    if node.right.is_number and node.right.to_py():
        return f"({left} / {right})"
    return f"if({right} = 0, {left} * cast('Infinity' as double), {left} / {right})"


def _divide_whole(node: exp.IntDiv) -> str | None:
    return f"({sql_of(node.left)} div nullif({sql_of(node.right)}, 0))" if _is_tried(node) else None


def _cast(node: exp.Cast) -> str | None:
    if not isinstance(node, exp.TryCast) and not _is_tried(node):
        return None
    value, written = sql_of(node.this), f"cast({sql_of(node.this)} as string)"
    if node.to.is_type("date"):
        value = f"translate(regexp_extract({written}, {_WHOLE_DATE}, 1), '/', '-')"
    elif node.to.is_type(*exp.DataType.FLOAT_TYPES):
        value = f"regexp_replace(regexp_replace({written}, {_TYPE_LETTER}, '?'), {_GROUPING}, '')"
    elif node.to.is_type(*exp.DataType.INTEGER_TYPES):
        # Spark truncates a fraction, and refuses one that is written as text.
        value = f"try_cast({value} as decimal(38, 0))"
    return f"try_cast({value} as {sql_of(node.to)})"


def _mean(node: exp.Avg) -> str:
    """The mean of decimals would be rounded to a few digits."""
    distinct = isinstance(node.this, exp.Distinct)
    value = node.this.expressions[0] if distinct else node.this
    return f"avg({'distinct ' if distinct else ''}cast({sql_of(value)} as double))"


def _window(node: exp.Window) -> str | None:
    """Spark ranks in 32 bits, which products of ranks would overflow."""
    return f"cast({sql_of(node)} as bigint)" if isinstance(node.this, exp.RowNumber) else None


def _hash(node: exp.Anonymous) -> str:
    """Spark's own hash() has 32 bits. xxhash64 skips nulls, so each value is followed by whether it is one."""
    values = ", ".join(f"{value}, isnull({value})" for value in map(sql_of, node.expressions))
    return f"shiftrightunsigned(xxhash64({values}), 1)"


REWRITES: Rewrites = {
    **dict.fromkeys(_TRYING, _arithmetic),
    exp.Try: template("({})", "this"),
    exp.Div: _divide,
    exp.IntDiv: _divide_whole,
    exp.Cast: _cast,
    exp.TryCast: _cast,
    exp.Window: _window,
    exp.Avg: _mean,
    "hash": _hash,
    "epoch_us": template("unix_micros(cast({} as timestamp))"),
}
