"""Keeps a copy of a project from publishing over the original's tables.

A copy has the original's state ID, so the marks on the tables cannot tell the two apart. Each state therefore notes the
folder from which it publishes. A state that finds another folder in its notes was moved or copied from there, and it
was copied if that folder still holds the state.
"""

import json
from contextlib import suppress
from pathlib import Path

from mdm_platform.digests import digest_of
from mdm_platform.errors import InputError
from mdm_platform.store import Store, files
from mdm_platform.store.database import ID_FILE

#: In the state folder: for a digest of each destination's address, the state folder that last published there.
_CLAIMS = "destinations.json"


def claim(store: Store, address: str) -> None:
    """Refuses a destination that another copy of this state publishes to. The caller holds the writer lock."""
    # The mirrors of a state in a bucket are all one state.
    if store.mirror:
        return
    claims, key, here = files.read_notes(store.root / _CLAIMS), digest_of(address, 24), str(store.root)
    for folder in map(Path, set(claims.values()) - {here}):
        if _publishes(folder, store, key):
            raise InputError(
                f"This project is a copy of the one whose state is in {folder}, which publishes there. Change "
                "`publish` in this copy's mdm.yaml. If the copy is to replace the original, move that folder away."
            )
    if claims.get(key) != here:
        files.write_text(store.root / _CLAIMS, json.dumps(claims | {key: here}))


def _publishes(folder: Path, store: Store, key: str) -> bool:
    with suppress(OSError):
        is_copy = not folder.samefile(store.root) and (folder / ID_FILE).read_text().strip() == store.id
        return is_copy and files.read_notes(folder / _CLAIMS).get(key) == str(folder)
    return False
