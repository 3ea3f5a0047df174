"""What must hold after each stage. A broken invariant is an error, and poor data is a warning."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from anyascii import anyascii

from mdm_platform.config.entities import EntityType
from mdm_platform.engines.sql import name
from mdm_platform.quality.checks import Check
from mdm_platform.quality.expectations import own_checks

_NO_REJECTS = Check("no_rejects", "Every row could be loaded. See `mdm export rejects`.", "rejects", severity="warning")


def entity_suite(entity: EntityType, table: str) -> list[Check]:
    """The checks of the stage that makes this table, with the user's own after ours."""
    return _with_plain_names([*_SUITES[table](entity), *own_checks(entity.quality, table)])


def facts_suite() -> list[Check]:
    return [
        Check(
            "rows_conserved",
            "Re-keying neither adds nor loses a row.",
            "(select count(*) as made from rekeyed) as counted",
            "abs(made - (select count(*) from facts))",
        ),
        _NO_REJECTS,
    ]


def _records(entity: EntityType) -> list[Check]:
    return [
        _unique("keys_unique", "No two records share a source and an ID.", "records", "source, source_id"),
        Check("keys_present", "Every record has an ID.", "records where coalesce(source_id, '') = ''"),
        Check(
            "rows_conserved",
            "Every live key in the loads is a record, or is pending.",
            "staged",
            "abs(live_keys - (select count(*) from records) - (select count(*) from pending))",
        ),
        _NO_REJECTS,
    ]


def _standardized(entity: EntityType) -> list[Check]:
    shares = [
        Check(
            f"{field}_valid_share",
            f"The share of filled values of '{field}' that are valid as {settings.type}.",
            "standardized",
            f"coalesce(avg(cast({name(f'{field}__valid')} as integer)), 1)",
            at_least=entity.quality.min_valid_share,
            at_most=None,
            severity="warning",
        )
        for field, settings in entity.compared_fields.items()
    ]
    return [_once_each("rows_conserved", "Every record is standardized exactly once.", "standardized"), *shares]


def _pairs(entity: EntityType) -> list[Check]:
    strangers = " or ".join(f"{side}_rid not in (select _rid from standardized)" for side in ("left", "right"))
    ends = "least(left_rid, right_rid), greatest(left_rid, right_rid)"
    return [
        _unique("keys_unique", "No pair is listed twice.", "pairs", ends),
        Check(
            "pairs_name_two_records",
            "Every pair joins two different live records.",
            f"pairs where left_rid = right_rid or {strangers}",
        ),
        Check(
            "probabilities_in_range",
            "Every scored pair has a probability from 0 to 1.",
            "scored where probability is null or probability not between 0 and 1",
        ),
    ]


def _clusters(entity: EntityType) -> list[Check]:
    runaways = f"cluster_health where disagreement > {entity.quality.max_disagreement}"
    return [
        _once_each("one_cluster_for_each_record", "Every record is in exactly one cluster.", "clusters", "cluster"),
        Check(
            "no_runaway_cluster",
            "No cluster's members mostly disagree with each other. Look at one with `mdm explain`, then tighten "
            "`matching` or raise `quality.max_disagreement`.",
            runaways,
            example=f"select source, source_id from records where _rid in (select cluster from {runaways})",
        ),
    ]


def _crosswalk(entity: EntityType) -> list[Check]:
    held = "(select distinct entity_id, cluster from crosswalk join clusters using (_rid)) as held"
    return [
        _once_each("one_id_for_each_record", "Every record has exactly one entity ID.", "crosswalk", "entity_id"),
        Check(
            "one_id_for_each_cluster",
            "A cluster's records share one ID, which no other cluster has.",
            held,
            "2 * count(*) - count(distinct entity_id) - count(distinct cluster)",
        ),
    ]


def _golden(entity: EntityType) -> list[Check]:
    return [
        _one_row_for_each_id("one_row_for_each_id", "Every entity ID has exactly one golden row.", "golden"),
        Check(
            "rows_conserved",
            "The golden rows list as many members as there are records.",
            "(select coalesce(sum(len(source_ids)), 0) as members from golden) as listed",
            "abs(members - (select count(*) from crosswalk))",
        ),
    ]


def _golden_history(entity: EntityType) -> list[Check]:
    current = "golden_history where valid_to is null"
    return [
        _one_row_for_each_id("one_current_row_for_each_id", "Every entity ID has exactly one open version.", current),
        Check(
            "periods_run_forward", "Every version ends after it begins.", "golden_history where valid_to <= valid_from"
        ),
    ]


_SUITES: dict[str, Callable[[EntityType], list[Check]]] = {
    "records": _records,
    "standardized": _standardized,
    "pairs": _pairs,
    "clusters": _clusters,
    "crosswalk": _crosswalk,
    "golden": _golden,
    "golden_history": _golden_history,
}


def _unique(label: str, description: str, table: str, key: str) -> Check:
    return Check(label, description, f"(select 1 as one from {table} group by {key} having count(*) > 1) as repeated")


def _once_each(label: str, description: str, table: str, filled: str = "_rid") -> Check:
    made = f"select _rid as subject from {table} where {filled} is not null"
    return _one_to_one(label, description, "select _rid as subject from records", made)


def _one_row_for_each_id(label: str, description: str, rows: str) -> Check:
    wanted = "select distinct entity_id as subject from crosswalk"
    return _one_to_one(label, description, wanted, f"select entity_id as subject from {rows}")


def _one_to_one(label: str, description: str, wanted: str, made: str) -> Check:
    """Counts the subjects that are missing from `made`, are repeated in it, or were never wanted. `wanted` is a set."""
    rows = f"""(
        select subject
        from (
            select subject, 0 as is_made from ({wanted}) as wanted
            union all
            select subject, 1 as is_made from ({made}) as made
        ) as sides
        group by subject
        having sum(is_made) <> 1 or min(is_made) = 1
    ) as mismatched"""
    # As many rows with the same checksum are the same set, but for a chance of one in 2**63.
    totals = "(select count(*) as size, coalesce(bit_xor(hash(subject)), 0) as checksum from ({}) as side)"
    alike = f"""select wanted.size = made.size and wanted.checksum = made.checksum
        from {totals.format(wanted)} as wanted cross join {totals.format(made)} as made"""
    return Check(label, description, rows, is_zero=alike)


def _with_plain_names(checks: list[Check]) -> list[Check]:
    """Dagster needs names that are ASCII and distinct, while fields may be named in any script."""
    seen: Counter[str] = Counter()
    renamed = []
    for check in checks:
        plain = re.sub(r"\W+", "_", anyascii(check.name)).strip("_").lower()
        while seen[plain]:
            seen[plain] += 1
            plain = f"{plain}_{seen[plain]}"
        seen[plain] += 1
        renamed.append(replace(check, name=plain))
    return renamed
