"""Tells failures of the machine, which users can mend, from faults of the program."""

import errno

import duckdb

from mdm_platform.errors import MdmError, is_out_of_memory

_NO_ROOM = ("No space left on device", "Disk quota exceeded", "database or disk is full", "File too large")


def as_expected(error: BaseException) -> MdmError | None:
    """The error as users should read it, or None if it is a fault that deserves its traceback."""
    if isinstance(error, MdmError):
        return error
    # DuckDB, Arrow and SQLite each wrap the system's error in a type of their own, and keep only its text.
    if any(text in str(error) for text in _NO_ROOM):
        return MdmError("The disk is full. The last snapshot is still current. Free some space and try again.")
    if "disk I/O error" in str(error):
        return MdmError("A database could not be written. Check that the disk has room, and try again.")
    if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
        return MdmError("Interrupted.")
    if is_out_of_memory(error):
        return MdmError(
            "Memory or spill space ran out. The last snapshot is still current. "
            "Free some disk space, or raise limits.memory or lower limits.threads in mdm.yaml."
        )
    if isinstance(error, OSError) and error.errno != errno.EPIPE:
        return MdmError(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    if isinstance(error, duckdb.IOException):
        return MdmError(str(error))
    return None
