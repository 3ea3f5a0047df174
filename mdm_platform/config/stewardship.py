"""Decisions kept in version control."""

from mdm_platform.config.base import Section


class Stewardship(Section):
    merge_list: str | None = None
    """A CSV of pairs that are one entity: `left_source,left_id,right_source,right_id`, and optionally `primary`."""
    never_merge_list: str | None = None
    """A CSV of pairs that are never one entity: `left_source,left_id,right_source,right_id`."""
