"""Searches several entity types at once."""

from collections.abc import Iterable

from mdm_platform.web.view import View


def search(view: View, text: str, limit: int, types: Iterable[str] | None = None) -> dict[str, list[str]]:
    """Up to `limit` entity IDs for each type. The type with the best hit comes first."""
    found = {name: view.indexes[name].find(text, limit) for name in (view.indexes if types is None else types)}
    return {name: found[name].entity_ids for name in sorted(found, key=lambda name: found[name].fit, reverse=True)}
