"""Tells from fields' names which of several addresses, or names, each is part of."""

import re
from collections import defaultdict
from collections.abc import Mapping

from mdm_platform.config.fields import Field
from mdm_platform.standardizers.vocabulary import terms

_ASIDES = terms("labels", "asides")
_LABELS = terms("labels", "addresses") | _ASIDES


def label_of(column: str) -> frozenset[str]:
    """The words of a field's name that say which address it is part of, such as billing."""
    return _LABELS & {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", column)}


def is_aside(column: str) -> bool:
    """Whether a field is no part of the main address or name, as with birth_country."""
    return bool(label_of(column) & _ASIDES)


def wholes(parts: Mapping[str, Field]) -> list[list[str]]:
    """Tells a billing address from a shipping one. Unlabelled parts complete the first address that lacks them."""
    labelled: dict[frozenset[str], list[str]] = defaultdict(list)
    for column in parts:
        labelled[label_of(column)].append(column)
    plain = labelled.pop(frozenset(), [])
    plain_types = {parts[column].type for column in plain}
    for label, whole in labelled.items():
        if not label & _ASIDES and plain_types.isdisjoint(parts[column].type for column in whole):
            whole.extend(plain)
            return list(labelled.values())
    return [whole for whole in (plain, *labelled.values()) if whole]
