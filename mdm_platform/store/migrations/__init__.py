"""Alembic migrations of the control database. A revision's ID is the format version that it leads to."""
