"""Everything that a project stores."""

from mdm_platform.store.manifest import Manifest, Pins
from mdm_platform.store.snapshot import Draft, Snapshot
from mdm_platform.store.store import Store

__all__ = ["Draft", "Manifest", "Pins", "Snapshot", "Store"]
