"""Golden records under lasting IDs, from scattered sources."""
