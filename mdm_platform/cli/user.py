"""Who is running the command, for logs that say who decided."""

import getpass
import os


def user_name() -> str:
    """Containers often run under a number that has no name."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return f"user {os.getuid()}"
