"""Runs a program as a whole process, and measures it."""

import contextlib
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass

import psutil

_SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class Usage:
    seconds: float
    gigabytes: float
    """The peak resident memory of the process and its children together."""
    output: str


def run_module(module: str, *arguments: object) -> Usage:
    return run_python("-m", module, *arguments)


def run_python(*arguments: object) -> Usage:
    command = list(map(str, arguments))
    with tempfile.TemporaryFile("w+", encoding="utf-8") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.monotonic(), 0
        process = psutil.Popen([sys.executable, *command], stdout=output, stderr=errors)
        while True:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))
            with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                code = process.wait(_SAMPLE_SECONDS)
                break
        seconds = time.monotonic() - started
        output.seek(0)
        errors.seek(0)
        if code:
            sys.exit(f"{errors.read()}\n{' '.join(command[:3])} exited with {code}.")
        return Usage(seconds, peak / 1e9, output.read())
