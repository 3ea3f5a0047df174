"""A decision in words."""

from mdm_platform.stewardship.decisions.kinds import Admit, Assign, Decision, Match, Move, NoMatch, Override, Parent


def describe(decision: Decision) -> str:
    match decision:
        case Match(record=left, other=right, primary=primary):
            return f"{left} and {right} are the same" + (f", with {primary} as primary" if primary else "")
        case NoMatch(record=left, other=right):
            return f"{left} and {right} are not the same"
        case Move(record=record, to=to):
            verb = "is assigned" if isinstance(decision, Assign) else "moves"
            return f"{record} {verb} to {f'the entity of {to}' if to else 'a new entity'}"
        case Admit(record=record):
            return f"{record} is admitted"
        case Override(record=record, field=field, value=value):
            setting = "blank" if value is None else f"“{value}”"
            term = " until the sources change it" if decision.until_changed else ""
            return f"{field} is {setting} for the entity of {record}{term}"
        case Parent(record=record, parent=parent):
            return f"the entity of {record} " + (f"is a child of that of {parent}" if parent else "has no parent")
    return f"{decision.record} is the primary record of its entity"
