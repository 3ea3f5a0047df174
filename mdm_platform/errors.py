"""Failures that users are expected to meet. The command line shows their message and no traceback."""

from collections.abc import Iterable


class MdmError(Exception):
    """A run could not finish. The message gives the cause and the remedy."""

    exit_code = 1

    def __init__(
        self, message: str, *, keys: Iterable[object] = (), source: str | None = None, file: str | None = None
    ) -> None:
        """`keys` are the records that the message names, exactly as it writes them.

        `source` and `file` say where the cause lies, if it is known. The file's path is relative to the project.
        """
        super().__init__(message)
        self.message = message
        self.keys = [str(key) for key in keys]
        self.source, self.file = source, file

    def hide_keys(self) -> None:
        """Leave the keys to `message` alone. A key can be personal, and no erasure reaches a log."""
        hidden = self.message
        for key in sorted(self.keys, key=len, reverse=True):
            hidden = hidden.replace(key, "[a key]")
        self.args = (f"{hidden} `mdm run` shows the keys." if self.keys else hidden,)


class InputError(MdmError):
    """A file, setting or argument is wrong, and nothing was changed.

    Messages reach logs, so they may name files, lines, columns and declared `keys`, but never a personal value.
    """

    exit_code = 2


class QueryError(MdmError):
    """An engine refused a query, or failed on one of its values. The message quotes no data."""


class CheckFailedError(MdmError):
    """An error-level quality check failed, so nothing was published."""


class MissingStageError(MdmError):
    """A stage, or publication, needs an earlier stage that has not been run on the present inputs."""


class RunHeldError(MdmError):
    """The safety gate held a result until someone accepts it."""


def is_out_of_memory(error: BaseException) -> bool:
    """Splink and Arrow wrap DuckDB's error in types of their own, and keep only its text."""
    return isinstance(error, MemoryError) or "Out of Memory Error" in str(error)
