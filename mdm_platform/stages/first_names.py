"""Ties and IDs go by the names that sources had at first, so that a rename changes no result."""

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import text


def first_name_of(entity: EntityType | None, source: str) -> str:
    """SQL for the name that a source had at first."""
    renamed = {name: first for name, feed in (entity.sources if entity else {}).items() if (first := feed.renamed_from)}
    cases = " ".join(f"when {text(name)} then {text(first)}" for name, first in renamed.items())
    return f"case {source} {cases} else {source} end" if renamed else source
