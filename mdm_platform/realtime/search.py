"""Text search: every word of every record, as written and as cleaned, sorted so that a prefix is one range.

A search is read in the strictest way that finds anything: as a whole value such as a phone number, as words or
their beginnings, and last as words with slips in them.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import jellyfish
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mdm_platform.config.entities import EntityType
from mdm_platform.config.fields import FieldType
from mdm_platform.config.project import reference_column
from mdm_platform.engines import DuckDBEngine, Engine
from mdm_platform.engines.sql import name, text
from mdm_platform.realtime.basis import Basis
from mdm_platform.realtime.overlay import IndexFiles
from mdm_platform.realtime.storage import Positions, Rows, write_rows
from mdm_platform.stages.relations import referenced_types
from mdm_platform.standardizers.fields import STANDARDIZERS
from mdm_platform.standardizers.nicknames import nickname_roots

#: Only this much of a value can be searched.
_LONGEST_VALUE = 300
_MOST_WORDS = 20
#: Matching asks for the same towns and given names again and again.
_REMEMBERED_WORDS = 20_000

#: Values of these types are also indexed whole, behind a mark that begins no word.
_WHOLE_TYPES: tuple[FieldType, ...] = ("email", "phone", "identifier")
_WHOLE = "="
#: A phone number without its area code.
_LOCAL_DIGITS = 7

#: The shortest words that may have one slip, and two.
_ONE_SLIP, _TWO_SLIPS = 3, 6
_MOST_RESPELLINGS = 50

#: What a typed word earns an entity, by how it was found. In a name it earns `_IN_NAME` times as much.
_IS_WORD, _BEGINS_WORD, _IS_NICKNAME, _HAS_ONE_SLIP, _HAS_TWO_SLIPS = 1, 0.6, 0.45, 0.4, 0.2
_IN_NAME = 1.5

Merits = NDArray[np.float32]


class Strength(IntEnum):
    """How a search was read to find something. A higher one is surer."""

    NOTHING = 0
    SLIPS = 1
    WORDS = 2
    VALUE = 3
    KEY = 4


class Hits(NamedTuple):
    positions: list[int]
    """Of each entity's first record, best first."""
    strength: Strength
    merit: float
    """The best hit's, for choosing between entity types."""


def write_words(engine: DuckDBEngine, basis: Basis, folder: Path) -> None:
    """From `standardized`, `placed`, `golden`, `lineage` and `referred`."""
    entity, naming = basis.entity, _naming_fields(basis.entity)
    engine.create("words", f"""
        select word, _position, list_contains(naming, word) as in_name from (
            select unnest({_words_sql(_spellings(entity, list(entity.fields)))}) as word, placed._position,
                {_words_sql(_spellings(entity, naming))} as naming
            from standardized join (select _rid, _position from placed) as placed using (_rid))
        union all
        select '{_WHOLE}' || value, _position, false from (
            select unnest({_whole_values_sql(entity, engine.schema('standardized').names)}) as value, placed._position
            from standardized join (select _rid, _position from placed) as placed using (_rid))
        union all
        select word, firsts._position, in_name from ({" union all ".join(_golden_words(basis))})
        join (select entity_id, _position from placed where _position = _entity) as firsts using (entity_id)
        """)  # fmt: skip
    write_rows(engine, "select * from words order by word, _position", folder / "words")
    write_rows(engine, rf"""
        select word, cast(length(word) as smallint) as length, cast(list_aggregate(list_transform(
            string_split(word, ''), lambda letter: cast(1 as ubigint) << (unicode(letter) % 63)), 'bit_or') as ubigint)
            as letters
        from (select distinct word from words) where regexp_full_match(word, '\pL{{{_ONE_SLIP},}}')
        order by word""", folder / "vocabulary")  # fmt: skip
    engine.drop("words")


def gather_referred(engine: Engine, basis: Basis) -> None:
    """Create `referred`: the words in the name of each entity of another type that one of this type may refer to."""
    selects = ["select '' as reference, '' as entity_id, cast([] as varchar[]) as words where false"]
    for number, other in enumerate(referenced_types(basis.settings, basis.name)):
        engine.read(table := f"referred_{number}", basis.snapshot.table(other, "golden"))
        words = _golden_words_sql(_naming_fields(basis.settings.entities[other]))
        selects.append(f"select {text(reference_column(other))}, entity_id, list_sort({words}) from {table}")
    engine.create("referred", " union all ".join(selects))


def referring(basis: Basis, referred: str, selected: str) -> Iterator[str]:
    """For each reference, a query on `golden` joined to a table like `referred`."""
    for column in map(reference_column, referenced_types(basis.settings, basis.name)):
        yield f"""
            select {selected} from golden join {referred} as other
                on other.reference = {text(column)} and other.entity_id = golden.{name(column)}"""


def _golden_words(basis: Basis) -> Iterator[str]:
    """Words that are in no record of an entity: its overrides, and the name of the company that it refers to."""
    yield f"""
        select entity_id, word, list_contains(naming, word) as in_name from (
            select entity_id, unnest({_golden_words_sql(list(basis.entity.fields))}) as word,
                {_golden_words_sql(_naming_fields(basis.entity))} as naming
            from golden where entity_id in (select entity_id from lineage where rule = 'override'))"""
    yield from referring(basis, "referred", "golden.entity_id, unnest(other.words), false")


