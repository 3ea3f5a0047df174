"""Follows an ID that was published at any time to where it leads now."""

from mdm_platform.engines.base import Engine
from mdm_platform.engines.sql import text


def successors(engine: Engine, entity_id: str) -> list[str] | None:
    """From `id_registry`: itself if live, its survivor if merged, nothing if retired, and None if never published."""
    found = engine.rows(f"select status, successor from id_registry where entity_id = {text(entity_id)}")
    if not found:
        return None
    if found[0]["status"] == "merged":
        return successors(engine, found[0]["successor"])
    return [entity_id] if found[0]["status"] == "live" else []
