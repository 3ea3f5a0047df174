"""Rewrites DuckDB's regular expressions, which are RE2's, for Java."""

import re

_TOKEN = re.compile(r"\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?:\[:[a-z]+:\]|\\.|[^\]\\])*\]|\(\?P?<\w+>|.", re.DOTALL)
_IN_CLASS = re.compile(r"\\.|\[:([a-z]+):\]|[\[&]", re.DOTALL)
_POSIX = {"word": r"\w", "xdigit": r"\p{XDigit}", "ascii": r"\p{ASCII}"}
_MULTILINE = re.compile(r"\(\?[a-zA-Z]*m")

#: Java 17 counts every script's letters as parts of a word, and RE2 only those of ASCII.
_BOUNDARY = r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))"


def java_pattern(pattern: str, options: str = "") -> str:
    # With `d` only a line feed ends a line, and with `u` case is ignored beyond ASCII.
    flags = "du" + "".join(flag for flag in "is" if flag in options)
    # Java's $ also matches before a final line feed.
    end = "$" if _MULTILINE.search(pattern) else r"\z"
    return f"(?{flags})" + "".join(end if token == "$" else _token(token) for token in _TOKEN.findall(pattern))


def java_replacement(replacement: str) -> str:
    return re.sub(r"\\([0-9])|\\\\|\$|[0-9]", _in_replacement, replacement)


def _token(token: str) -> str:
    if token == r"\b":
        return _BOUNDARY
    if token.startswith("(?"):
        return "("
    if token.startswith("["):
        return "[" + _IN_CLASS.sub(_in_class, token[1:])
    return token


def _in_class(match: re.Match[str]) -> str:
    if posix := match[1]:
        return _POSIX.get(posix, rf"\p{{{posix.capitalize()}}}")
    # Java nests and intersects classes with [ and &&.
    return match[0] if match[0].startswith("\\") else "\\" + match[0]


def _in_replacement(match: re.Match[str]) -> str:
    if match[1]:
        return f"${match[1]}"
    # An escaped digit cannot become part of a group's number.
    return match[0] if match[0].startswith("\\") else "\\" + match[0]
