"""Subqueries that Spark would collect on the driver."""

from sqlglot import exp

from mdm_platform.engines.spark.rendering import Rewrites, sql_of


def _not_in(node: exp.Not) -> str | None:
    """Spark broadcasts the subquery of a NOT IN, however large, to look for nulls. Here they are ignored instead."""
    test = node.this.unnest()
    if not isinstance(test, exp.In) or not test.args.get("query"):
        return None
    return f"if(({sql_of(test.this)}) is null, null, not coalesce({sql_of(test)}, false))"


REWRITES: Rewrites = {exp.Not: _not_in}
