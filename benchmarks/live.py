"""Times the API on generated contacts, through HTTP on a kept-alive connection.

    python -m benchmarks.live FOLDER --records 1000000

The folder is filled and resolved the first time, and reused afterwards.
"""

import argparse
import csv
import json
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any
from uuid import uuid4

from benchmarks.generate import SOURCES, generate

_BATCH = 500
_CLIENTS = 20
_MDM = [sys.executable, "-m", "mdm_platform"]


class Client:
    def __init__(self, connection: HTTPConnection) -> None:
        self._connection = connection
        self.milliseconds: dict[str, list[float]] = {}

    def ask(self, label: str, path: str, body: dict[str, Any] | None = None) -> Any:
        started = time.perf_counter()
        headers = {"Content-Type": "application/json"}
        self._connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
        response = self._connection.getresponse()
        answer = response.read()
        self.milliseconds.setdefault(label, []).append(1000 * (time.perf_counter() - started))
        if response.status != 200:
            raise RuntimeError(f"{path} answered {response.status}: {answer.decode()}")
        return json.loads(answer)

    def another(self) -> "Client":
        return Client(HTTPConnection(self._connection.host, self._connection.port))

    def close(self) -> None:
        self._connection.close()

    def wait_until_healthy(self) -> None:
        while True:
            self._connection.request("GET", "/health")
            response = self._connection.getresponse()
            response.read()
            if response.status == 200:
                return
            time.sleep(0.2)


def resolve(folder: Path, records: int) -> None:
    generate(folder, records)
    files = [str(folder / f"{source}.csv") for source in SOURCES]
    subprocess.run([*_MDM, "resolve", *files, "--project", folder, "--key", "id", "--region", "US"], check=True)


def draw(folder: Path, count: int) -> list[tuple[str, dict[str, str]]]:
    """Stored records, each as likely as any other."""
    sizes = {source: sum(1 for _ in _rows(folder, source)) for source in SOURCES}
    rng = random.Random(1)
    chosen = set(rng.sample(range(sum(sizes.values())), min(count, sum(sizes.values()))))
    everything = ((source, row) for source in SOURCES for row in _rows(folder, source))
    drawn = [record for number, record in enumerate(everything) if number in chosen]
    rng.shuffle(drawn)
    return drawn


@contextmanager
def serving(folder: Path, workers: int = 1) -> Iterator[Client]:
    command = [*_MDM, "serve", "--port", "0", "--workers", str(workers), "--project", str(folder)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(1) as reader:
        try:
            announced = (re.search(r"http://127.0.0.1:(\d+)", line) for line in server.stderr or ())
            port = next(filter(None, announced), None)
            if port is None:
                raise RuntimeError(f"`mdm serve --project {folder}` did not start.")
            # The server logs each match, and would stop once the pipe is full.
            reader.submit(list, server.stderr or ())
            with closing(HTTPConnection("127.0.0.1", int(port[1]))) as connection:
                client = Client(connection)
                client.wait_until_healthy()
                yield client
        finally:
            server.terminate()


def measure(client: Client, records: list[tuple[str, dict[str, str]]]) -> float:
    """Returns the share of records whose first match is their own entity. A record is sent without its key."""
    own = 0
    for source, row in records:
        values = {column: value for column, value in row.items() if column != "id"}
        matches = client.ask("match", "/api/v1/match", {"source": source, "record": values})["matches"]
        entity_id = client.ask("lookup by record", f"/api/v1/records/{source}/{row['id']}")["entity_id"]
        client.ask("lookup by ID", f"/api/v1/entities/{entity_id}")
        own += bool(matches) and matches[0]["entity_id"] == entity_id
    return own / len(records)


def measure_batches(client: Client, records: list[tuple[str, dict[str, str]]]) -> None:
    """The first source's records again, all in one request."""
    source = SOURCES[0]
    rows = [{column: value for column, value in row.items() if column != "id"} for of, row in records if of == source]
    batch = list(islice(cycle(rows), _BATCH))
    for _ in range(5):
        client.ask(f"batch of {_BATCH}", "/api/v1/match/batch", {"source": source, "records": batch})


def matches_a_second(client: Client, records: list[tuple[str, dict[str, str]]]) -> float:
    """With many clients at once, each on a connection of its own. The first pass only warms every worker up.

    They take records from one list, so all are busy until the end, however their connections are dealt to workers.
    """

    def send(waiting: Iterator[tuple[str, dict[str, str]]]) -> None:
        with closing(client.another()) as own:
            for source, row in waiting:
                own.ask("match", "/api/v1/match", {"source": source, "record": row})

    with ThreadPoolExecutor(_CLIENTS) as clients:
        for _ in range(2):
            started = time.perf_counter()
            list(clients.map(send, [iter(records)] * _CLIENTS))
    return len(records) / (time.perf_counter() - started)


def seconds_to_follow(client: Client, folder: Path, records: list[tuple[str, dict[str, str]]]) -> float:
    """From the end of a run that applies a decision, until the server answers from its snapshot."""
    source, row = random.choice(records)
    name = f"{source}:{row['id']}"
    subprocess.run([*_MDM, "decide", "override", name, "city", town := uuid4().hex, "--project", folder], check=True)
    subprocess.run([*_MDM, "run", "--project", folder], check=True, capture_output=True)
    client.close()  # The server has let the idle connection go.
    started = time.perf_counter()
    while town not in json.dumps(client.ask("waiting", f"/api/v1/records/{source}/{row['id']}")):
        time.sleep(0.05)
    del client.milliseconds["waiting"]
    return time.perf_counter() - started


def _rows(folder: Path, source: str) -> Iterator[dict[str, str]]:
    with (folder / f"{source}.csv").open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    parser.add_argument("--requests", type=int, default=1_000, help="of each kind")
    given = parser.parse_args()
    folder = given.folder.resolve()
    if not (folder / "mdm.yaml").exists():
        resolve(folder, given.records)
    records = draw(folder, given.requests)
    started = time.perf_counter()
    with serving(folder) as client:
        print(f"{json.loads((folder / 'about.json').read_text())['records']:,} records")
        print(f"ready after {time.perf_counter() - started:.1f} s")
        own = measure(client, records)
        measure_batches(client, records)
        print(f"{_CLIENTS} clients, one worker: {matches_a_second(client, records):.0f} matches a second")
        print(f"a new snapshot answers after {seconds_to_follow(client, folder, records):.1f} s")
    with serving(folder, cores := os.cpu_count() or 1) as shared:
        print(f"{_CLIENTS} clients, {cores} workers: {matches_a_second(shared, records):.0f} matches a second")
    for label, times in client.milliseconds.items():
        slow = statistics.quantiles(times, n=20)[-1]
        print(f"{label}: median {statistics.median(times):.1f} ms, 95% within {slow:.1f} ms")
    print(f"first match is the record's own entity: {own:.1%} of {len(records):,}")


if __name__ == "__main__":
    main()
