"""Says in plain words why a value won, and why records are together or apart."""

from collections.abc import Iterable, Sequence

from mdm_platform.stewardship.explain import Explanation
from mdm_platform.stewardship.explain.path import Step

#: A comparison's label, how the two values compared, and its weight in bits.
Piece = tuple[str, str, float]

_WON_BY = {
    "only_value": "is the only record with a value.",
    "unanimous": "gave it, and no record disagrees.",
    "opt_out": "opted out, which outranks every other value.",
    "primary": "is the record that a steward made primary.",
    "valid": "has a valid value, and its rival does not.",
    "most_recent": "was changed most recently.",
    "oldest": "was changed longest ago.",
    "most_frequent": "has the value that most records share.",
    "most_complete": "has the most complete value.",
    "longest": "has the longest value.",
    "shortest": "has the shortest value.",
    "min": "has the lowest value.",
    "max": "has the highest value.",
    "source_priority": "is from the source that ranks highest for this field.",
    "trust": "is trusted most, given its source and its age.",
    "order_by": "comes first in the order that mdm.yaml sets for this field.",
    "mixed_case": "writes it in upper and lower case.",
    "oldest_record": "is the oldest of the records that tied.",
}
_COMBINED_BY = {
    "collect": "gave the different values, which are all kept, best first.",
    "sum": "gave the amounts that are added up here.",
}
_APART_BECAUSE = {
    "never compared": "The run never compared them, because they share nothing that is rare enough.",
    "scored too low": "They are apart because that is not sure enough to merge.",
    "outweighed": "These two would merge, but the other records of their entities speak against it.",
}
#: A comparison that weighs fewer bits is left out of a sentence.
_TELLING_BITS = 1
_MOST_DIFFERENCES = 3


def why_it_won(rule: str, suppliers: int) -> str:
    """To follow the names of the records that supplied a golden value."""
    if rule in _COMBINED_BY:
        return _COMBINED_BY[rule] if suppliers > 1 else "gave the only value there is."
    return _WON_BY.get(rule, f"won by the rule “{rule.replace('_', ' ')}”.")


def weighed(pieces: Iterable[Piece]) -> str:
    """What speaks for two records being the same, and what against, weightiest first."""
    ranked = sorted((piece for piece in pieces if abs(piece[2]) >= _TELLING_BITS), key=lambda piece: -abs(piece[2]))
    pro, contra = ([piece for piece in ranked if (piece[2] > 0) == side] for side in (True, False))
    first = pro or contra
    verb = "speak" if len(first) > 1 else "speaks"
    if pro and contra:
        sentence = f"{_described(pro)} {verb} for a match, and {_described(contra)} against."
    elif first:
        sentence = f"{_described(first)} {verb} {'for' if pro else 'against'} a match."
    else:
        sentence = "they have too little in common to compare."
    return sentence[0].upper() + sentence[1:]


def linked_by(reason: str) -> str:
    """For a link that is not the model's. `reason` is a rule such as `same email`, or where a match was decided."""
    if reason.startswith("same "):
        return f"A rule joins records with the {reason.replace('_', ' ').replace(' + ', ' and ')}."
    if reason.startswith("reference to "):
        return f"They carry the same key of {reason.removeprefix('reference to ')}."
    return f"They were joined by {'a steward' if reason == 'steward' else reason}."


def why_so(explanation: Explanation) -> list[str]:
    """Why the snapshot has two records in one entity, or in two."""
    if not explanation.together:
        return [_APART_BECAUSE.get(reason.cause, reason.sentence) for reason in explanation.reasons]
    path: Sequence[Step] = explanation.path
    if len(path) > 1:
        return [f"They are joined by way of {_listed([str(step.end) for step in path[:-1]])}."]
    if path and path[0].reason != "model":
        return [linked_by(path[0].reason)]
    weighing = explanation.weighing
    if weighing and weighing.weight >= weighing.threshold:
        return ["They are together because that is sure enough to merge."]
    return ["These two alone would not merge. They are together because their entity’s records fit as a whole."]


def _described(pieces: list[Piece]) -> str:
    """Such as "the same email and phone, with the given name (nickname),"."""
    same = [_subject(label) for label, level, _ in pieces if level == "same"]
    others = [
        f"a different {_subject(label)}" if level == "different" else f"the {_subject(label)} ({level})"
        for label, level, _ in pieces
        if level != "same"
    ][:_MOST_DIFFERENCES]
    if len(same) > 1 and others:
        return f"the same {_listed(same)}, with {_listed(others)},"
    return _listed(([f"the same {_listed(same)}"] if same else []) + others)


def _subject(label: str) -> str:
    spaced = label.replace("_", " ")
    return spaced if spaced[:2].isupper() else spaced[0].lower() + spaced[1:]


def _listed(items: list[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last
