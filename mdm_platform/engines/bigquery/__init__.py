"""BigQuery: jobs, the tables that a project owns, and an engine that runs the stages' SQL there."""
