"""Lets the steps of a stream work at the same time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
U = TypeVar("U")


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """The same items, and the same errors in the same order. Another thread makes each while the last is in use."""
    with ThreadPoolExecutor(1) as aside:
        coming = aside.submit(list, islice(items, 1))
        while made := coming.result():
            coming = aside.submit(list, islice(items, 1))
            yield made[0]


def mapped_ahead(function: Callable[[T], U], items: Iterable[T], threads: int) -> Iterator[U]:
    """Like `map`, on several threads. Unlike an executor's, it takes an item only when there is room for it."""
    with ThreadPoolExecutor(threads) as pool:
        coming: deque[Future[U]] = deque()
        for item in items:
            coming.append(pool.submit(function, item))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
