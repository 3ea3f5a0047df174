"""One run, from pinned inputs to a published snapshot. Dagster, the command line and tests all drive it."""
