"""Keeps the log of runs true, and tells the webhook of those that need someone."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal
from uuid import uuid4

from sqlalchemy.exc import SQLAlchemyError

from mdm_platform.config.project import Project
from mdm_platform.connectors.webhook import announce
from mdm_platform.errors import MdmError, RunHeldError
from mdm_platform.pipeline.failures import as_expected
from mdm_platform.store import Store
from mdm_platform.store.runs import Problem, Runs

#: Set by a program that starts `mdm run`, so that it can name itself and find the run in the log.
STARTED_BY_VARIABLE = "MDM_STARTED_BY"
KEY_VARIABLE = "MDM_RUN_KEY"


class RecordedRun:
    def __init__(self, project: Project, log: Runs, key: str, started_by: str) -> None:
        self._project, self._log, self._key, self._started_by = project, log, key, started_by

    def finish(self, snapshot: int, *, published: bool) -> None:
        """The run went through every stage, and this snapshot is now current."""
        self._log.end(self._key, "published" if published else "unchanged", snapshot)

    def report(self, error: BaseException) -> None:
        """A failure that the run goes on after. The webhook hears of it once, and not from every run that meets it."""
        problem = problem_of(error)
        is_new = not any(map(problem.is_like, self._log.problems()))
        self._log.report(self._key, problem)
        if is_new:
            announce(self._project.root.name, "incomplete", problem, self._started_by)

    def stop(self, error: BaseException) -> None:
        """The error ended the run. If the control database cannot be written either, the webhook still hears."""
        problem, is_news = problem_of(error), True
        outcome: Literal["held", "failed"] = "held" if isinstance(_expected(error), RunHeldError) else "failed"
        with suppress(SQLAlchemyError):
            is_news = self._log.end(self._key, outcome)
            if outcome == "failed":
                is_news = self._log.report(self._key, problem) or is_news
        if is_news:
            announce(self._project.root.name, outcome, problem, self._started_by)


@contextmanager
def recorded_run(
    project: Project, store: Store, *, key: str | None = None, started_by: str = "command line"
) -> Iterator[RecordedRun]:
    """Around each step of a run. Steps with one `key` are one run."""
    key = os.environ.get(KEY_VARIABLE) or key or uuid4().hex
    started_by = os.environ.get(STARTED_BY_VARIABLE) or started_by
    log = Runs(store.database)
    run = RecordedRun(project, log, key, started_by)
    with log.step(key, started_by):
        try:
            yield run
        except GeneratorExit:
            raise
        except BaseException as error:
            run.stop(error)
            raise


@contextmanager
def watched_source(project: Project, store: Store, name: str) -> Iterator[None]:
    """Around a sensor's look at a source, which can fail without any run."""
    log = Runs(store.database)
    try:
        yield
    except Exception as error:
        problem = problem_of(error).model_copy(update={"source": name})
        if log.cannot_read(name, problem):
            announce(project.root.name, "unreadable", problem, "sensor")
        raise
    log.can_read(name)


def problem_of(error: BaseException) -> Problem:
    """An unexpected error's text may quote the data, so only its type is kept."""
    expected = _expected(error)
    if expected:
        hidden = MdmError(expected.message, keys=expected.keys)
        hidden.hide_keys()
        return Problem(message=str(hidden), source=expected.source, file=expected.file)
    if not isinstance(error, Exception):
        return Problem(message="The run was interrupted. The last snapshot is still current. Run again.")
    return Problem(message=f"The run met an unexpected {type(error).__name__}. `mdm run` shows the traceback.")


def _expected(error: BaseException) -> MdmError | None:
    """Dagster wraps errors in its own."""
    return as_expected(error) or (_expected(error.__cause__) if error.__cause__ else None)
