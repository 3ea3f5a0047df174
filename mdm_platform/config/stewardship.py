"""Decisions kept in version control."""

from mdm_platform.config.base import Section


class Stewardship(Section):
    merge_list: str | None = None
    never_merge_list: str | None = None
