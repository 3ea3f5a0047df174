"""Failures that users are expected to meet. The command line shows their message and no traceback."""


class MdmError(Exception):
    """A run could not finish. The message gives the cause and the remedy."""

    exit_code = 1


class InputError(MdmError):
    """A file, setting or argument is wrong, and nothing was changed.

    Messages reach logs, so they may name files, lines, columns and keys, but never a personal value.
    """

    exit_code = 2


class QueryError(MdmError):
    """An engine refused a query, or failed on one of its values. The message quotes no data."""


class CheckFailedError(MdmError):
    """An error-level quality check failed, so nothing was published."""


class RunHeldError(MdmError):
    """The safety gate held a result until someone accepts it."""
