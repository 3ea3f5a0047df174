"""Finds rulings that cannot all hold, and words the refusal."""

from collections import deque

from mdm_platform.errors import InputError
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Entry, PairRuling, Rulings

_MATCHES_NAMED = 12


class ContradictionError(InputError):
    """A no-match lies within a chain of matches."""

    def __init__(self, message: str, decisions: list[int], records: list[Record]) -> None:
        super().__init__(message, keys=records)
        self.decisions = decisions
        """The logged decisions involved."""


def broken_no_matches(rulings: Rulings) -> list[PairRuling]:
    return [
        claim for claim in rulings.claims if claim.verdict == "no-match" and rulings.verdict(*claim.pair) == "match"
    ]


def contradiction(rulings: Rulings, broken: PairRuling, *, opening: str, logged_up_to: int) -> ContradictionError:
    """Name a no-match and the shortest chain of matches against it."""
    left, right = broken.pair
    chain = _shortest_chain(rulings, left, right)
    joins = [f"{entry.origin} joins {one} and {other}" for one, other, entry in chain[:_MATCHES_NAMED]]
    if len(chain) > _MATCHES_NAMED:
        joins.append(f"{len(chain) - _MATCHES_NAMED} further matches complete the chain")
    sequences = sorted({broken.entry.sequence, *(entry.sequence for _, _, entry in chain)})
    logged = [sequence for sequence in sequences if 0 < sequence <= logged_up_to]
    remedies = ["undo one of these decisions"] * bool(logged) + ["edit the list"] * (sequences[0] < 0)
    remedy = " or ".join(remedies) or "correct one of them"
    return ContradictionError(
        f"{opening}: {broken.entry.origin} keeps {left} and {right} apart, but {', and '.join(joins)}. "
        f"{remedy.capitalize()} first.",
        logged,
        [left, *(other for _, other, _ in chain)],
    )


def _shortest_chain(rulings: Rulings, start: Record, end: Record) -> list[tuple[Record, Record, Entry]]:
    towards_end = {end: end}
    waiting = deque([end])
    while start not in towards_end:
        record = waiting.popleft()
        for partner in rulings.matches[record]:
            if partner not in towards_end:
                towards_end[partner] = record
                waiting.append(partner)
    chain = []
    while start != end:
        step = towards_end[start]
        chain.append((start, step, rulings.matches[start][step]))
        start = step
    return chain
