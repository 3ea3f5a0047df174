"""Runs real commands and makes them fail at a chosen file operation, through Python's audit hooks.

One server process imports the product and forks for each command, which saves seconds every time.
"""

import json
import os
import re
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

KILLED = -signal.SIGKILL


@contextmanager
def failing_commands():
    """Gives `run(*arguments, fault, at)`, which returns the exit code and messages. `at` matches "event paths"."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-m", __name__], cwd=Path(__file__).parents[2], text=True, **pipes
    ) as server:

        def run(*arguments, fault, at):
            print(json.dumps([list(map(str, arguments)), fault, at]), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        yield run


def _kill():
    os.kill(os.getpid(), signal.SIGKILL)


def _fill_disk():
    """From now on the system refuses every write to a file, whichever library makes it."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


def _run_command(arguments, fault, at, messages):
    from mdm_platform.cli.app import main

    def watch(event, details):
        if event in ("open", "os.mkdir", "os.rename") and re.search(at, f"{event} {details[0]} {details[1]} "):
            {"kill": _kill, "full disk": _fill_disk}[fault]()

    os.dup2(messages, 1)
    os.dup2(messages, 2)
    sys.addaudithook(watch)
    try:
        main(arguments)
    except SystemExit as stopped:
        os._exit(stopped.code or 0)
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(99)


def _serve():
    import mdm_platform.cli.materializing
    import mdm_platform.orchestration.building  # noqa: F401

    for line in sys.stdin:
        reading, writing = os.pipe()
        if (child := os.fork()) == 0:
            _run_command(*json.loads(line), writing)
        os.close(writing)
        with os.fdopen(reading) as messages:
            written = messages.read()
        print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), written]), flush=True)


if __name__ == "__main__":
    _serve()
