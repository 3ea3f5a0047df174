"""The gate's three rules. Each gives its reasons as sentences without personal values."""

from collections.abc import Collection, Iterator, Sequence

from mdm_platform.config.gate import Gate
from mdm_platform.stewardship.plan.report import SourceChanges
from mdm_platform.store.loads import Load

# Fewer missing values than this can be chance.
_FEWEST_IN_SOURCE, _FEWEST_IN_FEED = 5, 10


def too_many_changes(gate: Gate, source: str, changes: SourceChanges) -> Iterator[str]:
    changed = changes.lost + changes.reidentified
    if changes.before and changed > gate.max_changed_records and changed / changes.before > gate.max_changed_share:
        yield (
            f"{source}: {changes.lost:,} records would be deleted and {changes.reidentified:,} would change ID, "
            f"{changed / changes.before:.0%} of {changes.before:,} "
            f"(gate.max_changed_share is {gate.max_changed_share})."
        )


def lost_rows(gate: Gate, loads: Sequence[Load], new: Collection[int], records: int) -> Iterator[str]:
    """Judges the latest full extract among one feed's loads. A late backfill is not the latest, and deletes nothing."""
    extracts = [load for load in loads if load.complete]
    if not extracts or extracts[-1].id not in new:
        return
    latest, usual = extracts[-1], usual_rows(loads, new, records)
    if usual and (usual - latest.row_count) / usual > gate.max_lost_rows_share:
        yield (
            f"{latest.name}: the extract has {latest.row_count:,} rows, where there were {usual:,} "
            f"(gate.max_lost_rows_share is {gate.max_lost_rows_share})."
        )


def usual_rows(loads: Sequence[Load], new: Collection[int], records: int) -> int:
    """The size of the last published extract, or else the number of published records."""
    return next((load.row_count for load in reversed(loads) if load.complete and load.id not in new), records)


def lost_values(gate: Gate, source: str, changes: SourceChanges, fields: Collection[str], fed: int) -> Iterator[str]:
    """Judges the source as a whole, and a change feed of `fed` rows by itself."""
    arriving = changes.added + changes.edited
    repeated = max(0, fed - arriving - changes.deleted)
    for field, fill in changes.filled.items():
        if field not in fields or not fill.before or (share := fill.before / changes.before) < gate.well_filled_share:
            continue
        samples = [(fill.after, changes.after, _FEWEST_IN_SOURCE)]
        if fed:
            samples.append((fill.arriving + round(share * repeated), arriving + repeated, _FEWEST_IN_FEED))
        for filled, records, fewest in samples:
            if share * records >= fewest and 1 - filled / (share * records) > gate.max_lost_values_share:
                yield (
                    f"{source}: {field} is nearly blank. It has a value in {filled:,} of {records:,} records, "
                    f"where {share:.0%} had one (gate.max_lost_values_share is {gate.max_lost_values_share})."
                )
                break
