"""Translates the stages' SQL to Spark's.

sqlglot handles the syntax. The rewrites handle what it translates without complaint, and Spark then computes
otherwise. Each gives Spark SQL for one node whose arguments have been rewritten already.
"""

from functools import lru_cache
from itertools import pairwise

import sqlglot
from sqlglot import TokenType, exp

from mdm_platform.engines.spark import clauses, lists, numbers, strings
from mdm_platform.engines.spark.rendering import sql_of

#: By the node's class, or by the name of a function that sqlglot does not know. None leaves the node to sqlglot.
_REWRITES = clauses.REWRITES | lists.REWRITES | numbers.REWRITES | strings.REWRITES


@lru_cache(maxsize=1024)
def to_spark(sql: str) -> str:
    """Translate a query or an expression. Raises a SqlglotError for what has no translation."""
    root = exp.Paren(this=_parse(sql))
    for node in reversed(list(root.dfs())):
        rewrite = _REWRITES.get(node.name.lower() if isinstance(node, exp.Anonymous) else type(node))
        if rewrite and (rewritten := rewrite(node)) is not None:
            node.replace(exp.Var(this=rewritten))
    return sql_of(root.this)


def _parse(sql: str) -> exp.Expr | None:
    """Spark measures lists and text with different functions, so `len` is kept for lists and `length` for text."""
    duckdb = sqlglot.Dialect.get_or_raise("duckdb")
    tokens = duckdb.tokenize(sql)
    for token, following in pairwise(tokens):
        if (token.token_type, token.text.lower(), following.token_type) == (TokenType.VAR, "len", TokenType.L_PAREN):
            token.text = "list_length"
    return duckdb.parser().parse(tokens, sql)[0]
