"""For each record of an entity, the link that ties it most firmly to the others."""

from collections.abc import Sequence
from dataclasses import dataclass

from mdm_platform.realtime import Index
from mdm_platform.realtime.lookups import Row
from mdm_platform.records import Record
from mdm_platform.stewardship.decisions.rulings import Rulings, pair_of
from mdm_platform.web.pages.sentences import linked_by, weighed


@dataclass(frozen=True)
class Join:
    record: Record
    other: Record | None
    why: str


def joins_among(
    index: Index, rulings: Rulings, rows: Sequence[Row], links: Sequence[Row], *, scores: bool
) -> list[Join]:
    """A tree that grows from the oldest record by the firmest link. Without `scores` it gives no evidence."""
    records = {row["_rid"]: Record.of(row) for row in rows}
    firmest = sorted(links, key=lambda link: (link["reason"] != "steward", -(link["probability"] or 2)))
    placed, joins = {rows[0]["_rid"]}, []
    while len(placed) < len(records):
        link = next((one for one in firmest if (one["left_rid"] in placed) != (one["right_rid"] in placed)), None)
        if link is None:
            new = min(records.keys() - placed)
            joins.append(Join(records[new], None, "It fits the entity’s other records as a whole."))
        else:
            old, new = sorted((link["left_rid"], link["right_rid"]), key=lambda rid: rid not in placed)
            pair = records[old], records[new]
            joins.append(Join(records[new], records[old], _why(index, rulings, pair, link["reason"], scores)))
        placed.add(new)
    return joins


def _why(index: Index, rulings: Rulings, pair: tuple[Record, Record], reason: str, scores: bool) -> str:
    if reason != "model":
        ruling = rulings.pairs.get(pair_of(*pair))
        is_decided = reason == "steward" and ruling and ruling.verdict == "match"
        return linked_by(ruling.entry.origin if ruling and is_decided else reason)
    if scores and (score := index.compare(*pair)):
        return weighed((piece.label, piece.level, piece.weight) for piece in score.evidence if piece.level)
    return "They are alike enough to merge."
