"""Tells the user what was inferred, so that a wrong guess is seen before it matters."""

from collections.abc import Iterator, Mapping
from typing import Any

from mdm_platform.profiling.proposal import Proposal

_ROLES = {
    "key": "key",
    "version": "latest version by",
    "deleted": "rows are deleted by",
    "created": "created",
    "updated": "updated",
    "parent": "parent",
    "merged_into": "merged into",
}
_CONSENT_TYPES = ("opt_out", "boolean")
_MOST_LISTED = 15


def summary_of(proposal: Proposal) -> Iterator[str]:
    for name, entity in proposal.entities.items():
        yield f"Entity type {name}" + ("" if name == entity["kind"] else f", of kind {entity['kind']}")
        for source_name, source in entity["sources"].items():
            yield from _feed(source_name, source, proposal)
            yield from _columns({header: _type(entity["fields"][field]) for field, header in source["columns"].items()})
    if proposal.facts:
        yield "Fact tables, whose rows get entity IDs"
    for name, facts in proposal.facts.items():
        yield from _feed(name, facts, proposal)
    for name, references in proposal.references.items():
        yield f"In {name}, {_references(references)}"


def _feed(name: str, feed: Mapping[str, Any], proposal: Proposal) -> Iterator[str]:
    said = [f"no key, as {proposal.no_key[name]}"] if name in proposal.no_key else []
    said += [f"{words} {feed[role]}" for role, words in _ROLES.items() if role in feed]
    yield f"  {name}: {'; '.join(said)}"
    if sheets := ", ".join(proposal.unread_sheets.get(name, ())):
        yield f"    sheets not read: {sheets}. Save each as a file, or add a source with `sheet` in mdm.yaml."
    if "references" in feed:
        yield f"    {_references(feed['references'])}"


def _references(references: Mapping[str, str]) -> str:
    return "; ".join(f"{header} refers to {source}" for header, source in references.items())


def _type(field: str | Mapping[str, str]) -> str:
    return field if isinstance(field, str) else f"{field['type']}, must not differ"


def _columns(types: Mapping[str, str]) -> Iterator[str]:
    typed = {header: f"{header} ({field_type})" for header, field_type in types.items() if field_type != "passthrough"}
    passed = [header for header in types if header not in typed]
    if len(passed) > _MOST_LISTED:
        passed[_MOST_LISTED:] = [f"and {len(passed) - _MOST_LISTED} more"]
    lists = {
        "compared": [typed[header] for header in typed if types[header] not in _CONSENT_TYPES],
        "consent": [typed[header] for header in typed if types[header] in _CONSENT_TYPES],
        "kept, not compared": passed,
    }
    yield from (f"    {title}: {', '.join(listed)}" for title, listed in lists.items() if listed)