def _golden_words_sql(fields: list[str]) -> str:
    return _words_sql([f"cast({name(field)} as varchar)" for field in fields])


def _naming_fields(entity: EntityType) -> list[str]:
    if entity.kind == "person":
        return entity.fields_of("person_name", "given_name", "middle_name", "family_name")
    return entity.fields_of("organization_name", "title")


def _cleaned_fields(entity: EntityType) -> list[str]:
    return [field for field, settings in entity.fields.items() if settings.type in STANDARDIZERS]


def _spellings(entity: EntityType, fields: list[str]) -> list[str]:
    """The columns of `standardized` that hold these fields, as written and as cleaned."""
    return [*map(name, fields), *(name(f"{field}__clean") for field in _cleaned_fields(entity) if field in fields)]


def _words_sql(values: list[str]) -> str:
    """A list of the distinct words in these values."""
    joined = ", ".join(f"left({value}, {_LONGEST_VALUE})" for value in values) or "''"
    plain = f"replace(replace(strip_accents(lower(concat_ws(' ', {joined}))), '''', ''), '’', '')"
    return rf"list_distinct(regexp_extract_all({plain}, '[\pL\pN]+'))"


def _whole_values_sql(entity: EntityType, columns: list[str]) -> str:
    lists = ["cast([] as varchar[])"]
    for field in _cleaned_fields(entity):
        kind = entity.fields[field].type
        if kind in _WHOLE_TYPES:
            lists.append(f"[{name(f'{field}__clean')}]")
            lists += [name(f"{field}__all")] if f"{field}__all" in columns else []
        if kind == "phone":
            lists.append(f"list_transform({name(f'{field}__all')}, lambda _number: right(_number, {_LOCAL_DIGITS}))")
    return f"list_distinct(list_concat({', '.join(lists)}))"


class Typed:
    """The ways to read what someone typed."""

    def __init__(self, engine: Engine, basis: Basis, text: str) -> None:
        self.values: list[str] = []
        """As each standardizer of a whole value cleans it."""
        self.is_phone = False
        texts, has_digits = [text], bool(re.search(r"\d", text))
        for field in _cleaned_fields(basis.entity):
            kind = basis.entity.fields[field].type
            for convention in sorted({fields.get(field, "") for fields in basis.conventions.values()}):
                found = STANDARDIZERS[kind].clean(text, convention) or {}
                clean = found.get("clean") or ""
                if kind == "phone":
                    self.values += [clean] if len(clean) >= _LOCAL_DIGITS else []
                    self.is_phone |= len(clean) >= _LOCAL_DIGITS
                elif clean and found.get("valid"):
                    self.values += [clean] if kind in _WHOLE_TYPES else []
                    # A name's standardizer drops digits, and what is left would find strangers.
                    texts += [clean] if not has_digits or re.search(r"\d", clean) else []
        engine.register("typed", pa.table({"text": list(dict.fromkeys(texts))}))
        rows = engine.rows(f"select text, {_words_sql(['text'])} as words from typed")
        words = {row["text"]: sorted(row["words"])[:_MOST_WORDS] for row in rows}
        self.readings: list[list[str]] = [words[text] for text in dict.fromkeys(texts) if words[text]]
        """Its words as typed, and then as each standardizer cleans them."""


