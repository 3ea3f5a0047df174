"""Starts `mdm run` for the pages. It has a process of its own, so the server keeps its memory and keeps answering."""

import os
import subprocess
import sys
from pathlib import Path
from threading import Lock, Thread
from typing import Literal

from mdm_platform.store import Snapshot, Store
from mdm_platform.web.access import TOKENS_VARIABLE

Action = Literal["run", "accept", "discard"]

_COMMANDS: dict[Action, list[str]] = {"run": ["run"], "accept": ["run", "--accept"], "discard": ["rollback", "--held"]}
_MESSAGE_LENGTH = 4000


class Runs:
    def __init__(self, project_folder: Path, store: Store) -> None:
        self._store = store
        self._folder = project_folder
        self._busy = Lock()
        self._failure: tuple[Snapshot | None, str] | None = None
        self.finished = 0

    @property
    def running(self) -> bool:
        return self._busy.locked()

    @property
    def failure(self) -> str | None:
        """What the last command said if it failed, until some other run publishes."""
        failed = self._failure
        return failed[1] if failed and failed[0] == self._store.snapshots.current() else None

    def start(self, action: Action) -> bool:
        """False if the last command has not ended."""
        if not self._busy.acquire(blocking=False):
            return False
        self._failure = None
        Thread(target=self._run, args=[_COMMANDS[action]], daemon=True).start()
        return True

    def _run(self, arguments: list[str]) -> None:
        try:
            held = self._store.held.get()
            result = subprocess.run(
                [sys.executable, "-P", "-m", "mdm_platform", *arguments, "--project", self._folder],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env={key: value for key, value in os.environ.items() if key != TOKENS_VARIABLE},
            )
            was_held = self._store.held.get() not in (None, held)
            if result.returncode and not was_held:
                said = result.stderr.decode(errors="replace").rpartition("\nError: ")[2].strip()
                self._fail(said[-_MESSAGE_LENGTH:] or f"The run ended with code {result.returncode}.")
        except OSError as error:
            self._fail(f"The run could not start: {error.strerror}.")
        finally:
            self.finished += 1
            self._busy.release()

    def _fail(self, message: str) -> None:
        self._failure = self._store.snapshots.current(), message
