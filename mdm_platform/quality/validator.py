"""Hands rows to Great Expectations.

It takes seconds to import, so it lives in a process of its own, which starts up while the first stages work.
"""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

from mdm_platform.errors import MdmError

_PROGRAM = """
import gc, sys
# Collecting garbage at the usual rate would take a fifth of the time of its imports.
gc.set_threshold(50_000)
# It imports every backend that is installed, and needs none here. Importing Spark's can even end the process.
sys.modules.update(dict.fromkeys(["google", "pyspark", "sqlalchemy"]))
from mdm_platform.quality.worker import main
main()
"""

_one_at_a_time = threading.Lock()


@cache
def start() -> subprocess.Popen[bytes]:
    """Call this early. Returns at once."""
    # In its own session the worker is spared Ctrl-C, and it still ends when its input closes.
    worker = subprocess.Popen(
        [sys.executable, "-P", "-c", _PROGRAM],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    )
    atexit.register(_stop, worker)
    return worker


def validate(request: dict[str, Any]) -> dict[str, Any]:
    """`worker.answer` describes the request and the answer."""
    with _one_at_a_time:
        worker = start()
        try:
            return _ask(worker, request)
        except BaseException:
            # An answer that is still on its way must not be taken for the next one's.
            _stop(worker)
            start.cache_clear()
            raise


def _ask(worker: subprocess.Popen[bytes], request: dict[str, Any]) -> dict[str, Any]:
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(json.dumps(request, default=str).encode() + b"\n")
        worker.stdin.flush()
        return dict(json.loads(worker.stdout.readline()))
    except (BrokenPipeError, json.JSONDecodeError):
        raise MdmError("Great Expectations stopped before it answered, so nothing was published. Run again.") from None


def _stop(worker: subprocess.Popen[bytes]) -> None:
    worker.kill()
    with suppress(BrokenPipeError, ValueError):
        worker.communicate()
