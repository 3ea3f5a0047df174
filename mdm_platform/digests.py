"""Digests, which tell whether something stored was made from what is at hand now."""

import hashlib
import json


def digest_of(description: object, length: int = 64) -> str:
    """Of lists, dicts and plain values, and of anything else whose `repr` is the same in every process."""
    return hashlib.sha256(json.dumps(description, default=repr).encode()).hexdigest()[:length]
