"""The shapes of check that several stages share."""

from dataclasses import replace

from mdm_platform.quality.checks import Check

NO_REJECTS = Check(
    "no_rejects",
    "Every row could be loaded.",
    "Rows that could not be loaded: {found}. See `mdm export rejects`.",
    "rejects",
    severity="warning",
)


def unique(name: str, description: str, failure: str, table: str, key: str) -> Check:
    rows = f"(select 1 as one from {table} group by {key} having count(*) > 1) as repeated"
    return Check(name, description, failure, rows, is_local=True)


def each_record_once(name: str, description: str, table: str, filled: str = "_rid") -> Check:
    """Every row of `records` has one row in the table, where the column `filled` is not null."""
    failure = f"Records that {table} lacks, repeats or invents: {{found}}."
    made = f"select _rid as subject from {table} where {filled} is not null"
    return _one_to_one(name, description, failure, "select _rid as subject from records", made)


def each_entity_once(name: str, description: str, table: str, where: str = "true") -> Check:
    """Every entity ID in `crosswalk` has one row in the table."""
    failure = f"Entity IDs that {table} lacks, repeats or invents: {{found}}."
    made = f"select entity_id as subject from {table} where {where}"
    wanted = "select distinct entity_id as subject from crosswalk"
    return replace(_one_to_one(name, description, failure, wanted, made), is_local=True)


def _one_to_one(name: str, description: str, failure: str, wanted: str, made: str) -> Check:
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
    return Check(name, description, failure, rows, is_zero=alike)