class Words:
    def __init__(self, files: IndexFiles, entities: Positions) -> None:
        """`entities` gives, for each record's position, that of its entity's first record."""
        self._rows = files.rows("words")
        self._vocabulary = pa.concat_tables(Rows(part / "vocabulary").table for part in {files.base, files.latest})
        self._entities = entities
        self._holders = lru_cache(_REMEMBERED_WORDS)(self._find_holders)

    def sharing(self, cleaned: list[str]) -> list[Positions]:
        """For each word of some comparable values, which are plain ASCII, the records that have it."""
        words = dict.fromkeys(re.findall("[a-z0-9]+", " ".join(value[:_LONGEST_VALUE] for value in cleaned)))
        return [self._holders(word) for word in list(words)[:_MOST_WORDS]]

    def search(self, typed: Typed, limit: int) -> Hits:
        """Every typed word must be found. Whole words, rare words and words of the name come first."""
        owners = [self._entities[self._holders(_WHOLE + value)] for value in typed.values]
        exact = [int(position) for positions in owners for position in positions[:limit]]
        if typed.is_phone and (exact or any(len(words) > 1 for words in typed.readings[:1])):
            # Its groups of digits, each the start of some other value, would lead to strangers.
            exact = exact or next(filter(None, map(self._in_one_record, typed.readings)), [])
            return Hits(list(dict.fromkeys(exact))[:limit], Strength.VALUE if exact else Strength.NOTHING, 0)
        found, strength = np.zeros(len(self._entities), np.float32), Strength.WORDS
        for words in typed.readings:
            if (found := self._merits(words, loosely=False)).any():
                break
        if not exact and not any(map(self._is_spelt_right, typed.readings)):
            strength = strength if found.any() else Strength.SLIPS
            for words in typed.readings:
                if (loose := self._merits(words, loosely=True)).any():
                    # Entities that have the words as typed stay in front.
                    found = np.where(found > 0, found + loose.max(), loose)
                    break
        entities = np.flatnonzero(found)
        ranked = list(dict.fromkeys([*exact, *entities[np.argsort(-found[entities], kind="stable")[:limit]].tolist()]))
        strength = Strength.VALUE if exact else strength if ranked else Strength.NOTHING
        return Hits(ranked[:limit], strength, float(found.max(initial=0)))

    def _in_one_record(self, words: list[str]) -> list[int]:
        holders = sorted(map(self._holders, words), key=len)
        shared = holders[0]
        for others in holders[1:]:
            shared = shared[np.isin(shared, others)]
        return list(np.unique(self._entities[shared]).tolist())

    def _is_spelt_right(self, words: list[str]) -> bool:
        """Whether some entity has every one of these words whole."""
        found = np.ones(len(self._entities), np.bool_)
        for word in words:
            has_word = np.zeros(len(found), np.bool_)
            has_word[self._entities[self._holders(word)]] = True
            found &= has_word
        return bool(found.any())

    def _merits(self, words: list[str], *, loosely: bool) -> Merits:
        """By the position of an entity's first record, and 0 for one that lacks any of the words."""
        earned = [self._earned(word, loosely=loosely) for word in words]
        if loosely:
            self._credit_joined(words, earned)
        total = np.sum(earned, axis=0, dtype=np.float32)
        return np.where(np.all(earned, axis=0), total, np.float32(0))

    def _earned(self, word: str, *, loosely: bool) -> Merits:
        earned = np.zeros(len(self._entities), np.float32)
        whole = self._rows.find(word)
        self._credit(earned, self._rows.starting_with(word), _BEGINS_WORD)
        self._credit(earned, whole, _IS_WORD + 0.1 / (1 + len(whole)))
        if loosely and word.isalpha():
            for other, merit in self._respellings(word):
                self._credit(earned, self._rows.find(other), merit)
            self._credit_parted(word, earned)
        return earned

    def _credit(self, earned: Merits, rows: pa.Table, merit: float) -> None:
        entities = self._entities[np.asarray(rows["_position"])]
        for holders, worth in ((entities, merit), (entities[np.asarray(rows["in_name"], np.bool_)], merit * _IN_NAME)):
            earned[holders] = np.maximum(earned[holders], worth)

    def _credit_joined(self, words: list[str], earned: list[Merits]) -> None:
        """`Mc Donald` finds McDonald."""
        for first, second in np.ndindex(len(words), len(words)):
            if first != second and len(rows := self._rows.find(words[first] + words[second])):
                self._credit(earned[first], rows, _HAS_ONE_SLIP)
                self._credit(earned[second], rows, _HAS_ONE_SLIP)

    def _credit_parted(self, word: str, earned: Merits) -> None:
        """`Annemarie` finds Anne Marie."""
        for cut in range(2, min(len(word) - 1, _MOST_WORDS)):
            if len(head := self._rows.find(word[:cut])) and len(tail := self._holders(word[cut:])):
                self._credit(earned, head.filter(np.isin(np.asarray(head["_position"]), tail)), _HAS_ONE_SLIP)

    def _respellings(self, word: str) -> Iterator[tuple[str, float]]:
        roots = nickname_roots()
        if word in roots:
            yield from ((other, _IS_NICKNAME) for other in roots[word])
            yield from ((other, _IS_NICKNAME) for other, formal in roots.items() if word in formal)
        if len(word) < _ONE_SLIP:
            return
        # A slip changes at most two of the bits that stand for a word's letters, which rules out nearly all words.
        slips = 2 if len(word) >= _TWO_SLIPS else 1
        lengths, letters = self._shapes
        own = np.uint64(sum({1 << (ord(letter) % 63) for letter in word}))
        is_near = (np.abs(lengths - len(word)) <= slips) & (np.bitwise_count(letters ^ own) <= 2 * slips)
        near = set(self._vocabulary["word"].filter(is_near).to_pylist())
        measured = ((jellyfish.damerau_levenshtein_distance(word, other), other) for other in near)
        close = sorted(pair for pair in measured if 0 < pair[0] <= slips)
        # The base of an overlay may know words that no record has any more.
        for distance, other in islice((pair for pair in close if len(self._holders(pair[1]))), _MOST_RESPELLINGS):
            yield other, _HAS_ONE_SLIP if distance == 1 else _HAS_TWO_SLIPS

    @cached_property
    def _shapes(self) -> tuple[NDArray[np.int16], NDArray[np.uint64]]:
        return np.asarray(self._vocabulary["length"]), np.asarray(self._vocabulary["letters"])

    def _find_holders(self, word: str) -> Positions:
        """The records with this very word, in rising order."""
        return np.asarray(self._rows.find(word)["_position"])
