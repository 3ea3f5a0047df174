"""Standardizers turn what sources wrote into comparable values, one module for each kind of value."""
