"""Every run and how it ended, whoever started it. Nothing here is a personal value or a record's key.

A run is one row, which all its steps share, even from several processes. A step that is alive keeps `seen_at`
fresh, so a row with an open step and an old `seen_at` is a run that was killed.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from threading import Event, Thread
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field

from mdm_platform.store import schema
from mdm_platform.times import now

Outcome = Literal["running", "published", "unchanged", "held", "failed", "interrupted", "partial"]

_ROWS = schema.runs
_HEARTBEAT = timedelta(seconds=10)
_SILENCE = timedelta(minutes=2)
#: A run with no open step may only be starting the process of its next one.
_BETWEEN_STEPS = timedelta(seconds=20)
_KEPT_RUNS = 10_000
_MOST_PROBLEMS = 50
_LONGEST_MESSAGE = 4000
#: The outcomes of a run that went through every stage. Whatever stopped earlier runs did not stop this one.
_WHOLE = ("published", "unchanged", "held")
#: In place of an outcome, for a row that is no run but a source that the sensor cannot read.
_UNREADABLE = "unreadable"
_INTERRUPTED = "A run was stopped before it ended, as by a kill or a restart. The last snapshot is current. Run again."


class Problem(BaseModel):
    message: str
    """The cause, and then the remedy."""
    source: str | None = None
    file: str | None = None
    at: datetime = Field(default_factory=now)

    def is_like(self, other: "Problem") -> bool:
        return (self.message, self.source, self.file) == (other.message, other.source, other.file)


@dataclass(frozen=True)
class Run:
    id: int
    started_by: str
    started_at: datetime
    ended_at: datetime | None
    outcome: Outcome
    """`partial` is a run of some stages only, which had nothing to publish."""
    snapshot: int | None
    """The one that it published, or found up to date."""
    problems: list[Problem]


class Runs:
    def __init__(self, database: sa.Engine) -> None:
        self._database = database

    @contextmanager
    def step(self, key: str, started_by: str) -> Iterator[None]:
        """Show a run as under way. Its first step begins it."""
        self._begin(key, started_by)
        self._update(key, open_steps=_ROWS.c.open_steps + 1)
        stop = Event()
        heart = Thread(target=self._beat, args=[key, stop], daemon=True)
        heart.start()
        try:
            yield
        finally:
            stop.set()
            heart.join()
            # On a full disk the step's own error is the one to raise.
            with suppress(sa.exc.SQLAlchemyError):
                self._update(key, open_steps=_ROWS.c.open_steps - 1)

    def end(self, key: str, outcome: Outcome, snapshot: int | None = None) -> bool:
        """Whether that is news. A run that has published stays so, even if a later step of it fails."""
        is_open = _ROWS.c.outcome.is_(None) | _ROWS.c.outcome.not_in([outcome, "published"])
        return self._update(key, is_open, outcome=outcome, snapshot=snapshot)

    def report(self, key: str, problem: Problem) -> bool:
        """Whether it is the run's first problem."""
        problem = problem.model_copy(update={"message": problem.message[:_LONGEST_MESSAGE]})
        with self._database.begin() as connection:
            # Writing first locks the row, so two steps that fail at once are both recorded.
            locking = _ROWS.update().where(_ROWS.c.key == key).values(seen_at=now()).returning(_ROWS.c.problems)
            known = connection.scalar(locking) or []
            if len(known) < _MOST_PROBLEMS and not any(problem.is_like(Problem(**other)) for other in known):
                problems = [*known, problem.model_dump(mode="json")]
                connection.execute(_ROWS.update().where(_ROWS.c.key == key).values(problems=problems))
        return not known

    def fail_unrecorded(self, key: str, started_by: str, message: str) -> bool:
        """For whoever saw a run's process fail. False if the run had recorded its end by itself."""
        self._begin(key, started_by)
        self._update(key, open_steps=0)
        if not self._update(key, _ROWS.c.outcome.is_(None), outcome="failed"):
            return False
        self.report(key, Problem(message=message))
        return True

    def cannot_read(self, source: str, problem: Problem) -> bool:
        """Note that the sensor cannot look at a source, until `can_read`. Returns whether that is news."""
        key = _key_of_source(source)
        known = [other for row in self._rows(_ROWS.c.key == key) for other in _problems(row)]
        if not any(problem.is_like(other) for other in known):
            self._begin(key, "sensor", _UNREADABLE)
            self._update(key, problems=[problem.model_dump(mode="json")])
        return not known

    def can_read(self, source: str) -> None:
        if self._rows(_ROWS.c.key == _key_of_source(source)):
            with self._database.begin() as connection:
                connection.execute(_ROWS.delete().where(_ROWS.c.key == _key_of_source(source)))

    def recent(self, limit: int = 20) -> list[Run]:
        """Newest first."""
        return [_run(row) for row in self._rows(_ROWS.c.outcome.is_distinct_from(_UNREADABLE), limit)]

    def running(self) -> bool:
        return any(_outcome(row) == "running" for row in self._rows(_ROWS.c.seen_at > now() - _SILENCE))

    def problems(self) -> list[Problem]:
        """What is wrong now, newest first: what the last whole run met, and whatever has failed since."""
        with self._database.connect() as connection:
            last = connection.scalar(sa.select(sa.func.max(_ROWS.c.seen_at)).where(_ROWS.c.outcome.in_(_WHOLE)))
        standing = (_ROWS.c.seen_at >= (last or datetime.min)) | (_ROWS.c.outcome == _UNREADABLE)
        found: list[Problem] = []
        for row in self._rows(standing, _MOST_PROBLEMS):
            found += [problem for problem in _problems(row) if not any(map(problem.is_like, found))]
        return found

    def latest_by_outcome(self) -> dict[Outcome, tuple[int, datetime]]:
        """For each way that the kept runs ended: how many did, and when the last one did."""
        outcome = sa.case(
            (_ROWS.c.outcome.is_not(None), _ROWS.c.outcome), (_ROWS.c.open_steps > 0, "interrupted"), else_="partial"
        )
        has_ended = _ROWS.c.outcome.is_not(None) | (_ROWS.c.seen_at < now() - _SILENCE)
        ended = sa.select(outcome.label("outcome"), _ROWS.c.seen_at).where(has_ended).subquery()
        query = sa.select(ended.c.outcome, sa.func.count(), sa.func.max(ended.c.seen_at)).group_by(ended.c.outcome)
        with self._database.connect() as connection:
            return {name: (count, last) for name, count, last in connection.execute(query) if name != _UNREADABLE}

    def _begin(self, key: str, started_by: str, outcome: str | None = None) -> None:
        if self._rows(_ROWS.c.key == key):
            return
        times = dict.fromkeys(("started_at", "seen_at"), now())
        row = _ROWS.insert().values(key=key, started_by=started_by, open_steps=0, outcome=outcome, problems=[], **times)
        # Another step of the same run may have begun it meanwhile.
        with suppress(sa.exc.IntegrityError), self._database.begin() as connection:
            number = connection.execute(row.returning(_ROWS.c.id)).scalar_one()
            connection.execute(_ROWS.delete().where(_ROWS.c.id <= number - _KEPT_RUNS))

    def _beat(self, key: str, stop: Event) -> None:
        while not stop.wait(_HEARTBEAT.total_seconds()):
            with suppress(sa.exc.SQLAlchemyError):
                self._update(key)

    def _update(self, key: str, *conditions: sa.ColumnElement[bool], **values: Any) -> bool:
        update = _ROWS.update().where(_ROWS.c.key == key, *conditions).values(seen_at=now(), **values)
        with self._database.begin() as connection:
            return connection.execute(update).rowcount > 0

    def _rows(self, condition: sa.ColumnElement[bool], limit: int | None = None) -> list[sa.Row[Any]]:
        query = sa.select(_ROWS).where(condition).order_by(_ROWS.c.id.desc()).limit(limit)
        with self._database.connect() as connection:
            return list(connection.execute(query))


def _key_of_source(source: str) -> str:
    return f"source {source}"


def _outcome(row: sa.Row[Any]) -> Outcome:
    silent_for = now() - row.seen_at
    if row.open_steps > 0 and silent_for < _SILENCE:
        return "running"
    stored: Outcome | None = row.outcome
    if stored:
        return stored
    if row.open_steps > 0:
        return "interrupted"
    return "running" if silent_for < _BETWEEN_STEPS else "partial"


def _problems(row: sa.Row[Any]) -> list[Problem]:
    stopped = [Problem(message=_INTERRUPTED, at=row.seen_at)] if _outcome(row) == "interrupted" else []
    return [*stopped, *(Problem(**problem) for problem in row.problems)]


def _run(row: sa.Row[Any]) -> Run:
    outcome = _outcome(row)
    ended_at = None if outcome == "running" else row.seen_at
    return Run(row.id, row.started_by, row.started_at, ended_at, outcome, row.snapshot, _problems(row))
