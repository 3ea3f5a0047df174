"""Signed-in browsers, and keys given out for OpenRefine. Only digests of their secrets are stored."""

from dataclasses import asdict, dataclass
from datetime import datetime

import sqlalchemy as sa

from mdm_platform.store import schema
from mdm_platform.times import now

_ROWS = schema.sessions


@dataclass(frozen=True)
class Session:
    digest: str
    name: str
    role: str
    proof: str
    """Ties it to the token or the provider that vouched for it, so that it ends when that is withdrawn."""
    expires_at: datetime


class SessionRows:
    def __init__(self, database: sa.Engine) -> None:
        self._database = database

    def add(self, session: Session) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.delete().where(_ROWS.c.expires_at <= now()))
            connection.execute(_ROWS.insert().values(asdict(session)))

    def find(self, digest: str) -> Session | None:
        query = sa.select(_ROWS).where(_ROWS.c.digest == digest, _ROWS.c.expires_at > now())
        with self._database.connect() as connection:
            row = connection.execute(query).mappings().first()
        return Session(**row) if row else None

    def end(self, digest: str) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.delete().where(_ROWS.c.digest == digest))

    def end_all(self, name: str, role: str) -> None:
        with self._database.begin() as connection:
            connection.execute(_ROWS.delete().where(_ROWS.c.name == name, _ROWS.c.role == role))
