"""Tells whether two versions of a row can describe the same person or thing.

They cannot if no part of the name remains, and no email, phone or identifier. A marriage or a move leaves something.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import jellyfish
import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import Field
from mdm_platform.connectors.files import column_id
from mdm_platform.standardizers.fields import clean_value
from mdm_platform.standardizers.folding import words
from mdm_platform.standardizers.nicknames import nickname_roots

NAME_TYPES = ("person_name", "given_name", "middle_name", "family_name", "organization_name", "title")
_CONTACT_TYPES = ("email", "phone", "identifier")
#: Companies, places and products take wholly new names, and are then known by these.
_PLACE_TYPES = ("website", "address", "street")
#: A number keeps so many of its last digits whether or not it has its area and country codes.
_LOCAL_DIGITS = 7
#: Whole names with this Jaro-Winkler similarity are one name, corrected.
_SLIP = 0.92

VERDICTS = pa.schema([("source_id", pa.string()), ("last_load", pa.int64()), ("is_same", pa.bool_())])

_Version = Sequence[str | None]


def telling_fields(entity: EntityType, source: str) -> dict[str, Field]:
    """A source's own number for a row says nothing here, even if it is also mapped as a field."""
    types = (*NAME_TYPES, *_CONTACT_TYPES, *(() if entity.kind == "person" else _PLACE_TYPES))
    settings = entity.sources[source]
    keys = {column_id(column) for column in settings.key}
    return {
        name: field
        for name, column in settings.columns.items()
        if (field := entity.fields[name]).type in types
        and not (field.type == "identifier" and column_id(column) in keys)
    }


@dataclass(frozen=True)
class Comparer:
    fields: Sequence[Field]
    is_person: bool
    region: str | None

    def __call__(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The batch has `source_id`, `last_load`, `was_deleted`, each field's old value, and then each new one."""
        count = len(self.fields)
        rows = zip(*(column.to_pylist() for column in batch.columns[2:]), strict=True)
        verdicts = [self.is_same(values[:count], values[count:], was_deleted) for was_deleted, *values in rows]
        return pa.record_batch([*batch.columns[:2], pa.array(verdicts, pa.bool_())], names=VERDICTS.names).cast(
            VERDICTS
        )

    def is_same(self, old: _Version, new: _Version, was_deleted: bool) -> bool | None:
        """None where the values cannot tell."""
        old_name, new_name = self._name(old), self._name(new)
        if not old_name or not new_name:
            return None
        if self._share_a_part(old_name, new_name):
            return True
        old_details, new_details = set(self._details(old)), set(self._details(new))
        if old_details & new_details:
            return True
        was_replaced = {kind for kind, _ in old_details} & {kind for kind, _ in new_details}
        return False if self.is_person or was_deleted or was_replaced else None

    def _name(self, version: _Version) -> list[str]:
        """Its words, without titles and legal forms."""
        found = []
        for field, value in zip(self.fields, version, strict=True):
            if value and field.type in NAME_TYPES and (cleaned := clean_value(field, "", frozenset(), value)):
                parts = [cleaned.get(part) for part in ("given", "middle", "family", "clean")]
                found += words(" ".join(filter(None, parts)))
        return list(dict.fromkeys(found))

    def _share_a_part(self, old: list[str], new: list[str]) -> bool:
        if any(len(word) > 1 for word in {*old} & {*new}):
            return True
        if jellyfish.jaro_winkler_similarity("".join(old), "".join(new)) >= _SLIP:
            return True
        if not self.is_person:
            return False
        roots = nickname_roots()
        return not roots.get(old[0], frozenset()).isdisjoint(roots.get(new[0], ()))

    def _details(self, version: _Version) -> Iterator[tuple[str, str]]:
        for field, value in zip(self.fields, version, strict=True):
            convention = (self.region or "") if field.type == "phone" else ""
            if (
                value
                and field.type not in NAME_TYPES
                and (cleaned := clean_value(field, convention, frozenset(), value))
            ):
                for detail in filter(None, cleaned.get("all") or [cleaned.get("clean")]):
                    yield field.type, detail[-_LOCAL_DIGITS:] if field.type == "phone" else detail
