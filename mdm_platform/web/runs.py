"""Starts `mdm run` for the pages. It has a process of its own, so the server keeps its memory and keeps answering."""

import os
import subprocess
import sys
from pathlib import Path
from threading import Lock, Thread
from typing import Literal
from uuid import uuid4

from mdm_platform.pipeline.recording import KEY_VARIABLE, STARTED_BY_VARIABLE
from mdm_platform.store import Store
from mdm_platform.store.runs import Runs as RunLog
from mdm_platform.web.access import SECRET_VARIABLES

Action = Literal["run", "accept", "discard"]

_COMMANDS: dict[Action, list[str]] = {"run": ["run"], "accept": ["run", "--accept"], "discard": ["rollback", "--held"]}


class Runs:
    def __init__(self, project_folder: Path, store: Store) -> None:
        self._log = RunLog(store.database)
        self._folder = project_folder
        self._busy = Lock()
        self.plans_shown: dict[str, str] = {}
        """For each caller's name, the held plan that this server last showed them."""

    @property
    def running(self) -> bool:
        """A command that this server started has not ended. The log of runs knows of all others."""
        return self._busy.locked()

    def start(self, action: Action, who: str, plan: str | None = None) -> bool:
        """False if the last command has not ended. To accept or discard, name the held plan."""
        if not self._busy.acquire(blocking=False):
            return False
        arguments = [*_COMMANDS[action], *([f"--plan={plan}"] if plan else [])]
        Thread(target=self._run, args=[arguments, f"{who}, on the server"], daemon=True).start()
        return True

    def _run(self, arguments: list[str], started_by: str) -> None:
        key = uuid4().hex
        environment = {name: value for name, value in os.environ.items() if name not in SECRET_VARIABLES}
        try:
            result = subprocess.run(
                [sys.executable, "-P", "-m", "mdm_platform", *arguments, "--project", self._folder],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=environment | {KEY_VARIABLE: key, STARTED_BY_VARIABLE: started_by},
            )
            if result.returncode:
                self._log.fail_unrecorded(key, started_by, _cause(result))
        except OSError as error:
            self._log.fail_unrecorded(key, started_by, f"The run could not start: {error.strerror}.")
        finally:
            self._busy.release()


def _cause(result: subprocess.CompletedProcess[bytes]) -> str:
    """Only an expected error is kept, since a traceback may quote the data."""
    _, found, message = ("\n" + result.stderr.decode(errors="replace")).rpartition("\nError: ")
    return message.strip() if found else f"The run ended with code {result.returncode}. `mdm run` shows why."
