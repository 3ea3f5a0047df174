"""The steward's pages and the HTTP API."""
