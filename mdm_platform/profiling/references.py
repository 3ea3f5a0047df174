"""Finds the columns that hold keys: of other sources, of a record's parent, and of the record that replaced it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import pyarrow as pa
import pyarrow.compute as pc

from mdm_platform.config.fields import FieldType, Kind
from mdm_platform.profiling import headers, values
from mdm_platform.profiling.columns import Column
from mdm_platform.profiling.field_types import EMPLOYERS, OWN_WORDS
from mdm_platform.profiling.keys import GENERIC_KEYS
from mdm_platform.profiling.meanings import UNKNOWN, Meanings, role_of
from mdm_platform.profiling.profiles import Profile
from mdm_platform.stages.staging.spellings import spellings_of

_PARENTS = headers.terms("parents")
_TOPS = headers.terms("tops")
#: What each kind belongs to. The other way round, such as a company's main contact, names only one of many.
_BELONGS_TO: Mapping[Kind, tuple[Kind, ...]] = {
    "person": ("organization", "location"),
    "location": ("organization",),
    "product": ("organization",),
}
_OWN_NAMES: Mapping[Kind | None, tuple[FieldType, ...]] = {
    "person": ("person_name", "given_name", "family_name"),
    "organization": ("organization_name",),
    "location": ("organization_name",),
    "product": ("title",),
}
_MAY_HOLD_KEYS = (UNKNOWN, "id", "identifier", "name", "organization_name", "title", "email", "other_party", "merged")
#: Systems that count from 1 all have the numbers below this.
_SMALL_NUMBER = 100_000
_ROWS_COMPARED = 200

_Row = Mapping[str, str | None]


@dataclass(frozen=True)
class _Fit:
    """How well a column holds one source's keys."""

    naming: int
    """How plainly its header names that source."""
    found: float
    """The share of its values that are keys there."""
    agreement: float | None
    """Of the rows that it joins, the share with the same name. None if there are no names to compare."""

    @property
    def rank(self) -> tuple[float, ...]:
        return round(self.agreement or 0, 1), self.naming, round(self.found, 1)


def find_own_references(profile: Profile, meanings: Meanings) -> None:
    """`merged_into` and `parent`, which hold keys of the same source."""
    if "key" not in profile.roles:
        return
    named = (each for each in profile.sample.columns if meanings[each] == "merged" or each.mentions(_PARENTS))
    found = _shares_found([column for column in named if not _has_a_job(column, profile)], profile)
    # A product that replaces another is a different product.
    merged = (column for column in found if meanings[column] == "merged" and profile.kind != "product")
    if winner := next((column for column in merged if _names_winners(column, found[column], profile)), None):
        profile.roles["merged_into"] = winner
    parents = [column for column in found if column is not winner and _names_parents(column, found[column], profile)]
    if parents:
        profile.roles["parent"] = min(parents, key=lambda column: (not column.values, column.mentions(_TOPS)))


def find_references(profile: Profile, targets: Sequence[Profile], meanings: Meanings) -> None:
    """A column refers to the source that it fits best, and to none if two fit alike."""
    columns = _key_holders(profile, meanings)
    fits: dict[Column, dict[Profile, _Fit]] = {column: {} for column in columns}
    for target in (target for target in targets if "key" in target.roles and _may_refer(profile, target)):
        for column, found in _shares_found(
            [each for each in columns if _may_hold_keys(each, profile, target)], target
        ).items():
            if found and (fit := _fit(column, found, profile, target, meanings)):
                fits[column][target] = fit
    chosen = []
    for column, candidates in fits.items():
        best = max((fit.rank for fit in candidates.values()), default=())
        if len(fitting := [target for target, fit in candidates.items() if fit.rank == best]) == 1:
            chosen.append((best, -len(column.words), column, fitting[0]))
    for *_, column, target in sorted(chosen, key=lambda choice: choice[:2], reverse=True):
        # A record belongs to one company, but a payment may have a payer and a payee.
        if profile.entity is None or target.name not in profile.references.values():
            profile.references[column] = target.name


