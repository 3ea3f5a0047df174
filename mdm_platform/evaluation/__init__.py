"""Measures a result: against known answers, against the cases that a model must get right, and in a report."""
