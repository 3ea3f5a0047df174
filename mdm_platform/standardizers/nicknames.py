"""Which given names are forms of one another."""

from collections import defaultdict
from functools import cache

from nicknames import NickNamer

from mdm_platform.standardizers.folding import words
from mdm_platform.standardizers.names import spelling


@cache
def nickname_roots() -> dict[str, frozenset[str]]:
    """For each known given name, in clean spelling: itself and the formal names that it can stand for.

    A nickname may have several roots (Pat), so compare sets.
    """
    roots: defaultdict[str, set[str]] = defaultdict(set)
    for formal, nicknames in NickNamer().nickname_lookup.items():
        for name in (formal, *nicknames):
            roots[_clean(name)] |= {_clean(name), _clean(formal)}
    return {name: frozenset(found) for name, found in roots.items()}


def _clean(name: str) -> str:
    return spelling(["".join(words(name))])
