"""Text functions on Spark."""

from sqlglot import exp
from sqlglot.errors import UnsupportedError

from mdm_platform.engines.spark.patterns import java_pattern, java_replacement
from mdm_platform.engines.spark.rendering import Rewrites, literal, sql_of, template, whole_number

#: What DuckDB trims: Unicode's space separators.
_SPACES = literal(" \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))))


def _constant(node: exp.Expr | None) -> str:
    if node and not node.is_string:
        raise UnsupportedError("On Spark, a regular expression and its replacement must be constants")
    return node.name if node else ""


def _matches(node: exp.RegexpLike | exp.RegexpFullMatch) -> str:
    pattern, options = _constant(node.expression), _constant(node.args.get("flag") or node.args.get("options"))
    if isinstance(node, exp.RegexpFullMatch) or node.args.get("full_match"):
        pattern = rf"\A(?:{pattern})\z"
    return f"regexp_like({sql_of(node.this)}, {literal(java_pattern(pattern, options))})"


def _extract(node: exp.RegexpExtract | exp.RegexpExtractAll) -> str:
    function = "regexp_extract_all" if isinstance(node, exp.RegexpExtractAll) else "regexp_extract"
    pattern = java_pattern(_constant(node.expression), _constant(node.args.get("parameters")))
    return f"{function}({sql_of(node.this)}, {literal(pattern)}, {sql_of(node.args['group'])})"


def _replace(node: exp.RegexpReplace) -> str:
    pattern, options = _constant(node.expression), _constant(node.args.get("modifiers"))
    replacement = java_replacement(_constant(node.args["replacement"]))
    if "g" in options:
        pattern = java_pattern(pattern, options)
    else:
        # Spark replaces every match, so the first takes the rest of the text with it and puts it back.
        pattern, replacement = f"(?:{java_pattern(pattern, options)})(?<rest>(?s:.*))", replacement + "${rest}"
    return f"regexp_replace({sql_of(node.this)}, {literal(pattern)}, {literal(replacement)})"


def _split_by_pattern(node: exp.RegexpSplit | exp.Anonymous) -> str:
    value, pattern = node.expressions if isinstance(node, exp.Anonymous) else (node.this, node.expression)
    return f"split({sql_of(value)}, {literal(java_pattern(_constant(pattern)))})"


def _split(node: exp.Split) -> str | None:
    """Spark splits by a pattern, and only an empty one gives the characters."""
    by_nothing = node.expression.is_string and not node.expression.name
    return f"array_remove(split({sql_of(node.this)}, ''), '')" if by_nothing else None


def _end(node: exp.Left | exp.Right) -> str | None:
    """A negative count leaves that many characters out."""
    if (constant := whole_number(node.expression)) is not None and constant >= 0:
        return None
    value, count = sql_of(node.this), f"({sql_of(node.expression)})"
    return f"{node.key}({value}, if({count} < 0, length({value}) + {count}, {count}))"


def _substring(node: exp.Substring) -> str | None:
    """Position 0 lies before the text, where Spark takes it for 1."""
    start, length = node.args["start"], node.args.get("length")
    if not length or whole_number(start):
        return None
    return f"substr({sql_of(node.this)}, {sql_of(start)}, {sql_of(length)} - if({sql_of(start)} = 0, 1, 0))"


def _trim(node: exp.Trim) -> str:
    characters = sql_of(node.expression) if node.expression else _SPACES
    return f"trim({node.args.get('position') or 'both'} {characters} from {sql_of(node.this)})"


REWRITES: Rewrites = {
    exp.RegexpLike: _matches,
    exp.RegexpFullMatch: _matches,
    exp.RegexpExtract: _extract,
    exp.RegexpExtractAll: _extract,
    exp.RegexpReplace: _replace,
    exp.RegexpSplit: _split_by_pattern,
    "regexp_split_to_array": _split_by_pattern,
    exp.Split: _split,
    exp.Left: _end,
    exp.Right: _end,
    exp.Substring: _substring,
    exp.Trim: _trim,
    # DuckDB maps each letter to one letter, whatever its neighbours.
    exp.Lower: template("lower(replace(replace({}, 'İ', 'i'), 'Σ', 'σ'))", "this"),
    exp.Upper: template("upper(replace({}, 'ß', 'ẞ'))", "this"),
}
