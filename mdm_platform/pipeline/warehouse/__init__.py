"""Resolves an entity type inside BigQuery, with the same SQL for links, components and IDs as any other run."""