def find_shared_identifiers(profiles: Sequence[Profile], meanings: Meanings) -> None:
    """The key of a system that gave no file is still evidence, where two sources hold it for the same names."""
    numbers = [
        (profile, column)
        for profile in profiles
        for column in profile.columns_of("passthrough")
        if meanings[column] == "id" and column.uniqueness > 0.7 and not _has_a_job(column, profile)
        if not column.mentions(_PARENTS) and not (profile.kind == "person" and column.mentions(EMPLOYERS))
    ]
    for (profile, column), (other, others) in combinations(numbers, 2):
        shared = set(column.values) & set(others.values)
        if profile is other or profile.entity != other.entity or len(shared) < 3:
            continue
        rows = _rows_by(others, other)
        pairs = [(row, rows[key]) for key, row in _rows_by(column, profile).items() if key in shared]
        if (_agreement(pairs, profile, other) or 0) >= 0.8:
            profile.types[column] = other.types[others] = "identifier"


def _has_a_job(column: Column, profile: Profile) -> bool:
    return column in profile.references or column in profile.roles.values()


def _key_holders(profile: Profile, meanings: Meanings) -> list[Column]:
    """Besides the source's own key, the columns with no other job. An owner's ID leads to the wrong person."""
    return [
        column
        for column in profile.sample.columns
        if role_of(meanings[column]) in _MAY_HOLD_KEYS and meanings[column] != "other_party/staff"
        if column.values and (column is profile.roles.get("key") or not _has_a_job(column, profile))
    ]


def _may_hold_keys(column: Column, profile: Profile, target: Profile) -> bool:
    """A quick look, which mostly spares reading all the target's keys."""

    def forms(column: Column) -> set[tuple[bool, ...]]:
        return {(each.isdecimal(), each.isalpha(), "@" in each, " " in each) for each in column.examples}

    if column is profile.roles.get("key"):
        # Two extracts of one system share their keys. Two systems that number their rows do not.
        return profile.entity == target.entity and (_naming(column, target) == 3 or _is_opaque(column))
    return not forms(column).isdisjoint(forms(target.roles["key"]))


def _is_opaque(column: Column) -> bool:
    """Whether its values are too long and random to equal another system's keys by chance."""
    return column.share(lambda value: len(value) >= 12 and not value.isdigit()) >= 0.9


def _may_refer(profile: Profile, target: Profile) -> bool:
    if profile is target or target.entity is None:
        return False
    if profile.name in target.references.values() and profile.entity == target.entity:
        return False
    return profile.kind is None or profile.entity == target.entity or target.kind in _BELONGS_TO.get(profile.kind, ())


def _names_winners(column: Column, found: float, profile: Profile) -> bool:
    """Exports leave merged rows out unless asked, so the column is often empty. "Master ID" then proves nothing."""
    if column.values:
        return found >= 0.5
    return "deleted" in profile.roles or "merged" in column.words or "record" in column.words


def _names_parents(column: Column, found: float, profile: Profile) -> bool:
    if not column.mentions(_PARENTS):
        return False
    if not column.values:
        return profile.kind in ("organization", "location") and column.is_named_as_id
    # An extract may hold the children and not their parents.
    has_their_shape = column.shape == profile.roles["key"].shape and profile.kind != "person"
    return found >= 0.5 or (has_their_shape and (found > 0 or column.is_named_as_id))


def _fit(column: Column, found: float, profile: Profile, target: Profile, meanings: Meanings) -> _Fit | None:
    naming, is_same_type = _naming(column, target), profile.entity == target.entity
    is_numeric = all(map(str.isdecimal, column.values))
    is_small = is_numeric and max(int(value[-18:]) for value in column.values) < _SMALL_NUMBER
    if is_numeric and (found < (0.5 if naming else 0.8) or (is_small and not naming)):
        return None
    if found < 0.2 and not naming:
        return None
    if is_same_type:
        return _fit_within_type(column, _Fit(naming, found, None), profile, target, meanings)
    if role_of(meanings[column]) == "other_party" and is_small:
        return None
    # The company that a person's row names shows whether its number is this source's.
    is_checked = is_numeric and profile.kind == "person"
    agreement = _agreement(_joined(column, profile, target), profile, target) if is_checked else None
    if is_small and (found < 0.8 if agreement is None else agreement < 0.5):
        return None
    return _Fit(naming, found, agreement)


