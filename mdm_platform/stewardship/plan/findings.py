"""Finds the reasons to hold a run, and for each the loads that are at fault."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from mdm_platform.config.project import CONFIG_FILE, Settings
from mdm_platform.config.sources import Source
from mdm_platform.engines.sql import text
from mdm_platform.stages.staging.intake import cell_of
from mdm_platform.stewardship.decisions.kinds import Override
from mdm_platform.stewardship.decisions.log import standing
from mdm_platform.stewardship.plan import limits
from mdm_platform.stewardship.plan.report import EntityPlan, Finding, Plan, SourceChanges
from mdm_platform.store import Draft, Store
from mdm_platform.store.loads import Load
from mdm_platform.store.snapshot import Salvaged

_SAMPLE_SIZE = 2000


def stranded(settings: Settings, store: Store, draft: Draft, plan: Plan) -> Iterator[Finding]:
    """Damage, and edits to mdm.yaml, that would leave IDs or decisions with nothing to belong to, however few."""
    if draft.parent is None:
        return
    for name, number in sorted(draft.parent.losses().items()) if isinstance(draft.parent, Salvaged) else ():
        basis = f"go on from snapshot {number}" if number else "start afresh"
        sentence = (
            f"{name}: its IDs or history in snapshot {draft.parent.number} are damaged, so they would {basis}. "
            "Try `mdm verify --repair`. If you have a backup, `mdm verify --repair --from BACKUP` loses nothing."
        )
        yield Finding(rule="damage", subject=name, sentence=sentence)
    for name in sorted(draft.parent.without_claims) if isinstance(draft.parent, Salvaged) else ():
        sentence = (
            f"{name}: the claims of records to IDs in snapshot {draft.parent.number} are damaged. Live records would "
            "keep their IDs, but neither a deleted record that comes back nor a merge that is undone would get its "
            "old one. If you have a backup, `mdm verify --repair --from BACKUP` loses nothing."
        )
        yield Finding(rule="damage", subject=name, sentence=sentence)
    for name in draft.parent.entities():
        if name not in plan.entities:
            yield _gone(name, "entity type", "its records and IDs would be dropped")
        elif before := draft.parent.manifest.pins.settings.get("entities", {}).get(name):
            sources = settings.entities[name].sources
            for source, changes in plan.entities[name].sources.items():
                if source not in sources:
                    yield _gone(source, "source", f"its {changes.before:,} records would lose their IDs and decisions")
                elif changes.added and changes.deleted and _is_rekeyed(sources[source], before["sources"][source]):
                    sentence = (
                        f"{source}: its `key` has changed, so {changes.deleted:,} records would lose their decisions, "
                        "and perhaps their IDs. If only the column's name has changed, list it under `renamed`."
                    )
                    yield Finding(rule="key", subject=source, sentence=sentence, amount=changes.deleted)
            gone = before["fields"].keys() - settings.entities[name].fields.keys()
            for field, count in _overrides_of(store, name, gone).items():
                yield _gone(f"{name}.{field}", "field", f"the values that stewards set ({count:,}) would be dropped")


def _gone(subject: str, what: str, loss: str) -> Finding:
    former = subject.partition(".")[2] if what == "field" else subject
    sentence = (
        f"{subject}: this {what} is no longer in {CONFIG_FILE}, so {loss}. "
        f"If you renamed it, add `renamed_from: {former}` under its new name."
    )
    return Finding(rule=what, subject=subject, sentence=sentence)


def _is_rekeyed(source: Source, before: dict[str, list[str]]) -> bool:
    return before["key"] not in (source.key, [source.renamed.get(column, column) for column in source.key])


def _overrides_of(store: Store, entity: str, fields: Collection[str]) -> Counter[str]:
    decisions = (entry.decision for entry in standing(store.decisions.all(entity))) if fields else ()
    return Counter(made.field for made in decisions if isinstance(made, Override) and made.field in fields)


class LimitFindings:
    """Iterates over the limits of `gate` that a plan exceeds."""

    def __init__(self, settings: Settings, store: Store, draft: Draft, plan: Plan) -> None:
        self._settings, self._store, self._draft, self._plan = settings, store, draft, plan
        self._gate, self._new = settings.gate, set(plan.new_loads)
        # Applications submit the few fields that they know.
        self._extracted = self._new - {submission.load_id for submission in store.submissions.all()}

    def __iter__(self) -> Iterator[Finding]:
        for entity, entity_plan in self._plan.entities.items():
            for name, changes in entity_plan.sources.items():
                if source := self._settings.entities[entity].sources.get(name):
                    yield from self._changed_records(entity, entity_plan, name)
                    yield from self._lost_rows(name, changes.before)
                    yield from self._lost_values(name, source, changes)
        for name in self._settings.facts:
            yield from self._lost_rows(name, 0)

    def _arrivals(self, name: str) -> list[Load]:
        return [load for load in self._store.loads.all(name) if load.id in self._extracted]

    def _changed_records(self, entity: str, plan: EntityPlan, name: str) -> Iterator[Finding]:
        changes = plan.sources[name]
        for sentence in limits.too_many_changes(self._gate, name, changes):
            loads = self._deleting(name, changes) if changes.lost else []
            if changes.reidentified > changes.lost:
                loads = self._reidentifying(plan, changes.reidentified)
            yield Finding(
                rule="changed records",
                subject=name,
                sentence=sentence,
                amount=changes.lost + changes.reidentified,
                loads=_ids(loads),
                sample=self._sample(entity, name),
            )

    def _deleting(self, name: str, changes: SourceChanges) -> list[Load]:
        """The extracts that are too short, or else the last, or else the loads that can hold delete flags."""
        arrivals = self._arrivals(name)
        extracts = [load for load in arrivals if load.complete]
        short = [load for load in extracts if load.row_count < changes.before * (1 - self._gate.max_changed_share)]
        flagging = [load for load in arrivals if not load.complete] if self._settings.feeds[name].deleted else []
        return [*short, *extracts[-1:]] if short or not flagging else [*flagging, *extracts[-1:]]

    def _reidentifying(self, plan: EntityPlan, count: int) -> list[Load]:
        """Any source can move another's records. Suspects are those that changed about as many records as moved."""
        touched = {name: source.added + source.edited + source.deleted for name, source in plan.sources.items()}
        suspects = [name for name, records in touched.items() if 2 * records >= count]
        parent = self._draft.parent
        if not suspects and parent and parent.manifest.pins.follow(self._settings):
            suspects = [name for name, records in touched.items() if records == max(touched.values()) > 0]
        return [load for name in suspects for load in self._arrivals(name)]

    def _sample(self, entity: str, name: str) -> list[int]:
        with self._store.reader(self._settings.limits) as engine:
            self._draft.read(engine, entity, "changes")
            found = engine.arrow(f"""
                select md5_number_lower(source_id || (new_entity_id is null)::varchar) >> 16 as hash from changes
                where source = {text(name)} and old_entity_id is not null
                order by hash limit {_SAMPLE_SIZE}
            """)
        return list(found["hash"].to_pylist())

    def _lost_rows(self, name: str, records: int) -> Iterator[Finding]:
        loads = self._store.loads.in_force(name)
        for sentence in limits.lost_rows(self._gate, loads, self._new, records):
            usual = limits.usual_rows(loads, self._new, records)
            extracts = [load for load in self._arrivals(name) if load.complete]
            short = [load for load in extracts if (usual - load.row_count) / usual > self._gate.max_lost_rows_share]
            lost = usual - next(load.row_count for load in reversed(loads) if load.complete)
            yield Finding(rule="lost rows", subject=name, sentence=sentence, amount=lost, loads=_ids(short))

    def _lost_values(self, name: str, source: Source, changes: SourceChanges) -> Iterator[Finding]:
        arrivals = self._arrivals(name)
        fed = max((load.row_count for load in arrivals if not load.complete), default=0)
        for field, column in source.columns.items():
            for sentence in limits.lost_values(self._gate, name, changes, [field], fed):
                fill = changes.filled[field]
                blank = [load for load in arrivals if self._is_blank(load, column)]
                yield Finding(
                    rule="lost values",
                    subject=f"{name}.{field}",
                    sentence=sentence,
                    amount=changes.after - fill.after - (changes.before - fill.before),
                    loads=_ids(blank or arrivals),
                )

    def _is_blank(self, load: Load, column: str) -> bool:
        """Whether most of a load's rows have no value in a column, or the same one, as with a placeholder."""
        with self._store.reader(self._settings.limits) as engine:
            engine.read("stored", load.table("rows"))
            cell = cell_of(column, load.details.columns)
            [found] = engine.rows(f"""
                select coalesce(max(rows) filter (where value is null), 0) as blank, coalesce(max(rows), 0) as alike
                from (select {cell} as value, count(*) as rows from stored group by all)
            """)
        return bool(2 * found["blank"] > load.row_count or (found["alike"] > 1 and 2 * found["alike"] > load.row_count))


def _ids(loads: Sequence[Load]) -> list[int]:
    return sorted({load.id for load in loads})
