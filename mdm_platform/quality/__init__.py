"""Checks after every stage. Our invariants are SQL, and Great Expectations evaluates users' expectations on the rows.

This module imports nothing, so that `validator` can be started before anything heavy is loaded.
"""
