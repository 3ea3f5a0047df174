"""An entity's story, newest first: its golden record's versions, what happened to its ID, and the decisions on it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest

from mdm_platform.config.project import reference_column
from mdm_platform.realtime.lookups import Row
from mdm_platform.stewardship.decisions.journal import LoggedDecision
from mdm_platform.web.captions import Caption, as_text, caption
from mdm_platform.web.master import Master
from mdm_platform.web.view import View

_MOST_VERSIONS = 100
_MOST_MOMENTS = 40

#: For each event, how it reads to its `entity_id` and to its `other_entity_id`.
_TOLD = {
    "created": ("First published", ""),
    "merged": ("Merged into", "Took in"),
    "split": ("Split: records left for", "Records came from"),
    "restored": ("Became its own entity again, out of", "Gave back"),
    "retired": ("Retired, since all its records were deleted", ""),
}


@dataclass
class Moment:
    time: datetime | None
    """None for an event whose snapshot has been pruned."""
    snapshot: int | None = None
    events: list[tuple[str, Caption | None]] = field(default_factory=list)
    changes: list[tuple[str, str, str]] = field(default_factory=list)
    """Each field with its old and its new value."""
    decision: LoggedDecision | None = None


class History:
    def __init__(self, master: Master, view: View, name: str, entity_id: str) -> None:
        self._master, self._view, self._name, self._id = master, view, name, entity_id
        self._versions = view.background[name].versions(entity_id, _MOST_VERSIONS)
        self._published = {snapshot.number: snapshot.created_at for snapshot in master.store.snapshots.all()}

    def decisions(self) -> list[LoggedDecision]:
        """Those that bear on this entity, and not those that a record made elsewhere before it came here."""
        members = set(self._versions[0]["source_ids"])
        ever = {record for version in self._versions for record in version["source_ids"]}
        rulings = self._master.rulings(self._name)
        borne = {entry.sequence for entry, one in rulings.overrides if str(rulings.bearers(entry, one)[0]) in members}
        return [
            decision
            for decision in self._master.journal()
            if decision.id in borne or (not ever.isdisjoint(decision.records) and self._was_about(decision))
        ]

    def moments(self, decisions: Sequence[LoggedDecision]) -> list[Moment]:
        numbers = {time: number for number, time in self._published.items()}
        moments: dict[datetime | int, Moment] = {}
        for new, old in zip_longest(self._versions, self._versions[1:]):
            time = new["valid_from"]
            moments[time] = Moment(time, numbers.get(time), changes=list(self._changes(old, new)) if old else [])
        for number, sentence, other in self._events():
            time = self._published.get(number)
            moments.setdefault(time or number, Moment(time, number)).events.append((sentence, other))
        told = [moment for moment in moments.values() if moment.events or moment.changes]
        told += [Moment(decision.when, decision=decision) for decision in decisions]
        told.sort(key=lambda moment: (moment.time or datetime.min, moment.snapshot or 0), reverse=True)
        return told[:_MOST_MOMENTS]

    def _was_about(self, decision: LoggedDecision) -> bool:
        """It named a record that was here when it was made, or that it brought here."""
        times = [decision.when]
        if decision.kind != "override":
            times += [min((time for time in self._published.values() if time > decision.when), default=decision.when)]
        return any(
            not set(version["source_ids"]).isdisjoint(decision.records)
            for version in self._versions
            for time in times
            if version["valid_from"] <= time < (version["valid_to"] or datetime.max)
        )

    def _events(self) -> Iterator[tuple[int, str, Caption | None]]:
        events = self._view.background[self._name].events(self._id, _MOST_MOMENTS)
        born = {event["snapshot"] for event in events if event["event"] == "created"}
        for event in events:
            is_subject = event["entity_id"] == self._id
            other = event["other_entity_id" if is_subject else "entity_id"]
            sentence = _TOLD.get(event["event"], (event["event"].capitalize(),) * 2)[not is_subject]
            if event["event"] == "split" and event["snapshot"] in born:
                sentence = "Split off from"
            elif not other:
                sentence = sentence.removesuffix(", out of")
            yield event["snapshot"], sentence, self._caption(self._name, other) if other else None

    def _changes(self, old: Row, new: Row) -> Iterator[tuple[str, str, str]]:
        referred: Mapping[str, str] = {reference_column(name): name for name in self._view.indexes}
        for column in new:
            if column in ("entity_id", "source_ids", "valid_from", "valid_to") or old[column] == new[column]:
                continue
            if other := referred.get(column):
                names = [self._caption(other, row[column]).name if row[column] else "" for row in (old, new)]
                yield other, names[0], names[1] + (", which has a new ID" if names[0] == names[1] else "")
            else:
                yield column, as_text(old[column]), as_text(new[column])
        before, after = set(old["source_ids"]), set(new["source_ids"])
        for label, records in (("joined", after - before), ("left", before - after)):
            if records:
                yield label, "", ", ".join(sorted(records))

    def _caption(self, name: str, entity_id: str) -> Caption:
        """By its last golden record, since the entity may be merged or retired by now."""
        last = self._view.background[name].versions(entity_id, 1)
        return caption(self._view.indexes[name].entity, last[0]) if last else Caption(entity_id, "Erased", "", [])
