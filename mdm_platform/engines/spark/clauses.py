"""Subqueries and clauses on Spark."""

from sqlglot import exp

from mdm_platform.engines.spark.rendering import Rewrites, sql_of


def _not_in(node: exp.Not) -> str | None:
    """Spark broadcasts the subquery of a NOT IN, however large, to look for nulls. Here they are ignored instead."""
    test = node.this.unnest()
    if not isinstance(test, exp.In) or not test.args.get("query"):
        return None
    return f"if(({sql_of(test.this)}) is null, null, not coalesce({sql_of(test)}, false))"


def _keep_names_apart(node: exp.Select | exp.Union) -> str | None:
    """sqlglot would move a subquery's WITH to the top, where its names may clash with another's."""
    return sql_of(node) if node.ctes else None


def _bare_condition(node: exp.Paren) -> str | None:
    """Spark reads `from t where (flag)` as a table renamed to `where`, with a column renamed to `flag`."""
    return sql_of(node.unnest()) if isinstance(node.parent, exp.Where | exp.Having) else None


REWRITES: Rewrites = {
    exp.Not: _not_in,
    exp.Paren: _bare_condition,
    exp.Select: _keep_names_apart,
    exp.Union: _keep_names_apart,
}
