"""Decides what each file is: a source of which entity type, or a fact table, and what its columns are for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mdm_platform.config.fields import Kind
from mdm_platform.errors import InputError
from mdm_platform.profiling.choices import Choices
from mdm_platform.profiling.columns import Sample
from mdm_platform.profiling.field_types import infer_types
from mdm_platform.profiling.keys import find_delete_flag, find_key, find_times
from mdm_platform.profiling.kinds import elected, votes_of
from mdm_platform.profiling.meanings import Meanings
from mdm_platform.profiling.profiles import Profile
from mdm_platform.profiling.references import find_own_references, find_references, find_shared_identifiers
from mdm_platform.profiling.sorting import has_contact_details, lists_events, nearest_kind, sort_into_kinds

#: Keys are found in this order, so that a column which refers to an earlier kind is not taken for a key.
_KEY_ORDER: tuple[Kind | None, ...] = ("organization", "location", "product", "person", None)


@dataclass(frozen=True)
class Inference:
    meanings: Meanings
    choices: Choices
    entity: str | None
    """The entity type that the user has named for all the files."""
    known: Sequence[Profile]
    """The sources that the project already has."""

    def profiles(self, samples: Sequence[Sample]) -> list[Profile]:
        may_be_facts = [sample for sample in samples if not self.choices.types_of(sample)]
        events = [sample for sample in may_be_facts if lists_events(sample, self.meanings)]
        profiles = self._profiles(samples, events if self.known or len(events) < len(samples) else [])
        # Orders that name their buyers by no key are still a list of people.
        stranded = [each.sample for each in profiles if each.entity is None and not each.references]
        if any(has_contact_details(sample, self.meanings) for sample in stranded):
            events = [each for each in events if each not in stranded or not has_contact_details(each, self.meanings)]
            profiles = self._profiles(samples, events)
        for profile in profiles:
            _check(profile)
        for profile in self.known:
            find_references(profile, profiles, self.meanings)
        return profiles

    def _profiles(self, samples: Sequence[Sample], events: Sequence[Sample]) -> list[Profile]:
        profiles = {sample: Profile(sample) for sample in samples}
        for (name, kind), group in self._entity_types([each for each in samples if each not in events]).items():
            types = infer_types(group, self.meanings, kind)
            for sample in group:
                profiles[sample] = Profile(sample, name, kind, {column: types[column] for column in sample.columns})
                self._follow_the_user(profiles[sample])
        new = list(profiles.values())
        for profile in sorted(new, key=lambda profile: _KEY_ORDER.index(profile.kind)):
            self._find_roles(profile, [*self.known, *new])
        for profile in reversed(new):
            find_references(profile, [*self.known, *new], self.meanings)
            if profile.entity:
                find_own_references(profile, self.meanings)
        find_shared_identifiers([profile for profile in new if profile.entity], self.meanings)
        for profile in new:
            profile.types |= self.choices.types_of(profile.sample)
            if profile.references and set(profile.types.values()) == {"passthrough"} and self._only_refers(profile):
                profile.entity, profile.kind, profile.types = None, None, {}
        return new

    def _only_refers(self, profile: Profile) -> bool:
        """Whether a file with nothing to match on can be a fact table: no column needs it to be a source."""
        return not self.choices.types_of(profile.sample) and not profile.roles.keys() & {"parent", "merged_into"}

    def _entity_types(self, samples: Sequence[Sample]) -> Mapping[tuple[str, Kind], Sequence[Sample]]:
        """The files of each entity type, by its name and kind."""
        kinds = {profile.entity: profile.kind for profile in self.known if profile.entity and profile.kind}
        if not samples:
            return {}
        if self.entity:
            votes = [votes_of(sample, self.meanings) for sample in samples]
            return {(self.entity, kinds.get(self.entity) or self.choices.kind or elected(votes)): samples}
        if self.choices.kind:
            groups: Mapping[Kind, Sequence[Sample]] = {self.choices.kind: samples}
        else:
            groups = self._join_known(samples) if self.known else sort_into_kinds(samples, self.meanings)
        return {(_name_for(kind, kinds, group[0]), kind): group for kind, group in groups.items()}

    def _join_known(self, samples: Sequence[Sample]) -> dict[Kind, list[Sample]]:
        groups: dict[Kind, list[Sample]] = {}
        for profile in self.known:
            groups.setdefault(profile.kind or "person", []).append(profile.sample)
        for sample in samples:
            groups.setdefault(nearest_kind(sample, self.meanings, groups), []).append(sample)
        new = {kind: [sample for sample in group if sample in samples] for kind, group in groups.items()}
        return {kind: group for kind, group in new.items() if group}

    def _follow_the_user(self, profile: Profile) -> None:
        """A header that the settings already map keeps its type, unless an option gives another."""
        same_type = (known for known in self.known if known.entity == profile.entity)
        mapped = {" ".join(column.words): each for known in same_type for column, each in known.types.items()}
        profile.types = {column: mapped.get(" ".join(column.words), each) for column, each in profile.types.items()}
        profile.types |= self.choices.types_of(profile.sample)

    def _find_roles(self, profile: Profile, others: Sequence[Profile]) -> None:
        if profile.entity:
            find_times(profile, self.meanings)
        find_delete_flag(profile, self.meanings)
        if key := self.choices.key_of(profile.sample):
            profile.roles["key"] = key
        else:
            find_key(profile, self.meanings, others)


def _name_for(kind: Kind, kinds: Mapping[str, Kind], sample: Sample) -> str:
    """The project's entity type of this kind, or a name for a new one."""
    names = [name for name in kinds if kinds[name] == kind]
    if len(names) > 1:
        raise InputError(f"{sample.file} fits several entity types. Choose one with --entity: {', '.join(names)}.")
    return next(
        name
        for name in (*names, kind, *(f"{kind}_{n}" for n in range(2, len(kinds) + 3)))
        if name in names or name not in kinds
    )


def _check(profile: Profile) -> None:
    remedy = "give its columns' types with --field COLUMN=TYPE, such as --field 'Full Name=person_name'."
    if profile.entity is None and not profile.references:
        raise InputError(
            f"{profile.sample.file} seems to list events, such as orders, but none of its columns holds the keys of "
            f"another file. Leave it out, export it with its customers' IDs, or {remedy}"
        )
    if profile.entity and set(profile.types.values()) == {"passthrough"}:
        raise InputError(
            f"No column of {profile.sample.file} was recognised as something to match on. Leave it out, or {remedy}"
        )
