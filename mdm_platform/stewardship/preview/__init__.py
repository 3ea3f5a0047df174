"""Shows what a decision would do, by running clustering and survivorship on just the records around it."""

from mdm_platform.stewardship.preview.outcome import Entity, Preview, preview

__all__ = ["Entity", "Preview", "preview"]
