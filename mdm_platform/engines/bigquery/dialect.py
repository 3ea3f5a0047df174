"""Translates the stages' SQL to GoogleSQL. sqlglot does nearly all of it; the rewrites here are where it differs."""

from collections.abc import Mapping

import sqlglot
from sqlglot import exp


def to_googlesql(sql: str, tables: Mapping[str, str]) -> str:
    """`tables` gives each table's full name in BigQuery."""
    query = sqlglot.parse_one(sql, read="duckdb")
    _place_tables(query, tables)
    for select in list(query.find_all(exp.Select)):
        _join_unnested(select)
    for replacement in query.find_all(exp.RegexpReplace):
        # BigQuery always replaces every match, and has no flag to ask for it.
        if replacement.text("modifiers") == "g":
            replacement.set("modifiers", None)
    # Innermost first, because a rewrite copies its arguments.
    for node in reversed(list(query.find_all(exp.RegexpExtract, exp.Anonymous))):
        node.replace(_function(node))
    return query.sql("bigquery", unsupported_level=sqlglot.ErrorLevel.RAISE)


def _place_tables(query: exp.Expr, tables: Mapping[str, str]) -> None:
    named_here = {cte.alias for cte in query.find_all(exp.CTE)}
    for table in list(query.find_all(exp.Table)):
        if table.name not in named_here:
            table.set("alias", exp.TableAlias(this=exp.to_identifier(table.alias_or_name)))
            table.set("this", exp.to_identifier(tables[table.name], quoted=True))


def _join_unnested(select: exp.Select) -> None:
    """sqlglot's own rewrite joins helper columns, which a star in the same SELECT would take up."""
    for column in list(select.expressions):
        if isinstance(column, exp.Alias) and isinstance(column.this, exp.Explode):
            items = exp.Unnest(expressions=[column.this.this], alias=exp.TableAlias(columns=[column.args["alias"]]))
            select.append("joins", exp.Join(this=items, kind="CROSS"))
            if any(isinstance(other, exp.Star) for other in select.expressions):
                column.pop()
            else:
                column.replace(exp.column(column.args["alias"].copy()))


def _function(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.RegexpExtract):
        assert node.text("group") == "1", "BigQuery extracts a pattern's only group."
        # Where nothing matches, DuckDB gives '' and BigQuery null.
        found = exp.Anonymous(this="REGEXP_EXTRACT", expressions=[node.this.copy(), node.expression.copy()])
        nothing = exp.Anonymous(this="LEFT", expressions=[node.this.copy(), exp.Literal.number(0)])
        return exp.Coalesce(this=found, expressions=[nothing])
    if node.name.lower() == "strip_accents":
        decomposed = exp.Normalize(this=node.expressions[0], form=exp.var("NFD"))
        arguments = [decomposed, exp.Literal.string(r"\p{M}"), exp.Literal.string("")]
        return exp.Anonymous(this="REGEXP_REPLACE", expressions=arguments)
    return node
