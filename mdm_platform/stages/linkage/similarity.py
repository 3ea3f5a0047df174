"""SQL that compares two values.

Edit distance is the only string measure used, because every engine computes it alike; Jaro-Winkler differs.
"""

from collections.abc import Iterable

from mdm_platform.engines.sql import name

#: A token's code holds its weight in the remainder by this, so that equal tokens have equal codes.
WEIGHT_STEPS = 256
#: A code has this many bits, its weight among them.
CODE_BITS = 42


def part(field: str, suffix: str = "clean") -> str:
    return name(f"{field}__{suffix}")


def first_of(fields: Iterable[str], suffix: str = "clean") -> str:
    return first([part(field, suffix) for field in fields])


def first(values: list[str]) -> str:
    if not values:
        return "cast(null as varchar)"
    return values[0] if len(values) == 1 else f"coalesce({', '.join(values)})"


def absent(feature: str) -> str:
    return f"({feature}_l is null or {feature}_r is null)"


def equal(feature: str) -> str:
    return f"{feature}_l = {feature}_r"


def either_way(template: str) -> str:
    """Make a condition symmetric. `{a}` and `{b}` stand for the two sides' suffixes."""
    return f"(({template.format(a='_l', b='_r')}) or ({template.format(a='_r', b='_l')}))"


def one_slip(left: str, right: str) -> str:
    """One character added, dropped or changed, or two that changed places."""
    return f"""(abs(length({left}) - length({right})) <= 1 and case levenshtein({left}, {right})
        when 0 then true when 1 then true
        when 2 then list_sort(string_split({left}, '')) = list_sort(string_split({right}, '')) else false end)"""


def typo(feature: str, shortest: int = 4) -> str:
    left, right = f"{feature}_l", f"{feature}_r"
    return f"(greatest(length({left}), length({right})) >= {shortest} and {one_slip(left, right)})"


def resembles(feature: str, share: float) -> str:
    """At most this share of the longer value has to be edited."""
    left, right = f"{feature}_l", f"{feature}_r"
    allowed = f"{share} * greatest(length({left}), length({right}))"
    return f"(abs(length({left}) - length({right})) <= {allowed} and levenshtein({left}, {right}) <= {allowed})"


def has_words(whole: str, words: str) -> str:
    return f"contains(' ' || {whole} || ' ', ' ' || {words} || ' ')"


def words_of(text: str) -> str:
    return f"string_split({text}, ' ')"


def neighbours_of(words: str, letters: int) -> str:
    """The starts of each two words that follow each other."""
    both = f"left(({words})[i], {letters}) || ' ' || left(({words})[i + 1], {letters})"
    return f"list_transform(range(1, len({words})), lambda i: {both})"


def grams_of(text: str, size: int) -> str:
    return f"list_transform(range(1, greatest(length({text}) - {size - 2}, 2)), lambda i: substr({text}, i, {size}))"
