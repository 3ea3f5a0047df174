"""From files to loads, and from loads to the `records` table."""

from mdm_platform.stages.staging.building import reading_of
from mdm_platform.stages.staging.facts import stage_facts
from mdm_platform.stages.staging.file_names import date_in_path
from mdm_platform.stages.staging.holders import Past, list_outdated_references
from mdm_platform.stages.staging.landing import Landing, discover, feed_of, load_landed, unloaded
from mdm_platform.stages.staging.live_records import content_hash, source_values, value_columns
from mdm_platform.stages.staging.loading import load_batches, load_files
from mdm_platform.stages.staging.records import stage_records
from mdm_platform.stages.staging.rejects import stage_rejects

__all__ = [
    "Landing",
    "Past",
    "content_hash",
    "date_in_path",
    "discover",
    "feed_of",
    "list_outdated_references",
    "load_batches",
    "load_files",
    "load_landed",
    "reading_of",
    "source_values",
    "stage_facts",
    "stage_records",
    "stage_rejects",
    "unloaded",
    "value_columns",
]
