"""The engine for data that outgrows one machine."""
