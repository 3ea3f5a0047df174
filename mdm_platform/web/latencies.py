"""How long requests take, by route. A route is its pattern, so no key or name is kept."""

import json
import os
from bisect import bisect_left
from pathlib import Path
from threading import Lock

#: In seconds, the upper ends of the histogram's buckets. One more bucket has no end.
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

#: For each "METHOD ROUTE STATUS", the number of requests in each bucket, and last their seconds in all.
Histograms = dict[str, list[float]]


class Latencies:
    """The workers of one server share a folder, so that whichever is asked can answer for all."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._lock, self._saving = Lock(), Lock()
        self._own: Histograms = {}
        self._is_saved = True

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        with self._lock:
            counts = self._own.setdefault(f"{method} {route} {status}", [0] * (len(BUCKETS) + 2))
            counts[bisect_left(BUCKETS, seconds)] += 1
            counts[-1] += seconds
            self._is_saved = False

    def save(self) -> None:
        if self._folder is None or self._is_saved:
            return
        with self._saving:
            with self._lock:
                written, self._is_saved = json.dumps(self._own), True
            draft = self._folder / f"{os.getpid()}.draft"
            draft.write_text(written)
            draft.replace(draft.with_suffix(".json"))

    def totals(self) -> Histograms:
        if self._folder is None:
            with self._lock:
                return {series: list(counts) for series, counts in self._own.items()}
        self.save()
        totals: Histograms = {}
        for file in self._folder.glob("*.json"):
            for series, counts in json.loads(file.read_text()).items():
                totals[series] = [a + b for a, b in zip(totals.get(series, [0] * len(counts)), counts, strict=True)]
        return totals
