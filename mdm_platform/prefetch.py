"""Lets two steps of a stream work at the same time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """The same items, and the same errors in the same order. Another thread makes each while the last is in use."""
    with ThreadPoolExecutor(1) as aside:
        coming = aside.submit(list, islice(items, 1))
        while made := coming.result():
            coming = aside.submit(list, islice(items, 1))
            yield made[0]
