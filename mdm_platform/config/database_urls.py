"""Reads a database's URL so that no part of its password can reach a message."""

import sqlalchemy as sa

from mdm_platform.errors import InputError


def parse_url(written: str, variable: str) -> sa.URL:
    """`variable` is the environment variable that held it."""
    try:
        url = sa.make_url(written)
    except (sa.exc.ArgumentError, ValueError):
        url = None
    # The rest of a password with an @ in it would be taken for the host, and errors name the host.
    if url is None or (url.password and "@" in _after_password(written).partition("=")[0]) or "@" in (url.host or ""):
        raise InputError(
            f"{variable} does not hold a URL of the form kind://user:password@host:port/database. "
            "In a password, write @ as %40 and % as %25."
        )
    return url


def _after_password(written: str) -> str:
    return written.partition("://")[2].partition(":")[2].partition("@")[2]
