"""Runs servers on loopback for the length of a test."""

import socket
import subprocess
import time
from contextlib import contextmanager

LOOPBACK = "127.0.0.1"


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(log, *command, **options):
    """Starts a server whose last argument is its port, and yields that port."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    with log.open("w") as output, running(*command, port, stdout=output, stderr=output, **options) as process:
        deadline = time.monotonic() + 300
        while not _is_listening(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.2)
        yield port


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0
