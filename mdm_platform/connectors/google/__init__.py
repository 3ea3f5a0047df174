"""Reads from and publishes to BigQuery and Cloud Storage. Only projects that use them import these modules."""
