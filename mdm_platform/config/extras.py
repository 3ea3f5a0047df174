"""Clients that are optional extras of the package."""

from collections.abc import Iterator
from contextlib import contextmanager

from mdm_platform.errors import InputError


@contextmanager
def needing_extra(extra: str, service: str) -> Iterator[None]:
    """Put it around an import."""
    try:
        yield
    except ModuleNotFoundError:
        raise InputError(
            f"The client for {service} is not installed. Install mdm-platform[{extra}] from where you installed mdm."
        ) from None
