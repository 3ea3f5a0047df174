"""The Dagster side: assets, checks, the sensor and the schedule, generated from mdm.yaml."""
