"""One run, from pinned inputs to a published snapshot. Dagster, the command line and tests all drive it.

This module imports nothing, so that `pipeline.failures` is quick to load.
"""
