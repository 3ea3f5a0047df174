"""Lists on Spark, where indexes start at 0, a bad index is an error, and nulls are treated otherwise."""

from sqlglot import exp
from sqlglot.errors import UnsupportedError

from mdm_platform.engines.spark.rendering import Rewrites, sql_of, template, whole_number


def _subscript(node: exp.Bracket) -> str:
    items, (index,) = sql_of(node.this), node.expressions
    if isinstance(index, exp.Slice):
        return _slice(items, index.this, index.expression)
    place = sql_of(index) if whole_number(index) else f"nullif(cast({sql_of(index)} as int), 0)"
    return f"try_element_at({items}, {place})"


def _slice(items: str, first: exp.Expr | None, last: exp.Expr | None) -> str:
    """Both ends are included, and a negative one counts from the end."""
    start = f"greatest({_position(items, first)}, 1)" if first else "1"
    end = _position(items, last) if last else f"size({items})"
    return f"slice({items}, {start}, greatest({end} - {start} + 1, 0))"


def _position(items: str, index: exp.Expr) -> str:
    if (constant := whole_number(index)) is not None and constant >= 0:
        return str(constant)
    place = f"cast({sql_of(index)} as int)"
    return f"if({place} < 0, size({items}) + 1 + {place}, {place})"


def _collect(node: exp.ArrayAgg | exp.Filter) -> str | None:
    """Spark leaves nulls out unless they are inside a struct, and gives an empty list where DuckDB gives null."""
    call = node.this if isinstance(node, exp.Filter) else node
    if not isinstance(call, exp.ArrayAgg) or (node is call and isinstance(node.parent, exp.Filter)):
        return None
    if isinstance(call.this, exp.Order) or isinstance(node.parent, exp.Window):
        raise UnsupportedError("list() keeps no order on Spark: sort its result with list_sort()")
    distinct = isinstance(call.this, exp.Distinct)
    item = sql_of(call.this.expressions[0] if distinct else call.this)
    where = f" filter ({sql_of(node.expression).strip()})" if node is not call else ""
    wrapped = f"{'collect_set' if distinct else 'collect_list'}(named_struct('item', {item})){where}"
    return f"if(size({wrapped}) > 0, transform({wrapped}, _held -> _held.item), null)"


def _concatenate(node: exp.ArrayConcat) -> str:
    return f"flatten(array_compact(array({', '.join(map(sql_of, [node.this, *node.expressions]))})))"


def _range(node: exp.GenerateSeries) -> str | None:
    if node.args.get("step") or isinstance(node.parent, exp.Table):
        return None
    start, end = sql_of(node.args["start"]), sql_of(node.args["end"])
    last = f"(({end}) - 1)" if node.args.get("is_end_exclusive") else f"({end})"
    # Spark would count down.
    return f"if({last} < {start}, array(), sequence({start}, {last}))"


REWRITES: Rewrites = {
    exp.Bracket: _subscript,
    exp.ArraySlice: lambda node: _slice(sql_of(node.this), node.args["start"], node.args["end"]),
    exp.ArrayAgg: _collect,
    exp.Filter: _collect,
    exp.ArrayConcat: _concatenate,
    exp.GenerateSeries: _range,
    exp.Flatten: template("flatten(array_compact({}))", "this"),
    exp.ArrayDistinct: template("array_distinct(array_compact({}))", "this"),
    exp.ArrayContains: template("array_contains(array_compact({}), {})", "this", "expression"),
    exp.ArrayOverlaps: template("arrays_overlap(array_compact({}), array_compact({}))", "this", "expression"),
    exp.ArrayIntersect: template("array_intersect(array_compact({}), {})"),
    "list_has_all": template("(size(array_except(array_compact({1}), {0})) = 0)"),
    "list_length": template("size({})"),
    # The first item, made null, gives the sum its type.
    "list_sum": template(
        "aggregate({0}, if(false, try_element_at({0}, 1) + cast(0 as bigint), null),"
        " (_sum, _item) -> coalesce(_sum + _item, _sum, _item))"
    ),
}
