"""Text search: every word of every record, as written and as cleaned, sorted so that a prefix is one range."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from mdm_platform.config.entities import EntityType
from mdm_platform.engines import Engine
from mdm_platform.engines.sql import name
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.postings import Positions
from mdm_platform.realtime.rows import Rows
from mdm_platform.stages.linkage.similarity import part
from mdm_platform.standardizers.fields import STANDARDIZERS

#: Only this much of a value can be searched.
_LONGEST_VALUE = 300
_MOST_WORDS = 20


def words_sql(values: list[str]) -> str:
    """A list of the distinct words in these values."""
    joined = ", ".join(f"left({value}, {_LONGEST_VALUE})" for value in values)
    plain = f"replace(replace(strip_accents(lower(concat_ws(' ', {joined}))), '''', ''), '’', '')"
    return rf"list_distinct(regexp_extract_all({plain}, '[\pL\pN]+'))"


def record_words_sql(entity: EntityType) -> str:
    """Over a row of `standardized`."""
    return words_sql([*map(name, entity.fields), *map(part, entity.compared_fields)])


def readings(engine: Engine, basis: Basis, typed: str) -> list[list[str]]:
    """The words of a search as typed, and then as each standardizer would clean it."""
    texts = [typed]
    for field, settings in basis.entity.compared_fields.items():
        conventions = {fields.get(field, "") for fields in basis.conventions.values()}
        cleaned = (STANDARDIZERS[settings.type].clean(typed, convention) for convention in sorted(conventions))
        texts += [found["clean"] for found in cleaned if found and found.get("valid") and found.get("clean")]
    engine.register("typed", pa.table({"text": list(dict.fromkeys(texts))}))
    return [row["words"][:_MOST_WORDS] for row in engine.rows(f"select {words_sql(['text'])} as words from typed")]


class Words:
    def __init__(self, file: Path, entities: Positions) -> None:
        """`entities` gives, for each record's position, that of its entity's first record."""
        self._rows = Rows(file)
        self._entities = entities

    def sharing(self, cleaned: list[str]) -> list[Positions]:
        """For each word of some comparable values, which are plain ASCII, the records that have it."""
        words = dict.fromkeys(re.findall("[a-z0-9]+", " ".join(value[:_LONGEST_VALUE] for value in cleaned)))
        return [self._holders(word) for word in list(words)[:_MOST_WORDS]]

    def search(self, words: list[str], limit: int) -> list[int]:
        """Entities in which each word begins some word. Those with whole words, and rare ones, come first."""
        found = np.full(len(self._entities), bool(words))
        merit = np.zeros(len(self._entities), np.float32)
        for word in words:
            begun = np.zeros(len(found), np.bool_)
            begun[self._entities[np.asarray(self._rows.starting_with(word)["_position"])]] = True
            found &= begun
            whole = self._holders(word)
            merit[self._entities[whole]] += 1 + 1 / (1 + len(whole))
        entities = np.flatnonzero(found)
        return list(entities[np.argsort(-merit[entities], kind="stable")[:limit]].tolist())

    def _holders(self, word: str) -> Positions:
        """The records with this very word, in rising order."""
        return np.asarray(self._rows.find(word)["_position"])
