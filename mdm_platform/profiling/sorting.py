"""Sorts files into entity types. Files stay together unless they clearly describe different things."""

from collections.abc import Mapping, Sequence

from mdm_platform.config.fields import Kind
from mdm_platform.connectors.files import column_id
from mdm_platform.profiling import headers
from mdm_platform.profiling.columns import Sample
from mdm_platform.profiling.kinds import Votes, bare_name, elected, votes_of
from mdm_platform.profiling.meanings import Meanings, role_of
from mdm_platform.profiling.own_names import names_of_things

#: By so many votes a file's kind must lead for it to be clear.
_CLEAR_LEAD = 2.5
_CONTACT_DETAILS = ("email", "phone", "address", "website", "family_name")


def sort_into_kinds(samples: Sequence[Sample], meanings: Meanings) -> dict[Kind, list[Sample]]:
    votes = {sample: votes_of(sample, meanings) for sample in samples}
    groups: dict[Kind, list[Sample]] = {}
    for sample in sorted(samples, key=lambda sample: -_lead(votes[sample])):
        groups.setdefault(_place(sample, votes[sample], groups, meanings), []).append(sample)
    if "organization" in groups:
        groups |= _organizations_and_sites(groups.pop("organization"), votes, meanings)
    in_order = {kind: [sample for sample in samples if sample in group] for kind, group in groups.items()}
    return dict(sorted(in_order.items(), key=lambda group: samples.index(group[1][0])))


def nearest_kind(sample: Sample, meanings: Meanings, known: Mapping[Kind, Sequence[Sample]]) -> Kind:
    """The kind of a file that joins a project which has these kinds."""
    votes = votes_of(sample, meanings)
    families: dict[Kind, list[Sample]] = {}
    for kind, samples in known.items():
        # The settings may have overruled what files like this one seem to be.
        alike = (other for other in samples if _shared_headers(sample, other) >= 0.8)
        if any(elected([votes_of(other, meanings)]) == elected([votes]) for other in alike):
            return kind
        families.setdefault(_family(kind), []).extend(samples)
    family = _place(sample, votes, families, meanings)
    if family != "organization":
        return family
    said = [kind for kind in ("organization", "location") if kind == sample.noun]
    present = [kind for kind in known if _family(kind) == family]
    choices = said or present or ["organization", "location"]
    return max((kind for kind in votes if kind in choices), key=lambda kind: votes[kind])


def lists_events(sample: Sample, meanings: Meanings) -> bool:
    """Whether its rows are the likes of invoices, deals or tickets."""
    held = {meanings[column] for column in sample.columns if column.fill}
    is_numbered = any("event" in headers.nouns_in(each.words) for each in sample.columns[:3] if each.is_named_as_id)
    if sample.noun not in ("", "event"):
        return False
    if has_contact_details(sample, meanings):
        return sample.noun == "event" and (is_numbered or "number/amount" in held)
    is_dated = any(role_of(meaning) in ("date", "created") for meaning in held)
    has_identifier = any(role_of(meaning) == "identifier" for meaning in held)
    return sample.noun == "event" or is_numbered or (is_dated and "number/amount" in held and not has_identifier)


def has_contact_details(sample: Sample, meanings: Meanings) -> bool:
    return any(meanings[column] in _CONTACT_DETAILS and column.fill for column in sample.columns)


def _family(kind: Kind) -> Kind:
    """Lists of organizations and of their sites have much the same columns."""
    return "organization" if kind == "location" else kind


def _by_family(votes: Votes) -> Votes:
    organization = max(votes["organization"], votes["location"]) + min(votes["organization"], votes["location"]) / 2
    return {"person": votes["person"], "organization": organization, "product": votes["product"]}


def _lead(votes: Votes) -> float:
    first, second, _ = sorted(_by_family(votes).values(), reverse=True)
    return first - second


def _place(sample: Sample, votes: Votes, groups: Mapping[Kind, Sequence[Sample]], meanings: Meanings) -> Kind:
    """The family of the files that this one belongs with, or its own if it belongs with none."""
    families = _by_family(votes)
    own = max(families, key=lambda kind: families[kind])
    for kind, group in groups.items():
        if own not in groups and any(_shares_names(sample, other, meanings) for other in group):
            return kind
    # People are easy to recognise, so a file with no sign of them is not put with them for want of others.
    is_no_people = [*groups] == ["person"] and families["person"] < 1 <= _lead(votes)
    if not groups or own in groups or is_no_people or _lead(votes) >= _CLEAR_LEAD:
        return own
    likeness = {kind: max((_shared_headers(sample, other) for other in groups[kind]), default=0) for kind in groups}
    return max(groups, key=lambda kind: families[kind] + 2 * likeness[kind])


def _shares_names(sample: Sample, other: Sample, meanings: Meanings) -> bool:
    names, others = bare_name(sample, meanings), bare_name(other, meanings)
    is_told = sample.noun and other.noun and sample.noun != other.noun
    return bool(names and others and not is_told and names.overlap(others) >= 0.2)


def _shared_headers(sample: Sample, other: Sample) -> float:
    own, others = ({column_id(column.header) for column in each.columns} for each in (sample, other))
    return len(own & others) / len(own | others)


def _lists_the_same(sites: Sample, organizations: Sample, meanings: Meanings) -> bool:
    """One directory calls them places and another businesses."""
    names, others = (
        names_of_things(sites, meanings, "location"),
        names_of_things(organizations, meanings, "organization"),
    )
    return _shared_headers(sites, organizations) >= 0.8 or bool(names and others and names[0].overlap(others[0]) >= 0.1)


def _organizations_and_sites(
    samples: list[Sample], votes: Mapping[Sample, Votes], meanings: Meanings
) -> dict[Kind, list[Sample]]:
    """They are two types only where some files call their rows the one, and some the other."""
    if {"organization", "location"} <= {sample.noun for sample in samples}:
        sites = [sample for sample in samples if nearest_kind(sample, meanings, {}) == "location"]
        others = [sample for sample in samples if sample not in sites]
        if not any(_lists_the_same(site, other, meanings) for site in sites for other in others):
            return {"organization": others, "location": sites}
    only_these: list[Votes] = [votes[sample] | {"person": -1, "product": -1} for sample in samples]
    return {elected(only_these): samples}