def _fit_within_type(column: Column, fit: _Fit, profile: Profile, target: Profile, meanings: Meanings) -> _Fit | None:
    """Such a reference makes two records one entity, so the rows that it joins must show that they are."""
    if role_of(meanings[column]) == "other_party" or column.mentions(_PARENTS):
        return None
    is_key = column is profile.roles.get("key")
    pairs = _joined(column, profile, target)
    agreement = _agreement(pairs, profile, target)
    is_shown = (agreement or 0) >= (0.9 if is_key else 0.6) and (_is_opaque(column) or len(pairs) >= 3)
    return _Fit(fit.naming, fit.found, agreement) if is_shown else None


def _naming(column: Column, target: Profile) -> int:
    key = target.roles["key"]
    if column.words == key.words and "".join(key.words) not in GENERIC_KEYS:
        return 3
    if column.mentions({word.removesuffix("s") for word in target.sample.name_words if len(word) > 2}):
        return 2
    nouns = headers.nouns_in(column.words)
    is_named_as_customer = not nouns and column.mentions(OWN_WORDS) and target.kind != "product"
    return int(target.kind in nouns or is_named_as_customer)


def _shares_found(columns: Sequence[Column], target: Profile) -> dict[Column, float]:
    """For each column, the share of its values that are keys of the target, in any spelling."""
    held = {column: [spellings_of(value) for value in set(column.values)] for column in columns}
    wanted = pa.array({key for each in held.values() for spellings in each for key in spellings}, pa.string())
    keys = target.sample.whole_column(target.roles["key"]) if len(wanted) else wanted
    known = set(keys.filter(pc.is_in(keys, wanted)).to_pylist())
    return {
        column: sum(not known.isdisjoint(each) for each in held[column]) / max(len(held[column]), 1) for column in held
    }


def _rows_by(column: Column, profile: Profile) -> dict[str, _Row]:
    columns = profile.sample.columns
    return {key: {each.header: each.cells[row] for each in columns} for row, key in enumerate(column.cells) if key}


def _joined(column: Column, profile: Profile, target: Profile) -> list[tuple[_Row, _Row]]:
    """Some of the sample's rows, each with the target's row that it names."""
    by_key = {key: row for value, row in _rows_by(column, profile).items() for key in spellings_of(value)}
    key, wanted = target.roles["key"].header, pa.array(by_key, pa.string())
    pairs: list[tuple[_Row, _Row]] = []
    for batch in target.sample.batches():
        named = batch.filter(pc.is_in(batch[key], wanted)).slice(0, _ROWS_COMPARED)
        pairs += [(by_key[row[key]], row) for row in named.to_pylist()]
        if len(pairs) >= _ROWS_COMPARED:
            break
    return pairs


def _agreement(pairs: Sequence[tuple[_Row, _Row]], profile: Profile, target: Profile) -> float | None:
    """The share of pairs in which both rows give the target's name or email address, of those that can."""
    types, agreeing = _OWN_NAMES[target.kind], []
    for row, other in pairs[:_ROWS_COMPARED]:
        names, others = _clean(row, profile, types), _clean(other, target, types)
        emails, other_emails = _clean(row, profile, ["email"]), _clean(other, target, ["email"])
        if emails & other_emails and profile.entity == target.entity:
            agreeing.append(True)
        elif names and others:
            agreeing.append(len(names & others) >= min(2, len(names), len(others)))
    return sum(agreeing) / len(agreeing) if agreeing else None


def _clean(row: _Row, profile: Profile, types: Sequence[FieldType]) -> set[str]:
    """The words in a row's values of these types."""
    cleaned = (values.clean(profile.types[each], row[each.header] or "") for each in profile.columns_of(*types))
    return {word for value in cleaned for word in value.split()}
