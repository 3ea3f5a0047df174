"""The steward's pages. They only read: their forms are sent to the API."""
