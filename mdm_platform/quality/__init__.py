"""Checks after every stage. SQL measures every row in the engine, and Great Expectations judges the measurements.

This module imports nothing, so that `validator` can be started before anything heavy is loaded.
"""
