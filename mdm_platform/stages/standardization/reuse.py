"""Decides which of the parent snapshot's standardized rows still hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from mdm_platform import standardizers
from mdm_platform.config.entities import EntityType
from mdm_platform.digests import digest_of, rules_digest
from mdm_platform.standardizers.conventions import Conventions

_LIBRARIES = ("anyascii", "babel", "phonenumberslite", "publicsuffixlist")


@dataclass(frozen=True)
class Previous:
    """An earlier run's stored `standardized` table, and the summary that `standardize` returned with it."""

    folder: Path
    summary: Mapping[str, Any]

    def sources_read_alike(self, fingerprint: str, conventions: Conventions) -> list[str]:
        if self.summary.get("fingerprint") != fingerprint:
            return []
        return [source for source, now in conventions.items() if self.summary["conventions"].get(source) == now]


def fingerprint_of(entity: EntityType) -> str:
    """Changes whenever the same values, under the same conventions, might be cleaned differently."""
    fields = [(name, field.type, field.placeholders, field.clean, field.map) for name, field in entity.fields.items()]
    return digest_of([fields, _rules()], 16)


@cache
def _rules() -> list[str]:
    return [rules_digest(standardizers.__name__), *map(version, _LIBRARIES)]
