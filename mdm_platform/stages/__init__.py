"""The steps from loads to golden records. Each reads and writes named tables in an engine."""
